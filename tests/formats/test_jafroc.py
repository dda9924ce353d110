import pytest
from polars.testing import assert_frame_equal

import dfdiag
from dfdiag import InputError, InterpretationWarning

TRUTH = ["CaseID", "LesionID", "Weight", "ReaderID", "ModalityID", "Paradigm"]
FP = ["ReaderID", "ModalityID", "CaseID", "FP_Rating"]
TP = ["ReaderID", "ModalityID", "CaseID", "LesionID", "TP_Rating"]
FROC = {
    "TRUTH": [TRUTH, [1, 0, 0, "1,2", "CT", "FROC"], [2, 1, 0.25, "1,2", "CT", "FCTRL"], [2, 2, 0.75, "1,2", "CT"]],
    "FP": [FP, [1, "CT", 1, 2.5], [2, "CT", 2, 1]],
    "TP": [TP, [1, "CT", 2, 1, 4], [2, "CT", 2, 2, 5]],
}
ROC = {
    "TRUTH": [TRUTH, [1, 0, 0, "1,2", "CT", "ROC"], [2, 1, 1, "1,2", "CT", "FCTRL"]],
    "FP": [FP, [1, "CT", 1, 2], [2, "CT", 1, 1]],
    "TP": [TP, [1, "CT", 2, 1, 4], [2, "CT", 2, 1, 5]],
}


def old(sheets):
    return sheets | {"TRUTH": [row[:3] for row in sheets["TRUTH"]]}


def plus(sheets, name, *rows):
    return sheets | {name: [*sheets[name], *rows]}


def each_sheet(change):
    return lambda sheets: {name: change(rows) for name, rows in sheets.items()}


def each_cell(change):
    return each_sheet(lambda rows: [[change(cell) for cell in row] for row in rows])


HABITS = {
    "older layout": old,
    "other sheet names": lambda sheets: {
        "ll": sheets["TP"],
        "Notes": [],
        " NL": sheets["FP"],
        "Truth": sheets["TRUTH"],
    },
    "rows reversed": each_sheet(lambda rows: [rows[0], *rows[:0:-1]]),
    "columns reversed": each_sheet(lambda rows: [[*row, None][: len(rows[0])][::-1] for row in rows]),
    "unknown headers": each_sheet(lambda rows: [[f"Spalte {i}" for i in range(len(rows[0]))], *rows[1:]]),
    "title": each_sheet(lambda rows: [["Reader study"], [], *rows]),
    "offset": each_sheet(lambda rows: [[], *([None, *row] for row in rows)]),
    "empty rows": each_sheet(lambda rows: [*rows[:2], [], [" "], *rows[2:]]),
    "stray columns": each_sheet(lambda rows: [*([*row, *[None] * 3, "#N/A", 7] for row in rows), [*[None] * 9, 1]]),
    "text with spaces": each_cell(lambda cell: f" {cell} "),
    "decimal commas": each_cell(lambda cell: str(cell).replace(".", ",")),
    "bracketed lists": each_cell(lambda cell: "(1,  2)" if cell == "1,2" else cell),
}


@pytest.fixture
def read(workbook):
    return lambda sheets, **options: dfdiag.read_study(workbook(sheets), **options)


def test_a_free_response_workbook_gives_findings(read):
    assert read(FROC).select("reader", "case", "lesion", "weight", "score", "outcome").rows() == [
        (1, 1, None, None, 2.5, "false_mark"),
        (1, 2, 1, 0.25, 4, "hit"),
        (1, 2, 2, 0.75, None, "miss"),
        (2, 1, None, None, None, "clear"),
        (2, 2, 1, 0.25, None, "miss"),
        (2, 2, 2, 0.75, 5, "hit"),
        (2, 2, None, None, 1, "false_mark"),
    ]


def test_an_roc_workbook_gives_ratings(read):
    assert read(ROC).rows() == [("CT", 1, 1, 0, 2), ("CT", 1, 2, 1, 4), ("CT", 2, 1, 0, 1), ("CT", 2, 2, 1, 5)]


@pytest.mark.parametrize("sheets", [ROC, FROC], ids=["ROC", "FROC"])
@pytest.mark.parametrize("habit", HABITS)
def test_a_workbook_reads_the_same_however_it_was_saved(read, sheets, habit):
    assert_frame_equal(read(HABITS[habit](sheets)), read(sheets))


@pytest.mark.parametrize("weight", [0, None])
def test_weights_that_are_all_zero_or_blank_are_equal(read, weight):
    findings = read(plus(old(FROC), "TRUTH", [3, 1, weight], [3, 2, weight]))
    assert findings.filter(reader=1, diseased=True)["weight"].to_list() == [0.25, 0.75, 0.5, 0.5]


def test_a_split_plot_has_only_the_listed_readings_and_keeps_a_reader_with_no_marks(read):
    findings = read(plus(FROC, "TRUTH", [3, 0, 0, 3, "CT,MR"], [4, 1, 1, 3, "CT,MR"]))
    assert findings.filter(reader=3).select("modality", "case", "outcome").rows() == [
        ("CT", 3, "clear"),
        ("CT", 4, "miss"),
        ("MR", 3, "clear"),
        ("MR", 4, "miss"),
    ]
    assert_frame_equal(findings.filter(findings["reader"] != 3), read(FROC))


