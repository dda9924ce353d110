import pytest
from polars.testing import assert_frame_equal

import dfdiag
from dfdiag import InputError
from tests.formats.habits import HABITS

HEADER = "modality,reader,case,truth,score\n"
RATINGS = HEADER + "CT,1,2,0,1.5\nCT,1,10,1,4.25\nMR,1,2,0,\nMR,1,10,1,-3\n"


def test_ratings_are_typed_and_a_missing_score_stays(save):
    ratings = dfdiag.read_study(save(RATINGS))
    assert ratings.columns == ["modality", "reader", "case", "truth", "score"]
    assert ratings.rows() == [("CT", 1, 2, 0, 1.5), ("CT", 1, 10, 1, 4.25), ("MR", 1, 2, 0, None), ("MR", 1, 10, 1, -3)]


@pytest.mark.parametrize("habit", HABITS)
def test_ratings_read_the_same_however_they_were_saved(save, habit):
    assert_frame_equal(dfdiag.read_study(save(HABITS[habit](RATINGS))), dfdiag.read_study(save(RATINGS)))


@pytest.mark.parametrize(
    "header", ["treatment,reader,case,truth,rating", "Modality ID,Reader_ID,CaseID,Ground truth,Confidence"]
)
def test_usual_headers_are_known(save, header):
    assert_frame_equal(
        dfdiag.read_study(save(RATINGS.replace(HEADER, header + "\n"))), dfdiag.read_study(save(RATINGS))
    )


def test_other_columns_follow_the_fixed_ones_and_keep_their_meaning(save):
    text = (
        "age,score,zip,treatment,truth,located,modality,note\n61,2,02134,chemo,1,TRUE,CT,x\nNA,1,10001,none,0,,CT,y\n"
    )
    assert dfdiag.read_study(save(text)).to_dict(as_series=False) == {
        "modality": ["CT", "CT"],
        "truth": [0, 1],
        "score": [1, 2],
        "age": [None, 61],
        "zip": ["10001", "02134"],
        "treatment": ["none", "chemo"],
        "located": [None, True],
        "note": ["y", "x"],
    }


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["007", "7"], ["007", "7"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["1", "1.000"], ["1", "1.000"]),
        (["1E5", "2E5"], ["1E5", "2E5"]),
        (["9.0", "10.0"], [9, 10]),
        (["9007199254740992", "9007199254740993"], [2**53, 2**53 + 1]),
        (["1" * 25, "2"], ["1" * 25, "2"]),
        (["JB", "NA"], ["JB", "NA"]),
        (["Zoe\N{COMBINING DIAERESIS}", "Zoë"], ["Zoë", "Zoë"]),
    ],
)
def test_ids_keep_what_they_mean(save, written, expected):
    text = "reader,truth,score\n" + "".join(f"{reader},1,1\n" for reader in written)
    assert dfdiag.read_study(save(text))["reader"].to_list() == expected


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["0.0", "1.0"], [0, 1]),
        (["FALSE", "True"], [False, True]),
        (["0", "true"], [False, True]),
        (["cancer", "none"], ["cancer", "none"]),
        (["+", "-"], ["+", "-"]),
        (["1", "NA"], [1, None]),
    ],
)
def test_truth_may_be_numbers_booleans_or_labels(save, written, expected):
    text = "truth,score\n" + "".join(f"{truth},1\n" for truth in written)
    assert dfdiag.read_study(save(text))["truth"].to_list() == expected


