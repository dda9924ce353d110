"""PSA in the CARET trial, adjusted for age."""

import pytest

from dfdiag.inference.cohorts.covariates import limits
from dfdiag.inference.intervals.score import Score
from tests.support import agrees, plain

MARKERS = {"score": ["free", "total"], "direction": {"free": "lower"}, "unit": "unit"}
AREAS = {"metric": ["auc", "partial_auc"], "fpr": (0, 0.2)}


@pytest.mark.parametrize("formula", ["band", "age", "age + band"])
def test_adjusted_areas_and_their_differences(formula, study, backend, monkeypatch):
    ratings, options = backend(study("psa/ratings")), {"adjust_for": formula, **MARKERS, **AREAS}
    areas, gaps = (study(f"psa/{name}").filter(adjust_for=formula) for name in ("metrics", "compare"))
    # The answers' limits are at λ = 1/2, on k - 1 degrees of freedom, with no allowance for bias.
    monkeypatch.setattr(limits.AdjustedArea, "bias", 0.0)
    monkeypatch.setattr(limits, "Score", lambda area, se, size, df: Score(area, se, size, size - 1, 0.5))
    numbers = ["estimate", "se", "ci_low", "ci_high"]
    agrees(ratings.diag.metrics(**options), areas, ["modality", "metric"], numbers)
    tests = plain(ratings.diag.compare(reference="total", **options)).filter(kind="difference")
    agrees(tests, gaps, ["metric", "modality", "versus"], [*numbers, "p_value"])
