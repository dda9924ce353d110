"""Statistics of the 2x2 table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dfdiag.errors import FunctionError
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Cells, Items, Tally
from dfdiag.metrics.options import Options
from dfdiag.metrics.statistics import ItemsOf, Needs, Statistic
from dfdiag.schema.ratings.ratings import Ratings

Formula = Callable[[Cells, Options], Array]
# Good and poor tests, on which a formula shows what it depends on.
TRIALS = Cells(*np.array([[45.0, 10, 90, 5], [7, 31, 13, 23], [3, 2, 97, 41], [59, 37, 11, 2], [99, 1, 199, 1]]).T)


def called_items(ratings: Ratings, options: Options) -> Items:
    return ratings.items(ratings.called(options.get("threshold")))


@dataclass(frozen=True, kw_only=True)
class OfTable(Statistic):
    formula: Formula
    needs: Needs = "table"
    items: ItemsOf = called_items
    undefined: str = "its denominator is 0"
    # The form to take at a stated prevalence, if that has a closed interval too.
    restated: "OfTable | None" = None
    # Whether the formula is known to be smooth, and to depend on the cells' shares alone.
    is_smooth: bool = False

    def value(self, tally: Tally, options: Options) -> Array:
        return self.formula(Cells.of(tally), options)

    def given(self, options: Options) -> "OfTable":
        """Try the formula, to learn which cases it rests on. Restate it if that includes their mix."""
        if self.kind == "findings":
            return self

        def ignores(*changed: Cells) -> bool:
            try:
                with np.errstate(all="ignore"):
                    first, *others = (self.formula(cells, options) for cells in (TRIALS, *changed))
            except FunctionError:  # the real data will show whether that matters
                return False
            return bool(np.isfinite(first).any() and np.allclose(others, first, 1e-9, 1e-12, equal_nan=True))

        def restate(cells: Cells, options: Options) -> Array:
            return self.formula(cells.at_prevalence(options["prevalence"]), options)

        depends = not ignores(TRIALS.at_prevalence(0.001), TRIALS.at_prevalence(0.999))
        if depends and "prevalence" in options:
            plain = OfTable(formula=restate, items=self.items, is_smooth=self.is_smooth)
            return replace(self.restated or plain, formula=restate)
        tp, fp, tn, fn = TRIALS
        diseased, normal = ignores(Cells(tp, 3 * tn, fp, fn)), ignores(Cells(3 * fn, fp, tn, tp))
        stratum = None if diseased == normal else "diseased" if diseased else "normal"
        return replace(self, depends_on_prevalence=depends, stratum=stratum)  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class Proportion(OfTable):
    """Names the cells above and below the line, as `Cells.add` takes them."""

    above: str
    below: str

    @classmethod
    def of(cls, above: str, below: str, restated: OfTable | None = None) -> "Proportion":
        def share(cells: Cells, options: Options) -> Array:
            return ratio(cells.add(above), cells.add(below))

        return cls(formula=share, above=above, below=below, restated=restated)


@dataclass(frozen=True, kw_only=True)
class LogRatio(OfTable):
    """A statistic whose limits come from the logarithm of a ratio."""

    # The ratio, and the slopes of its logarithm against the sensitivity and the false positive rate.
    parts: Callable[[Cells], tuple[Array, Array, Array]]
    # The call whose rates in the two classes are divided; None for the odds of either call.
    call: Literal["positive", "negative"] | None
    # The statistic at a ratio, and its slope against the logarithm. None if it is the ratio itself.
    from_ratio: Callable[[Array, Options], tuple[Array, Array]] | None = None


@dataclass(frozen=True, kw_only=True)
class SumOfRates(OfTable):
    """A constant plus positive multiples of the sensitivity and the specificity."""


@dataclass(frozen=True, kw_only=True)
class Dice(OfTable):
    """F1, which is 2J/(1 + J) for the proportion J = TP/(TP + FP + FN)."""


def is_ratio(statistic: Statistic) -> bool:
    return isinstance(statistic, LogRatio) and statistic.from_ratio is None
