"""The test table that `compare`, `mrmc` and `standalone` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from dfdiag.errors import (
    InputError,
    InterpretationWarning,
    UndefinedWarning,
    WithheldWarning,
    check_choice,
    check_number,
    warn,
)
from dfdiag.inference.core.denominators import cases_of_class
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.core.distributions import upper_tail
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.wald import Columns, t_test
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by, varies_within
from dfdiag.metrics.measures import Measure, Rows, by_metric
from dfdiag.metrics.metric import Metric
from dfdiag.metrics.statistics import OfTally
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.table import COMPUTED
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.averaged import Averaged

KINDS = ("modality", "difference", "ratio", "global")
NUMBERS = ("estimate", "se", "df", "statistic", "p_value", "ci_low", "ci_high")
ONE_SIDED = ("p_noninferior", "p_goal")


class Bounds(NamedTuple):
    """What one measure is held to. A bound is None if there is none at all, and NaN if only other metrics have one."""

    margin: float | None = None
    goal: float | None = None
    # Whether modalities are divided, so that the margin is a ratio.
    is_ratio: bool = False


@dataclass(frozen=True)
class Question:
    """Which modalities to compare, on what scale, and what to hold them to."""

    reference: int | None
    # Each a number, or a dict by metric.
    margin: object
    goal: object = None
    is_ratio: bool = False
    joint: bool = False

    @classmethod
    def ask(
        cls,
        design: Design,
        reference: object,
        margin: object,
        *,
        goal: object = None,
        scale: str = "difference",
        joint: bool = False,
    ) -> "Question":
        """Check the caller's arguments of the same names against the design."""
        check_choice("scale", scale, ["difference", "ratio"])
        if margin is not None and reference is None:
            raise InputError("margin= needs reference=, the modality that the others must not be inferior to.")
        if reference is not None and design.modality_name is None:
            raise InputError(f"reference={reference!r} needs a modality column. Name it with modality=.")
        place = None if reference is None else labels.require_position(design.modalities, reference, "reference")
        if place is not None:
            design.studies.warn(
                ~any_at(design.study[design.modality == place], design.studies.count),
                f"there is no reading of the reference {reference!r}, so nothing is compared with it.",
                UndefinedWarning,
            )
        return cls(place, margin, goal, scale == "ratio", joint)

    def bounds(self, measures: Sequence[Measure]) -> list[Bounds]:
        """Give each measure its margin and its goal."""
        margins = by_metric("margin", self.margin, measures, _ratio_margin if self.is_ratio else _margin)
        return [Bounds(*each, self.is_ratio) for each in zip(margins, goals(self.goal, measures), strict=True)]

    def pairs(self, layout: Layout) -> tuple[Array, Array]:
        """List the modalities to subtract, by their number in the layout."""
        codes = layout.modalities.tolist()
        pairs = list(combinations(range(len(codes)), 2))
        if self.reference is not None:
            others = [i for i, code in enumerate(codes) if code != self.reference]
            pairs = [(i, codes.index(self.reference)) for i in others if self.reference in codes]
        first, second = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        return first, second


def goals(goal: object, measures: Sequence[Measure]) -> list[float | None]:
    """Give each measure its goal: None if there is none at all, and NaN if only others have one."""
    return by_metric("goal", goal, measures, lambda one, metric: check_number("goal", one, *metric.range, strict=True))


def goal_columns(measure: Measure, goal: Array, p_goal: Array, low: Array, high: Array) -> dict[str, object]:
    """A goal is met if the limit on the worse side is beyond it."""
    meets = high < goal if measure.metric.lower_is_better else low > goal
    return {"goal": goal, "p_goal": p_goal, "meets_goal": labels.only(pl.Series(meets), ~np.isnan(p_goal))}


def _margin(value: object, metric: Metric) -> float:
    return check_number("margin", value, strict=True)


