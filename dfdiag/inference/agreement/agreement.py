"""The result of `agreement`: each coefficient of each panel of readers, with its limits and warnings."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import DroppedRowsWarning, InputError, UndefinedWarning, WithheldWarning, check_choice, counted
from dfdiag.inference import choosing
from dfdiag.inference.agreement import categories
from dfdiag.inference.agreement.bland_altman import bland_altman
from dfdiag.inference.agreement.icc import icc
from dfdiag.inference.agreement.kappas import WeightedAgreement, kappa
from dfdiag.inference.agreement.krippendorff import alpha
from dfdiag.inference.agreement.panels import Panels
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.agreement.summaries import Summary
from dfdiag.inference.subject import Subject
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.without_truth import LEVELS, BlandAltman, ChanceCorrected, Intraclass, measured
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, as_counts
from dfdiag.schema.ratings.ratings import Ratings

PAIR = " pair"


def agreement(
    design: Design, measures: Sequence[Measure], pairs: bool, declared: object, interval: str | None, settings: Settings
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
    estimated = [_Estimator(data, groups, one, study[data.group], declared).summarise(panels) for one in measures]
    subjects = [
        Subject(measure, data, panels.count, agreement=summary)
        for measure, (summary, _) in zip(measures, estimated, strict=True)
    ]
    choices = choosing.choose("agreement", "auto" if interval is None else interval, subjects)
    parts = []
    for measure, (summary, n_readers), choice in zip(measures, estimated, choices, strict=True):
        defined = ~np.isnan(summary.estimate)
        wanted = defined & (interval is not None)
        low, high, name = _limits(summary, choice, wanted, settings.tail)
        message = f"{measure.name} has no interval: there is only one case, or nothing varies from case to case."
        groups.warn(wanted & np.isnan(low), message, WithheldWarning)
        columns = {
            "estimate": summary.estimate,
            "se": np.where(wanted, summary.se, np.nan),
            "ci_low": low,
            "ci_high": high,
            "n_readers": n_readers,
            "n_cases": as_counts(summary.n_cases, True),
            "ci_level": np.full(panels.count, np.nan if interval is None else settings.level),
            "interval": name,
        }
        parts.append(Rows(measure, owner, named | columns))
    result = assemble(data, studies, parts)
    if not pairs:
        return result
    result = result.sort(PAIR, maintain_order=True).drop(PAIR)
    return pl.DataFrame([result[name] for name in dict.fromkeys([*groups.names, *result.columns])])


def _limits(summary: Summary, choice: choosing.Choice, wanted: Array, tail: float) -> tuple[Array, Array, pl.Series]:
    """Give each wanted panel the limits of its method, and that method's name."""
    limits, place = np.full((2, len(wanted)), np.nan), np.full(len(wanted), -1)
    for number, (method, panels) in enumerate(choice):
        assert method.agreement is not None
        with np.errstate(invalid="ignore"):
            low, high = method.agreement(summary, tail)
        given = panels & wanted & ~np.isnan(low) & ~np.isnan(high)
        limits[:, given], place[given] = (low[given], high[given]), number
    return limits[0], limits[1], labels.take(pl.Series([method.name for method, _ in choice], dtype=pl.String), place)


class _Estimator:
    """Estimates one measure. `groups` names the panels in warnings, and `study` is each row's group in the result."""

    def __init__(self, data: Ratings, groups: Groups, measure: Measure, study: Array, declared: object) -> None:
        self.data, self.groups, self.measure, self.study, self.declared = data, groups, measure, study, declared
        self.name, threshold = measure.name, measure.options.get("threshold")
        self.calls = None if threshold is None else data.called(threshold)

    def summarise(self, panels: Panels) -> tuple[Summary, Array]:
        """Estimate the measure. Also count the readers that it rests on."""
        summary: Summary
        if isinstance(statistic := self.measure.statistic, Intraclass):
            panels = panels if statistic.one_way else self._rated_by_all(panels)
            with np.errstate(invalid="ignore"):
                summary = icc(panels, self._scores(panels), statistic)
        else:
            summary = self._coefficient(panels)
        message = f"{self.name} is undefined: too few cases were rated twice, or all alike."
        self.groups.warn(np.isnan(summary.estimate), message, UndefinedWarning)
        return summary, panels.n_readers

    def _scores(self, panels: Panels) -> Array:
        """Give the panels' ratings, or their calls, as numbers."""
        return (measured(self.data) if self.calls is None else self.calls)[panels.row].astype(np.float64)

    def _coefficient(self, panels: Panels) -> Summary:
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
        return alpha(ratings) if statistic.chance == "krippendorff" else kappa(ratings, statistic.chance)

    def _rated_by_all(self, panels: Panels) -> Panels:
        """Keep the subjects that all of their panel's readers rated, and warn of the others."""
        complete = panels.n_ratings == panels.n_readers[panels.panel]
        self.groups.warn(
            any_at(panels.panel[~complete], panels.count),
            f"{self.name} leaves out {counted(panels.frequency[~complete].sum(), 'case')} that some reader did not "
            "rate. metric='krippendorff_alpha' with weights='interval' keeps them, and is close to it.",
            DroppedRowsWarning,
        )
        return panels.where(complete)
