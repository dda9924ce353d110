"""A metric of the 2x2 table, as the rule that chooses a cutoff."""

from functools import partial

import numpy as np

from dfdiag.curves.cutoff import LOSSES, Number, Rule, choose_loss
from dfdiag.errors import InputError, check_number, listing, nearest
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.tally import Cells
from dfdiag.metrics import registry
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.tables import OfTable

# The weight of the rate that only settles ties. It is less than one case's step in the other.
SECOND = 1e-9


def choose_rule(
    method: object,
    cost_ratio: float | None,
    prevalence: float | None,
    min_sensitivity: float | None,
    min_specificity: float | None,
) -> Rule:
    """Take the arguments of `cutoff`. With no method, a minimum for one rate asks for the best of the other."""
    rule = partial(Rule, min_sensitivity=min_sensitivity, min_specificity=min_specificity)
    if method is None or method in LOSSES:
        loss = choose_loss(str(method or "youden"), cost_ratio, prevalence)
        if method is not None or (min_sensitivity is None) == (min_specificity is None):
            return rule(loss)
        if min_specificity is None:
            return rule(lambda missed, false, number: false + number(SECOND) * missed)
        return rule(lambda missed, false, number: missed + number(SECOND) * false)
    metric = registry.named(method) if isinstance(method, str) else method
    if not isinstance(metric, Metric) or not _can_choose(metric):
        known = list(dict.fromkeys([*LOSSES, *(one.name for one in registry.suited("ratings") if _can_choose(one))]))
        raise InputError(
            f"method={method!r} is not known.{nearest(method, known)} Pass one of {listing(known, most=40)}, or a "
            "Metric.of_counts()."
        )
    if cost_ratio is not None:
        raise InputError("cost_ratio= goes with method='cost'. Leave it out.")
    statistic = metric.statistic
    assert isinstance(statistic, OfTable)

    def of_sizes(missed: Array, false: Array, number: Number, *, sizes: tuple[Array | float, Array | float]) -> Array:
        (negatives, positives), missed, false = sizes, np.clip(missed, 0, 1), np.clip(false, 0, 1)
        cells = (positives * (1 - missed), negatives * false, negatives * (1 - false), positives * missed)
        with np.errstate(all="ignore"):
            values = statistic.formula(Cells(*map(np.ravel, np.broadcast_arrays(*cells))), {})
        return np.where(np.isnan(values), np.inf, -metric.sign * values).reshape(np.broadcast(*cells).shape)

    if prevalence is None:
        return rule(partial(of_sizes, sizes=(1.0, 1.0)), is_metric=True, needs_sizes=True)
    share = check_number("prevalence", prevalence, 0, 1, strict=True)
    return rule(partial(of_sizes, sizes=(1 - share, share)), is_metric=True)


def _can_choose(metric: Metric) -> bool:
    plain = all(option.name in ("threshold", "prevalence") and not option.required for option in metric.options)
    return isinstance(metric.statistic, OfTable) and plain
