"""A JAFROC workbook to ratings or marks."""

import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, counted, warn
from dfdiag.formats import jafroc_design, marked
from dfdiag.formats.jafroc_sheets import TRUTH_COLUMNS, read_sheets
from dfdiag.formats.parsing.cells import Cells, sort_rows
from dfdiag.formats.parsing.ids import CASE_READ, READING, read_ids
from dfdiag.formats.parsing.values import read_numbers
from dfdiag.formats.parsing.workbook import Workbook

# In no free-response study does this share of the readings have a fixed number of marks.
NEARLY_ALL = 0.9


def read_jafroc(book: Workbook, asked: str | None) -> pl.DataFrame | marked.Marked:
    """`asked` is the caller's paradigm, in capitals."""
    truth, false, true = read_sheets(book)
    paradigm = jafroc_design.paradigm_of(truth, asked)
    truth = truth.where(pl.any_horizontal(pl.col(truth.among([*TRUTH_COLUMNS, *READING])).is_not_null()))
    if not len(truth):
        raise InputError(f"In {truth.place}, there are no rows under the header. List every case there.")
    truth, false, true = read_ids(
        jafroc_design.spell_out_readings(truth.having(read_numbers(truth, "weight").cast(pl.Float64))),
        *(marks.having(read_numbers(marks, "score")) for marks in (false, true)),
        optional=(),
    )
    truth = _as_for_matching(truth)
    _check_truth(truth, false, true)
    false = false.having(pl.lit(None, true["lesion"].dtype).alias("lesion"))
    marks = pl.concat(
        [sheet.frame.select(*CASE_READ, "lesion", "score") for sheet in (false, true) if len(sheet)] or [true.data],
        how="vertical_relaxed",
    )
    lesions = truth.frame.select(TRUTH_COLUMNS).unique()
    for sheet in (false, true):
        marked.check_marks(sheet, Cells(truth.place, lesions), ["case"])

    if "reader" in truth:
        for sheet in (false, true):
            problem = f"{truth.place} does not list this reader and modality for the case"
            remedy = "Correct the row, or add them to the case's lists."
            sheet.refuse(sheet.absent_from(truth.frame, CASE_READ), problem, remedy, CASE_READ)
        read = truth
    elif marks.is_empty():
        raise InputError(f"The workbook {book.name} has no marks, and names no readers. Fill in its FP and TP sheets.")
    else:
        read = jafroc_design.cross_readings(truth, marks.select(READING).unique())
    if paradigm == "ROI":
        return _regions(marks, true)
    if asked == "ROC" and "reader" not in truth:
        # The older layout has no other way to say who read what.
        read = read.where(~read.absent_from(marks, CASE_READ))
    if paradigm == "ROC" or (paradigm is None and _is_roc(read, marks)):
        return _ratings(read, false, true, marks)
    for sheet in (false, true):
        marked.require_scores(sheet)
    if paradigm is None:
        _refuse_regions(marks, truth)
    if not len(true):
        warn(f"There are no rows in {true.place}, so every lesion counts as missed.", InterpretationWarning)
    if "reader" not in truth:
        read = jafroc_design.cross_readings(truth, jafroc_design.every_reading(marks.select(READING).unique(), truth))
    return marked.Marked(sort_rows(marks), lesions, read.frame.select(CASE_READ).unique())


def _as_for_matching(truth: Cells) -> Cells:
    """Lesion 0 means none, and a case whose weights are all 0 or blank has equal weights."""
    is_lesion, weight = pl.col("lesion").cast(pl.String).str.contains(r"^0+(\.0*)?$").not_(), pl.col("weight")
    unweighted = (weight.fill_null(0) == 0).all().over("case")
    return truth.having(
        pl.when(is_lesion).then("lesion"),
        pl.when(is_lesion).then(pl.when(unweighted).then(1.0).otherwise(weight)).alias("weight"),
    )


