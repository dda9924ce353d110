"""Regress an area on covariates: which pairs count, and what is known about each positive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import polars as pl

from dfdiag.errors import DroppedRowsWarning, InputError, WithheldWarning, check_choice, counted, listing
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.sample import owners
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.verdicts import NUMBERS
from dfdiag.inference.core.wald import standard_error, t_test
from dfdiag.inference.intervals.guarded_means import capped_df
from dfdiag.inference.mrmc.checks import ONE_READER
from dfdiag.inference.regression.estimating_equations import LINKS, EstimatingEquations, PairOutcomes
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, varies_within
from dfdiag.kernels.tally import Items
from dfdiag.metrics.free_response import rated_cases
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.options import tie_credit
from dfdiag.metrics.registry import suited
from dfdiag.metrics.statistics import Area
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.averaged import Averaged


class Formula(Protocol):
    """A right-hand side, with its variables resolved to columns."""

    columns: list[str]

    def is_categorical(self, values: pl.Series) -> bool:
        """Say whether the formula takes this column as a factor."""

    def matrix(self, columns: Sequence[pl.Series], n_rows: int) -> tuple[Array, list[str]]:
        """Give the design matrix of these columns, and the names of its terms."""


@dataclass(frozen=True)
class Model:
    """The caller's choices. `within` names the columns on which a pair must agree; None takes the default."""

    formula: Formula
    link: str
    readers: str
    within: list[str] | None
    limits: str


def regress(design: Design, measures: Sequence[Measure], model: Model, settings: Settings) -> pl.DataFrame:
    """Fit the model of `EstimatingEquations` to each study and measure, and give a row for each term."""
    check_choice("link", model.link, LINKS)
    check_choice("readers", model.readers, ["random", "fixed"])
    check_choice("limits", model.limits, ["auto", "t"])
    if design.reader_name is None:
        model = replace(model, readers="fixed")
    if model.readers == "random" and design.reader_name in model.formula.columns:
        raise InputError(f"With random readers, {design.reader_name!r} cannot be in the formula. Pass readers='fixed'.")
    design.warn_of_gaps()
    in_formula = design.modality_name in model.formula.columns, design.reader_name in model.formula.columns
    for layout in design.layouts:
        # The variance for random readers includes their skill, and that for fixed ones does not.
        if model.readers == "fixed" and in_formula == (True, False) and not (layout.crossed or layout.nested):
            raise InputError(
                f"{design.describe_absences(layout)} Their skill would show as an effect of the modality. "
                f"Add C({design.reader_name}) to the formula, or pass readers='random'."
            )
    rows = [_Regression(design, measure, model).rows(settings) for measure in measures]
    return assemble(design.data, design.studies, rows)


