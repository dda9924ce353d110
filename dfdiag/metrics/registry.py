"""What a metric is, and the list of them all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from dfdiag.kernels import placements
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.tally import Items, Tally
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings import Ratings

Study = Ratings | Findings
# One value for each option that the caller gave.
Options = Mapping[str, Any]


class Cells(NamedTuple):
    """2x2 tables, as floats so that products of large counts cannot overflow."""

    tp: Array
    fp: Array
    tn: Array
    fn: Array

    @classmethod
    def of(cls, tally: Tally) -> "Cells":
        """Read a tally whose scores are the calls."""
        called, rest = tally.where(tally.score), tally.where(~tally.score)
        return cls(called.n_positive, called.n_negative, rest.n_negative, rest.n_positive)

    def add(self, names: str) -> Array:
        """Add up the cells named, as in "tp fn"."""
        first, *others = (getattr(self, name) for name in names.split())
        return sum(others, first)

    def at_prevalence(self, prevalence: Any) -> "Cells":
        """Rescale the two classes. NaN where one is absent."""
        p, n = self.tp + self.fn, self.tn + self.fp
        diseased, normal = prevalence, 1 - prevalence
        return Cells(
            diseased * ratio(self.tp, p),
            normal * ratio(self.fp, n),
            normal * ratio(self.tn, n),
            diseased * ratio(self.fn, p),
        )


@dataclass(frozen=True)
class Metric:
    """A metric is its `items` and a function of their tally. That is enough for every verb, which can reweight
    cases. The later fields offer closed forms.
    """

    name: str
    kind: Literal["ratings", "findings", "either"]
    items: Callable[[Any, Options], Items]
    value: Callable[[Tally, Options], Array]
    takes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    # Options of which a list is one value (a range), and not a request for a row for each.
    whole_lists: tuple[str, ...] = ()
    lower_is_better: bool = False
    # The only class of case that the metric depends on, if there is one.
    stratum: Literal["diseased", "normal"] | None = None
    # Whether the value changes with the share of diseased cases in the sample. That of `at_prevalence` does not.
    depends_on_prevalence: bool = False
    # The methods other than the bootstrap, and the one that "auto" means.
    intervals: tuple[str, ...] = ()
    auto: str = "bootstrap"
    # Whether the metric is the share of pairs in which the positive wins.
    is_area: bool = False
    # Whether the metric is its `log_ratio`, so that two of them can be compared as a ratio.
    is_ratio: bool = False
    # The metric as a function of the 2x2 table; for a proportion, the cells above and below the line.
    of_cells: Callable[[Cells, Options], Array] | None = None
    share: tuple[str, str] | None = None
    # For the log method: the ratio whose logarithm is taken, and what the metric is at that ratio.
    log_ratio: Callable[[Cells], tuple[Array, Array, Array]] | None = None
    from_ratio: Callable[[Array, Options], tuple[Array, Array]] | None = None
    # For the probit method: `value`, and its standard error if every case is rated once, from one computation.
    with_se: Callable[[Tally], tuple[Array, Array]] | None = None
    # The entry to use in place of this one when a prevalence is given.
    at_prevalence: "Metric | None" = None
    # Given the full data's tally, a faster `value` for tallies of resamples, which repeat its groups in order.
    near: Callable[[Tally, Options], Callable[[Tally], Array]] | None = None
    # Count the positives and negatives that the metric rests on, if they are not simply its items.
    sizes: Callable[[Tally], tuple[Array, Array]] | None = None
    # For an area that stops where the curve does: each group's last rate of false marks.
    ends_at: Callable[[Any], Array] | None = None
    undefined: str = "a class is absent or weighs nothing"

    def suits(self, kind: str) -> bool:
        return self.kind in (kind, "either")


REGISTRY: dict[str, Metric] = {}
DEFAULT = {"ratings": "auc", "findings": "afroc"}


def register(metric: Metric) -> None:
    REGISTRY[metric.name] = metric


def tie_credit(options: Options) -> float:
    return 0.0 if options.get("ties") == "zero" else 0.5


def register_area(
    name: str,
    kind: Literal["ratings", "findings"],
    items: Callable[[Any, Options], Items],
    takes: tuple[str, ...] = (),
    auto: str = "delong",
) -> None:
    def value(tally: Tally, options: Options) -> Array:
        return placements.area(tally, tie_credit(options))

    intervals = ("delong", "logit")
    register(Metric(name, kind, items, value, ("ties", *takes), intervals=intervals, auto=auto, is_area=True))