def _ratio_margin(value: object, metric: Metric) -> float:
    margin = _margin(value, metric)
    if metric.sign * (1 - margin) <= 0:
        side, example = ("above", 1.1) if metric.lower_is_better else ("below", 0.9)
        raise InputError(
            f"With scale='ratio', margin= is the ratio to beat, which for {metric.name} is {side} 1. Pass one such as "
            f"margin={{{metric.name!r}: {example}}}."
        )
    if margin < 0.5:
        warn(
            f"With scale='ratio', margin={margin:g} lets {metric.name} fall to {100 * margin:g}% of the reference's. "
            f"To allow a loss of that share, pass margin={1 - margin:g}.",
            InterpretationWarning,
        )
    return margin


class TestTable:
    """Collects one measure's rows, a stack of studies at a time."""

    __test__ = False  # not for pytest, whatever its name

    def __init__(self, design: Design, measure: Measure, settings: Settings, bounds: Bounds) -> None:
        self.design, self.measure, self.settings = design, measure, settings
        self.margin, self.goal, self.is_ratio = bounds
        self.sign = measure.metric.sign
        # Further columns of the modalities' rows, with a value for each reading.
        self.of_readings: dict[str, pl.Series] = {}
        self._parts: list[dict[str, Array]] = []
        self.add(np.empty(0, dtype=np.int64), "global", "", {}, n_readers=0, n_cases=0)

    @property
    def null_difference(self) -> float:
        """The difference at which a modality is just inferior."""
        return 0.0 if self.is_ratio else -self.sign * (self.margin or 0.0)

    @property
    def null_ratio(self) -> float:
        """The ratio at which a modality is just inferior."""
        return self.margin if self.is_ratio and self.margin is not None and self.margin > 0 else 1.0

    def p_noninferior(self, statistic: Array, df: Array | float) -> Array:
        """Test, on the side that matters, a statistic that is 0 at `null_difference`."""
        return upper_tail(self.sign * statistic, df)

    def t_difference(self, estimate: Array, se: Array, df: Array | float) -> Columns:
        """Test a difference against 0 and against the margin, by its standard error."""
        beyond_margin = ratio(estimate - self.null_difference, se)
        return t_test(estimate, se, df, self.settings) | {"p_noninferior": self.p_noninferior(beyond_margin, df)}

    def t_ratio(self, log: Array, se: Array, df: Array | float) -> Columns:
        """Test a ratio against 1 and against the margin, by the standard error of its logarithm."""
        numbers = t_test(log, se, df, self.settings)
        with np.errstate(over="ignore"):
            numbers |= {name: np.exp(numbers[name]) for name in ("estimate", "ci_low", "ci_high")}
        return numbers | {"p_noninferior": self.p_noninferior(ratio(log - np.log(self.null_ratio), se), df)}

    def add(self, studies: Array, kind: str, method: str, numbers: Columns, **others: ArrayLike) -> None:
        """Add rows. Every value broadcasts to studies by rows; `others` are `modality`, `versus` and the sizes."""
        values: dict[str, ArrayLike] = dict.fromkeys((*NUMBERS, *ONE_SIDED), np.nan)
        values.update({"modality": -1, "versus": -1, "reading": -1}, **numbers)
        values.update(others)
        values |= {"study": studies[:, None], "kind": KINDS.index(kind), "method": method}
        self._parts.append(dict(zip(values, map(np.ravel, np.broadcast_arrays(*values.values())), strict=True)))

    def rows(self, modalities: pl.Series) -> Rows:
        """Sort the rows by study and kind. `modalities` has the label of each code, under its column's name."""
        stacked = {name: np.concatenate([part[name] for part in self._parts]) for name in self._parts[0]}
        order = np.lexsort((stacked["kind"], stacked["study"]))
        stacked = {name: values[order] for name, values in stacked.items()}
        if not self.design.data.whole:
            stacked |= {name: np.full(len(order), np.nan) for name in (*NUMBERS[1:], *ONE_SIDED)}
        kind = np.array(KINDS)[stacked["kind"]]
        studies, is_test = self.design.studies, kind != "modality"
        unfair = is_test & self._ends_apart(any_at(stacked["study"][is_test], studies.count))[stacked["study"]]
        stacked |= {name: np.where(unfair, np.nan, stacked[name]) for name in (*NUMBERS[1:], "p_noninferior")}
        is_pair = np.isin(kind, ("difference", "ratio"))
        undefined = (kind == "ratio") & np.isnan(stacked["estimate"])
        stacked |= {name: np.where(undefined, np.nan, stacked[name]) for name in (*NUMBERS, *ONE_SIDED)}
        if self.is_ratio:
            message = f"a ratio of {self.measure.name} is undefined, as 0/0 is, so it gets no verdict."
            studies.warn(any_at(stacked["study"][undefined], studies.count), message, UndefinedWarning)
        no_spread = (stacked["se"] == 0) & np.isnan(stacked["p_value"]) & is_pair
        studies.warn(
            any_at(stacked["study"][no_spread], studies.count),
            f"a {'ratio of' if self.is_ratio else 'difference in'} {self.measure.name} has a standard error of 0, as "
            "when no case is discordant. That is no evidence either way, so it gets no verdict.",
            WithheldWarning,
        )
        at_odds = (stacked["method"] == "exact") & (kind == "difference") & np.isnan(stacked["ci_low"])
        studies.warn(
            any_at(stacked["study"][at_odds & ~np.isnan(stacked["p_value"])], studies.count),
            f"the exact test rejects equal {self.measure.name} and the score test does not, so the difference has no "
            "limits or verdict on a margin. Leave out interval= for the score test and its limits.",
            WithheldWarning,
        )
        columns = {
            "kind": kind,
            "modality": labels.take(modalities, stacked["modality"]),
            "versus": labels.take(modalities, stacked["versus"]),
            **{name: stacked[name] for name in (*NUMBERS, "method")},
            **{name: np.rint(stacked[name]).astype(np.int64) for name in ("n_readers", "n_cases")},
        }
        if self.margin is not None:
            p_value = np.where(no_spread | np.isnan(self.margin), np.nan, stacked["p_noninferior"])
            columns["margin"] = np.where(is_pair, self.margin, np.nan)
            columns["p_noninferior"] = p_value
            columns["noninferior"] = labels.only(pl.Series(p_value <= self.settings.tail), ~np.isnan(p_value))
        if self.goal is not None:
            goal, low, high = np.where(is_test, np.nan, self.goal), stacked["ci_low"], stacked["ci_high"]
            p_goal = np.where((low < high) & ~np.isnan(goal), stacked["p_goal"], np.nan)
            columns |= goal_columns(self.measure, goal, p_goal, low, high)
        columns |= {name: labels.take(values, stacked["reading"]) for name, values in self.of_readings.items()}
        if self.measure.statistic.stratum:
            sides = np.column_stack([stacked["modality"], stacked["versus"]])
            columns["n_counted"] = cases_of_class(
                self.design, self.measure, stacked["study"], sides, stacked["n_cases"]
            )
        columns["ci_level"] = self.settings.level
        if bounds := [columns[name] for name in ("margin", "goal") if name in columns]:
            columns["better"] = self.measure.better(~np.isnan(np.array(bounds)).all(axis=0))
        if (compared := modalities.name.removesuffix(COMPUTED)) not in ("", "modality"):
            columns["compared"] = compared
        return Rows(self.measure, stacked["study"], columns)

    def _ends_apart(self, tested: Array) -> Array:
        """Flag the tested studies whose FROC areas have different lengths, and say that they get no test."""
        design, statistic = self.design, self.measure.statistic
        data = design.data
        findings = data.inner if isinstance(data, Averaged) else data
        if not (isinstance(statistic, OfTally) and statistic.ends_at and isinstance(findings, Findings)):
            return np.zeros_like(tested)
        ends = statistic.ends_at(findings)
        ends = sum_by(data.of_group, ends, data.groups.count) if isinstance(data, Averaged) else ends
        apart = tested & varies_within(design.study, ends, design.studies.count)
        design.studies.warn(
            apart,
            f"the readings end at different rates of false marks, and {self.measure.name} grows with that rate, so a "
            "difference has no limits or p value. Pass a common range, as in fp_per_case=(0, 2), or metric='wafroc'.",
            WithheldWarning,
        )
        return apart
