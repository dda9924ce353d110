"""A metric at the summary point of each fitted review, with its confidence and prediction limits."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.reviews.bivariate import Fits, Reviews
from dfdiag.inference.reviews.ellipses import ellipse
from dfdiag.kernels.arrays import Array, root
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.registry import described
from dfdiag.metrics.tables import OfTable, is_ratio

STEP = 1e-5


class Link(NamedTuple):
    """The scale h on which a metric's limits are symmetric."""

    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    # 1/h′, at a value of the metric.
    slope: Callable[[Array], Array]


def _link(measure: Measure, is_callers: bool) -> Link:
    from scipy.special import expit, logit

    if is_callers:
        return Link(np.asarray, np.asarray, np.ones_like)
    if is_ratio(measure.statistic):
        return Link(np.log, np.exp, np.asarray)
    if measure.metric.range[0] < 0:
        return Link(np.arctanh, np.tanh, lambda value: 1 - value**2)
    return Link(logit, expit, lambda value: value * (1 - value))


class Summary:
    """The metric m at the rates expit μ. With g = h(m), G its gradient in μ and e² = GᵀVG, its limits are h⁻¹(g ± te).

    The prediction limits, for the next study's true value, are m's extremes on the ellipse of V + Σ with radius t.
    t has one degree of freedom less than the studies that the metric rests on or, unless `penalized`, is normal.
    """

    def __init__(self, measure: Measure, reviews: Reviews, fits: Fits, tail: float, *, penalized: bool) -> None:
        statistic = measure.statistic
        assert isinstance(statistic, OfTable)
        is_callers = described(measure.name).statistic is not measure.metric.statistic
        if "prevalence" not in measure.options and (is_callers or statistic.depends_on_prevalence):
            raise InputError(
                f"{measure.name} can depend on the prevalence, which differs between studies and is not pooled. Pass "
                "prevalence=, that of the population in question."
            )
        self.measure, self._formula, self.fits, self.link = measure, statistic.formula, fits, _link(measure, is_callers)
        self.penalized = penalized
        # The columns of `Reviews` that it rests on.
        self.classes = {"diseased": [0], "normal": [1], None: [0, 1]}[statistic.stratum]
        self.n_studies = reviews.n_studies[:, self.classes].min(axis=1)
        self.df = np.where(self.n_studies > 1, self.n_studies - 1.0 if penalized else np.inf, np.nan)
        self.t = quantile(tail, self.df)
        self.mean = np.where(self.n_studies[:, None] > 1, fits.theta[:, :2], np.nan)
        self.estimate = self.at(self.mean.T)
        self.linked = self.link.forward(self.estimate)

    def at(self, logits: Array) -> Array:
        """Give the metric at these logits of the sensitivity and the specificity."""
        from scipy.special import expit

        (tp, tn), (fn, fp) = expit(logits.reshape(2, -1)), expit(-logits.reshape(2, -1))
        cells = Cells(tp, fp, tn, fn).at_prevalence(self.measure.options.get("prevalence", 0.5))
        return self._formula(cells, self.measure.options).reshape(logits.shape[1:])

    @cached_property
    def gradient(self) -> Array:
        """G, by central differences."""
        up, down = (self.at(self.mean.T[..., None] + side * STEP * np.eye(2)[:, None]) for side in (1, -1))
        return (up - down) / (2 * STEP * self.link.slope(self.estimate)[:, None])

    @cached_property
    def linked_se(self) -> Array:
        """e, the standard error on the link's scale."""
        return root(np.einsum("ri,rij,rj->r", self.gradient, self.fits.covariance, self.gradient))

    @property
    def se(self) -> Array:
        """The metric's standard error, by the delta method."""
        return self.linked_se * self.link.slope(self.estimate)

    def columns(self) -> dict[str, Array]:
        """Give the estimate and both kinds of limits."""
        low, high = (self.link.inverse(self.linked + side * self.t * self.linked_se) for side in (-1, 1))
        predicted = self.at(ellipse(self.mean, self.fits.covariance + self.fits.between, self.t))
        limits = {"ci_low": low, "ci_high": high}
        predictions = {"prediction_low": predicted.min(axis=1), "prediction_high": predicted.max(axis=1)}
        return {"estimate": self.estimate, "se": self.se, **limits, **predictions}
