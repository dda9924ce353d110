"""What the table and the forest of a result of `subgroups=` share."""

import numpy as np

from dfdiag.kernels.arrays import Array
from dfdiag.paper import words
from dfdiag.schema.columns.subgroups import ALL, KEYS, VALUE
from dfdiag.schema.results.kinds import Result

EVERYONE, MISSING, FOR_INTERACTION = "All cases", "Missing", "p for interaction"


def holds_subgroups(result: Result) -> bool:
    return result.has("p_interaction") and {*KEYS} <= {*result.keys}


def names(result: Result) -> tuple[list[str], list[str]]:
    """Write each row's column and value. The row of all cases has no column."""
    taken = MISSING in words.spelled(result.table.column(VALUE), "")
    columns, values = (words.spelled(result.table.column(key), "(null)" if taken else MISSING) for key in KEYS)
    values = [value if value.strip() else "(blank)" for value in values]
    titles = ["" if column == ALL else words.capitalised(words.key_words(column)) for column in columns]
    return titles, [value if title else EVERYONE for title, value in zip(titles, values, strict=True)]


def stub(result: Result, keys: dict[str, list[str]], spread: str) -> dict[str, list[str]]:
    """Word the keys of a table, and add each subgroup's cases after them. The key `spread` becomes columns."""
    titles, values = names(result)
    worded = (
        [title or EVERYONE for title in titles],
        [v if t else words.DASH for t, v in zip(titles, values, strict=True)],
    )
    keys = keys | dict(zip(KEYS, worded, strict=True))
    if spread in KEYS:
        return keys
    lines = list(zip(*(keys[key] for key in result.keys if key != spread), strict=True))
    heading, sizes = _sizes(result)
    seen: dict[tuple[str, ...], dict[tuple[float, ...], None]] = {line: {} for line in lines}
    for line, size in zip(lines, sizes, strict=True):
        if not np.isnan(size).any():
            seen[line][tuple(size)] = None
    # A test's rows may rest on different cases, of which its last row has them all.
    shown = {line: sorted(each)[-1:] if result.kind == "test" else each for line, each in seen.items()}
    texts = {line: "; ".join("/".join(words.number(n, 0) for n in one) for one in shown[line]) for line in shown}
    if heading in keys or not any(texts.values()):
        return keys
    before = {key: keys[key] for key in result.keys}
    return before | {heading: [texts[line] or words.DASH for line in lines]} | keys


def _sizes(result: Result) -> tuple[str, Array]:
    if result.kind == "test":
        return "cases", result.numbers("n_cases")[:, None]
    return "positive/negative", np.column_stack([result.numbers("n_positive"), result.numbers("n_negative")])


def without_global(result: Result, rows: list[int]) -> list[int]:
    kinds = result.texts("kind").to_list()
    return [row for row in rows if kinds[row] != "global"]


def once_each(result: Result, keys: dict[str, list[str]], cells: list[dict[str, str]]) -> None:
    """Write each p value of interaction in the cell of its column's first value, and leave the others blank."""
    across = zip(result.texts("metric"), *(values for key, values in keys.items() if key != VALUE), strict=True)
    seen = set()
    for cell, test, p_value in zip(cells, across, result.numbers("p_interaction"), strict=True):
        if not np.isnan(p_value):
            cell[FOR_INTERACTION] = "" if test in seen else words.p_value(p_value)
            seen.add(test)
