"""What `strata` shows of a band of a score."""

from dfdiag.metrics.at_threshold import LR_POSITIVE, RATIO
from dfdiag.metrics.metric import SHARE, Metric
from dfdiag.metrics.registry import SHOWN_ONLY
from dfdiag.metrics.statistics import Statistic

LIKELIHOOD_RATIO = Metric("likelihood_ratio", LR_POSITIVE, range=RATIO, chance=1.0)
POST_TEST_PROBABILITY = Metric(
    "post_test_probability",
    Statistic(depends_on_prevalence=True),
    label="Post-test probability",
    range=SHARE,
    is_proportion=True,
)
SHOWN_ONLY.update((metric.name, metric) for metric in (LIKELIHOOD_RATIO, POST_TEST_PROBABILITY))
