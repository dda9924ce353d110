"""Widen limits for the cases that partial verification may have missed.

A sample often holds no missed case, and then looks too sure. So each stratum in turn gives a share 3/v of its
unverified weight to the other class, and the largest change widens the limits. This is the library's own.
"""

from dataclasses import dataclass

import numpy as np

from dfdiag.inference.cohorts.losses.shares import Form, Moves, counts
from dfdiag.inference.core.distributions import quantile
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.losses import Verification
from dfdiag.kernels.resampling import scramble

# With no event in v trials, the rate may still be 3/v.
RULE_OF_THREE = 3
# Keeps a limit finite at any level, so that a search can compare it.
FAR = 1e50


@dataclass(frozen=True)
class Unseen:
    """Each group's estimate as it is, and after each move: a column for each of its strata and either direction."""

    moved: Array
    # Equal for groups that have the same cases in the same strata, so that a move is one and the same in both.
    layout: Array

    @classmethod
    def of(cls, form: Form) -> "Unseen":
        evaluation = form.evaluation
        steps, estimate, sample = evaluation.ratings.steps, evaluation.estimate, form.sample
        layout = np.zeros(len(estimate), dtype=np.uint64)
        if not isinstance(steps, Verification):
            return cls(estimate[:, None], layout)
        share = np.minimum(1, ratio(RULE_OF_THREE, steps.v))[steps.cell]
        given = (form.weight - 1) * share * sample.known * counts(evaluation)
        place = np.arange(len(steps.group)) - segments.from_owners(steps.group, len(estimate))[steps.group]
        moved = np.tile(estimate[:, None], 3 + 2 * place.max(initial=0))
        for column, weight in enumerate([given * ~sample.positive, -given * sample.positive], start=1):
            moved[steps.group, 2 * place + column] = form.moved(Moves(weight, steps.cell, steps.group))
        case = sample.case_index.case[sample.owner]
        np.add.at(layout, sample.items.group, scramble(scramble(case) + steps.stratum[steps.cell].astype(np.uint64)))
        return cls(moved, layout)

    def of_difference(self, first: Array, second: Array) -> tuple[Array, Array]:
        """Give the greatest fall and rise of the differences between these groups."""
        one, other = self.moved[first], self.moved[second]
        with np.errstate(invalid="ignore"):
            together = extremes(one - other)
        apart = np.maximum(extremes(one), extremes(other)[::-1])
        fall, rise = np.where(self.layout[first] == self.layout[second], together, apart)
        return fall, rise


def extremes(moved: Array) -> tuple[Array, Array]:
    """Give the greatest fall and rise from the first column."""
    with np.errstate(invalid="ignore"):
        changes = moved - moved[..., :1]
    return np.fmax.reduce(-changes, axis=-1, initial=0.0), np.fmax.reduce(changes, axis=-1, initial=0.0)


def widened(distance: Array, change: Array, tail: Array | float) -> Array:
    """Move a limit at the distance h to √(h² + (zδ/2)²)."""
    return np.hypot(distance, quantile(tail) * np.minimum(change, FAR) / 2)
