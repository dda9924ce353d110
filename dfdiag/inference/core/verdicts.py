"""The test table that `compare`, `mrmc` and `standalone` share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from dfdiag.errors import InputError, check_number, warn
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.core.distributions import Mover, upper_tail
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels.arrays import Array, any_at, ratio, root, varies_within
from dfdiag.metrics.measures import Measure, Rows, by_metric
from dfdiag.metrics.statistics import OfTally
from dfdiag.schema.columns import labels
from dfdiag.schema.findings import Findings

KINDS = ("modality", "difference", "ratio", "global")
NUMBERS = ("estimate", "se", "df", "statistic", "p_value", "ci_low", "ci_high")
Columns = dict[str, Array]
# A plain function cannot say which way is better, but its name may.
LOSS = r"(^|_)(loss|error|brier)(_|$)"


def f_test(statistic: Array, df_between: Array | int, df: Array | float) -> Columns:
    """Test an F ratio, which is a chi-squared over its degrees of freedom where `df` is infinite."""
    from scipy.special import chdtrc, fdtrc

    statistic = np.where(np.isfinite(statistic), statistic, np.nan)
    p_value = np.where(np.isinf(df), chdtrc(df_between, statistic * df_between), fdtrc(df_between, df, statistic))
    return {"df": np.asarray(df), "statistic": statistic, "p_value": p_value}


def _differences(covariance: Array) -> Array:
    """Turn the readings' covariance into that of each one less the last."""
    return covariance[:, :-1, :-1] - covariance[:, :-1, -1:] - covariance[:, -1:, :-1] + covariance[:, -1:, -1:]


def wald_test(estimate: Array, covariance: Array) -> Columns:
    """Test that all of each study's estimates are equal."""
    contrast, spread = estimate[:, :-1] - estimate[:, -1:], _differences(covariance)
    known = np.isfinite(contrast).all(axis=1) & np.isfinite(spread).all(axis=(1, 2))
    values, vectors = np.linalg.eigh(np.where(known[:, None, None], spread, 0.0))
    along = np.einsum("sij,si->sj", vectors, np.where(known[:, None], contrast, 0.0))
    # Modalities that agree on every case span fewer directions, and leave fewer degrees of freedom.
    varies = values > 1e-12 * np.abs(covariance).max(axis=(1, 2))[:, None]
    rank = np.where(known & (varies | (np.abs(along) < 1e-12)).all(axis=1), varies.sum(axis=1), 0)
    chi_squared = np.where(varies, ratio(along * along, values), 0.0).sum(axis=1)
    return f_test(ratio(chi_squared, rank)[:, None], rank[:, None], np.inf)


def z_test(statistic: Array) -> Columns:
    df = np.full(statistic.shape, np.inf)
    return {"df": df, "statistic": statistic, "p_value": 2 * upper_tail(np.abs(statistic), df)}


def t_interval(estimate: Array, se: Array, df: Array | float, settings: Settings) -> Columns:
    from scipy.special import stdtrit

    reach = np.where(se == 0, 0.0, se * np.where(np.isinf(df), settings.z, -stdtrit(df, settings.tail)))
    return {
        "estimate": estimate,
        "se": se,
        "df": np.asarray(df),
        "ci_low": estimate - reach,
        "ci_high": estimate + reach,
    }


def t_test(estimate: Array, se: Array, df: Array | float, settings: Settings) -> Columns:
    """Test against 0. A standard error of 0 is no evidence, and gives no limits and no p value."""
    usable = np.where(se > 0, se, np.nan)
    statistic = estimate / usable
    test = {"se": se, "statistic": statistic, "p_value": 2 * upper_tail(np.abs(statistic), df)}
    return t_interval(estimate, usable, df, settings) | test


def satterthwaite(df: Array | float, variance: Array, estimated_part: Array) -> Array:
    """Give the degrees of freedom of a variance of which one part has `df`, and the rest is taken as known."""
    # Identical readers leave only rounding in that part.
    return np.where(estimated_part > 1e-20 * variance, df * ratio(variance, estimated_part) ** 2, np.inf)


def standard_error(variance: Array, variances: Array | float, estimates: Array | float) -> Array:
    """Take the root of a variance, as 0 if it is only the rounding left by the numbers that it came from."""
    return np.where(variance <= 1e-13 * variances + (1e-14 * estimates) ** 2, 0.0, root(variance))


@dataclass(frozen=True)
class Question:
    """Which differences to test, and against what margin."""

    reference: int | None
    # A number, or a dict by metric.
    margin: object

    @classmethod
    def ask(cls, design: Design, reference: object, margin: object) -> "Question":
        if margin is not None and reference is None:
            raise InputError("margin= needs reference=, the modality that the others must not be inferior to.")
        if reference is not None and design.modality_name is None:
            raise InputError(f"reference={reference!r} needs a modality column. Name it with modality=.")
        place = None if reference is None else labels.require_position(design.modalities, reference, "reference")
        if place is not None:
            design.studies.warn(
                ~any_at(design.study[design.modality == place], design.studies.count),
                f"there is no reading of the reference {reference!r}, so nothing is compared with it.",
            )
        return cls(place, margin)

    def pairs(self, layout: Layout) -> tuple[Array, Array]:
        """List the modalities to subtract, by their number in the layout."""
        codes = layout.modalities.tolist()
        pairs = list(combinations(range(len(codes)), 2))
        if self.reference is not None:
            others = [i for i, code in enumerate(codes) if code != self.reference]
            pairs = [(i, codes.index(self.reference)) for i in others if self.reference in codes]
        first, second = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        return first, second


