"""What the page and the Word document share: text that both can hold, the layout of a table, and drawn figures."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree

import polars as pl

NUMBER = r"[−+<>≤≥-]? ?[\d.,]+%?"
# More do not fit across a sheet of paper.
MOST_COLUMNS = 8


def printable(text: object) -> str:
    """Write out, as a chart does, the characters that XML or UTF-8 may not hold."""
    unfit = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
    return re.sub(unfit, lambda match: ascii(match[0])[1:-1], str(text))


def blocks(table: pl.DataFrame) -> list[pl.DataFrame]:
    """Cut a table that is too wide between its estimates. Each block repeats the columns that name the rows."""
    starts = [position for position, name in enumerate(table.columns) if "CI)" in name]
    if table.width <= MOST_COLUMNS or not starts:
        return [table]
    keys = table.columns[: starts[0]]
    cut: list[list[str]] = []
    for start, end in pairwise([*starts, table.width]):
        if not cut or len(cut[-1]) + end - start > MOST_COLUMNS:
            cut.append(list(keys))
        cut[-1] += table.columns[start:end]
    return [table[names] for names in cut]


def numeric_columns(table: pl.DataFrame) -> list[bool]:
    """Say which columns hold bare numbers, and so are aligned to the right. The first names the rows."""
    return [
        position > 0 and column.str.contains(rf"^({NUMBER}|–|)$").all()
        for position, column in enumerate(table.iter_columns())
    ]


def unbroken(cell: str) -> list[str]:
    """Split an estimate from its limits and counts, where alone its line may break. Most text gives no pieces."""
    if re.fullmatch(r".{1,8} [−/] .{1,8}", cell):  # the name of a comparison
        return [cell]
    is_estimate = re.fullmatch(r"(?:[\d.,%/;()−–+<>≤≥∞ -]|to){1,60}", cell)
    return re.split(r" (?=\()|(?<=;) ", cell) if is_estimate else []


@dataclass(frozen=True)
class Figure:
    """A drawn chart, and its size in pixels."""

    svg: str
    width: float
    height: float


def drawn(chart: Any) -> Figure:
    """Draw a chart on white, whatever Altair's theme, with no use of the network."""
    import altair as alt
    import vl_convert

    with alt.theme.enable("default"), alt.data_transformers.enable("default", max_rows=None):
        spec = chart.to_dict(validate=False)
    # A picture's marks are not read aloud, and their labels would be most of its bytes.
    spec["config"] = spec.get("config", {}) | {"aria": False}
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    root = ElementTree.fromstring(svg)
    return Figure(svg, float(root.attrib["width"]), float(root.attrib["height"]))
