"""Plans with no pilot: one area or rate against a goal or to a width, and two paired tests."""

import math
from bisect import bisect_left
from dataclasses import dataclass, fields
from statistics import NormalDist

import numpy as np

from dfdiag.errors import InputError, check_choice, check_number
from dfdiag.inference.core.distributions import Wilson, upper_tail
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels.arrays import Array

METRICS = ("auc", "sensitivity", "specificity", "accuracy")
MOST_CASES = 10**9


@dataclass(frozen=True)
class Plan:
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
        gain = self.expected - (self.versus or self.goal or 0.0)
        return gain if self.versus is None else abs(gain) if self.margin is None else gain + self.margin

    @property
    def _share(self) -> float:
        """The share of the cases that the variances are per."""
        return {"specificity": 1 - self.prevalence, "accuracy": 1.0}.get(self.metric, self.prevalence)

    def _variance(self, value: float) -> float:
        if self.metric != "auc":
            return value * (1 - value)
        # Obuchowski's 1994 binormal approximation, with its constants as published.
        a, odds = (1.414 * NormalDist().inv_cdf(value)) ** 2, self.prevalence / (1 - self.prevalence)
        return 0.0099 * math.exp(-a / 2) * (5 * a + 8 + (a + 8) * odds)

    def _variances(self) -> tuple[float, float]:
        """Give the variance under the null hypothesis, and the expected one."""
        own, other = self._variance(self.expected), self._variance(self.versus or self.goal or 0.5)
        if self.versus is None:
            return other, own
        if self.discordant is None:
            return (own + other - 2 * (self.correlation or 0.0) * math.sqrt(own * other),) * 2
        gain, margin = self.expected - self.versus, self.margin or 0.0
        linear, offset = self.discordant + (2 - gain) * margin, margin * (1 + margin)
        root = math.sqrt(max(linear**2 - 4 * (self.discordant - gain) * offset, 0))
        return (linear + root) / 2 - offset, self.discordant - gain**2

    def power_at(self, n_cases: Array) -> Array:
        if self.width is not None:
            return np.full(len(n_cases), np.nan)
        null, expected = np.sqrt(self._variances())
        return upper_tail(
            (Settings(self.level).z * null - self._effect * np.sqrt(self._share * n_cases)) / expected, np.inf
        )

    def width_at(self, n_cases: Array) -> Array:
        settings, size = Settings(self.level), self._share * n_cases
        if self.metric == "auc":
            return 2 * settings.z * np.sqrt(self._variance(self.expected) / size)
        low, high = Wilson(np.array(self.expected), size).limits(settings.tail)
        return high - low

    def fewest_cases(self, power: float) -> int:
        def reaches(n_cases: int) -> bool:
            tried = np.array([float(n_cases)])
            return bool(
                self.power_at(tried)[0] >= power if self.width is None else self.width_at(tried)[0] <= self.width
            )

        if not reaches(MOST_CASES):
            raise InputError(f"This plan needs more than {MOST_CASES:,} cases. Check expected= and its aim.")
        return bisect_left(range(MOST_CASES), True, lo=2, key=reaches)

    def n_positive(self, n_cases: int) -> int:
        """Round up the class that the metric rests on."""
        if self.metric == "specificity":
            return n_cases - math.ceil((1 - self.prevalence) * n_cases - 1e-9)
        return math.ceil(self.prevalence * n_cases - 1e-9)


INPUTS = tuple(field.name for field in fields(Plan))[1:]
