"""How a metric is computed: which items it scores, and a function of their tally.

That is enough for every verb, since all can reweight cases. A subclass offers closed forms besides.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from dfdiag.errors import InputError
from dfdiag.kernels import placements, segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.dropping import Dropping, LinesWithout
from dfdiag.kernels.polylines import Polylines
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.options import Options, tie_credit
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.averaged import Averaged
from dfdiag.schema.ratings.ratings import Ratings

Study = Ratings | Findings
Data = Study | Averaged
Needs = Literal["table", "ranks", "scores", "probabilities", "no truth"]
ItemsOf = Callable[[Ratings, Options], Items] | Callable[[Findings, Options], Items]
Lines = Polylines | LinesWithout


class Curve(NamedTuple):
    """Traces each group's curve, and each case's without it."""

    whole: Callable[[Tally], Polylines]
    without: Callable[[Dropping], LinesWithout]


def ranked_items(ratings: Ratings, options: Options) -> Items:
    return ratings.items(ratings.score)


@dataclass(frozen=True, kw_only=True)
class Statistic:
    kind: Literal["ratings", "findings", "either", "agreement"] = "ratings"
    needs: Needs = "ranks"
    items: ItemsOf = ranked_items
    # The only class of case that the value depends on, if there is one.
    stratum: Literal["diseased", "normal"] | None = None
    # Whether the value changes with the share of diseased cases. None leaves that to be tried on the data.
    depends_on_prevalence: bool | None = False
    # Counts the positives and negatives that the value rests on, if they are not simply its items.
    sizes: Callable[[Tally], tuple[Array, Array]] | None = None
    undefined: str = "a class is absent or weighs nothing"
    # Whether an average leaves out the labels on which it is undefined, as COCO's does.
    skipped_if_undefined: bool = False
    # Whether it is one value for all the classes of a dict of scores, and so no average.
    joins_classes: bool = False
    # Whether noise alone raises it, so that resamples lie above the estimate.
    biased: bool = False
    # Whether `with_se` gives a fitted model's standard error.
    is_fitted: bool = False
    # What the same name means for findings.
    on_findings: "Statistic | None" = None

    def suits(self, kind: str) -> bool:
        return self.kind == kind or (self.kind == "either" and kind != "agreement")

    def value(self, tally: Tally, options: Options) -> Array:
        """Give each group's value, or NaN where it is undefined."""
        raise NotImplementedError

    def with_se(self, tally: Tally, options: Options) -> tuple[Array, Array | None]:
        """Give the value and, if the same work yields it, its standard error where every case is rated once."""
        return self.value(tally, options), None

    def near(self, tally: Tally, options: Options) -> Callable[[Tally], Array]:
        """Return the function that evaluates resamples of this tally, which repeat its groups in order."""
        return lambda resamples: self.value(resamples, options)

    def given(self, options: Options) -> "Statistic":
        """Return the form that these options call for."""
        return self


@dataclass(frozen=True, kw_only=True)
class OfTally(Statistic):
    function: Callable[[Tally, Options], Array]
    # For an area that stops where its curve does: each group's last rate of false marks.
    ends_at: Callable[[Findings], Array] | None = None

    def value(self, tally: Tally, options: Options) -> Array:
        return self.function(tally, options)


@dataclass(frozen=True, kw_only=True)
class OfSteps(OfTally):
    """A statistic of a curve, whose value without each case needs no new curve."""

    without: Callable[[Dropping, Options], Array]

    @classmethod
    def reading(cls, curve: Curve, read: Callable[[Lines, Options], Array]) -> Self:
        """Make it of a function that reads heights or areas."""
        return cls(
            function=lambda tally, options: read(curve.whole(tally), options),
            without=lambda cases, options: read(curve.without(cases), options),
        )


@dataclass(frozen=True, kw_only=True)
class WithShortcut(OfTally):
    """A statistic whose value without most cases follows from the whole tally."""

    # It gives NaN for the cases that must be worked out anew.
    without: Callable[[Dropping, Options], Array]


@dataclass(frozen=True, kw_only=True)
class OfSums(Statistic):
    """A function of one sum over the items, and of how many positives and negatives there are."""

    # What an item of each score adds, if it is a positive and if it is a negative.
    terms: Callable[[Array], tuple[Array, Array]]
    formula: Callable[[Array, Array, Array], Array]
    # Whether the formula is the sum over the number of items.
    is_mean: bool = False
    undefined: str = "the group is empty, or lacks a class that it needs"

    def sums(self, tally: Tally) -> tuple[Array, Array, Array]:
        as_positive, as_negative = self.terms(tally.score.astype(np.float64, copy=False))
        total = segments.total(tally.positives * as_positive + tally.negatives * as_negative, tally.offsets)
        return total, tally.n_positive, tally.n_negative

    def value(self, tally: Tally, options: Options) -> Array:
        return self.formula(*self.sums(tally))


@dataclass(frozen=True, kw_only=True)
class GapOfMeans(Statistic):
    """The positives' mean score less the negatives'."""

    def means(self, tally: Tally) -> tuple[Array, Array]:
        score = tally.score.astype(np.float64, copy=False)
        return (
            ratio(segments.total(tally.positives * score, tally.offsets), tally.n_positive),
            ratio(segments.total(tally.negatives * score, tally.offsets), tally.n_negative),
        )

    def value(self, tally: Tally, options: Options) -> Array:
        diseased, normal = self.means(tally)
        return diseased - normal


@dataclass(frozen=True, kw_only=True)
class Area(Statistic):
    """The share of pairs in which the positive wins."""

    def value(self, tally: Tally, options: Options) -> Array:
        return placements.area(tally, tie_credit(options))


@dataclass(frozen=True, kw_only=True)
class WholeCurve(Statistic):
    """Two curves can be tested for being the same, but one has no value."""

    def value(self, tally: Tally, options: Options) -> Array:
        raise InputError(
            "metric='roc' tests whole curves in compare(). For the curve use roc(), and for its area 'auc'."
        )
