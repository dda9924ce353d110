"""A result has no column for its confidence level, so work that out from its limits and standard errors."""

from collections.abc import Callable

import numpy as np

from dfdiag.inference.core.distributions import upper_tail
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve import optional_numbers

# Half of an interval's width, in standard errors, where no formula gives it exactly.
CUSTOMARY = {0.8: (1.2, 1.38), 0.9: (1.55, 1.76), 0.95: (1.83, 2.13), 0.99: (2.45, 2.72)}


def level_of(table: Table) -> float | None:
    """None if the rows do not show one level."""
    estimate, se, low, high, df = (optional_numbers(table, n) for n in ("estimate", "se", "ci_low", "ci_high", "df"))
    with np.errstate(all="ignore"):
        tails = [*_normal_tails(estimate, se, low, high, df), *_binomial_tails(table, estimate, se, low, high)]
        reach = ((high - low) / (2 * se))[(se > 0) & (low != 0) & (high != 1)]
    levels = np.unique((1 - 2 * np.concatenate(tails)).round(4))
    if len(levels):
        return float(levels[0]) if len(levels) == 1 else None
    typical = np.median(reach[np.isfinite(reach)]) if np.isfinite(reach).any() else np.nan
    methods = {
        str(one) for name in ("interval", "method") if name in table.names for one in table.column(name).unique()
    }
    found = next((level for level, (least, most) in CUSTOMARY.items() if least <= typical <= most), None)
    # A few clusters widen a 95% interval as much.
    return None if found == 0.99 and "bootstrap" not in methods else found


def _agreed(below: Array, above: Array) -> Array:
    return below[(np.abs(below - above) <= 1e-7 * below) & (below > 0) & (below < 0.5)]


def _normal_tails(estimate: Array, se: Array, low: Array, high: Array, df: Array) -> list[Array]:
    """Try each scale on which limits may be symmetric, with its slope at the estimate."""
    from scipy.special import logit, ndtri

    scales: list[tuple[Callable[[Array], Array], Array | float]] = [
        (np.asarray, 1.0),
        (logit, 1 / (estimate * (1 - estimate))),
        (ndtri, np.sqrt(2 * np.pi) * np.exp(ndtri(estimate) ** 2 / 2)),
    ]
    df, found = np.where(np.isnan(df), np.inf, df), []
    for scale, slope in scales:
        below, above = (upper_tail(np.abs(scale(end) - scale(estimate)) / (se * slope), df) for end in (low, high))
        # Where a limit was clipped, the other speaks for both.
        above = np.where((high == 1) & (scale is np.asarray), below, above)
        found.append(_round(_agreed(below, above)))
    return [
        *found,
        _round(_agreed(*(upper_tail(np.abs(np.log(end / estimate)) * estimate / se, df) for end in (low, high)))),
    ]


def _binomial_tails(table: Table, rate: Array, se: Array, low: Array, high: Array) -> list[Array]:
    from scipy.special import betainc

    size = rate * (1 - rate) / se**2
    wilson = (upper_tail(np.abs(rate - end) / np.sqrt(end * (1 - end) / size), np.inf) for end in (low, high))
    yes, no = rate * size, (1 - rate) * size
    found = [_agreed(*wilson), _agreed(betainc(yes, no + 1, low), 1 - betainc(yes + 1, no, high))]
    perfect = (rate == 1) & (se == 0)
    for name in ("n_positive", "n_negative", "total"):
        size = optional_numbers(table, name)
        found += [upper_tail(np.sqrt(size * (1 - low) / low), np.inf)[perfect], (low**size)[perfect]]
    return list(map(_round, found))


def _round(tails: Array) -> Array:
    """Keep the tails that someone could have asked for, and not those that a bootstrap or clusters happen to give."""
    asked = [1000 * 2 * tails, 0.05 / (2 * tails)]
    return tails[
        (tails > 1e-5) & (tails < 0.5) & np.any([np.abs(v - np.rint(v)) < 1e-6 * (v > 0.5) for v in asked], axis=0)
    ]
