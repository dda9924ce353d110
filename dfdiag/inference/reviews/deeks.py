"""Deeks' test of asymmetry in a review's funnel plot."""

from typing import NamedTuple

import numpy as np

from dfdiag.inference.core.settings import Settings
from dfdiag.inference.reviews.quadrature import root_matrix
from dfdiag.kernels.arrays import Array, ratio, root


class Funnel(NamedTuple):
    """Studies that have both classes. The log odds ratios may be of many reviews, in leading axes."""

    log_odds_ratio: Array
    # The effective sample size 4PN/(P + N), of P diseased and N normal cases.
    weight: Array

    @classmethod
    def of(cls, correct: Array, size: Array) -> "Funnel":
        """A study with an empty cell gets ½ added to all four."""
        half = 0.5 * ((correct == 0) | (correct == size)).any(axis=-1, keepdims=True)
        odds = np.log((correct + half) / (size - correct + half))
        return cls(odds.sum(axis=-1), 4 * size.prod(axis=-1) / size.sum(axis=-1))

    def slope(self) -> tuple[Array, Array]:
        """Regress the log odds ratio on 1/√w, by least squares weighted by w. Give the slope and its standard error.

        Deeks, Macaskill and Irwig (2005).
        """
        w = self.weight
        x, y = (v - (v @ w / w.sum())[..., None] for v in (w**-0.5, self.log_odds_ratio))
        slope = y @ (w * x) / (w @ x**2)
        return slope, root((y - slope[..., None] * x) ** 2 @ w / (len(w) - 2) / (w @ x**2))


def simulated_p(statistic: float, size: Array, theta: Array, settings: Settings) -> float:
    """Refer the slope's t to those of reviews of the same sizes, drawn from the fitted bivariate model.

    The t test itself rejects far too often at a high sensitivity, where small studies' log odds ratios are biased.
    """
    from scipy.special import expit

    generator = np.random.default_rng(settings.seed)
    logits = theta[:2] + generator.normal(size=(settings.resamples, *size.shape)) @ root_matrix(theta[None])[0]
    drawn = ratio(*Funnel.of(generator.binomial(size.astype(np.int64), expit(logits)), size).slope())
    drawn = np.nan_to_num(drawn)
    fewer = min((drawn >= statistic).sum(), (drawn <= statistic).sum())
    return min(1.0, 2 * (1 + fewer) / (settings.resamples + 1))
