"""Plans with no pilot: one area or rate against a goal or to a width, and two paired tests."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, fields
from statistics import NormalDist

import numpy as np

from dfdiag.errors import InputError, check_choice, check_number
from dfdiag.inference.core.distributions import upper_tail
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.wilson import Wilson
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.registry import AGREEMENTS

METRICS = ("auc", "sensitivity", "specificity", "accuracy", *AGREEMENTS)
MOST_CASES = 10**9


@dataclass(frozen=True)
class Plan:
    """One plan with no pilot. Its fields are the arguments of `dfdiag.plan.sample_size`, and are checked here."""

    metric: str
    expected: float
    goal: float | None = None
    width: float | None = None
    versus: float | None = None
    correlation: float | None = None
    discordant: float | None = None
    margin: float | None = None
    prevalence: float = 0.5
    level: float = 0.95

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, METRICS)
        for name in INPUTS:
            if getattr(self, name) is not None or name in ("expected", "prevalence", "level"):
                check_number(name, getattr(self, name), -1 if name == "correlation" else 0, 1, strict=True)
        if [self.goal, self.width, self.versus].count(None) != 2:
            raise InputError("Say what the study is to show, with exactly one of goal=, width= and versus=.")
        link, other = ("correlation", "discordant")[:: 1 if self.metric == "auc" else -1]
        unused = [other] if self.versus is not None else [link, other, "margin"]
        if stray := [name for name in unused if getattr(self, name) is not None]:
            raise InputError(f"{stray[0]}= has no part in this plan. Leave it out; two tests take versus= and {link}=.")
        if self.versus is not None and getattr(self, link) is None:
            raise InputError(f"Two paired tests need {link}=, which says how far they agree.")
        if self.width is None and self._effect <= 1e-12:
            aim = "versus=, less any margin" if self.goal is None else "goal="
            raise InputError(f"No number of cases is enough: expected={self.expected} is no better than {aim}.")
        if self.versus is not None and self.discordant is not None:
            least, most = abs(self.expected - self.versus), 1 - abs(1 - self.expected - self.versus)
            if not least - 1e-12 <= self.discordant <= most + 1e-12:
                raise InputError(
                    f"discordant={self.discordant} is impossible: tests of {self.expected} and {self.versus} "
                    f"disagree on a share of {least:g} to {most:g} of the cases."
                )

    @property
    def _effect(self) -> float:
        """The distance d from the null hypothesis: to the goal, to the other test, or to that test less the margin."""
        gain = self.expected - (self.versus or self.goal or 0.0)
        return gain if self.versus is None else abs(gain) if self.margin is None else gain + self.margin

    @property
    def rate(self) -> str:
        """The metric, under its usual name if it is a percent agreement."""
        return AGREEMENTS.get(self.metric, self.metric)

    @property
    def _share(self) -> float:
        """The share of the cases that the variances are per."""
        return {"specificity": 1 - self.prevalence, "accuracy": 1.0}.get(self.rate, self.prevalence)

    def _variance(self, value: float) -> float:
        """Give the variance for one case: p(1 − p) for a rate, or Obuchowski's binormal approximation for an AUC.

        That is 0.0099·exp(−a²/2)·(5a² + 8 + (a² + 8)·q / (1 − q)) per diseased case, with a = 1.414·Φ⁻¹(AUC) and q the
        prevalence. The constants are as published: Obuchowski (1994), Academic Radiology 1:238.
        """
        if self.metric != "auc":
            return value * (1 - value)
        a, odds = (1.414 * NormalDist().inv_cdf(value)) ** 2, self.prevalence / (1 - self.prevalence)
        return 0.0099 * math.exp(-a / 2) * (5 * a + 8 + (a + 8) * odds)

    def _variances(self) -> tuple[float, float]:
        """Give the variance for one case under the null hypothesis, v0, and the expected one, v1.

        Two AUCs with the correlation r have v0 = v1 = V + V′ − 2r√(V·V′). Two rates that differ by e, with the
        discordant share s and the margin m, have v1 = s − e² and v0 = (b + √(b² − 4(s − e)h)) / 2 − h, where
        b = s + (2 − e)m and h = m(1 + m).

        Connor (1987), Biometrics 43:207; Nam (1997), Biometrics 53:1422.
        """
        first, second = self._variance(self.expected), self._variance(self.versus or self.goal or 0.5)
        if self.versus is None:
            return second, first
        if self.discordant is None:
            return (first + second - 2 * (self.correlation or 0.0) * math.sqrt(first * second),) * 2
        gain, margin = self.expected - self.versus, self.margin or 0.0
        linear, offset = self.discordant + (2 - gain) * margin, margin * (1 + margin)
        root = math.sqrt(max(linear**2 - 4 * (self.discordant - gain) * offset, 0))
        return (linear + root) / 2 - offset, self.discordant - gain**2

    def power_at(self, n_cases: Array) -> Array:
        """Give the power Φ((d√n − z√v0) / √v1), where the metric rests on n of the cases; NaN for a width."""
        if self.width is not None:
            return np.full(len(n_cases), np.nan)
        null, expected = np.sqrt(self._variances())
        shift = self._effect * np.sqrt(self._share * n_cases)
        return upper_tail((Settings(self.level).z * null - shift) / expected, np.inf)

    def width_at(self, n_cases: Array) -> Array:
        """Give the width of the whole interval: normal for an AUC, and Wilson's for a rate."""
        settings, size = Settings(self.level), self._share * n_cases
        if self.metric == "auc":
            return 2 * settings.z * np.sqrt(self._variance(self.expected) / size)
        low, high = Wilson(np.array(self.expected), size).limits(settings.tail)
        return high - low

    def fewest_cases(self, power: float) -> int:
        """Find the fewest cases that reach the power or, for a plan to a width, that width."""
        return _fewest(lambda n: self.power_at(n) >= power if self.width is None else self.width_at(n) <= self.width)

    def n_positive(self, n_cases: int) -> int:
        """Count the diseased among these cases, rounding up the class that the metric rests on."""
        if self.rate == "specificity":
            return n_cases - math.ceil((1 - self.prevalence) * n_cases - 1e-9)
        return math.ceil(self.prevalence * n_cases - 1e-9)


