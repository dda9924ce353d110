"""How far one further case could move a coefficient of agreement. The score limits allow for that."""

from typing import NamedTuple

import numpy as np

from dfdiag.inference.agreement.panels import Panels
from dfdiag.kernels.arrays import Array, ratio


class Leverage(NamedTuple):
    """Describes the disagreement δ = 1 − w of two ratings that are drawn at random from a panel's."""

    # E[δ], E[δ²], and E[c²] for a rating's own mean disagreement c with the others.
    by_chance: Array
    squared: Array
    of_rating_squared: Array

    def dissent(self, room: Array) -> Array:
        """Give the size E[δ²]/E[δ] of a typical disagreement, or 1 if there is none, over `room` = 1 − p_e."""
        return ratio(np.where(self.by_chance > 1e-12 * room, ratio(self.squared, self.by_chance), 1), room)

    @property
    def consensus(self) -> Array:
        """E[(2c/E[δ] − 1)²]. It is 1 for equally common categories, and about 1/π for a rare class of share π."""
        return ratio(4 * self.of_rating_squared, self.by_chance**2) - 3


def of_values(panels: Panels, values: Array) -> Leverage:
    """Describe δ = (x − y)², from the second and fourth moments of each rating's value."""
    squares = (values - panels.mean_of_ratings(values)[panels.of_rating]) ** 2
    second, fourth = panels.mean_of_ratings(squares), panels.mean_of_ratings(squares**2)
    return Leverage(2 * second, 2 * fourth + 6 * second**2, fourth + 3 * second**2)
