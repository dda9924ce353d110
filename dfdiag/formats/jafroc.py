"""A JAFROC workbook to ratings or marks."""

import polars as pl

from dfdiag.errors import InputError, counted, warn
from dfdiag.formats import jafroc_design, marked
from dfdiag.formats.jafroc_sheets import TRUTH_COLUMNS, read_sheets
from dfdiag.formats.parsing.cells import Cells, sort_rows
from dfdiag.formats.parsing.ids import CASE_READ, READING, read_ids
from dfdiag.formats.parsing.values import read_numbers
from dfdiag.formats.parsing.workbook import Workbook

# In no free-response study does this share of the readings have a fixed number of marks.
NEARLY_ALL = 0.9


def read_jafroc(book: Workbook) -> pl.DataFrame | marked.Marked:
    truth, false, true = read_sheets(book)
    paradigm = jafroc_design.stated_paradigm(truth)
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
    if paradigm == "ROC" or (paradigm is None and _is_roc(read, marks)):
        return _ratings(read, false, true, marks)
    for sheet in (false, true):
        marked.require_scores(sheet)
    if paradigm is None:
        _warn_of_regions(marks, truth)
    if not len(true):
        warn(f"There are no rows in {true.place}, so every lesion counts as missed.")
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
        warn(
            f"The workbook would be an ROC study, but for {counted(len(read) - fitting, 'reading')} with no row, "
            "several, or one on the wrong sheet. It is read as a free-response study. If it is not one, add the "
            f"columns ReaderID, ModalityID and Paradigm to {read.place}."
        )
    return fitting == len(read)


def _warn_of_regions(marks: pl.DataFrame, truth: Cells) -> None:
    """A region study rates every region, so the number of rows is the same for all cases, or for all who read one."""
    rows = pl.col("len")
    is_fixed = (rows == rows.median()) | ((rows.n_unique() == 1) & (pl.len() > 1)).over("case")
    readings = marks.group_by(CASE_READ).len()
    if readings.filter(is_fixed, rows > 1).height >= NEARLY_ALL * max(readings.height, truth["case"].n_unique()):
        warn(
            "The readings of a case have a fixed number of rows, as in a study that rates regions (ROI), but the "
            "workbook is read as a free-response study. Save regions as a long CSV file of ratings, and pass unit=. If "
            f"these are marks, add the columns ReaderID, ModalityID and Paradigm (FROC) to {truth.place}."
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
