import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dfdiag
from dfdiag import InputError
from tests.formats.habits import HABITS


@pytest.fixture
def findings():
    truth = pl.DataFrame(
        {"case": ["007", "7", "8", "8"], "lesion": [None, None, 1, 2], "size": [None, None, 4.5, 12.0]}
    )
    marks = pl.DataFrame(
        {
            "dose": [0.5, 0.5, 0.5, 0.5, 2.0],
            "reader": "Ann",
            "case": ["007", "8", "8", "8", "8"],
            "lesion": [None, 2, 2, None, 1],
            "score": [0.1 + 0.2, 4.0, 3.0, 3.5, 1.0],
            "rating": [1, 2, 3, 4, 5],
        }
    )
    return marks.diag.match(truth, by=["dose", "reader"])


def test_findings_saved_by_polars_read_back_whole(findings, save):
    assert_frame_equal(dfdiag.read_study(save(findings.write_csv())), findings, check_exact=True)


@pytest.mark.parametrize("index", [False, True])
def test_findings_saved_by_pandas_read_back_whole(findings, save, index):
    read = dfdiag.read_study(save(findings.to_pandas().to_csv(index=index)))
    # pandas writes integers that have gaps as floats, and only an id column is known to be whole.
    assert_frame_equal(read, findings.cast({"rating": pl.Float64}), check_exact=True)


@pytest.mark.parametrize("habit", HABITS)
def test_findings_read_the_same_however_they_were_saved(findings, save, habit):
    assert dfdiag.read_study(save(HABITS[habit](findings.write_csv()))).rows() == findings.rows()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame.filter(pl.col("outcome") != "miss"), "rows 4 .* as many rows as 'case_rows'"),
        (lambda frame: frame.drop("dose"), "as many rows as 'case_rows'"),
        (lambda frame: frame.drop("case_rows"), "no column for 'case_rows'"),
        (lambda frame: frame.with_columns(pl.col("outcome").replace("hit", "found")), "outcome is not known"),
        (lambda frame: frame.with_columns(score=None), "rows 2 .* the mark has no score"),
        (lambda frame: frame.with_columns(weight=None), "rows 4 .* the lesion has no weight"),
        (lambda frame: frame.with_columns(diseased=2), "neither 0 nor 1"),
    ],
)
def test_spoilt_findings_are_refused(findings, save, spoil, message):
    with pytest.raises(InputError, match=message):
        dfdiag.read_study(save(spoil(findings).write_csv()))


def test_findings_whose_columns_were_moved_read_back(save):
    marks, truth = dfdiag.simulate.marks(2, 4, 4)
    whole = marks.diag.match(truth)
    assert_frame_equal(dfdiag.read_study(save(whole.select(whole.columns[::-1]).write_csv())), whole)
    with pytest.raises(InputError, match=r"no column for 'outcome'.*Save findings"):
        dfdiag.read_study(save(whole.drop("outcome").write_csv()))


def test_other_tables_may_have_columns_named_like_those_of_findings(save):
    ratings = dfdiag.read_study(save("truth,score,diseased,lesion,outcome\n0,1,no,none,well\n1,2,yes,mass,died\n"))
    assert ratings.diag.auc(interval=None)["estimate"].item() == 1
    truth = save("case,lesion,diseased,outcome\n1,,0,well\n2,1,1,died\n", "truth.csv")
    findings = dfdiag.read_study(save("case,lesion,score\n2,1,5\n"), truth=truth)
    assert findings["outcome"].to_list() == ["clear", "hit"]
