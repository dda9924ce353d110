"""Text cells to numbers and yes-or-no values. Nothing that fails to convert becomes null."""

from collections.abc import Iterator, Sequence

import polars as pl

from dfdiag.formats.parsing.cells import Cells
from dfdiag.schema.columns.scores import EXACT_IN_A_FLOAT
from dfdiag.schema.columns.truth import BINARY_WORDS

MISSING_WORDS = ["na", "n/a", "n.a.", "<na>", "nan", "null", "none", "-", "."]
# For each decimal mark, the numbers whose thousands (or India's lakhs) are parted by the other mark or by spaces.
GROUPED = {
    ".": r"^[+-]?[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([\p{Zs}'’]\d{3})+)(\.\d*)?$",
    ",": r"^[+-]?[1-9]\d{0,2}((\.\d{3})+|([\p{Zs}'’]\d{3})+)(,\d*)?$",
}
STACKED_CELLS = 1_000_000


def without_missing(text: pl.Series) -> pl.Series:
    """Make null the words that programs write for a missing value."""
    return text.set(text.str.to_lowercase().is_in(MISSING_WORDS).fill_null(False), None)


def as_floats(text: pl.Series) -> pl.Series:
    """Read numbers with a decimal point or comma; anything else is null."""
    plain = text.str.replace(",", ".", literal=True).str.replace("\N{MINUS SIGN}", "-", literal=True)
    return plain.cast(pl.Float64, strict=False).fill_nan(None)


def read_numbers(cells: Cells, name: str) -> pl.Series:
    """Give integers if the whole column is written so, else floats. Refuse a column that could be read in two ways."""
    text = without_missing(cells[name])
    readings = _readings(cells, text)
    point, comma = readings["."], readings[","]
    problem = f"the {name} is not a number" + (f" with decimal={cells.decimal!r}" if cells.decimal else "")
    remedy = "Correct the cell, or delete the row if it is a note or a total."
    cells.refuse(text.is_not_null() & point.is_null() & comma.is_null(), problem, remedy, [name])
    if point.count() < text.count() and comma.count() < text.count():
        problem = f"the {name} has a decimal comma, while others have a decimal point"
        cells.refuse(text.is_not_null() & point.is_null(), problem, "Write every number one way.", [name])
    cells.refuse(
        readings.select(_is_ambiguous(cells)).to_series(),
        f"the mark in the {name} could start decimals or part thousands",
        "Pass decimal='.' or decimal=',' to say which mark starts the decimals.",
        [name],
    )
    plain = (point if point.count() == text.count() else comma).alias(name)
    whole = plain.cast(pl.Int64, strict=False)
    if whole.count() == text.count() > 0:
        return whole
    numbers = plain.cast(pl.Float64)
    rounded = plain.str.contains(r"^[+-]?\d+$") & (numbers.abs() > EXACT_IN_A_FLOAT)
    cells.refuse(rounded, f"the {name} has more digits than a float holds", "Rescale or rank the column.", [name])
    return numbers


def _readings(cells: Cells, written: pl.Series) -> pl.DataFrame:
    """Respell each cell as a plain number, in a column for each decimal mark; null where that mark does not fit."""
    text = pl.col("text").str.replace("\N{MINUS SIGN}", "-", literal=True)

    def reading(mark: str, other: str) -> pl.Expr:
        bare = pl.when(text.str.contains(GROUPED[mark])).then(text.str.replace_all(rf"[\s'’{other}]", ""))
        plain = bare.when(~text.str.contains(other, literal=True)).then(text).str.replace(",", ".", literal=True)
        fits = plain.cast(pl.Float64, strict=False).is_not_nan() & (cells.decimal != other)
        return pl.when(text.is_in(cells.fractions.implode())).then(text).when(fits).then(plain).alias(mark)

    return written.to_frame("text").lazy().with_columns(reading(".", ","), reading(",", ".")).collect()


def _is_ambiguous(cells: Cells) -> pl.Expr:
    """Flag the `_readings` that differ, as those of 1,250 do, unless another cell shows what that mark means."""
    one_way = pl.col(".").is_null() != pl.col(",").is_null()

    def in_doubt(mark: str) -> pl.Expr:
        has_mark = pl.col("text").str.contains(mark, literal=True)
        is_shown = (one_way & (has_mark | pl.col(mark).is_not_null())).any()
        # Beside a whole number, as in 980 and 1.250, even the order of the values would be in doubt.
        is_expected = (has_mark | ~pl.col("text").str.contains(r"^\D?\d")).all() & (mark == "." and cells.expects_point)
        return has_mark & ~is_shown & ~is_expected

    return (pl.col(".") != pl.col(",")) & (in_doubt(".") | in_doubt(","))


def _as_booleans(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None, return_dtype=pl.Boolean)


def read_scores(cells: Cells) -> pl.Series:
    text = without_missing(cells["score"])
    decisions = _as_booleans(text)
    return decisions if decisions.count() == text.count() > 0 else read_numbers(cells, "score")


def read_flags(cells: Cells, name: str) -> pl.Series:
    """Read a column that must say yes or no on every row."""
    numbers = as_floats(cells[name]).cast(pl.String).str.strip_suffix(".0")
    words = numbers.fill_null(cells[name].str.to_lowercase())
    flags = words.replace_strict(BINARY_WORDS, default=None, return_dtype=pl.Boolean)
    cells.refuse(flags.is_null(), f"{name!r} is neither 0 nor 1", "Write 1 for diseased and 0 for normal.", [name])
    return flags


def read_others(cells: Cells, names: Sequence[str]) -> Iterator[pl.Series]:
    """Of these columns with no fixed role, type those in which every cell converts, and none is a code like 007."""
    text, height = pl.col("text"), len(cells)
    # With no decimal mark stated, 1.234.567 and 555 123 may be codes too.
    code = r"^[+-]?(0\d|\d{19,}$)" + ("" if cells.decimal else r"|[\s'’]|[.,].*[.,]")
    is_plain = ~text.str.contains(code).any() & ~_is_ambiguous(cells).any()
    fits = [
        pl.when((pl.col(form).count() == text.count()) & (text.count() > 0) & is_plain).then(pl.lit(form))
        for form in ("flag", "whole", ".", ",")
    ]
    # Each call to polars has a fixed cost, so short columns are judged together, end to end.
    step = max(1, STACKED_CELLS // height)
    for start in range(0, len(names), step):
        columns = [cells[name] for name in names[start : start + step]]
        present = without_missing(pl.concat(columns, rechunk=True))
        forms = _readings(cells, present).with_columns(
            pl.col(".", ",").cast(pl.Float64), flag=_as_booleans(present), whole=present.cast(pl.Int64, strict=False)
        )
        chosen = forms.group_by(i=pl.int_range(pl.len()) // height).agg(form=pl.coalesce(fits))
        for i, form in chosen.iter_rows():
            if form:
                yield forms[form].slice(i * height, height).alias(columns[i].name)