def test_scores_keep_every_digit(save):
    text = f"truth,score\n0,-inf\n0,1e-300\n0,0.3\n0,{0.1 + 0.2}\n1,\N{MINUS SIGN}2\n"
    assert dfdiag.read_study(save(text))["score"].to_list() == [-float("inf"), 1e-300, 0.3, 0.1 + 0.2, -2]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["980.5", "1,250", "1,757.0"], [980.5, 1250, 1757]),
        (["980,5", "1.250", "1.757,0"], [980.5, 1250, 1757]),
        (["-1,757.25", "1.250", "980"], [-1757.25, 1.25, 980]),
        (["1,250", "1.234.567"], [1.25, 1234567]),
        (["1,250", "1,234,567", "12,34,567"], [1250, 1234567, 1234567]),
        (["2,5", "1\N{NO-BREAK SPACE}757,5"], [2.5, 1757.5]),
        (["2.5", "1'757.5"], [2.5, 1757.5]),
    ],
)
def test_thousands_are_read_where_the_column_shows_which_mark_parts_them(save, written, expected):
    text = "truth;score\n" + "".join(f"0;{score}\n" for score in written)
    assert dfdiag.read_study(save(text))["score"].to_list() == expected


@pytest.mark.parametrize(("decimal", "expected"), [(".", [(980, 1.25), (1250, 3)]), (",", [(1.25, 3), (980, 1250)])])
def test_decimal_settles_every_column(save, decimal, expected):
    ratings = dfdiag.read_study(save("truth;score;size\n0;1,250;3\n0;980;1.250\n"), decimal=decimal)
    assert ratings.select("score", "size").rows() == expected


def test_a_number_against_the_stated_decimal_mark_is_refused(save):
    with pytest.raises(InputError, match=r"row 2 .* not a number with decimal=','"):
        dfdiag.read_study(save("truth;score\n0;0.5\n"), decimal=",")


def test_three_decimals_are_read_between_commas(save):
    ratings = dfdiag.read_study(save("truth,score\n0,-inf\n0,1.250\n1,2.125\n"))
    assert ratings["score"].to_list() == [-float("inf"), 1.25, 2.125]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
def test_a_file_opens_in_its_stated_encoding(save, encoding):
    text = RATINGS.replace("CT", "Röntgen").replace("\n", "\r\n")
    assert_frame_equal(dfdiag.read_study(save(text.encode(encoding)), encoding=encoding), dfdiag.read_study(save(text)))


@pytest.mark.parametrize(("saved", "stated"), [("utf-8-sig", "cp1252"), ("utf-16", "cp1252"), ("utf-8", "klingon")])
def test_a_wrong_encoding_is_refused(save, saved, stated):
    with pytest.raises(InputError, match="encoding="):
        dfdiag.read_study(save(RATINGS.encode(saved)), encoding=stated)


@pytest.mark.parametrize("stacked", [4, 1_000_000])
def test_each_of_many_columns_gets_its_own_type(save, monkeypatch, stacked):
    monkeypatch.setattr("dfdiag.formats.parsing.values.STACKED_CELLS", stacked)
    written = ["1;2", "1,5;NA", "true;", "007;8", "1,250;3", ";", "a;1"] * 30
    expected = [[1, 2], [1.5, None], [True, None], ["007", "8"], ["1,250", "3"], [None, None], ["a", "1"]] * 30
    columns = [["truth", "0", "1"], ["score", "1", "2"], *([f"x{i}", *x.split(";")] for i, x in enumerate(written))]
    ratings = dfdiag.read_study(save("\n".join(map(";".join, zip(*columns, strict=True)))))
    assert repr([column.to_list() for column in ratings][2:]) == repr(expected)


def test_text_far_down_a_column_changes_no_row(save):
    text = "case,truth,score\n" + "".join(f"{case},0,1\n" for case in range(5000))
    assert dfdiag.read_study(save(text + "A1,1,2\n"))["case"].n_unique() == 5001
    with pytest.raises(InputError, match=r"row 5002 \(score 'high'\)"):
        dfdiag.read_study(save(text + "5000,1,high\n"))


