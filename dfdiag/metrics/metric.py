"""What a metric is to its user."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Self

from dfdiag.errors import InputError, as_list, check_choice
from dfdiag.metrics.options import PREVALENCE, THRESHOLD, Option
from dfdiag.metrics.statistics import Needs, Statistic
from dfdiag.metrics.tables import OfTable
from dfdiag.metrics.user_functions import Function, OfScores, checked_formula

SHARE, UNBOUNDED = (0.0, 1.0), (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class Metric:
    """A figure of merit, which `metric=` takes in every verb. Make one with `of_counts` or `of_ratings`.

    Attributes
    ----------
    name : str
        What the column `metric` shows.
    label : str
        What charts and tables show; by default the name, as words.
    range : (low, high)
        The values that it can take. `limits="logit"` needs (0, 1).
    lower_is_better : bool
        Sets the side of a margin or a goal.
    chance : float or None
        Where a chart draws a line: its value for a test with no information, or for a calibrated one.
    is_proportion : bool
        Whether `table(percent=True)` shows it in percent, although it is no ratio of counts.
    options : tuple
        The keywords that it takes.
    """

    __module__ = "dfdiag"

    name: str
    statistic: Statistic = field(repr=False)
    _: KW_ONLY
    label: str = ""
    range: tuple[float, float] = UNBOUNDED
    lower_is_better: bool = False
    chance: float | None = None
    is_proportion: bool = False
    options: tuple[Option, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A metric's name must be text, not {self.name!r}. Pass the name, then the function.")
        if not isinstance(self.statistic, Statistic):
            raise InputError(f"Make the metric {self.name!r} with Metric.of_counts() or Metric.of_ratings().")
        check_choice("lower_is_better", self.lower_is_better, [True, False])
        object.__setattr__(self, "label", self.label or as_words(self.name))
        object.__setattr__(self, "range", tuple(self.range))

    @property
    def needs(self) -> Needs:
        """What it is computed from: a `"table"`, `"ranks"`, `"scores"`, `"probabilities"`, or `"no truth"` at all."""
        return self.statistic.needs

    @property
    def sign(self) -> float:
        """1 where a higher value is better, and -1 where a lower one is."""
        return -1.0 if self.lower_is_better else 1.0

    @classmethod
    def of_counts(
        cls,
        name: str,
        function: Function,
        lower_is_better: bool = False,
        *,
        label: str = "",
        range: tuple[float, float] = UNBOUNDED,
        options: Sequence[str] = (),
    ) -> Self:
        """Make a metric of `function(tp, fp, tn, fn)`, which gets float arrays with an entry for each table.

        It takes `threshold` and `prevalence`. At a stated prevalence the four counts are shares that sum to 1.
        `options` names further keywords of the function, which the verbs then take.

        Examples
        --------
        >>> def f_beta(tp, fp, tn, fn, beta):
        ...     return (1 + beta**2) * tp / ((1 + beta**2) * tp + beta**2 * fn + fp)
        >>> mine = dfdiag.Metric.of_counts("f_beta", f_beta, options=["beta"])
        >>> table = pl.DataFrame({"tp": [45], "fp": [10], "tn": [90], "fn": [5]})
        >>> table.diag.metrics(metric=mine, beta=[1, 2]).select("beta", pl.col("estimate").round(3)).rows()
        [(1, 0.857), (2, 0.882)]
        """
        keywords = as_list(options)
        taken = (THRESHOLD, PREVALENCE, *(Option(k) for k in keywords if k not in ("threshold", "prevalence")))
        statistic = OfTable(
            formula=checked_formula(_checked(name, function), keywords), undefined="its formula gave NaN"
        )
        return cls(name, statistic, label=label, range=range, lower_is_better=lower_is_better, options=taken)

    @classmethod
    def of_ratings(
        cls,
        name: str,
        function: Function,
        lower_is_better: bool = False,
        *,
        label: str = "",
        range: tuple[float, float] = UNBOUNDED,
        options: Sequence[str] = (),
    ) -> Self:
        """Make a metric of `function(truth, score)`, which gets one group's arrays, as in scikit-learn.

        The truth is Boolean, and the scores are the caller's own, whatever `direction` is. The rows come in no set
        order. Whole weights repeat them, and others go to the function's `sample_weight`. `options` names further
        keywords of the function, which the verbs then take.

        Examples
        --------
        >>> gap = dfdiag.Metric.of_ratings("gap", lambda truth, score: score[truth].mean() - score[~truth].mean())
        >>> pl.DataFrame({"truth": [0, 0, 1, 1], "score": [1, 2, 2, 5]}).diag.metrics(metric=gap)["estimate"].item()
        2.0
        """
        statistic = OfScores(function=_checked(name, function), keywords=as_list(options))
        taken = tuple(map(Option, statistic.keywords))
        return cls(name, statistic, label=label, range=range, lower_is_better=lower_is_better, options=taken)


class PlainFunction(Metric):
    """A function that was passed as it is, so that nobody has said which of its values are the better."""


def as_words(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _checked(name: str, function: Function) -> Function:
    if not callable(function):
        raise InputError(
            f"The metric {name!r} needs a function, and got {function!r}. Pass the name, then the function."
        )
    return function
