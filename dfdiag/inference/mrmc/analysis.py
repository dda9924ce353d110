"""Multi-reader multi-case tests: of modalities, and of an algorithm against readers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, warn
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.verdicts import Question, TestTable, f_test, margins
from dfdiag.inference.mrmc.matched import Matched
from dfdiag.inference.mrmc.means import LIMITS, Mean, Means
from dfdiag.inference.mrmc.obuchowski_rockette import Effects, ObuchowskiRockette
from dfdiag.inference.mrmc.pairs import Pairs
from dfdiag.inference.mrmc.ustat import UStatistics
from dfdiag.inference.variance.covariance import COVARIANCES, cases_that_count, deviations, evaluate
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.u_statistics import Matrix
from dfdiag.kernels.arrays import ratio
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import as_column
from dfdiag.schema.results.kinds import COMPONENTS

ONE_READER = "has one reader, so the variation between readers is unknown. Pass readers='fixed'."


def checked_layouts(design: Design, random_readers: bool, *, any_design: bool = False) -> list[Layout]:
    layouts = design.layouts
    for layout in layouts:
        if not (layout.crossed or layout.nested or any_design):
            raise InputError(
                f"{design.describe_absences(layout)} Each reader must read every modality, or exactly one. "
                "Use mrmc(method='ustat'), or leave out those readers."
            )
        if random_readers and layout.in_modality.sum(axis=1).min() < 2:
            raise InputError(f"In {design.describe(layout)}, a modality {ONE_READER}")
    design.warn_of_gaps()
    if random_readers:
        warn_of_two_readers(design)
    return layouts


def warn_of_two_readers(design: Design, algorithm: int = -1) -> None:
    """Call this when readers are random. The reader whose code is `algorithm` does not count."""
    two = np.zeros(design.studies.count, dtype=bool)
    for layout in design.layouts:
        two[layout.studies] = (np.bincount(layout.modality[layout.readers[layout.reader] != algorithm]) == 2).any()
    design.studies.warn(
        two,
        "two readers are taken as random. Their one difference says too little of how readers vary, so a test at 5% "
        "can reject 7% to 11% of true nulls. Pass readers='fixed' to conclude about these two, or add readers.",
    )


def analyses(
    found: Evaluation, pairs: Pairs, of_cases: Influence | Matrix
) -> Iterator[tuple[Layout, ObuchowskiRockette]]:
    """Set up the model for each layout."""
    sums = pairs.sums(of_cases)
    for layout in pairs.design.layouts:
        side = pairs.side[layout.readings[0]]
        width = side.max() + 1
        crossed = len(layout.reader) > len(layout.readers)
        yield (
            layout,
            ObuchowskiRockette(found.finite[layout.readings], sums[layout.studies, :width, :width], side, crossed),
        )


@dataclass(frozen=True)
class Analysis:
    """The choices that `mrmc` and `standalone` share."""

    effects: Effects
    covariance: str
    limits: str
    settings: Settings

    def __post_init__(self) -> None:
        check_choice("covariance", self.covariance, COVARIANCES)
        check_choice("limits", self.limits, LIMITS)

    def start(
        self, pairs: Pairs, measure: Measure, margin: float | None
    ) -> tuple[Means, list[tuple[Layout, ObuchowskiRockette]]]:
        design = pairs.design
        found = evaluate(design, measure, self.settings)
        means = Means(found, pairs.side, TestTable(design, measure, self.settings, margin), self.limits)
        fixed = Influence.constant(design.case_index, 0)
        of_cases = deviations(design, found, self.covariance) if self.effects.random_cases else fixed
        models, negative = list(analyses(found, pairs, of_cases)), np.zeros(design.studies.count, dtype=bool)
        for layout, anova in models:
            var, cov1, _, _ = anova.covariances
            negative[layout.studies] = (np.minimum(var, var - cov1) < -1e-14) & (not self.effects.random_readers)
        design.studies.warn(
            negative,
            f"the unbiased variance of {measure.name} over cases is negative, and a row that rests on it gets no "
            "verdict. Pass covariance='jackknife'.",
        )
        return means, models


def mrmc(
    design: Design, measures: Sequence[Measure], question: Question, analysis: Analysis, pooled: bool
) -> pl.DataFrame:
    return assemble(design.data, design.studies, _tests(design, measures, question, analysis, pooled))


def _tests(
    design: Design, measures: Sequence[Measure], question: Question, analysis: Analysis, pooled: bool
) -> list[Rows]:
    check_choice("pooled", pooled, [True, False])
    effects, method = analysis.effects, analysis.effects.method
    if method in ("ustat", "imrmc"):
        return _by_u_statistics(design, measures, question, analysis)
    layouts, pairs = checked_layouts(design, effects.random_readers), Pairs(design)
    if method == "dbm":
        _check_dbm(design, layouts, analysis.covariance)
    if pooled:
        _warn_of_unlike_pairs(pairs)
    parts = []
    for measure, margin in zip(measures, margins(question.margin, measures), strict=True):
        means, models = analysis.start(pairs, measure, margin)
        table = means.table
        for layout, anova in models:
            studies, counted = layout.studies, cases_that_count(design, means.found)[layout.studies]
            each = [anova.only(i).mean_error(effects, counted) for i in range(anova.n_modalities)]
            se, df = map(np.hstack, zip(*each, strict=True))
            mean = Mean(studies, anova.means, se, np.zeros(anova.n_modalities, dtype=bool))
            table.add(
                studies,
                "modality",
                method,
                means.interval(mean, df),
                modality=layout.modalities,
                n_readers=anova.n_readers,
                n_cases=design.cases_by_modality[studies[:, None], layout.modalities],
            )
            if anova.n_modalities == 1:
                continue
            n_cases, (first, second) = design.n_cases()[studies, None], question.pairs(layout)
            n_readers = 2 / (1 / anova.n_readers[first] + 1 / anova.n_readers[second])
            error = anova.error(effects, counted, n_readers)
            if not pooled:
                for i, pair in enumerate(zip(first, second, strict=True)):
                    error.value[:, [i]], error.df[:, [i]] = anova.only(*pair).error(effects, counted, n_readers[[i]])
            table.add(
                studies,
                "difference",
                method,
                means.difference(mean, first, second, np.sqrt(2 * error.value / n_readers), error.df),
                modality=layout.modalities[first],
                versus=layout.modalities[second],
                n_readers=anova.n_readers[first] + (0 if layout.crossed else anova.n_readers[second]),
                n_cases=n_cases,
            )
            error = anova.error(effects, counted, np.array([anova.typical_readers]))
            overall = f_test(ratio(anova.ms_modality[:, None], error.value), anova.n_modalities - 1, error.df)
            table.add(studies, "global", method, overall, n_readers=len(layout.readers), n_cases=n_cases)
        parts.append(means.rows(design.modalities))
    return parts


def _by_u_statistics(design: Design, measures: Sequence[Measure], question: Question, analysis: Analysis) -> list[Rows]:
    checked_layouts(design, random_readers=True, any_design=True)
    if analysis.covariance not in ("jackknife", "unbiased"):
        warn(f"covariance={analysis.covariance!r} has no effect on method={analysis.effects.method!r}. Leave it out.")
    side, parts = Pairs(design).side, []
    for measure, margin in zip(measures, margins(question.margin, measures), strict=True):
        table = TestTable(design, measure, analysis.settings, margin)
        means = Means(evaluate(design, measure, analysis.settings), side, table, analysis.limits)
        UStatistics(design, means, side, centred=analysis.effects.method == "ustat").add_rows(question)
        parts.append(means.rows(design.modalities))
    return parts


def _warn_of_unlike_pairs(pairs: Pairs) -> None:
    design = pairs.design
    if pairs.n_sides < 3 or design.complete.all():
        return
    overlap = pairs.overlap[:, ~np.eye(pairs.n_sides, dtype=bool)]
    design.studies.warn(
        np.fmin.reduce(overlap, axis=1) < np.fmax.reduce(overlap, axis=1) / 2,
        "only some of the modalities share their cases. The error term is pooled over all of them, so it is too small "
        "for two with different cases, and too large for two with the same. Pass pooled=False.",
    )


def _check_dbm(design: Design, layouts: list[Layout], covariance: str) -> None:
    if covariance != "jackknife":
        raise InputError(
            f"method='dbm' analyses jackknife pseudovalues. For covariance={covariance!r}, pass method='or'."
        )
    if not (design.complete.all() and all(layout.crossed for layout in layouts)):
        raise InputError("method='dbm' needs every reader to read every case in every modality. Pass method='or'.")


def standalone(
    design: Design,
    measures: Sequence[Measure],
    algorithm: object,
    margin: object,
    analysis: Analysis,
    matched: bool,
) -> pl.DataFrame:
    code, each_margin = labels.require_position(design.readers, algorithm, "algorithm"), margins(margin, measures)
    effects = analysis.effects
    for layout in design.layouts:
        _check_panel(design, layout, code, effects)
    sides = pl.Series([labels.spell(design.readers[code]), "readers"])
    if check_choice("matched", matched, [True, False]):
        points = [Matched(design, code, measure) for measure in measures]
        rows = [_at_points(one, own, analysis, sides) for one, own in zip(points, each_margin, strict=True)]
        return assemble(points[0].panel, design.studies, rows)
    design.warn_of_gaps()
    if effects.random_readers:
        warn_of_two_readers(design, algorithm=code)
    pairs, parts = Pairs(design, design.reader != code), []
    for measure, own in zip(measures, each_margin, strict=True):
        means, models = analysis.start(pairs, measure, own)
        for layout, anova in models:
            studies, counted = layout.studies, cases_that_count(design, means.found)[layout.studies]
            each = anova.only(0).mean_error(Effects(False, True), counted), anova.only(1).mean_error(effects, counted)
            se, df = map(np.hstack, zip(*each, strict=True))
            # On fixed cases, nothing about the algorithm varies.
            mean = Mean(studies, anova.means, se, np.array([not effects.random_cases, False]))
            n_readers, n_cases = anova.n_readers, design.n_cases()[studies, None]
            numbers = means.interval(mean, df)
            means.table.add(studies, "modality", "or", numbers, modality=[0, 1], n_readers=n_readers, n_cases=n_cases)
            numbers = means.difference(mean, np.array([0]), np.array([1]), *anova.gaps().mean_error(effects, counted))
            sizes = {"n_readers": n_readers[1], "n_cases": n_cases}
            means.table.add(studies, "difference", "or", numbers, modality=0, versus=1, **sizes)
        parts.append(means.rows(sides))
    return assemble(design.data, design.studies, parts)


def _at_points(matched: Matched, margin: float | None, analysis: Analysis, sides: pl.Series) -> Rows:
    question = Question(1, {} if margin is not None and np.isnan(margin) else margin)
    (rows,) = _tests(matched.design, [matched.measure], question, analysis, pooled=True)
    table = pl.DataFrame([as_column(name, values, len(rows.group)) for name, values in rows.columns.items()])
    kept = table["kind"] != "global"
    columns = table.with_columns(sides.gather(table[name]).alias(name) for name in ("modality", "versus")).filter(kept)
    return Rows(matched.shown, rows.group[kept.to_numpy()], columns.to_dict())


def _check_panel(design: Design, layout: Layout, algorithm: int, effects: Effects) -> None:
    own, where = layout.readers[layout.reader] == algorithm, design.describe(layout)
    if own.sum() > 1 or len(np.unique(layout.modality[~own])) > 1:
        raise InputError(f"In {where}, column {design.modality_name!r} has several modalities. Filter to one first.")
    if not own.any() or own.all():
        raise InputError(f"In {where}, column {design.reader_name!r} must hold both the algorithm and some readers.")
    if effects.random_readers and len(own) == 2:
        raise InputError(f"In {where}, the panel {ONE_READER}")


def variance_components(
    design: Design, measures: Sequence[Measure], covariance: str, settings: Settings
) -> pl.DataFrame:
    checked_layouts(design, random_readers=False)
    pairs, studies, parts = Pairs(design), np.unique(design.study), []
    for measure in measures:
        found, columns = evaluate(design, measure, settings), np.empty((len(COMPONENTS), design.studies.count))
        for layout, anova in analyses(found, pairs, deviations(design, found, covariance)):
            columns[:, layout.studies] = anova.components()
        parts.append(Rows(measure, studies, dict(zip(COMPONENTS, columns[:, studies], strict=True))))
    return assemble(design.data, design.studies, parts)
