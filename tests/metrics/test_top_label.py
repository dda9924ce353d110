"""`labels="top"`: whether the top class is right, against its probability."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from tests.support import same

RNG = np.random.default_rng(0)
RISKS, TRUE = RNG.dirichlet([1, 1, 1], 120), np.tile(RNG.integers(3, size=60), 2)
COLUMNS = {"cat": "p0", "dog": "p1", "fox": "p2"}
FRAME = pl.DataFrame(RISKS, [*COLUMNS.values()]).with_columns(
    y=np.array([*COLUMNS])[TRUE], model=np.repeat(["a", "b"], 60), case=np.tile(np.arange(60) // 2, 2)
)
BY_HAND = FRAME.select("model", "case", truth=RISKS.argmax(axis=1) == TRUE, score=RISKS.max(axis=1))


@pytest.mark.parametrize(("verb", "options"), [("calibration", {}), ("roc", {}), ("metrics", {"metric": "brier"})])
def test_the_top_class_is_judged_by_whether_it_is_right(backend, verb, options):
    expected = getattr(BY_HAND.diag, verb)(by="model", **options)
    for frame in (backend(FRAME), FRAME.lazy()):
        found = getattr(frame.diag, verb)("y", COLUMNS, labels="top", by="model", **options)
        same(found[expected.columns], expected)


def test_its_calibration_error_keeps_to_the_rows_that_are_not_excluded():
    found = FRAME.drop("case").diag.metrics("y", COLUMNS, labels="top", by="model", metric="ece", exclude="fox")
    same(found, BY_HAND.drop("case").filter(TRUE < 2).diag.metrics(by="model", metric="ece"))


def test_it_needs_a_column_for_each_class_and_pairs_no_models():
    with pytest.raises(dfdiag.InputError, match="needs a dict"):
        FRAME.diag.roc("y", "p0", labels="top")
    with pytest.raises(dfdiag.InputError, match="a truth of its own"):
        FRAME.diag.compare("y", COLUMNS, labels="top")