def test_regions_of_a_case_may_differ_in_truth(save):
    assert dfdiag.read_study(save("case,region,truth,score\n1,left,0,1\n1,right,1,2\n"))["truth"].to_list() == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RATINGS + "\nMR,2,2,0,high\n", r"'study.csv', row 7 \(score 'high'\): the score is not a number"),
        (RATINGS + "MR,2,2,0,#DIV/0!\n", "row 6 .* not a number"),
        (RATINGS + "MR,2,2,0,2,5\n", "row 6: there is a value in column 6, which has no header"),
        ("truth,score,\n0,2,5\n", "row 2: there is a value in column 3"),
        (",truth,score\nA,0,1\nA,1,2\n", "rows 2, 3: there is a value in column 1"),
        (RATINGS + "MR,2,2,0\n", "row 6: there are fewer cells"),
        (RATINGS + "MR,,2,0,1\n", "row 6 .* the reader is missing"),
        (RATINGS + "MR,NA,2,0,1\n", r"row 6 \(reader 'NA'\): the reader is missing"),
        (RATINGS + "#REF!,2,2,0,1\n", "row 6 .* spreadsheet error"),
        (RATINGS + "MR,2,1.23457E+11,0,1\n", "row 6 .* digits may be lost"),
        (RATINGS + "mr,2,2,0,1\n", r"rows 4 \(modality 'MR'\), 6 \(modality 'mr'\): .* letter case"),
        (RATINGS + "MR.,2,2,0,1\n", "final full stop"),
        (RATINGS + "MR\0,2,2,0,1\n", "row 6 .* hidden character"),
        (RATINGS + '"MR,2,2,0,1\nMR,3,2,0,1\n', "row 6: .* stray quotation mark"),
        (RATINGS + '"MR,2,2,0,1\nMR",3,2,0,1\n', "row 6 .* stray quotation mark"),
        (RATINGS + "MR,2,2,yes,1\n", "row 6 .* the truth is a word"),
        (RATINGS + "MR,2,2,1,1\n", r"rows 2 \(case 2, truth 0\), 6 \(case 2, truth 1\): .* differs between readings"),
        (RATINGS + "Total,4,24,2,2.75\n", "row 6 .* row of totals"),
        (RATINGS + HEADER, "row 6: the header is repeated"),
        ("CT,2,2,0,1\n" + RATINGS, "row 1 .* data above the header"),
        ("truth;score\n0;1,757.0\n1;2,5\n", "row 3 .* while others have a decimal point"),
        ("truth;score\n0;1,757.0\n1;1.757,0\n", "row 3 .* while others have a decimal point"),
        ("truth;score\n0;17,57.0\n", "row 2 .* not a number"),
        ("truth;score\n0;1,250\n1;980\n", "row 2 .* decimals or part thousands. Pass decimal="),
        ("truth;score\n0;1.250\n1;980\n", "row 2 .* decimal="),
        ("truth;score\n0;1,5\n1;1.250\n", "row 3 .* decimal="),
        ("truth;score\n0;0.5\n1;1,250\n", "row 3 .* decimal="),
        ("truth;score\n0;1.250\n1;2.125\n", "rows 2 .* decimal="),
        ("truth,score\n0,1.250\n1,12\n", "row 2 .* decimal="),
        ("truth;score\n0;1,5\n1;1.25\n", "row 2 .* while others have a decimal point"),
        (f"truth,score\n0,0.5\n1,{2**60 + 1}\n", "row 3 .* more digits than a float holds"),
        ("truth,score,rating\n0,1,2\n", "'score', 'rating' could each be the score"),
        ("truth,score,*\n0,1,2\n", "row 1: .* for a pattern"),
        ("truth,score,age,age\n0,1,2,3\n", "more than one column is named 'age'"),
        ("case,truth,Ann,Bob\n1,0,1,2\n", "row 1, the header has no column for 'score'.* unpivot"),
        ("case,lesion,rating\n1,,2\n", "as truth="),
        (HEADER, "no rows under the header"),
        ("", "is empty"),
        (" \n\n", "is empty"),
        ((RATINGS + "Röntgen,1,2,0,1\n").encode("cp1252"), "row 6: the file is not utf-8 text. Pass .* encoding="),
        (RATINGS.encode("utf-16"), "encoding="),
        (RATINGS.encode("utf-16-le"), "encoding="),
    ],
)
def test_a_broken_file_is_refused_with_its_row_and_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        dfdiag.read_study(save(text))
