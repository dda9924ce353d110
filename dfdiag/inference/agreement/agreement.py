"""The result of `agreement`: each coefficient of each panel of readers, with its limits and warnings."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, counted
from dfdiag.inference.agreement import categories
from dfdiag.inference.agreement.bland_altman import bland_altman
from dfdiag.inference.agreement.icc import Icc, mcgraw_wong_limits
from dfdiag.inference.agreement.kappas import WeightedAgreement, kappa
from dfdiag.inference.agreement.krippendorff import alpha
from dfdiag.inference.agreement.panels import Panels
from dfdiag.inference.agreement.t_limits import Coefficient, t_limits
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, ratio, sum_by
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.without_truth import LEVELS, BlandAltman, ChanceCorrected, Intraclass, measured
from dfdiag.schema.columns.groups import Groups, as_counts
from dfdiag.schema.ratings.ratings import Ratings

PAIR, FEW_CASES = " pair", 15


def agreement(
    design: Design, measures: Sequence[Measure], pairs: bool, declared: object, settings: Settings
) -> pl.DataFrame:
    """Measure the agreement of each modality's readers, or of all their `pairs`, on the `declared` categories."""
    data = design.data
    assert isinstance(data, Ratings)
    if len(design.readers) < 2:
        raise InputError(
            "Agreement needs two readers or more. Name their column with reader=, or pass a list of scores."
        )
    if not data.whole:
        raise InputError("Agreement needs weights that count cases. Pass whole numbers, or leave out weight=.")
    study, studies = data.groups.without([design.reader_name])
    panels, owner, groups = Panels.of(design, data, study, studies.count), np.arange(studies.count), studies
    named: dict[str, object] = {}
    if check_choice("pairs", pairs, [True, False]):
        panels, (owner, first, second) = panels.in_pairs()
        reader, versus = design.readers.gather(first).alias("reader"), design.readers.gather(second).alias("versus")
        groups = Groups((*studies.take(owner).keys, reader, versus))
        named = {PAIR: np.arange(panels.count), "reader": reader, "versus": versus}
    level = {"ci_level": settings.level}
    each = (_Estimator(data, groups, measure, study[data.group], declared) for measure in measures)
    parts = [Rows(one.measure, owner, named | one.columns(panels, settings.tail) | level) for one in each]
    result = assemble(data, studies, parts)
    if not pairs:
        return result
    result = result.sort(PAIR, maintain_order=True).drop(PAIR)
    return pl.DataFrame([result[name] for name in dict.fromkeys([*groups.names, *result.columns])])


class _Estimator:
    """Estimates one measure. `groups` names the panels in warnings, and `study` is each row's group in the result."""

    def __init__(self, data: Ratings, groups: Groups, measure: Measure, study: Array, declared: object) -> None:
        self.data, self.groups, self.measure, self.study, self.declared = data, groups, measure, study, declared
        self.name, threshold = measure.name, measure.options.get("threshold")
        self.calls = None if threshold is None else data.called(threshold)

    def columns(self, panels: Panels, tail: float) -> dict[str, object]:
        """Give the result's columns from `estimate` on."""
        statistic = self.measure.statistic
        if isinstance(statistic, Intraclass):
            panels = self._rated_by_all(panels)
            numbers = self._icc(panels, statistic, tail)
        else:
            coefficient = self._coefficient(panels)
            numbers = np.array([coefficient.estimate, coefficient.se, *t_limits(coefficient, tail)])
        if not isinstance(statistic, ChanceCorrected):
            clustered = panels.n_cases < panels.n_subjects
            self.groups.warn(
                clustered, f"{self.name} has no interval where a case has several units. Use interval alpha."
            )
            numbers[1:, clustered] = np.nan
        numbers[1:, np.isnan(numbers[0])] = np.nan
        self.groups.warn(
            np.isnan(numbers[0]), f"{self.name} is undefined: too few cases were rated twice, or all alike."
        )
        self.groups.warn(
            numbers[3] - numbers[2] <= 1e-12,
            f"the variance of {self.name} is 0, so its interval is degenerate and does not show the real uncertainty.",
        )
        sizes = {"n_readers": panels.n_readers, "n_cases": as_counts(panels.n_cases, True)}
        return {**dict(zip(("estimate", "se", "ci_low", "ci_high"), numbers, strict=True)), **sizes}

    def _scores(self, panels: Panels) -> Array:
        """Give the panels' ratings, or their calls, as numbers."""
        return (measured(self.data) if self.calls is None else self.calls)[panels.row].astype(np.float64)

    def _coefficient(self, panels: Panels) -> Coefficient:
        """Estimate a measure that has a standard error."""
        statistic = self.measure.statistic
        assert isinstance(statistic, BlandAltman | ChanceCorrected)
        if statistic.two_readers and (panels.n_readers > 2).any():
            instead = ", or metric='conger_kappa' for them all" * isinstance(statistic, ChanceCorrected)
            raise InputError(f"{self.name} is for two readers, and there are more. Pass pairs=True{instead}.")
        if isinstance(statistic, BlandAltman):
            return bland_altman(panels, self._scores(panels), statistic.side)
        weights: str = self.measure.options.get("weights", "none")
        weights = LEVELS.get(weights, weights)
        if self.calls is None:
            scale = categories.of_scores(self.data, self.study, self.declared, needs_order=weights != "none")
        else:
            scale = categories.of_calls(self.calls)
        ratings = WeightedAgreement(panels, scale._replace(code=scale.code[panels.row]), weights)
        if statistic.chance not in ("none", "gwet"):
            self._warn_of_one_category(panels, ratings.categories)
        return alpha(ratings) if statistic.chance == "krippendorff" else kappa(ratings, statistic.chance)

    def _icc(self, panels: Panels, form: Intraclass, tail: float) -> Array:
        """Give an ICC's estimate, no standard error, and its limits."""
        with np.errstate(invalid="ignore"):
            icc = Icc(panels, self._scores(panels), form)
            self.groups.warn(
                (icc.df < icc.n_subjects / 10) & form.absolute,
                f"the error of {self.name} comes mostly from the biases of a few readers, where its interval is a "
                "little too narrow. More readers help, and more cases do not.",
            )
            return np.array([icc.value(), np.full(panels.count, np.nan), *mcgraw_wong_limits(icc, tail)])

    def _warn_of_one_category(self, panels: Panels, scale: categories.Categories) -> None:
        """Warn where so few cases are outside the commonest category that t limits are too narrow."""
        cell, panel, _ = codes.combine(panels.of_rating, scale.code, len(scale.position))
        sizes = sum_by(cell, panels.frequency[panels.subject], len(panel))
        offsets = segments.from_owners(panel, panels.count)
        rest = 1 - ratio(segments.reduce(np.maximum, sizes, offsets), segments.total(sizes, offsets))
        self.groups.warn(
            (rest > 0) & (rest < 0.25) & (rest * panels.n_cases < FEW_CASES),
            f"all but a few cases are in one category, where the interval of {self.name} covers too seldom. Report "
            "percent_agreement or gwet_ac1 beside it.",
        )

    def _rated_by_all(self, panels: Panels) -> Panels:
        """Keep the subjects that all of their panel's readers rated, and warn of the others."""
        complete = panels.n_ratings == panels.n_readers[panels.panel]
        self.groups.warn(
            any_at(panels.panel[~complete], panels.count),
            f"{self.name} leaves out {counted(panels.frequency[~complete].sum(), 'case')} that some reader did not "
            "rate. metric='krippendorff_alpha' with weights='interval' keeps them, and is close to it.",
        )
        return panels.where(complete)
