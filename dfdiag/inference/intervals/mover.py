"""MOVER, the method of variance estimates recovery: a difference's limits from those of its two sides."""

from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from dfdiag.inference.core.distributions import LARGEST_Z, ROUNDING, at_an_end, quantile, solve
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.core.wald import Columns
from dfdiag.kernels.arrays import Array, ratio, root


class Side(Protocol):
    """A dataclass of arrays: estimates whose limits can be had at any level."""

    @property
    def estimate(self) -> Array: ...

    @property
    def se(self) -> Array: ...

    def limits(self, tail: Array | float) -> tuple[Array, Array]: ...


AnySide = TypeVar("AnySide", bound=Any)


def select(side: AnySide, index: Any) -> AnySide:
    """Index each of a side's arrays, and those of the sides that it is made of."""
    values = {field.name: getattr(side, field.name) for field in fields(side)}
    parts = {name: select(part, index) for name, part in values.items() if is_dataclass(part)}
    return replace(side, **parts, **{name: array[index] for name, array in values.items() if np.ndim(array)})


class Inverted:
    """Estimates whose p values are found from their limits."""

    @property
    def estimate(self) -> Array:
        raise NotImplementedError

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        raise NotImplementedError

    def tail_at(self, null: float, stated: float) -> Array:
        """Find the tail, at most a half, that puts a limit on `null`.

        The search keeps to one side of the `stated` tail, so a p value never contradicts the limits shown beside it.
        """
        from scipy.special import ndtr

        def clearance(tail: Array | float) -> Array:
            low, high = self.limits(tail)
            return np.maximum(low - null, null - high)

        # Searching on 1 / (1 + z) keeps the digits of a tiny tail, and tries the moderate ones first.
        clear, start = clearance(stated), 1 / (1 + quantile(stated))
        bracket = np.where(clear > 0, 1 / (1 + LARGEST_Z), start), np.where(clear > 0, start, 1.0)
        tail = ndtr(1 - 1 / solve(lambda shrunk: -clearance(ndtr(1 - 1 / shrunk)), *bracket))
        tail = np.where(clear > 0, np.fmin(tail, stated - ROUNDING * stated), np.fmax(tail, stated + ROUNDING * stated))
        return np.where(np.isnan(clear), np.nan, np.where(clearance(0.5) > ROUNDING, tail, 0.5))

    def test(self, table: TestTable) -> Columns:
        """Give the limits, and the p values that invert them at 0 and at the table's margin."""
        tail, null = table.settings.tail, table.null_difference
        low, high = self.limits(tail)
        numbers = {"ci_low": low, "ci_high": high, "p_value": 2 * self.tail_at(0.0, tail)}
        if table.margin is not None:
            beyond, inferior = self.tail_at(null, tail), table.sign * (self.estimate - null) < 0
            numbers["p_noninferior"] = np.where(inferior, 1 - beyond, beyond)
        return numbers


@dataclass(frozen=True)
class Mover(Inverted):
    """The difference d = A - B of `first` and `second`, whose standard error is `se`.

    With their limits (l, u) and correlation r, and m(x, y) = √(x² + y² - 2rxy), its limits are
    d - m(A - l_A, u_B - B) and d + m(u_A - A, B - l_B), within ±`span`.

    Zou and Donner (2008), Statistics in Medicine 27:1693.
    """

    first: Side
    second: Side
    se: Array
    # The standard errors that give r, where they are not those behind the sides' limits.
    side_se: tuple[Array, Array] | None = None
    # The width of the sides' range.
    span: float = 1.0

    @property
    def estimate(self) -> Array:
        return self.first.estimate - self.second.estimate

    @cached_property
    def _correlation(self) -> Array:
        a, b = self.side_se or (self.first.se, self.second.se)
        return np.where(np.minimum(a, b) < ROUNDING, 0.0, ratio(a * a + b * b - self.se**2, 2 * a * b).clip(-1, 1))

    def _reach(self, recovered: Array, tail: Array | float) -> Array:
        """A standard error of 0 is no evidence and gives NaN, unless both sides have their bounds at 0 or 1."""
        usable = (self.se > 0) | ((self.se == 0) & at_an_end(self.first.estimate) & at_an_end(self.second.estimate))
        return np.where(usable, recovered, np.nan)

    def _recovered(self, x: Array, y: Array) -> Array:
        return root(x * x + y * y - 2 * self._correlation * x * y)

    def _arms(self, x: Array, y: Array, tail: Array | float) -> Array:
        """Say how far each limit lies from the estimate, given how far those of the sides do."""
        return self._reach(self._recovered(x, y), tail)

    def limits(self, tail: Array | float) -> tuple[Array, Array]:
        a, b = self.first, self.second
        (a_low, a_high), (b_low, b_high) = a.limits(tail), b.limits(tail)
        x, y = np.array([a.estimate - a_low, a_high - a.estimate]), np.array([b_high - b.estimate, b.estimate - b_low])
        below, above = self._arms(x, y, tail)
        return np.maximum(self.estimate - below, -self.span), np.minimum(self.estimate + above, self.span)
