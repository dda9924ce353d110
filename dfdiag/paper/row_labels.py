"""How a test table's rows and verdicts are worded, and which rows say something new."""

import numpy as np

from dfdiag.kernels.arrays import Array, sum_by
from dfdiag.paper import stated, words
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.results.kinds import Result

NAMING = ("kind", "modality", "versus")
SIGNS = {"difference": "−", "ratio": "/"}
ALL_EQUAL, INTERACTION = "All equal", "Interaction"
VERDICTS = {
    "converged": {"false": "not converged"},
    "noninferior": {"true": "non-inferior", "false": "non-inferiority not shown"},
    "meets_goal": {"true": "goal met", "false": "goal not met"},
    "meets_all": {"true": "joint claim met", "false": "joint claim not met"},
}


def _sum_by_test(result: Result, values: Array) -> Array:
    """Give each row the sum of a value over the rows of the same test."""
    names = [name for name in stated.columns_before(result, "estimate") if name not in NAMING]
    keys = [labels.blanked(result.table.column(name)) for name in names]
    test, tests = group_rows(keys, len(values), check_spelling=False)
    return sum_by(test, values, tests.count)[test]


def interactions(result: Result) -> Array:
    """Flag the global tests of groups that share no case."""
    kinds, n_cases = result.texts("kind").to_numpy(), result.numbers("n_cases")
    apart = _sum_by_test(result, np.where(kinds == "modality", n_cases, 0)) == n_cases
    return (kinds == "global") & apart & (result.numbers("n_readers") == 1)


def telling_rows(result: Result) -> list[int]:
    """List all the rows but a global test that only repeats the one difference beside it."""
    if result.kind != "test":
        return list(range(result.height))
    kinds = result.texts("kind").to_numpy()
    differences = _sum_by_test(result, np.isin(kinds, list(SIGNS)))
    return np.flatnonzero((kinds != "global") | (differences != 1) | interactions(result)).tolist()


def line_names(result: Result, *, with_nouns: bool = False) -> list[str]:
    """Name each row of a test. Numbered sides get their noun, "modality 1", as "1 − 2" would read as arithmetic."""
    first, second = (words.spelled(labels.blanked(result.table.column(name)), "") for name in NAMING[1:])
    names, standalone = [], _sum_by_test(result, np.isin(first, "readers") | np.isin(second, "readers")) > 0
    facts = result.texts("kind"), result.texts("compared"), interactions(result), standalone
    for kind, compared, interaction, is_standalone, *sides in zip(*facts, first, second, strict=True):
        noun = "algorithm" if is_standalone else words.key_words(compared or "modality")
        one, other = (f"{noun} {side}" if side.isdigit() and (with_nouns or kind in SIGNS) else side for side in sides)
        overall = INTERACTION if interaction else ALL_EQUAL
        names.append(
            f"{one} {SIGNS[kind]} {other}" if kind in SIGNS else overall if kind == "global" else one or "Mean"
        )
    return names
