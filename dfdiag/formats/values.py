"""Text cells to numbers and yes-or-no values. Nothing that fails to convert becomes null."""

from collections.abc import Iterator, Sequence

import polars as pl

from dfdiag.formats.cells import Cells
from dfdiag.schema.columns.scores import EXACT_IN_A_FLOAT
from dfdiag.schema.columns.truth import BINARY_WORDS

MISSING_WORDS = ["na", "n/a", "n.a.", "<na>", "nan", "null", "none", "-", "."]
# A mark that could as well part thousands as start the decimals.
THOUSANDS = r"^[+-]?[1-9]\d{0,2}[,.]\d{3}$"
# Numbers in which this mark parts thousands, or India's lakhs.
GROUPED = {
    ",": r"^[+−-]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$",
    ".": r"^[+−-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
}
SPACED = r"^[+−-]?[1-9]\d{0,2}([\p{Zs}'’]\d{3})+([.,]\d*)?$"
STACKED_CELLS = 1_000_000


def without_missing(text: pl.Series) -> pl.Series:
    """Make null the words that programs write for a missing value."""
    return text.set(text.str.to_lowercase().is_in(MISSING_WORDS).fill_null(False), None)


def as_floats(text: pl.Series) -> pl.Series:
    """Read numbers with a decimal point or comma; anything else is null."""
    plain = text.str.replace(",", ".", literal=True).str.replace("\N{MINUS SIGN}", "-", literal=True)
    return plain.cast(pl.Float64, strict=False).fill_nan(None)


def read_numbers(cells: Cells, name: str) -> pl.Series:
    """Give integers if the whole column is written so, else floats."""
    text = without_missing(cells[name])
    typed = ~text.is_in(cells.fractions.implode())
    if as_floats(text).null_count() > text.null_count():
        text, typed = _ungrouped(cells, text, typed)
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count() < len(text):
        return whole
    numbers = as_floats(text)
    remedy = "Correct the cell, or delete the row if it is a note or a total."
    cells.refuse(numbers.is_null() & text.is_not_null(), f"the {name} is not a number", remedy, [name])
    if doubt := pl.DataFrame({"text": text, "typed": typed}).select(_doubt_about_separators()).item():
        shown = text.str.contains("," if text.str.contains(",").any() else ".", literal=True)
        cells.refuse(shown, doubt.format(name), "Write decimals with a point, and no thousands separator.", [name])
    rounded = text.str.contains(r"^[+-]?\d+$") & (numbers.abs() > EXACT_IN_A_FLOAT)
    cells.refuse(rounded, f"the {name} has more digits than a float holds", "Rescale or rank the column.", [name])
    return numbers


def _ungrouped(cells: Cells, text: pl.Series, typed: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Drop what parts thousands. A cell with two marks, as in 1,757.0, settles their meaning for the whole column."""
    text = text.str.replace_all(r"[\s'’]", "").zip_with(text.str.contains(SPACED), text)
    for mark, pattern in GROUPED.items():
        grouped = typed & text.str.contains(pattern)
        if (grouped & text.str.contains("[.,].*[.,]")).any():
            problem = f"{mark!r} parts thousands elsewhere in the {text.name}, but not here"
            at_odds = typed & ~grouped & text.str.contains(mark, literal=True)
            cells.refuse(at_odds, problem, "Write every number one way.", [text.name])
            return text.str.replace_all(mark, "", literal=True).zip_with(grouped, text).str.replace(
                ",", "."
            ), typed & False
    return text, typed


def _doubt_about_separators() -> pl.Expr:
    """Say what is ambiguous in the column `text`, if anything. `typed` is false where a point must be decimal."""
    text = pl.col("text")
    comma, point = (text.str.contains(mark, literal=True) for mark in ",.")
    either, has_point = text.str.contains(THOUSANDS), (point & pl.col("typed")).any()
    # Three decimals are common, so a point is in doubt only among whole numbers in the hundreds.
    has_hundreds = text.cast(pl.Int64, strict=False).abs().is_between(101, 999).any()
    return (
        pl.when(comma.any() & has_point)
        .then(pl.lit("the {} has a comma, while others have a decimal point"))
        .when(comma.any() & (either | ~comma).all())
        .then(pl.lit("the comma in the {} could mark decimals or thousands"))
        .when(has_point & (either | ~point).all() & has_hundreds)
        .then(pl.lit("the point in the {} could mark decimals or thousands"))
    )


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
    is_plain = ~text.str.contains(r"^[+-]?(0\d|\d{19,}$)").any() & _doubt_about_separators().is_null()
    fits = [
        pl.when((pl.col(form).count() == text.count()) & (text.count() > 0) & is_plain).then(pl.lit(form))
        for form in ("flag", "whole", "number")
    ]
    # Each call to polars has a fixed cost, so short columns are judged together, end to end.
    step = max(1, STACKED_CELLS // height)
    for start in range(0, len(names), step):
        columns = [cells[name] for name in names[start : start + step]]
        present = without_missing(pl.concat(columns, rechunk=True))
        forms = present.to_frame("text").with_columns(
            typed=~present.is_in(cells.fractions.implode()),
            flag=_as_booleans(present),
            whole=present.cast(pl.Int64, strict=False),
            number=as_floats(present),
        )
        chosen = forms.group_by(i=pl.int_range(pl.len()) // height).agg(form=pl.coalesce(fits))
        for i, form in chosen.iter_rows():
            if form:
                yield forms[form].slice(i * height, height).alias(columns[i].name)