@dataclass(frozen=True)
class JointPlan:
    """A sensitivity and a specificity that must both succeed. They rest on different cases, so the powers multiply."""

    parts: tuple[Plan, ...]

    def __post_init__(self) -> None:
        if sorted(part.rate for part in self.parts) != ["sensitivity", "specificity"]:
            raise InputError(
                "joint=True plans for two rates that rest on different cases. Pass metric=['sensitivity', "
                "'specificity'], or ['ppa', 'npa']."
            )
        if any(part.width is not None for part in self.parts):
            raise InputError("A plan to a width has no power to join. Leave out joint=, and take the larger study.")

    def power_at(self, n_cases: Array) -> Array:
        """Give the chance that both succeed."""
        return np.prod([part.power_at(n_cases) for part in self.parts], axis=0)

    def fewest_cases(self, power: float) -> int:
        """Find the fewest cases that reach the power."""
        return _fewest(lambda n: self.power_at(n) >= power)

    def n_positive(self, n_cases: int) -> int:
        """Count the diseased among these cases, rounding up."""
        return max(part.n_positive(n_cases) for part in self.parts)


def _fewest(suffices: Callable[[Array], Array]) -> int:
    def reaches(n_cases: int) -> bool:
        return bool(suffices(np.array([float(n_cases)]))[0])

    if not reaches(MOST_CASES):
        raise InputError(f"This plan needs more than {MOST_CASES:,} cases. Check expected= and its aim.")
    return bisect_left(range(MOST_CASES), True, lo=2, key=reaches)


INPUTS = tuple(field.name for field in fields(Plan))[1:]
