import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dfdiag
from dfdiag import InputError
from tests.formats.habits import HABITS

MARKS = "modality,reader,case,lesion,rating\nCT,1,1,,2.5\nCT,1,3,1,4\nCT,2,3,2,5\nCT,2,3,,1\n"
TRUTH = "case,lesion,weight\n1,,\n2,,\n3,1,0.25\n3,2,0.75\n"


@pytest.fixture
def read(save):
    return lambda marks=MARKS, truth=TRUTH, backend="polars": dfdiag.read_study(
        save(marks, "marks.csv"), backend, truth=save(truth, "truth.csv")
    )


def test_classes_in_both_files_are_left_to_match(read):
    with pytest.raises(InputError, match=r"call match\(\) with label="):
        read("case,lesion,score,class\n1,1,3,cyst\n", "case,lesion,class\n1,1,mass\n2,,\n")


def test_marks_and_truth_give_findings(read):
    assert read().select("reader", "case", "lesion", "weight", "score", "outcome").rows() == [
        (1, 1, None, None, 2.5, "false_mark"),
        (1, 2, None, None, None, "clear"),
        (1, 3, 1, 0.25, 4, "hit"),
        (1, 3, 2, 0.75, None, "miss"),
        (2, 1, None, None, None, "clear"),
        (2, 2, None, None, None, "clear"),
        (2, 3, 1, 0.25, None, "miss"),
        (2, 3, 2, 0.75, 5, "hit"),
        (2, 3, None, None, 1, "false_mark"),
    ]


@pytest.mark.parametrize("habit", HABITS)
def test_the_pair_reads_the_same_however_either_was_saved(read, habit):
    assert_frame_equal(read(marks=HABITS[habit](MARKS)), read())
    assert_frame_equal(read(truth=HABITS[habit](TRUTH)), read())


def test_pandas_gets_the_types_of_its_own_match(read, tmp_path):
    findings = read(backend="pandas")
    marks, truth = (pd.read_csv(tmp_path / name, dtype={"lesion": "Int64"}) for name in ("marks.csv", "truth.csv"))
    pd.testing.assert_frame_equal(findings, marks.diag.match(truth, score="rating"))


def test_lesion_ids_that_pandas_wrote_as_floats_still_match(read):
    assert_frame_equal(read(marks=MARKS.replace("3,1,4", "3,1.0,4").replace("3,2,5", "3,2.0,5")), read())


def test_keys_and_weights_are_optional_and_other_columns_are_carried(read):
    findings = read("case,lesion,score,x\n2,a,3,1.5\n", "case,lesion,density\n01,,fatty\n2,a,dense\n2,b,dense\n")
    assert findings.select("case", "lesion", "weight", "outcome", "density", "x").rows() == [
        ("01", None, None, "clear", "fatty", None),
        ("2", "a", 0.5, "hit", "dense", 1.5),
        ("2", "b", 0.5, "miss", "dense", None),
    ]


def test_a_truth_with_readers_says_who_read_what_even_with_no_marks(read):
    findings = read("reader,case,lesion,score\nA,2,1,3\n", "reader,case,lesion\nA,1,\nA,2,1\nB,3,\nB,4,1\n")
    assert findings.select("reader", "case", "outcome").rows() == [
        ("A", 1, "clear"),
        ("A", 2, "hit"),
        ("B", 3, "clear"),
        ("B", 4, "miss"),
    ]


def test_lesions_may_be_numbered_from_zero(read):
    findings = read("case,lesion,score\n1,0,3\n", "case,lesion\n1,0\n1,1\n2,0\n")
    assert findings["outcome"].to_list() == ["hit", "miss", "miss"]


def test_a_marks_file_may_have_only_false_marks(read):
    findings = read("case,lesion,score\n1,,3\n", "case,lesion,weight\n1,,\n2,a,\n")
    assert findings.select("outcome", "weight").rows() == [("false_mark", None), ("miss", 1)]


@pytest.mark.parametrize(
    ("marks", "truth", "message"),
    [
        (MARKS + "CT,2,9,,1\n", TRUTH, r"'marks.csv', row 6 \(case 9\): the case is not in 'truth.csv'"),
        (MARKS + "CT,2,003,,1\n", TRUTH, r"row 6 \(case '003'\): the case is not in"),
        (MARKS + "CT,2,3,7,1\n", TRUTH, r"row 6 \(case 3, lesion 7\): the case has no such lesion"),
        (MARKS + "CT,2,1,0,1\n", TRUTH, "row 6 .* no such lesion"),
        (MARKS + "CT,2,3,#N/A,1\n", TRUTH, "row 6 .* spreadsheet error"),
        (MARKS + "CT,2,2,,NA\n", TRUTH, "row 6 .* the mark has no score"),
        (MARKS, TRUTH + "3,2,0.75\n", "'truth.csv', rows 5 .*, 6 .* listed twice"),
        (MARKS, TRUTH + "2,1,1\n", "rows 3 .*, 6 .* both as normal and with a lesion"),
        (MARKS, TRUTH + "4,1,\n", "row 6 .* weight is missing"),
        (MARKS, TRUTH + "4,1,-1\n", "row 6 .* negative"),
        (MARKS, TRUTH + "4,1,0\n", "row 6 .* weigh 0"),
        (MARKS, TRUTH + "Total,,1\n", "row 6 .* total"),
        (MARKS, TRUTH + "Checked on 3 May,,\n", "row 6 .* a note"),
        (MARKS, TRUTH + "case,lesion,weight\n", "row 6: the header is repeated"),
        (MARKS, "case,lesion\n1,0\n2,0\n3,1\n3,2\n", "rows 2 .*, 3 .* lesion 0 could be a lesion"),
        (MARKS, "case,lesion\n1,0\n2,0\n3,1\n3,2\n4,\n", "rows 2 .*, 3 .* lesion 0 could be a lesion"),
        (MARKS, "case,weight\n1,\n", "'truth.csv', row 1, the header has no column for 'lesion'"),
        (TRUTH, MARKS, "'marks.csv', row 1, the header has no column for 'score'"),
    ],
)
def test_a_broken_pair_is_refused_with_its_file_row_and_cause(read, marks, truth, message):
    with pytest.raises(InputError, match=message):
        read(marks, truth)


def test_a_whole_study_is_not_half_of_a_pair(read):
    with pytest.raises(InputError, match="read it alone"):
        read(marks=read().write_csv())


def test_simulated_marks_read_as_they_match(read):
    marks, truth = dfdiag.simulate.marks(n_readers=3)
    found, expected = read(marks.write_csv(), truth.write_csv()), marks.diag.match(truth)
    assert_frame_equal(found, expected.with_columns(pl.col("modality").cast(pl.String)), check_dtypes=False)
