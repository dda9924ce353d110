"""What follows for ratings from unused columns that look like the case, or like readings of it."""

from collections.abc import Sequence

from dfdiag.errors import InferredColumnWarning, listing, warn
from dfdiag.schema.columns.cases import Dependence
from dfdiag.schema.columns.folds import is_fold
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.columns.lookalikes import Repeats


def lone_case(repeats: Repeats, clusters: Sequence[str]) -> str | None:
    """Choose the column to take for the case, among those whose ids repeat: the only one, if every row has an id.

    Beside a column `case`, it must be a person who holds whole cases, which are then its only units.
    """
    if len(clusters) != 1 or repeats.has_blanks(clusters[0]):
        return None
    if repeats.case and (repeats.roles.unit or repeats.varies(clusters[0], [repeats.case])):
        return None
    return clusters[0]


def report_case(name: str) -> None:
    warn(
        f"Column {name!r} is taken for the case, so rows with the same id count as one cluster. Pass case={name!r} to "
        "say so, or drop the column if they are independent.",
        InferredColumnWarning,
    )


def unsettled_clusters(repeats: Repeats, clusters: Sequence[str], groups: Groups) -> list[Dependence]:
    """Describe the columns whose ids repeat, where none could be taken for the case."""
    options = " or ".join(f"case={name!r}" for name in clusters)
    return [
        Dependence(
            repeats.groups_with_clusters(name, groups),
            f"one id in the unused column {name!r} has several {'cases' if repeats.case else 'rows'}",
            f"Say which column is the case, with {options}{', and give every row an id' * repeats.has_blanks(name)}.",
        )
        for name in clusters
    ]


def unnamed_readings(repeats: Repeats, groups: Groups, known: Sequence[str]) -> list[Dependence]:
    """Describe the columns under which the same cases were read again, apart from those `known` to be readings."""
    dependences, of_repeats = [], repeats.named_like("repeat")
    folds = [name for name in of_repeats if is_fold(name)][:1]
    # Folds hold different cases only within a repeat.
    over = [name for name in of_repeats if name not in folds]
    of_folds = f", or folds={[*over, *folds]} for repeated cross-validation" if over and folds else ""
    read_again = repeats.groups_read_again(groups)
    by_repeats = [read_again[name][1] for name in over if name in read_again]
    for name, (role, flags) in read_again.items():
        # Repeats put a case in several folds, and by= the fold would not mend that.
        if name in known or (name in folds and any((flags <= others).all() for others in by_repeats)):
            continue
        keys = [key for key in [*repeats.keys, name] if key not in repeats.roles.fold_columns(repeats.table)]
        mean = {
            "reader": f", or use mrmc(reader={name!r}) for the mean over readers",
            "repeat": of_folds,
        }.get(role, "")
        remedy = f"Pass by={listing(keys) if len(keys) == 1 else keys}{mean}. If the cases differ, drop the column."
        reason = f"going by the unused column {name!r}, several readings of the same cases are pooled"
        dependences.append(Dependence(flags, reason, remedy))
    return dependences