def test_nested_readers_repeat_the_cases(read):
    nested = plus(FROC, "TRUTH", [1, 0, 0, 3, "MR"], [2, 1, 0.25, 3, "MR"], [2, 2, 0.75, 3, "MR"])
    findings = read(plus(nested, "TP", [3, "MR", 2, 2, 3]))
    assert findings.filter(modality="MR").select("reader", "outcome").rows() == [(3, "clear"), (3, "miss"), (3, "hit")]
    assert_frame_equal(findings.filter(modality="CT"), read(FROC))


def test_the_older_layout_is_crossed_and_says_so_where_a_reader_left_no_mark(read):
    with pytest.warns(InterpretationWarning, match="no mark by reader 2 in modality 'MR'"):
        findings = read(plus(old(FROC), "FP", [1, "MR", 1, 3]))
    assert findings.filter(modality="MR", reader=2)["outcome"].to_list() == ["clear", "miss", "miss"]


def test_an_older_workbook_that_is_nearly_roc_must_be_told_what_it_is(read):
    cases = range(10, 30)
    sheets = plus(old(ROC), "TRUTH", *([case, 0, 0] for case in cases))
    rows = [[reader, "CT", case, 1] for reader in (1, 2) for case in cases]
    assert "truth" in read(plus(sheets, "FP", *rows)).columns
    lacking = plus(sheets, "FP", *rows[1:])
    with pytest.raises(InputError, match=r"would be an ROC study, but for 1 reading.*paradigm='roc'"):
        read(lacking)
    assert "outcome" in read(lacking, paradigm="froc").columns
    assert_frame_equal(read(lacking, paradigm="roc"), read(plus(sheets, "FP", *rows)).remove(reader=1, case=10))


def test_an_older_workbook_that_may_be_split_plot_roc_must_be_told_what_it_is(read):
    sheets = {
        "TRUTH": [TRUTH[:3], [1, 0, 0], [2, 1, 1], [3, 0, 0], [4, 1, 1]],
        "FP": [FP, [1, "CT", 1, 2], [2, "CT", 3, 1]],
        "TP": [TP, [1, "CT", 2, 1, 4], [2, "CT", 4, 1, 5]],
    }
    with pytest.raises(InputError, match="would be an ROC study, but for 4 readings"):
        read(sheets)
    assert read(sheets, paradigm="ROC").select("reader", "case", "truth", "score").rows() == [
        (1, 1, 0, 2),
        (1, 2, 1, 4),
        (2, 3, 0, 1),
        (2, 4, 1, 5),
    ]
    assert read(sheets, paradigm="froc").height == 8


def test_a_paradigm_may_not_contradict_the_workbook(read):
    assert_frame_equal(read(ROC, paradigm="roc"), read(ROC))
    with pytest.raises(InputError, match="leave out paradigm="):
        read(ROC, paradigm="froc")
    with pytest.raises(InputError, match="paradigm='lroc' is not known"):
        read(ROC, paradigm="lroc")
    with pytest.raises(InputError, match="ROC study has one row"):
        read(old(FROC), paradigm="roc")


def test_a_sheet_may_have_no_marks(read):
    assert "false_mark" not in read(FROC | {"FP": [FP]})["outcome"]
    with pytest.warns(InterpretationWarning, match="every lesion counts as missed"):
        assert set(read(FROC | {"FP": [FP], "TP": [TP]})["outcome"]) == {"clear", "miss"}


def test_numbers_keep_their_digits_and_text_its_zeros(read):
    sheets = plus(FROC, "TRUTH", ["001", 0, 0, 1, "CT"])
    findings = read(plus(sheets, "FP", [1, "CT", "001", 0.1234567890123], [1, "CT", "001", 1e-12]))
    assert findings.filter(case="001")["score"].to_list() == [0.1234567890123, 1e-12]
    assert findings.filter(case="1", reader=1)["score"].to_list() == [2.5]


@pytest.mark.parametrize(
    ("written", "expected"),
    [([612.125, 150], [612.125, 150]), ([612.125, "1.757,5"], [612.125, 1757.5]), ([2.5, "1,5"], [2.5, 1.5])],
)
def test_a_numeric_cell_has_no_separator_to_doubt(read, written, expected):
    rows = [[reader, "CT", 1, score] for reader, score in enumerate(written, 1)]
    assert read(ROC | {"FP": [FP, *rows]}).filter(truth=0)["score"].to_list() == expected


@pytest.mark.parametrize("regions", [(4, 4, 4), (2, 3, 5)])
def test_an_older_workbook_of_regions_must_be_told_what_it_is(read, regions):
    normal = [case for case, count in enumerate(regions, 1) for _ in range(count - (case == 2))]
    sheets = old(plus(ROC, "TRUTH", [3, 0, 0])) | {"FP": [FP, *([r, "CT", c, 1] for r in (1, 2) for c in normal)]}
    with pytest.raises(InputError, match=r"rates regions.*paradigm='roi'"):
        read(sheets)
    assert "outcome" in read(sheets, paradigm="froc").columns
    found = read(sheets, paradigm="roi").filter(reader=1)
    assert found.select("case", "region").rows() == [(c, r + 1) for c, n in enumerate(regions, 1) for r in range(n)]
    assert found.filter(truth=1).select("case", "region", "score").rows() == [(2, 1, 4)]


