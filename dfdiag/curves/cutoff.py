"""Choose the best operating points of curves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
import polars as pl

from dfdiag.errors import InputError, UndefinedWarning, WithheldWarning, check_choice, check_number
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, any_at, ratio
from dfdiag.kernels.polylines import slack
from dfdiag.schema.columns import labels
from dfdiag.schema.curve import Curves

# Losses this close are tied, unless whole counts can tell them apart.
TIE = 1e-14
LOSSES = ("youden", "closest", "cost")
Number = Callable[[float], float | Fraction]
# A loss, from the false negative rate, the false positive rate and a function that makes a number of their type.
Loss = Callable[[Array, Array, Number], Array]


def choose_loss(method: str, cost_ratio: float | None, prevalence: float | None) -> Loss:
    """Give what the best point minimises, from its false negative rate FNR and its false positive rate FPR.

    - `youden`: FNR + FPR, which is 1 - J. Youden (1950), Cancer 3:32.
    - `closest`: FNR² + FPR², the squared distance to the top left corner.
    - `cost`: the expected cost, in proportion to cost_ratio · prevalence · FNR + (1 - prevalence) · FPR.
    """
    check_choice("method", method, LOSSES)
    if (cost_ratio is not None, prevalence is not None) != (method == "cost",) * 2:
        raise InputError("cost_ratio= and prevalence= go with method='cost', which needs both.")
    if method == "youden":
        return lambda missed, false, number: missed + false
    if method == "closest":
        return lambda missed, false, number: missed * missed + false * false
    cost = check_number("cost_ratio", cost_ratio, strict=True)
    share = check_number("prevalence", prevalence, 0, 1, strict=True)

    def loss(missed: Array, false: Array, number: Number) -> Array:
        of_miss, of_false = number(cost) * number(share), 1 - number(share)
        return (missed * of_miss + false * of_false) / (of_miss + of_false)

    return loss


@dataclass(frozen=True)
class Rule:
    loss: Loss
    min_sensitivity: float | None
    min_specificity: float | None
    # Whether the loss is a metric's, which may not grow with the errors, and takes only floats.
    is_metric: bool = False
    # Whether it takes the keyword `sizes`: the numbers of negatives and of positives.
    needs_sizes: bool = False

    def for_curves(self, curves: Curves, chosen: Array | int) -> "Rule":
        """Give the loss the sizes of the chosen curves' classes."""
        if not self.needs_sizes:
            return self
        ends = curves.lines.offsets[1:][chosen] - 1
        if not curves.result.has("tp", "fp"):
            raise InputError("The curve has no counts 'tp' and 'fp' to give the share of disease. Pass prevalence=.")
        rates = {"fp": curves.lines.x, "tp": curves.lines.y}
        sizes = [ratio(curves.result.numbers(name)[curves.rows[ends]], rates[name][ends]) for name in rates]
        return replace(self, loss=partial(self.loss, sizes=sizes))  # type: ignore[call-arg]

    def losses(self, fpr: Array, tpr: Array, leeway: tuple[float, float] = (0.0, 0.0)) -> Array:
        """Give each point's loss: infinite if it misses a minimum by more than the `leeway` in fpr and in tpr."""
        losses = self.loss(1 - tpr, fpr, float)
        for name, rate, room in (("min_specificity", 1 - fpr, leeway[0]), ("min_sensitivity", tpr, leeway[1])):
            if (least := getattr(self, name)) is not None:
                losses = np.where(rate + room >= check_number(name, least, 0, 1) - slack(least), losses, np.inf)
        return losses


def best_points(curves: Curves, rule: Rule) -> tuple[Array, Array]:
    """List each curve and its best points; -1 for a curve that has none."""
    if curves.kind.columns != ("fpr", "tpr"):
        raise InputError(
            f"A curve over {curves.kind.x.column!r} has no specificity. Pass a ROC or AFROC curve, or use at()."
        )
    curves.refuse_stretch("cutoff")
    curves.require_thresholds("cutoff()")
    lines, count = curves.lines, curves.groups.count
    if rule.is_metric and any("afroc" in kind or kind == "lroc" for kind in curves.kinds):
        raise InputError("The points of this curve are no 2x2 tables. Pass method='youden', 'closest' or 'cost'.")
    owner = segments.owners(lines.offsets)
    rule = rule.for_curves(curves, owner)
    losses = np.where(curves.attainable() & lines.defined[owner], rule.losses(lines.x, lines.y), np.inf)
    best = np.flatnonzero(
        (losses < np.inf) & (losses <= segments.reduce(np.minimum, losses, lines.offsets)[owner] + TIE)
    )
    best = best if rule.is_metric else _settle_ties(curves, rule.loss, best, owner[best])
    none = ~any_at(owner[best], count)
    curves.groups.warn(
        none, "no cutoff can be chosen, as the curve is undefined or no point meets the minimum.", UndefinedWarning
    )
    group = np.concatenate([owner[best], np.flatnonzero(none)])
    order = np.argsort(group, kind="stable")
    return group[order], np.concatenate([best, np.full(none.sum(), -1)])[order]


def cutoff_frame(
    curves: Curves, curve: Array, point: Array, validation: Mapping[str, object], level: float
) -> pl.DataFrame:
    """Give the chosen points. `validation` has any further columns, whose limits are at this `level`."""
    columns = {name: labels.take(curves.column(name), point) for name in curves.point_columns}
    fpr, tpr = (np.where(point < 0, np.nan, rates[point]) for rates in (curves.lines.x, curves.lines.y))
    rates = {"fpr": fpr, "tpr": tpr, "sensitivity": tpr, "specificity": 1 - fpr}
    first, result = curves.rows[curves.lines.offsets[:-1]][curve], curves.result
    levels, stated = result.numbers("ci_level")[first], dict[str, object]()
    if result.has("interval"):
        stated["interval"] = result.texts("interval").gather(first)
    if validation:
        # One column cannot state two levels.
        differs = ~np.isnan(result.numbers(curves.kind.band[0])[first]) & ~np.isclose(levels, level, 1e-7)
        curves.groups.warn(
            any_at(curve[differs], curves.groups.count),
            f"the curve's band is not stated to be at level={level}, as the threshold's limits are, so 'ci_level' is "
            "null. Pass the same level= to both verbs.",
            WithheldWarning,
        )
        levels = np.where(differs, np.nan, level)
    stated |= {"ci_level": levels} if validation or result.has("ci_level") else {}
    return curves.groups.frame(curve, {**columns, **rates, **validation, **stated}, curves.origin)


def _settle_ties(curves: Curves, loss: Loss, best: Array, owner: Array) -> Array:
    """Compare near ties as exact fractions, where the counts are whole and large enough for rounding to matter."""
    counts = [curves.column(name) for name in ("tp", "fp") if curves.result.has(name)]
    if sum(values.dtype.is_integer() and not values.has_nulls() for values in counts) < 2:
        return best
    ends, keep = curves.lines.offsets[1:] - 1, np.ones(len(best), dtype=bool)
    hits, alarms = (values.to_numpy() for values in counts)
    large = hits[ends].astype(float) * alarms[ends] > TIE**-0.5
    for curve in np.flatnonzero(large & (np.bincount(owner, minlength=len(ends)) > 1)):
        tied = best[owner == curve]
        tpr, fpr = (n[tied].astype(object) / Fraction(int(n[ends[curve]])) for n in (hits, alarms))
        exact = loss(1 - tpr, fpr, lambda value: Fraction(str(value)))
        keep[owner == curve] = exact == exact.min()
    return best[keep]