def margins(margin: object, measures: Sequence[Measure]) -> list[float | None]:
    return by_metric("margin", margin, measures, lambda value, metric: check_number("margin", value, strict=True))


class TestTable:
    """Collects one measure's rows, a stack of studies at a time."""

    __test__ = False  # not for pytest, whatever its name

    def __init__(self, design: Design, measure: Measure, settings: Settings, margin: float | None) -> None:
        self.design, self.measure, self.settings, self.margin = design, measure, settings, margin
        self._sign = -1.0 if measure.metric.lower_is_better else 1.0
        self._parts: list[dict[str, Array]] = []
        if (margin or 0) > 0 and not measure.metric.lower_is_better and re.search(LOSS, measure.name):
            warn(
                f"The margin takes a higher {measure.name} for the better. If it is a loss, pass "
                f"metric=Metric.of_ratings({measure.name!r}, function, lower_is_better=True)."
            )
        self.add(np.empty(0, dtype=np.int64), "global", "", {}, n_readers=0, n_cases=0)

    @property
    def null_difference(self) -> float:
        """The difference at which a modality is just inferior."""
        return -self._sign * (self.margin or 0.0)

    def p_noninferior(self, statistic: Array, df: Array | float) -> Array:
        """Test, on the side that matters, a statistic that is 0 at `null_difference`."""
        return upper_tail(self._sign * statistic, df)

    def t_difference(self, estimate: Array, se: Array, df: Array | float) -> Columns:
        beyond_margin = ratio(estimate - self.null_difference, se)
        return t_test(estimate, se, df, self.settings) | {"p_noninferior": self.p_noninferior(beyond_margin, df)}

    def mover_difference(self, difference: Mover) -> Columns:
        """Give the limits and p values that replace those of `t_difference`."""
        tail, null = self.settings.tail, self.null_difference
        low, high = difference.limits(tail)
        numbers = {"ci_low": low, "ci_high": high, "p_value": 2 * difference.tail_at(0.0, tail)}
        if self.margin is not None:
            beyond, inferior = difference.tail_at(null, tail), self._sign * (difference.estimate - null) < 0
            numbers["p_noninferior"] = np.where(inferior, 1 - beyond, beyond)
        return numbers

    def add(self, studies: Array, kind: str, method: str, numbers: Columns, **others: ArrayLike) -> None:
        """Add rows. Every value broadcasts to studies by rows; `others` are `modality`, `versus` and the sizes."""
        values: dict[str, ArrayLike] = dict.fromkeys((*NUMBERS, "p_noninferior"), np.nan)
        values.update({"modality": -1, "versus": -1}, **numbers)
        values.update(others)
        values |= {"study": studies[:, None], "kind": KINDS.index(kind), "method": method}
        self._parts.append(dict(zip(values, map(np.ravel, np.broadcast_arrays(*values.values())), strict=True)))

    def rows(self, modalities: pl.Series) -> Rows:
        found = {name: np.concatenate([part[name] for part in self._parts]) for name in self._parts[0]}
        order = np.lexsort((found["kind"], found["study"]))
        found = {name: values[order] for name, values in found.items()}
        if not self.design.data.whole:
            found |= {name: np.full(len(order), np.nan) for name in (*NUMBERS[1:], "p_noninferior")}
        kind = np.array(KINDS)[found["kind"]]
        studies = self.design.studies
        no_spread = (found["se"] == 0) & np.isnan(found["p_value"]) & np.isin(kind, ("difference", "ratio"))
        studies.warn(
            any_at(found["study"][no_spread], studies.count),
            f"a difference in {self.measure.name} has a standard error of 0, as when no case is discordant. "
            "That is no evidence either way, so it gets no verdict.",
        )
        self._warn_of_unequal_ends(any_at(found["study"][kind == "difference"], studies.count))
        columns = {
            "kind": kind,
            "modality": labels.take(modalities, found["modality"]),
            "versus": labels.take(modalities, found["versus"]),
            **{name: found[name] for name in (*NUMBERS, "method")},
            **{name: np.rint(found[name]).astype(np.int64) for name in ("n_readers", "n_cases")},
        }
        if self.margin is not None:
            p_value = np.where(no_spread | np.isnan(self.margin), np.nan, found["p_noninferior"])
            columns["margin"] = np.where(kind == "difference", self.margin, np.nan)
            columns["p_noninferior"] = p_value
            columns["noninferior"] = labels.only(pl.Series(p_value <= self.settings.tail), ~np.isnan(p_value))
        return Rows(self.measure, found["study"], columns)

    def _warn_of_unequal_ends(self, tested: Array) -> None:
        design, statistic = self.design, self.measure.statistic
        if isinstance(statistic, OfTally) and statistic.ends_at and isinstance(design.data, Findings):
            design.studies.warn(
                tested & varies_within(design.study, statistic.ends_at(design.data), design.studies.count),
                f"the readings end at different rates of false marks, and {self.measure.name} grows with that rate, so "
                "its test favours whichever marks more. Pass metric='wafroc', or metric='cpm' with rates= that all "
                "reach.",
            )
