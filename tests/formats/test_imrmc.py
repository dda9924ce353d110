import pytest

import dfdiag
from dfdiag import DroppedRowsWarning, InputError, InterpretationWarning
from tests.formats.habits import HABITS

PREAMBLE = 'A "small study\nN0: 1\nN1: 1\nNR: 2\nNM: 1\nBEGIN DATA:\n'
DATA = "-1,n1,truth,0\n-1,d1,truth,1\n1,n1,CT,1.5\n1,d1,CT,4\n2,d1,CT,3\n"
EXPECTED = [("CT", 1, "d1", 1, 4), ("CT", 1, "n1", 0, 1.5), ("CT", 2, "d1", 1, 3)]
LAYOUT = ["semicolons", "tabs", "decimal commas", "byte-order mark", "CRLF", "CR", "spaces", "trailing separator"]


@pytest.mark.parametrize("name", ["study.imrmc", "study.IMRMC", "study.csv"])
def test_only_the_readings_that_took_place_are_given(save, name):
    assert dfdiag.read_study(save(PREAMBLE + DATA, name)).rows() == EXPECTED


@pytest.mark.parametrize("habit", [*LAYOUT, "empty rows", "title"])
def test_it_reads_the_same_however_it_was_saved(save, habit):
    assert dfdiag.read_study(save(HABITS[habit](PREAMBLE + DATA), "study.imrmc")).rows() == EXPECTED


@pytest.mark.parametrize(("reader", "modality"), [("truth", "truth"), ("-1", "0"), ("Truth", "TRUTH")])
def test_truth_rows_are_known_in_each_spelling_and_anywhere(save, reader, modality):
    rows = DATA.replace("truth", modality).replace("-1", reader).splitlines()
    assert dfdiag.read_study(save("begin data\n" + "\n".join(rows[::-1]), "study.imrmc")).rows() == EXPECTED


@pytest.mark.parametrize("name", ["study.imrmc", "study.csv"])
@pytest.mark.parametrize(
    "text",
    [
        PREAMBLE + DATA.replace("\n", ",checked,7\n"),
        PREAMBLE.replace("DATA:", "DATA: reader, case, modality, score") + DATA,
        PREAMBLE.replace("BEGIN", "Here we BEGIN") + DATA,
        "Rows follow BEGIN DATA: below\n" + PREAMBLE + DATA,
        "Rows follow BEGIN DATA: below\n" + PREAMBLE.replace("DATA:", "DATA: here") + DATA,
        PREAMBLE + "- 1,n 1,tr uth,0\n-1,d1,truth,1\n1,n1,C T,1 . 5\n1,d\t1,CT,4\n2,d 1,CT,3\n",
    ],
)
def test_what_the_program_overlooks_is_overlooked(save, name, text):
    assert dfdiag.read_study(save(text, name)).rows() == EXPECTED


def test_an_id_that_is_always_written_alike_keeps_its_spaces(save):
    assert set(dfdiag.read_study(save(PREAMBLE + DATA.replace("CT", "Plain film")))["modality"]) == {"Plain film"}


def test_a_table_may_mention_the_words_that_begin_the_data(save):
    assert dfdiag.read_study(save("Begin data: 3 May\ntruth,score\n0,1\n")).rows() == [(0, 1)]


def test_stale_counts_are_reported(save):
    with pytest.warns(InterpretationWarning, match="row 4: NR says 3 readers, but the data has 2"):
        assert dfdiag.read_study(save(PREAMBLE.replace("NR: 2", "NR: 3") + DATA)).rows() == EXPECTED


@pytest.mark.parametrize("habit", ["semicolons", "quotes", "row index", "rows reversed", "title"])
def test_the_frame_of_the_r_package_gives_ratings(save, habit):
    assert dfdiag.read_study(save(HABITS[habit]("readerID,caseID,modalityID,score\n" + DATA))).rows() == EXPECTED


def test_that_frame_keeps_its_other_columns_and_may_be_a_sheet(workbook):
    rows = [[7, *line.split(",")] for line in DATA.splitlines()]
    ratings = dfdiag.read_study(workbook({"Data": [["lesion", "readerID", "caseID", "modalityID", "score"], *rows]}))
    assert ratings.rows() == [(*row, 7) for row in EXPECTED]


def test_a_case_that_nobody_rated_is_reported(save):
    with pytest.warns(DroppedRowsWarning, match=r"nobody rated 1 case \('n2'\)"):
        assert dfdiag.read_study(save(f"BEGIN DATA:\n{DATA}-1,n2,truth,0\n", "study.imrmc")).rows() == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATA, "no line says 'BEGIN DATA:'"),
        (PREAMBLE, "no rows after"),
        (PREAMBLE + "-1,n1,truth,0\n", "no ratings after"),
        (PREAMBLE + "1,n1,2\n", "row 7: there are fewer than 4 cells"),
        (PREAMBLE + DATA + "2,n1,CT,2,5\n", "row 12: there are more than 4 cells"),
        (PREAMBLE + DATA + "2,n1,CT\n", "row 12: there are fewer than 4 cells"),
        (PREAMBLE + DATA + "2,n1,CT,low\n", "row 12 .* not a number"),
        (PREAMBLE + DATA + "2,n9,CT,1\n", "row 12 .* no truth row"),
        (PREAMBLE + DATA + "2,d1,CT,1\n", "rows 11 .*, 12 .* rated twice"),
        (PREAMBLE + DATA + "-1,d1,truth,0\n", "rows 8 .*, 12 .* truth is given twice"),
        (PREAMBLE + DATA + "-1,d2,truth,2\n", "row 12 .* neither 0 nor 1"),
        (PREAMBLE + DATA + "2,n1,CT,1,757.0\n", "row 12: there are more than 4 cells"),
        (PREAMBLE + DATA + '2,n1,CT,1,"\n3,n1,CT,1,"\n', "row 12: .* stray quotation mark"),
        (PREAMBLE + DATA + " 2,d 1,C T,1\n", "rows 11 .*, 12 .* rated twice"),
        ((PREAMBLE + DATA + "Zoë,n1,CT,1\n").encode("cp1252"), "row 12: the file is not utf-8"),
        ((PREAMBLE + DATA).encode("utf-16"), "not utf-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_row_and_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        dfdiag.read_study(save(text, "study.imrmc"))


def test_encoding_and_decimal_reach_the_data(save):
    path = save(("Étude\n" + PREAMBLE + DATA.replace("1.5", "1.500")).encode("cp1252"), "study.imrmc")
    assert dfdiag.read_study(path, encoding="cp1252", decimal=".").rows() == EXPECTED
