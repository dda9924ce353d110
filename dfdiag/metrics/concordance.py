"""Concordance indices: how often, of two cases, the one whose event comes first has the higher score."""

from dataclasses import dataclass

from dfdiag.errors import InputError
from dfdiag.kernels.tally import Items
from dfdiag.metrics.metric import SHARE, Metric
from dfdiag.metrics.options import Options
from dfdiag.metrics.registry import register
from dfdiag.metrics.statistics import ItemsOf, Statistic, ranked_items
from dfdiag.schema.ratings.cohorts import FollowUp
from dfdiag.schema.ratings.ratings import Ratings


def _followed_items(ratings: Ratings, options: Options) -> Items:
    if not isinstance(ratings.cohort, FollowUp):
        raise InputError(
            "The metrics 'concordance' and 'harrell_c' order cases by the time of their event. Pass time= and horizon= "
            "to metrics() or compare(), or with no times use 'auc'."
        )
    return ranked_items(ratings, options)


@dataclass(frozen=True, kw_only=True)
class Concordance(Statistic):
    """It needs the rows' times, so no tally gives its value."""

    # Whether pairs are weighted for censoring, as by Uno and others (2011), Statistics in Medicine 30:1105.
    weighted: bool
    items: ItemsOf = _followed_items
    undefined: str = "no event by the horizon has a case to be compared with"


register(
    Metric("concordance", Concordance(weighted=True), label="Uno's C", range=SHARE, chance=0.5),
    Metric("harrell_c", Concordance(weighted=False), label="Harrell's C", range=SHARE, chance=0.5),
)
