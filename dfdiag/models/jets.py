"""Arrays that carry their exact first and second derivatives, so that each model's formula is written once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from dfdiag.kernels.arrays import Array

Key = TypeVar("Key")
Term = Array | float


@dataclass(slots=True)
class Jet:
    """Derivatives are keyed by the variables' numbers, a pair in ascending order. Those that are 0 are absent."""

    value: Array
    first: dict[int, Term] = field(default_factory=dict)
    second: dict[tuple[int, int], Term] = field(default_factory=dict)

    def __add__(self, other: "Jet | float") -> "Jet":
        if not isinstance(other, Jet):
            return Jet(self.value + other, self.first, self.second)
        return Jet(
            self.value + other.value, _plus(self.first, other.first.items()), _plus(self.second, other.second.items())
        )

    def __mul__(self, other: "Jet | Array | float") -> "Jet":
        if not isinstance(other, Jet):
            return Jet(self.value * other, _times(self.first, other), _times(self.second, other))
        both = self * other.value + Jet(np.zeros(()), _times(other.first, self.value), _times(other.second, self.value))
        crossed = (
            ((min(i, j), max(i, j)), 2 * mine * theirs if i == j else mine * theirs)
            for i, mine in self.first.items()
            for j, theirs in other.first.items()
        )
        return Jet(both.value, both.first, _plus(both.second, crossed))

    def __neg__(self) -> "Jet":
        return self * -1.0

    def __sub__(self, other: "Jet") -> "Jet":
        return self + -other

    def __rsub__(self, other: float) -> "Jet":
        return -self + other

    def through(self, value: Array, derivatives: Callable[[], tuple[Array, Array]]) -> "Jet":
        """Apply a function, given its value here and a way to get its two derivatives."""
        if not self.first:
            return Jet(value)
        slope, bend = derivatives()
        bent = _times(self.first, bend)
        crossed = (((i, j), bent[i] * self.first[j]) for i in self.first for j in self.first if i <= j)
        return Jet(value, _times(self.first, slope), _plus(_times(self.second, slope), crossed))


def _times(terms: dict[Key, Term], factor: Term) -> dict[Key, Term]:
    return {key: term * factor for key, term in terms.items()}


def _plus(terms: dict[Key, Term], more: Iterable[tuple[Key, Term]]) -> dict[Key, Term]:
    total = dict(terms)
    for key, term in more:
        total[key] = total[key] + term if key in total else term
    return total


def variables(values: Iterable[Array]) -> list[Jet]:
    return [Jet(value, {number: 1.0}) for number, value in enumerate(values)]


def constants(values: Iterable[Array]) -> list[Jet]:
    return [Jet(value) for value in values]


def normal_density(x: Array) -> Array:
    return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)


def normal_cdf(x: Jet) -> Jet:
    from scipy.special import ndtr

    return x.through(ndtr(x.value), lambda: (density := normal_density(x.value), -x.value * density))


def exp(x: Jet) -> Jet:
    value = np.exp(x.value)
    return x.through(value, lambda: (value, value))


def poisson_any(mean: Jet) -> Jet:
    """Return 1 - exp(-mean), with full precision where it is tiny."""
    return mean.through(-np.expm1(-mean.value), lambda: (none := np.exp(-mean.value), -none))


def reciprocal(x: Jet) -> Jet:
    """Return 1 / x, taking 0 for a tiny positive number."""
    value = 1 / np.where(np.abs(x.value) < 1e-12, 1e-12, x.value)
    return x.through(value, lambda: (-value * value, 2 * value * value * value))