class _Regression:
    """One measure's items, with their covariates and the strata within which they are paired."""

    def __init__(self, design: Design, measure: Measure, model: Model) -> None:
        data = design.data
        assert not isinstance(data, Averaged)
        self.data = data
        if not isinstance(measure.statistic, Area):
            areas = [metric.name for metric in suited(data.kind, lambda statistic: isinstance(statistic, Area))]
            raise InputError(f"regress() models an area, not {measure.name!r}. Pass one of {listing(areas)}.")
        self.design, self.measure, self.model = design, measure, model
        self.items = measure.items(data)
        self.owner = owners(data, self.items)
        self.columns = {name: self._column(name) for name in [*model.formula.columns, *(model.within or [])]}
        for name in model.formula.columns:
            self._require_values(name, self.items.positive, "diseased cases or lesions")
        within = self._default_within() if model.within is None else model.within
        for name in within:
            self._require_values(name, np.ones(len(self.owner), dtype=bool), "cases, whose pairs must agree on it")
        reading = pl.Series("", self.items.group)
        self.stratum, strata = group_rows([reading, *(self.columns[name] for name in within)], len(self.owner))
        positive = self.items.positive
        paired = any_at(self.stratum[positive], strata.count) & any_at(self.stratum[~positive], strata.count)
        self.paired = paired[self.stratum]
        if not self.paired.all():
            agreeing = f" that agrees on {listing(within)}" if within else ""
            unused = self.items.group[~self.paired]
            problem = f"{counted(len(unused), 'rating')} had no partner of the other class{agreeing}, and went unused."
            data.groups.warn(any_at(unused, data.groups.count), problem, DroppedRowsWarning)

    def _column(self, name: str) -> pl.Series:
        """Read a covariate for each item."""
        data, positive = self.data, self.items.positive
        if name in data.groups.names:
            return data.groups[name].gather(self.items.group)
        values = labels.blanked(data.column(name))
        if not isinstance(data, Findings):
            return values
        row = data.case_row[self.owner]
        if data.describes_cases(name):
            return values.gather(row)
        if self.measure.statistic.items is rated_cases:
            raise InputError(
                f"Column {name!r} describes lesions, and highest_rating_auc rates cases. Use metric='afroc'."
            )
        row[positive], row[~positive] = data.lesion_row, -1
        return labels.take(values, row)

    def _require_values(self, name: str, needed: Array, whose: str) -> None:
        """Refuse a covariate that is missing for any of the `needed` items."""
        absent = np.count_nonzero(self.columns[name].is_null().to_numpy() & needed)
        if absent and name not in (self.design.modality_name, self.design.reader_name):
            raise InputError(
                f"Column {name!r} is missing for {counted(absent, 'reading')} of {whose}. Fill it in, or filter out "
                "those cases whole."
            )

    def _default_within(self) -> list[str]:
        """List the formula's categorical case columns, and refuse the continuous ones.

        In a study where such a column is constant within each reading, pairing within it changes nothing.
        """
        within = []
        for name in self.model.formula.columns:
            values = self.columns[name]
            about_lesions = values.filter(~self.items.positive).is_null().all()
            if (
                about_lesions
                or not varies_within(self.items.group, labels.encode(values)[0], self.items.n_groups).any()
            ):
                continue
            if not self.model.formula.is_categorical(values):
                raise InputError(
                    f"Column {name!r} is continuous, so if it shifts all scores, that would show as an effect. Cut it "
                    f"into categories, or pass within=[] to pair diseased cases with normal ones of any {name}."
                )
            within.append(name)
        return within

    def rows(self, settings: Settings) -> Rows:
        """Fit each study, and stack their terms."""
        design = self.design
        chosen = np.flatnonzero(self.paired)
        study = design.study[self.items.group[chosen]]
        chosen = chosen[codes.stable_order(study, design.studies.count)]
        offsets = segments.from_owners(study, design.studies.count)
        if not len(chosen):
            raise InputError("There is no pair of a diseased and a normal case to model. Check the truth and within=.")
        fits = {int(n): self._fit(chosen[offsets[n] : offsets[n + 1]], n, settings) for n in np.unique(study)}
        design.studies.warn(
            np.array([n in fits and not (fits[n][1]["se"] > 0).all() for n in range(design.studies.count)])
            & design.data.whole,
            "a standard error is 0, or unknown because a class has one case or a level has one random reader. That "
            "term gets no test.",
            WithheldWarning,
        )
        # A study without pairs has the terms of the others, undefined.
        seen = list(dict.fromkeys(term for terms, _ in fits.values() for term in terms))
        undefined = seen, dict.fromkeys(NUMBERS, np.full(len(seen), np.nan))
        terms, numbers = zip(*(fits.get(n, undefined) for n in range(design.studies.count)), strict=True)
        columns = {name: np.concatenate([fitted[name] for fitted in numbers]) for name in NUMBERS}
        studies = np.repeat(np.arange(len(terms)), [len(of_study) for of_study in terms])
        return Rows(self.measure, studies, {"term": np.concatenate(terms), **columns, "ci_level": settings.level})

    def _fit(self, rows: Array, study: int, settings: Settings) -> tuple[list[str], dict[str, Array]]:
        """Fit one study's items. Return the terms, and their estimates and t tests."""
        design, items, model = self.design, self.items, self.model
        stratum, strata = codes.densify(self.stratum[rows])
        weight, frequency = (None if values is None else values[rows] for values in (items.weight, items.frequency))
        of_study = Items(len(strata), stratum, items.positive[rows], items.score[rows], weight, frequency)
        reading = items.group[rows]
        reader, readers = codes.densify(design.reader[reading])
        random, where = model.readers == "random", design.studies.describe(np.array([study]))
        if random and len(readers) < 2:
            raise InputError(f"In {where}, the study {ONE_READER}")
        pairs = PairOutcomes(of_study, tie_credit(self.measure.options), reading, reader, design.case[self.owner[rows]])
        positives = rows[of_study.positive]
        covariates = [self.columns[name].gather(positives) for name in model.formula.columns]
        try:
            matrix, terms = model.formula.matrix(covariates, len(positives))
            fit = EstimatingEquations(pairs, matrix, terms, model.link)
        except InputError as error:
            if not design.studies.keys:
                raise
            raise InputError(f"In {where}: {error}") from None
        if not design.data.whole:
            return terms, dict.fromkeys(NUMBERS, np.full(len(terms), np.nan)) | {"estimate": fit.estimate}
        if random and fit.absorbs_a_reader():
            raise InputError(
                f"In {where}, the terms {listing(terms)} single out one reader, so that reader's variation is unknown. "
                "Pass readers='fixed', or use levels that several readers share."
            )
        variance, df, reader_df = fit.with_random_readers() if random else (*fit.with_fixed_readers(), np.inf)
        _, readers_by_modality = np.unique(design.modality[np.unique(reading)], return_counts=True)
        if model.limits == "auto" and readers_by_modality.min() <= 3:
            df = capped_df(df, reader_df)
        se = standard_error(variance, 0.0, 1 / np.abs(matrix).max(axis=0))
        return terms, t_test(fit.estimate, se, np.where(se > 0, df, np.nan), settings)
