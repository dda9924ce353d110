"""A free-response study before matching, and the checks that its files share."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from dfdiag.formats.parsing.cells import Cells


@dataclass(frozen=True)
class Marked:
    """What `match` takes. Without `readings`, everyone in the marks read every case."""

    marks: pl.DataFrame
    truth: pl.DataFrame
    readings: pl.DataFrame | None


def check_truth(truth: Cells, case: Sequence[str]) -> None:
    """`case` is the columns that say which case a row is about."""
    truth.refuse_repeats([*case, "lesion"], "the same case and lesion are listed twice", "Delete one of the rows.")
    normal = pl.col("lesion").is_null()
    truth.refuse(
        normal.any().over(case) & ~normal.all().over(case),
        "the case is listed both as normal and with a lesion",
        "Delete the row that is wrong.",
        ["case"],
    )
    if "weight" in truth:
        weight, remedy = pl.col("weight"), "Give every lesion a weight of 0 or more."
        unusable = ~normal & (~weight.is_finite() | (weight < 0)).fill_null(True)
        truth.refuse(unusable, "the lesion's weight is missing, negative or infinite", remedy, ["case", "weight"])
        remedy = "Give them weights, or delete the column for equal weights."
        truth.refuse(~normal & (weight.sum().over(case) == 0), "all the case's lesions weigh 0", remedy, ["case"])


def check_marks(marks: Cells, truth: Cells, case: Sequence[str]) -> None:
    marks.refuse(
        marks.absent_from(truth.frame, case),
        f"the case is not in {truth.place}",
        "List every case there, normal ones too, and spell its id alike in both ('007' is not 7).",
        case,
    )
    marks.refuse(
        marks["lesion"].is_not_null() & marks.absent_from(truth.frame, [*case, "lesion"]),
        f"the case has no such lesion in {truth.place}",
        "Correct the case or the lesion. A mark on no lesion is a false mark, and has no lesion id.",
        ["case", "lesion"],
    )


def require_scores(marks: Cells) -> None:
    remedy = "Rate the mark, or delete the row if nothing was marked."
    marks.refuse(marks["score"].is_null(), "the mark has no score", remedy, ["case"])


def refuse_notes(truth: Cells, *marks: Cells) -> None:
    """Catch a total or a footnote, which would pass for one more case that nobody marked."""
    if truth["case"].dtype != pl.String:
        return
    wordy = ~truth["case"].str.contains(r"\d") | truth["case"].str.contains(r"\s")
    count = truth["case"].filter(wordy).n_unique()
    if count <= 3 and 2 * count < truth["case"].n_unique():
        marked = pl.concat([table.frame.select("case") for table in marks])
        truth.refuse(
            wordy & truth.absent_from(marked, ["case"]),
            "this looks like a note or a total, and not like the other cases",
            "Delete the row, or give the case an id like the others.",
            ["case"],
        )
