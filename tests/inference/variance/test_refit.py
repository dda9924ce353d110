"""A resample estimates its weights, or a model of its scores, afresh."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from dfdiag.accessor.request import Request
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.variance import bootstrap, jackknife
from tests.support import close

RNG = np.random.default_rng(0)
TRUTH, SITE = np.arange(60) % 2 == 1, RNG.integers(3, size=60)
SCORE = (TRUTH + SITE + RNG.normal(size=60)).round()


def by_site(site, score, frequency):
    """Weigh the sites alike, and centre the scores within each."""
    size = np.bincount(site, frequency)
    return 1 / size[site], score - np.bincount(site, frequency * score)[site] / size[site]


@dataclass(frozen=True)
class BySite:
    signature: np.ndarray

    def __call__(self, rows, drawn):
        weight, score = by_site(3 * drawn.group + self.signature[rows], SCORE[rows], drawn.frequency)
        return replace(drawn, weight=weight, score=score.round(9))


def area(rows):
    weight, score = by_site(SITE[rows], SCORE[rows], np.ones(len(rows)))
    return roc_auc_score(TRUTH[rows], score.round(9), sample_weight=weight)


@pytest.fixture
def evaluation():
    study, (measure,) = Request.of(pl.DataFrame({"truth": TRUTH, "score": SCORE}), {}).study()
    refit = BySite(SITE)
    items = refit(np.arange(60), replace(measure.items(study), frequency=np.ones(60, dtype=np.int64)))
    return Evaluation(Sample(study, replace(items, refit=refit), by_case=True), measure, Settings())


def test_the_jackknife_equals_starting_again_without_each_case(evaluation):
    expected = [area(np.delete(np.arange(60), case)) for case in range(60)]
    close(evaluation.estimate + jackknife.shifts(evaluation), expected)


def test_the_bootstrap_spreads_as_starting_again_on_drawn_cases_does(evaluation):
    ((_, draws),) = bootstrap.resamples(evaluation, [np.array([0])])
    expected = [area(rows) for rows in np.random.default_rng(1).integers(60, size=(600, 60))]
    assert draws.mean() == pytest.approx(np.mean(expected), abs=0.01)
    assert draws.std() == pytest.approx(np.std(expected), rel=0.1)