def _check_truth(truth: Cells, *marks: Cells) -> None:
    marked.refuse_notes(truth, *marks)
    case = truth.among(CASE_READ)
    marked.check_truth(truth, case)
    lesion = pl.col("lesion")
    truth.refuse(
        (lesion.n_unique().over(case) != lesion.n_unique().over("case"))
        | (pl.col("weight").n_unique().over("case", "lesion") > 1),
        "the case's lesions or weights differ between readers or modalities",
        "List the same readers and modalities for each of a case's lesions.",
        ["case", "lesion"],
    )


def _is_roc(read: Cells, marks: pl.DataFrame) -> bool:
    """With no paradigm stated, a study is ROC if every reading of a case has one row, on the sheet for its truth."""
    if read.frame.select(CASE_READ).is_duplicated().any():
        return False
    single = marks.filter(pl.struct(CASE_READ).is_unique())
    fitting = single.join(read.frame, on=[*CASE_READ, "lesion"], how="semi", nulls_equal=True).height
    # A split-plot ROC study lacks many readings, but has no row that is out of place.
    nearly = fitting >= NEARLY_ALL * len(read) or fitting == marks.height
    if nearly and fitting < len(read) and marks["lesion"].has_nulls():
        raise InputError(
            f"The workbook would be an ROC study, but for {counted(len(read) - fitting, 'reading')} with no row, "
            "several, or one on the wrong sheet. Say what it holds: paradigm='roc' for ratings, or paradigm='froc' for "
            "marks."
        )
    return fitting == len(read)


def _refuse_regions(marks: pl.DataFrame, truth: Cells) -> None:
    """A region study rates every region, so the number of rows is the same for all cases, or for all who read one."""
    rows = pl.col("len")
    is_fixed = (rows == rows.median()) | ((rows.n_unique() == 1) & (pl.len() > 1)).over("case")
    readings = marks.group_by(CASE_READ).len()
    if readings.filter(is_fixed, rows > 1).height >= NEARLY_ALL * max(readings.height, truth["case"].n_unique()):
        raise InputError(
            "The readings of a case have a fixed number of rows, as in a study that rates regions. Say what the "
            "workbook holds: paradigm='roi' for ratings of regions, or paradigm='froc' for marks."
        )


def _regions(marks: pl.DataFrame, true: Cells) -> pl.DataFrame:
    """Give a rating for each region. The FP sheet names none, so a case's normal regions are numbered as they come."""
    remedy = "Delete one of the rows, or pass paradigm='froc'."
    true.refuse_repeats([*CASE_READ, "lesion"], "the same region is rated twice", remedy)
    return marks.sort(*CASE_READ, "lesion", nulls_last=True, maintain_order=True).select(
        *CASE_READ,
        pl.col("lesion").is_not_null().cast(pl.Int64).alias("truth"),
        "score",
        region=pl.int_range(1, pl.len() + 1).over(CASE_READ),
    )


def _ratings(read: Cells, false: Cells, true: Cells, marks: pl.DataFrame) -> pl.DataFrame:
    other = "Correct it, or make the paradigm FROC."
    read.refuse_repeats(CASE_READ, "an ROC study has one row for each case, but this case has several", other)
    problem = "an ROC study rates a diseased case on the TP sheet, but this one is here"
    false.refuse(false.absent_from(read.where(pl.col("lesion").is_null()).frame, ["case"]), problem, other, ["case"])
    for sheet in (false, true):
        sheet.refuse_repeats(CASE_READ, "the same reading is rated twice in an ROC study", other)
    remedy = "Add its row, with a blank rating if it has none."
    read.refuse(read.absent_from(marks, CASE_READ), "the reading has no row on the FP or TP sheet", remedy, CASE_READ)
    return sort_rows(marks.select(*CASE_READ, pl.col("lesion").is_not_null().cast(pl.Int64).alias("truth"), "score"))
