"""The limits of a concordance index, and of a difference of two."""

from functools import cached_property

import numpy as np

from dfdiag.inference.cohorts.losses.limits import FEWEST_CASES, OfAreas
from dfdiag.inference.core.concordance import OverPairs
from dfdiag.kernels.arrays import Array


class OfConcordances(OfAreas):
    """An area's score limits, where k counts the cases with an event by the horizon, on k - 1 df."""

    evaluation: OverPairs

    @cached_property
    def influence(self) -> Array:
        return self.evaluation.influence()

    @cached_property
    def size(self) -> Array:
        return self.class_sizes[0]

    @cached_property
    def df(self) -> Array:
        return np.maximum(self.size - 1, 1)

    @cached_property
    def doubts(self) -> dict[str, Array]:
        if self.evaluation.is_weighted:
            return super().doubts
        return {f"it rests on under {FEWEST_CASES} cases with an event": self.size < FEWEST_CASES - 1e-9}
