"""The columns of cross-validation, and the guard against a case in two folds."""

from collections.abc import Sequence

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array, varies_within
from dfdiag.schema.columns import cases, labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.lookalikes import ID, NAMES, Repeats, is_named_like
from dfdiag.schema.columns.table import Roles, Table


def is_fold(name: str) -> bool:
    return is_named_like(name, f"fold{ID}?")


def folds_last(names: Sequence[str]) -> list[str]:
    return sorted(names, key=is_fold)


def check_folds(table: Table, roles: Roles, keys: Sequence[str], paired: str | None = None) -> None:
    """Refuse a case in two folds of one repeat. `keys` include the folds, and those of `paired` must be the same."""
    folds, repeats = roles.fold_columns(table), Repeats(table, roles, keys)
    if is_named_like(folds[-1], NAMES["repeat"]) and not is_fold(folds[-1]) and any(map(is_fold, folds)):
        raise InputError(f"folds= names the folds last, after the repeats. Pass folds={folds_last(folds)}.")
    ids = [name for name in [repeats.case, *repeats.named_like("case")] if name]
    scope = [key for key in keys if key != folds[-1] and key in (*table.names, *(table.grouped_by or ()))]
    rows = table.merge([*ids, *folds, *(key for key in scope if key in table.names)])
    for name in folds:
        if labels.blanked(rows.column(name)).has_nulls():
            raise InputError(f"Column {name!r} is missing in some rows. Give every row its fold, or filter them out.")
    fold = labels.encode(rows.column(folds[-1]))[0]

    def in_two(name: str, within: Sequence[str]) -> Array:
        values = labels.blanked(rows.column(name))
        entry, entries = group_rows([*map(rows.key, within), values], len(fold), check_spelling=False)
        return varies_within(entry, fold, entries.count)[entry] & values.is_not_null().to_numpy()

    # With no ids, only a column's name shows that each fold pools several repeats, whose mean varies too little.
    if not ids and (pooled := [name for name in repeats.named_like("repeat") if repeats.varies(name)]):
        raise InputError(
            f"The unused column {pooled[0]!r} has several values in one fold. If these are repeats of the "
            f"cross-validation, pass folds={folds_last([*pooled, *folds])}. If the cases differ, drop the column."
        )
    for name in ids:
        if (leaks := in_two(name, scope)).any():
            remedy = (
                "Split by whole cases, and name the folds after the repeats. If the ids only restart in each fold, "
                f"pass unique ones as case=. If every fold's model read one test set, use by={folds[-1]!r} instead."
            )
            if unused := repeats.named_like("repeat"):
                remedy = f"If these are repeats of the cross-validation, pass folds={folds_last([*unused, *folds])}."
            elif unused := repeats.readings_like("modality"):
                remedy = f"If each value of {unused[0]!r} has its own split, pass by={unused[0]!r}."
            raise InputError(
                f"Column {name!r} has {cases.name_cases(rows.column(name), leaks)} in several folds of one repeat. "
                f"In cross-validation that is a leak: a model is tested on a case that it was trained on. {remedy}"
            )
        if paired in scope and (moved := in_two(name, [key for key in scope if key != paired])).any():
            raise InputError(
                f"The values of {paired!r} have {cases.name_cases(rows.column(name), moved)} in different folds of "
                f"{listing(folds)}, so they cannot be paired by fold. Give them the same splits, or use metrics()."
            )