def test_a_blank_roc_rating_stays_as_a_missing_score(read):
    assert read(ROC | {"FP": [FP, [1, "CT", 1, 2], [2, "CT", 1]]})["score"].to_list() == [2, 4, None, 5]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"FP": FROC["FP"], "TP": FROC["TP"]}, "no sheet named TRUTH. Its sheets are 'FP', 'TP'"),
        (FROC | {"NL": FROC["FP"]}, "more than one sheet named FP or NL"),
        (FROC | {"FP": []}, "sheet 'FP' .* no header"),
        (FROC | {"FP": FROC["FP"][1:]}, "sheet 'FP' .* row 1, the header has no column for"),
        (FROC | {"TP": [row[:4] for row in FROC["TP"]]}, "sheet 'TP' .* no column for 'score'"),
        (FROC | {"FP": FROC["TP"]}, "sheet 'FP' .* row 1: .* lesion"),
        (FROC | {"TRUTH": [TRUTH]}, "sheet 'TRUTH' .* no rows"),
        (old(FROC) | {"FP": [FP], "TP": [TP]}, "no marks, and names no readers"),
        (plus(FROC, "FP", *[[1, "CT", 1, 1]] * 1500, [1, "CT", 1, "high"]), r"'FP' .* row 1504 \(score 'high'\)"),
        (HABITS["offset"](plus(FROC, "FP", [], [1, "CT", 1, "#DIV/0!"])), "'FP' .* row 6 .* not a number"),
        (plus(FROC, "FP", [1, "CT", 1]), "'FP' .* row 4 .* the mark has no score"),
        (plus(FROC, "FP", [1, "CT", None, 1]), "'FP' .* row 4 .* the case is missing"),
        (plus(FROC, "FP", [1, "CT", 9, 1]), r"'FP' .* row 4 \(case 9\): the case is not in sheet 'TRUTH'"),
        (plus(FROC, "FP", [3, "CT", 1, 1]), "'FP' .* row 4 .* does not list this reader"),
        (plus(FROC, "TP", [1, "CT", 2, 3, 1]), "'TP' .* row 4 .* no such lesion"),
        (plus(FROC, "TP", [1, "CT", 1, 0, 1]), "'TP' .* row 4 .* no such lesion"),
        (plus(FROC, "TRUTH", [2, 2, 0.75, "2", "CT"]), "'TRUTH' .* rows 4 .*, 5 .* listed twice"),
        (plus(FROC, "TRUTH", [2, 3, 1, "2", "CT"]), "'TRUTH' .* lesions or weights differ"),
        (plus(FROC, "TRUTH", [1, 1, 1, "1,2", "CT"]), "'TRUTH' .* rows 2 .*, 5 .* both as normal"),
        (plus(FROC, "TRUTH", [3, None, 0, "1,2", "CT"]), "'TRUTH' .* row 5 .* the lesion is missing"),
        (plus(FROC, "TRUTH", [3, 1, 1, None, "CT"]), "'TRUTH' .* row 5 .* the reader is missing"),
        (plus(FROC, "TRUTH", [3, 1, 1, ",", "CT"]), "'TRUTH' .* row 5 .* the reader is missing"),
        (plus(FROC, "TRUTH", [3, 1, -1, "1,2", "CT"]), "'TRUTH' .* row 5 .* negative"),
        (plus(FROC, "TRUTH", [3, 1, "#REF!", "1,2", "CT"]), "'TRUTH' .* row 5 .* weight is not a number"),
        (plus(FROC, "TRUTH", [3, 0, 0, "1,2", "CT", "ROC"]), "rows 2 .*, 5 .* several paradigms"),
        (each_cell(lambda cell: "LROC" if cell == "ROC" else cell)(ROC), "row 2 .* not supported"),
        (each_cell(lambda cell: "RCO" if cell == "ROC" else cell)(ROC), "rows 2 .* paradigm is not known"),
        (ROC | {"FP": [FP, [1, "CT", 1, "612.125"], [2, "CT", 1, 150]]}, "row 2 .* Pass decimal="),
        (plus(ROC, "FP", [1, "CT", 1, 3]), "'FP' .* rows 2 .*, 4 .* rated twice"),
        (plus(ROC, "FP", [1, "CT", 2, 3]), "'FP' .* row 4 .* rates a diseased case on the TP sheet"),
        (plus(ROC, "TRUTH", [2, 2, 1, "1,2", "CT"]), "'TRUTH' .* one row for each case"),
        (ROC | {"TP": ROC["TP"][:2]}, r"'TRUTH' .* row 3 \(modality 'CT', reader 2, case 2\): the reading has no row"),
    ],
)
def test_a_broken_workbook_is_refused_with_its_sheet_row_and_cause(read, sheets, message):
    with pytest.raises(InputError, match=message):
        read(sheets)
