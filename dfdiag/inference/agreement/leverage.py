"""How far one further case could move a coefficient of agreement. The score limits allow for that."""

from typing import NamedTuple

import numpy as np

from dfdiag.inference.agreement.panels import Panels
from dfdiag.kernels.arrays import Array, ratio

# How many observed disagreements the one of randomly paired ratings counts as.
PRIOR_CASES = 3


class Leverage(NamedTuple):
    """Describes the disagreement δ = 1 − w of two ratings."""

    panels: Panels
    # Each subject's mean δ over its pairs of ratings.
    observed: Array
    # For ratings drawn at random from a panel's: E[δ], E[δ²], and E[c²] for a rating's own mean δ with the others.
    by_chance: Array
    squared: Array
    of_rating_squared: Array

    @property
    def at_random(self) -> Array:
        """E[δ²]/E[δ], the size of a typical disagreement by chance. It is 1 where the ratings are all alike."""
        return np.where(self.by_chance > 1e-12, ratio(self.squared, self.by_chance), 1)

    @property
    def dissent(self) -> Array:
        """The size of a typical disagreement, over E[δ].

        That size is the mean of Σd²/Σd for the subjects' d, with the weight (Σd)²/Σd², and of E[δ²]/E[δ], with the
        weight `PRIOR_CASES`.
        """
        observed = np.where(self.observed > 1e-12 * self.by_chance[self.panels.panel], self.observed, 0)
        total, squares = self.panels.total(observed), self.panels.total(observed**2)
        cases, prior = np.nan_to_num(ratio(total**2, squares)), PRIOR_CASES * ratio(self.squared, self.by_chance)
        return ratio(total + prior, (cases + PRIOR_CASES) * self.by_chance)

    @property
    def consensus(self) -> Array:
        """E[(2c/E[δ] − 1)²]. It is 1 for equally common categories, and about 1/π for a rare class of share π."""
        return ratio(4 * self.of_rating_squared, self.by_chance**2) - 3


def of_values(panels: Panels, values: Array) -> Leverage:
    """Describe δ = (x − y)², from the moments of the ratings' values."""
    r, squares = panels.n_ratings, (values - panels.mean_of_ratings(values)[panels.of_rating]) ** 2
    within = panels.by_subject((values - (panels.by_subject(values) / r)[panels.subject]) ** 2) / (r - 1)
    second, fourth = panels.mean_of_ratings(squares), panels.mean_of_ratings(squares**2)
    return Leverage(panels, 2 * within, 2 * second, 2 * fourth + 6 * second**2, fourth + 3 * second**2)
