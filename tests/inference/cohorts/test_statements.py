"""An adjusted or corrected result says so, down the chain and after a CSV file."""

import io

import polars as pl
import pytest

from dfdiag import InputError
from tests.inference.cohorts.test_lost_rows import AT_4, cohort
from tests.support import plain, same

ADJUSTED = "sick", {"adjust_for": "other + call"}, "adjusted_for", "other + call", "djusted for other + call"
VERIFIED = "seen", {"verified_by": ["call", "other_call"]}, "verified_by", "call, other_call", "ted for verification"


def reopened(result):
    return pl.read_csv(io.StringIO(plain(result).write_csv()))


@pytest.mark.parametrize(("truth", "how", "column", "value", "words"), [ADJUSTED, VERIFIED])
def test_a_result_says_what_it_allows_for(backend, truth, how, column, value, words):
    frame, scores = backend(cohort(300).with_columns(third=pl.col("risk") + pl.col("time"))), ["risk", "third"]
    areas, tests, curves = (getattr(frame.diag, verb)(truth, scores, **how) for verb in ("auc", "compare", "roc"))
    curves = reopened(curves)
    average = curves.diag.average("modality")
    for result in (areas, tests.diag.adjust(), curves, average, curves.diag.at(fpr=0.2), average.diag.area()):
        assert plain(result)[column].unique().to_list() == [value]
    assert plain(tests.diag.adjust()).columns[-1] == column
    for result in map(reopened, (areas, tests)):
        assert words in str(result.diag.table().columns)
    assert all(words in result.diag.plot().to_json(validate=False) for result in (areas, curves))


def test_rates_of_corrected_tables_are_corrected():
    tables = reopened(cohort().diag.confusion("seen", "call", verified_by="call"))
    assert tables.diag.metrics(metric="ppv", interval=None).diag.table().columns == ["PPV corrected for verification"]


def test_a_plain_result_stacked_on_an_adjusted_one_stays_plain():
    frame = cohort(300)
    for verb in ("auc", "roc"):
        each = {"a": {}, "b": {"adjust_for": "other"}}.items()
        parts = (getattr(frame.diag, verb)("sick", "risk", **how).select(pl.lit(k).alias("k"), "*") for k, how in each)
        both = pl.concat(parts, how="diagonal_relaxed")
        table = (both if verb == "auc" else both.diag.area()).diag.table()
        assert [name.removesuffix(" (95% CI)") for name in table.columns] == ["k", "AUC", "AUC adjusted for other"]
    assert both.diag.average("k")["adjusted_for"].is_null().all()


def test_nothing_is_claimed_where_nothing_changed():
    frame = cohort().with_columns(site=pl.lit("one"))
    for how in ({"verified_by": "call"}, {"adjust_for": "site"}):
        same(frame.diag.auc("sick", "risk", **how), frame.diag.auc("sick", "risk"))


def test_a_duration_is_refused_briefly(backend):
    frame = backend(cohort().with_columns(time=pl.duration(days=pl.int_range(90))))
    with pytest.raises(InputError, match="Divide a duration by one day") as refusal:
        frame.diag.auc("status", "risk", **AT_4)
    assert len(str(refusal.value)) < 250
