"""The area under a FROC curve, over a range of false marks."""

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError, WithheldWarning
from tests.support import close, only, plain

MARKS, TRUTH = dfdiag.simulate.marks(4, 20, 20, levels=5)
FINDINGS = MARKS.diag.match(TRUTH)
CALLS = [
    ("compare", {"reader": 1}, {"resamples": 99}),
    ("mrmc", {}, {}),
    ("standalone", {"modality": "A"}, {"algorithm": 1}),
]


@pytest.mark.parametrize("ends", [(0, 0.3), (0.2, 2), (5, 7)])
def test_a_range_integrates_the_curve_flat_past_its_end(ends, backend):
    one = FINDINGS.filter(reader=1, modality="A")
    curve, middles = one.diag.froc(), np.linspace(*ends, 200_001)[1::2]
    expected = np.interp(middles, curve["fp_per_case"], curve["tpr"]).mean() * (ends[1] - ends[0])
    close(
        only(backend(one).diag.metrics(metric="froc_area", fp_per_case=ends, interval=None))["estimate"], expected, 1e-5
    )


@pytest.mark.parametrize(("verb", "kept", "options"), CALLS)
def test_curves_that_end_apart_are_tested_only_over_a_range(verb, kept, options, backend):
    call = getattr(backend(FINDINGS.filter(True, **kept)).diag, verb)
    with pytest.warns(WithheldWarning, match=r"end at different rates.*fp_per_case=\(0, 2\)"):
        found = plain(call(metric="froc_area", **options))
    row = only(found, kind="difference")
    assert row["estimate"] is not None
    assert [row["ci_low"], row["ci_high"], *set(found["p_value"])] == [None] * 3
    row = only(call(metric="froc_area", fp_per_case=(0, 2), **options), kind="difference")
    assert row["ci_low"] < row["estimate"] < row["ci_high"]
    assert row["p_value"] > 0


def test_an_average_of_curves_that_end_apart_is_not_tested():
    marks, truth = (frame.with_columns(kind=pl.col("case") % 2) for frame in (MARKS.filter(reader=1), TRUTH))
    findings = marks.diag.match(truth, label="kind")
    with pytest.warns(WithheldWarning, match="end at different rates"):
        found = findings.diag.compare(metric="froc_area", average="macro", resamples=39)
    assert only(found, kind="difference")["p_value"] is None


@pytest.mark.parametrize("ends", [2, (2, 1), (-1, 1), (0, np.inf)])
def test_what_is_no_range_is_refused(ends):
    with pytest.raises(InputError, match="is not a range"):
        FINDINGS.diag.metrics(metric="froc_area", fp_per_case=ends)
