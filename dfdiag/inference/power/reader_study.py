"""Plan a study from a pilot (Hillis, Obuchowski and Berbaum 2011; Hillis 2014)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, check_number, check_whole, some
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.guarded_means import capped_df
from dfdiag.inference.mrmc.checks import checked_layouts
from dfdiag.inference.mrmc.reading_pairs import ReadingPairs
from dfdiag.inference.power.ceiling import Ceiling
from dfdiag.inference.power.pilot import Pilot
from dfdiag.inference.variance.covariance import evaluate
from dfdiag.kernels.arrays import Array, ratio, root
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.options import shares
from dfdiag.schema.columns import labels

MOST_CASES = 1_000_000_000
# Power can fall again as cases are added, since the degrees of freedom do. So the search walks up a fine grid.
CASE_GRID = np.unique(np.geomspace(2, MOST_CASES, 1200).round())


def checked_choices(
    effect: object, n_readers: object, blocks: object, margin: object, prevalence: object
) -> dict[str, list[float]]:
    """List the values of each argument that was given. Every combination of them is a plan."""
    choices: dict[str, list[float]] = {
        "effect": [check_number("effect", value, -np.inf) for value in some("effect", effect)],
        "n_readers": [check_whole("n_readers", count, 2) for count in some("n_readers", n_readers)],
    }
    if blocks is not None:
        choices["blocks"] = [check_whole("blocks", count, 1) for count in some("blocks", blocks)]
        for readers, count in product(choices["n_readers"], choices["blocks"]):
            if readers % count:
                raise InputError(f"n_readers={readers} cannot form {count} equal blocks. Pass a multiple of {count}.")
    if margin is not None:
        choices["margin"] = [check_number("margin", value, strict=True) for value in some("margin", margin)]
    if prevalence is not None:
        choices["prevalence"] = shares("prevalence", prevalence)
    return choices


@dataclass(frozen=True)
class _Plans:
    """A row for each pilot study and combination of choices. The variances are per case of a crossed study."""

    measure: Measure
    study: Array
    choices: Mapping[str, Array]
    interaction: Array
    within_reader: Array
    between_readers: Array
    settings: Settings
    # None for the classical test, which has no guards.
    ceiling: Ceiling | None

    @property
    def blocks(self) -> Array:
        """Each plan's number of split-plot blocks, as a column."""
        return self.choices.get("blocks", np.ones(len(self.study)))[:, None]

    def power(self, n_cases: Array) -> Array:
        """Give the power of each plan at each column of `n_cases`.

        J readers read K cases in G blocks. Let σ be the `interaction`, W = G(var − cov1) / K and
        S = (J − G)(cov2 − cov3) / K. The error term is D = σ + W + S, on (J − 1) D² / (σ + W − S / (J − 1))² degrees of
        freedom. The power is that of an F test with the noncentrality J·effect² / (2D) or, with a margin, of a
        one-sided t test with the noncentrality (effect + margin) √(J / (2D)). The default test's guards enter
        through its degrees of freedom and its critical value.

        Hillis, Obuchowski and Berbaum (2011), Academic Radiology 18:129; Hillis (2014), Statistics in Medicine 33:330.
        """
        from scipy.special import ncfdtr, nctdtr, stdtrit

        readers, effect = self.choices["n_readers"][:, None], self.choices["effect"][:, None]
        unshared = self.interaction[:, None] + self.blocks * self.within_reader[:, None] / n_cases
        shared = np.where(readers > self.blocks, (readers - self.blocks) * self.between_readers[:, None] / n_cases, 0.0)
        error = unshared + shared
        # Past these sizes the answer no longer changes, but the special functions lose their footing.
        df = np.minimum((readers - 1) * ratio(error, unshared - shared / (readers - 1)) ** 2, 1e8)
        margin = self.choices["margin"][:, None] if "margin" in self.choices else 0.0
        se = root(2 * error / readers)
        df = df if self.ceiling is None else capped_df(df, readers - 1)
        shift, critical = ratio(effect + margin, se).clip(-1e4, 1e4), -stdtrit(df, self.settings.tail)
        if self.ceiling is not None:
            critical = self.ceiling.critical_value(critical, se, n_cases, margin)
        if "margin" in self.choices:
            missed, deep = nctdtr(df, shift, critical), shift < 0
        else:
            missed, deep = ncfdtr(1, df, shift**2, critical**2), np.array(False)
        # Deep in its tails the distribution function gives up, where a miss is impossible or certain.
        return np.where(error > 0, 1 - np.where(np.isnan(missed) & (np.abs(shift) > 5), deep, missed), np.nan)

    def fewest_cases(self, target: float) -> Array:
        """Find each plan's fewest cases with the `target` power; NaN if no number is enough."""

        def reaches(n_cases: Array) -> Array:
            return (self.power(n_cases) >= target) & (n_cases >= 2 * self.blocks)

        enough = reaches(CASE_GRID[None])
        first = enough.argmax(axis=1)
        low, high = np.append(1, CASE_GRID)[first], CASE_GRID[first]
        while (open_ := high - low > 1).any():
            middle = np.where(open_, (low + high) // 2, high)
            reached = reaches(middle[:, None])[:, 0]
            low, high = np.where(open_ & ~reached, middle, low), np.where(open_ & reached, middle, high)
        return np.where(enough.any(axis=1), high, np.nan)

    def rows(self, n_cases: Array) -> Rows:
        """Report the power at `n_cases`, which is plans by any number of columns."""
        width, known = n_cases.shape[1], ~np.isnan(n_cases.ravel())
        given = {name: np.repeat(values, width) for name, values in self.choices.items()}
        columns = {
            "effect": given["effect"],
            "n_readers": given["n_readers"],
            "n_cases": labels.only(pl.Series(np.nan_to_num(n_cases.ravel()).astype(np.int64)), known),
            "power": self.power(n_cases).ravel(),
        }
        return Rows(self.measure, np.repeat(self.study, width), columns | given)


@dataclass(frozen=True)
class Planner:
    """Plans a reader study from the pilot `design`, for every measure and combination of `choices`."""

    design: Design
    measures: Sequence[Measure]
    choices: Mapping[str, list[float]]
    covariance: str
    limits: str
    settings: Settings

    def power(self, n_cases: object) -> pl.DataFrame:
        """Give the power at each number of cases."""
        least = 2 * int(max(self.choices.get("blocks", [1])))
        cases = np.array([check_whole("n_cases", count, least) for count in some("n_cases", n_cases)], dtype=np.float64)
        parts = [plans.rows(np.tile(cases, (len(plans.study), 1))) for plans in self._plans()]
        return assemble(self.design.data, self.design.studies, parts)

    def sample_size(self, power: object) -> pl.DataFrame:
        """Give the fewest cases that reach this power."""
        target = check_number("power", power, 0, 1, strict=True)
        parts = [plans.rows(plans.fewest_cases(target)[:, None]) for plans in self._plans()]
        return assemble(self.design.data, self.design.studies, parts)

    def _plans(self) -> Iterator[_Plans]:
        """Yield the plans of each measure at each prevalence."""
        design, is_guarded = self.design, check_choice("limits", self.limits, ["auto", "t"]) == "auto"
        for layout in checked_layouts(design, random_readers=False):
            if min(len(layout.modalities), layout.n_readers.min()) < 2:
                raise InputError(
                    "A pilot study needs two modalities or more, each with two readers or more. "
                    f"That is not so in {design.describe(layout)}."
                )
        others = {name: values for name, values in self.choices.items() if name != "prevalence"}
        study, *grids = (grid.ravel() for grid in np.meshgrid(np.unique(design.study), *others.values(), indexing="ij"))
        # Where a metric takes a prevalence as its option, that column stands with the options.
        is_option = any(measure.takes("prevalence") for measure in self.measures)
        pairs = ReadingPairs(design)
        prevalences: Sequence[float | None] = self.choices.get("prevalence", ()) or (None,)
        for measure in self.measures:
            evaluation = evaluate(design, measure, self.settings)
            pilot = Pilot.of(evaluation, pairs, self.covariance, by_class="prevalence" in self.choices)
            for prevalence in prevalences:
                shown, choices = measure, dict(zip(others, grids, strict=True))
                if prevalence is not None and is_option:
                    shown = replace(measure, options={**measure.options, "prevalence": prevalence})
                elif prevalence is not None:
                    choices["prevalence"] = np.full(len(study), prevalence)
                within, between = pilot.per_case(prevalence)[:, study]
                ceiling = Ceiling.of(design, evaluation, pilot.shares, prevalence, study) if is_guarded else None
                yield _Plans(shown, study, choices, pilot.interaction[study], within, between, self.settings, ceiling)
