"""Areas near 0 or 1: the logit interval, and MOVER for a difference."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import dfdiag
from dfdiag import InputError
from tests import oracles
from tests.support import close, only, plain, same

pytestmark = pytest.mark.filterwarnings("error::dfdiag.DataWarning")

STRONG = dfdiag.simulate.ratings(1, 25, 20, auc=(0.85, 0.93), levels=6)
ITEMS = [oracles.rating_items(part.to_dicts()) for part in STRONG.partition_by("modality")]
AREAS = [oracles.area(*items) for items in ITEMS]


def limits(row):
    return [row["ci_low"], row["ci_high"]]


def logit_limits(side, tail):
    area, se = AREAS[side], math.sqrt(oracles.delong_covariance(ITEMS[side], ITEMS[side]))
    return special.expit(special.logit(area) + stats.norm.ppf([tail, 1 - tail]) * se / (area * (1 - area)))


def mover_limits(tail):
    covariance = np.array([[oracles.delong_covariance(one, other) for other in ITEMS] for one in ITEMS])
    r = covariance[0, 1] / math.sqrt(covariance[0, 0] * covariance[1, 1])
    x, y = np.abs(logit_limits(0, tail) - AREAS[0]), np.abs(logit_limits(1, tail) - AREAS[1])[::-1]
    return AREAS[0] - AREAS[1] + np.array([-1, 1]) * np.sqrt(x * x + y * y - 2 * r * x * y)


def test_the_limits_are_normal_on_the_logit_scale(backend):
    frame = backend(STRONG.rename({"score": "rating", "modality": "arm"}))
    found = plain(frame.diag.auc(score="rating", by="arm", interval="logit", level=0.9))
    for side, row in enumerate(found.to_dicts()):
        close(limits(row), logit_limits(side, 0.05))
        assert row["interval"] == "logit"


def test_a_difference_gets_movers_limits_and_the_p_values_that_invert_them(backend):
    found = plain(backend(STRONG).diag.compare(interval="logit", reference="B", margin=0.25))
    row = only(found, kind="difference")
    close(limits(row), mover_limits(0.025))
    close([mover_limits(row["p_value"] / 2)[1], mover_limits(row["p_noninferior"])[0]], [0, -0.25], 1e-9)
    symmetric = STRONG.diag.compare(reference="B", margin=0.25, interval="delong")
    same(*(table.select("estimate", "se", "df", "statistic") for table in (found, symmetric)))


@pytest.mark.parametrize(("cases", "pairs"), [(range(12), 4), ([0, 1, 2, 3, 0, 1, 2, 3, 4, 4, 4, 4], 2)])
def test_a_perfect_area_is_bounded_by_its_disjoint_pairs(cases, pairs, backend):
    frame, bound = backend({"case": cases, "truth": [0] * 4 + [1] * 8, "score": range(12)}), 0.025 ** (1 / pairs)
    close(limits(only(frame.diag.auc(interval="logit"))), [bound, 1])
    close(limits(only(frame.diag.auc(interval="logit", direction="lower"))), [0, 1 - bound])


def test_only_areas_have_a_logit_interval():
    marks, truth = dfdiag.simulate.marks(1, 20, 20)
    found = marks.diag.match(truth).diag.metrics(metric=["wafroc", "lesion_sensitivity"], interval="logit")
    assert dict(found.select("metric", "interval").rows()) == {"wafroc": "logit", "lesion_sensitivity": "wilson"}
    assert found.select(((pl.col("ci_low") > 0) & (pl.col("ci_high") < 1)).all()).item()
    with pytest.raises(InputError, match="interval='logit' does not apply"):
        STRONG.diag.metrics(metric="average_precision", interval="logit")
