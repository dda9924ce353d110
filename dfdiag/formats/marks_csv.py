"""A CSV file of marks, with another that holds the truth."""

import polars as pl

from dfdiag.formats import marked
from dfdiag.formats.parsing.cells import Cells, sort_rows
from dfdiag.formats.parsing.grid import Grid
from dfdiag.formats.parsing.ids import IDS, READING, read_ids
from dfdiag.formats.parsing.values import read_numbers, read_scores


def read_marks(marks_file: Grid, truth_file: Grid) -> marked.Marked:
    marks = marks_file.table(
        [*IDS, "score"],
        ["case", "lesion", "score"],
        "Marks need the columns case, lesion and score (or rating), and may have modality and reader.",
    )
    keys = marks.among(READING)
    truth = truth_file.table(
        [*keys, "case", "lesion", "weight"],
        ["case", "lesion"],
        "The truth needs the columns case and lesion, with a blank lesion for a normal case.",
    )
    marks, truth = read_ids(marks.having(read_scores(marks)), truth)
    if "weight" in truth:
        weight = read_numbers(truth, "weight")
        unweighted = weight.filter(truth["lesion"].is_not_null()).is_null().all()
        truth = Cells(truth.place, truth.frame.drop("weight")) if unweighted else truth.having(weight)
    case = [*truth.among(keys), "case"]
    marked.refuse_notes(truth, marks)
    _refuse_lesion_zero(truth, case)
    marked.check_truth(truth, case)
    marked.check_marks(marks, truth, case)
    marked.require_scores(marks)
    says_who_read = bool(keys) and truth.among(keys) == keys
    return marked.Marked(sort_rows(marks.data), truth.data, truth.frame.select(case) if says_who_read else None)


def _refuse_lesion_zero(truth: Cells, case: list[str]) -> None:
    """JAFROC's way to write a normal case would here make it diseased."""
    lesion = pl.col("lesion")
    zero = (lesion.cast(pl.String) == "0").fill_null(False)
    in_each_case = (zero.any().over(case) | lesion.is_null()).all()
    through_the_study = (zero.sum().over(case[:-1] or pl.lit(0)) <= 1).all() & lesion.has_nulls()
    numbered_from_zero = in_each_case | through_the_study
    truth.refuse(
        zero & ~numbered_from_zero,
        "lesion 0 could be a lesion, or mean that there is none",
        "Leave the lesion blank for a normal case, and number real lesions from 1.",
        ["case"],
    )
