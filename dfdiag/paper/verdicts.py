"""How a test table's rows are named, and which of them say something new."""

import numpy as np

from dfdiag.kernels.arrays import Array, sum_by
from dfdiag.paper import words
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve import optional_numbers

NAMING = ("kind", "modality", "versus")
SIGNS = {"difference": "−", "ratio": "/"}
ALL_EQUAL, INTERACTION = "All equal", "Interaction"


def is_test(table: Table) -> bool:
    return all(name in table.names for name in NAMING)


def _by_test(table: Table, values: Array) -> Array:
    """Give each row the sum of a value over the rows of its own test."""
    keys = [labels.blanked(table.column(name)) for name in table.keys_before("estimate") if name not in NAMING]
    test, tests = group_rows(keys, len(values), check_spelling=False)
    return sum_by(test, values, tests.count)[test]


def _kinds(table: Table) -> Array:
    return np.array(words.spelled(table.column("kind"), ""))


def interactions(table: Table) -> Array:
    """Flag the global tests of groups that share no case."""
    kinds, n_cases = _kinds(table), optional_numbers(table, "n_cases")
    apart = _by_test(table, np.where(kinds == "modality", n_cases, 0)) == n_cases
    return (kinds == "global") & apart & (optional_numbers(table, "n_readers") == 1)


def telling_rows(table: Table) -> Array:
    """Flag all the rows but a global test that only repeats the one difference beside it."""
    if not is_test(table):
        return np.ones(len(table.column("estimate")), dtype=bool)
    kinds = _kinds(table)
    return (kinds != "global") | (_by_test(table, np.isin(kinds, list(SIGNS))) != 1) | interactions(table)


def line_names(table: Table, *, with_nouns: bool = False) -> list[str]:
    """A bare "1 − 2" would read as arithmetic, so a difference always says what its numbers number."""
    first, second = (words.spelled(labels.blanked(table.column(name)), "") for name in NAMING[1:])
    noun = "algorithm" if "readers" in first + second else "modality"
    names = []
    for kind, interaction, *sides in zip(_kinds(table), interactions(table), first, second, strict=True):
        one, other = (f"{noun} {side}" if side.isdigit() and (with_nouns or kind in SIGNS) else side for side in sides)
        overall = INTERACTION if interaction else ALL_EQUAL
        names.append(
            f"{one} {SIGNS[kind]} {other}" if kind in SIGNS else overall if kind == "global" else one or "Mean"
        )
    return names
