"""Multi-reader multi-case tests: of modalities, and of an algorithm against readers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from dfdiag.inference.anova import Anova, Effects
from dfdiag.inference.covariance import COVARIANCES, Evaluation
from dfdiag.inference.design import Design, Layout
from dfdiag.inference.settings import Settings
from dfdiag.inference.verdicts import Question, TestTable, check_margin, f_test, t_interval
from dfdiag.kernels.arrays import Array, any_at, ratio
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.schema import labels
from dfdiag.schema.errors import InputError, check_choice

ONE_READER = "has one reader, so the variation between readers is unknown. Pass readers='fixed'."


def checked_layouts(design: Design, random_readers: bool) -> list[Layout]:
    layouts = design.layouts
    for layout in layouts:
        if not (layout.crossed or layout.nested):
            raise InputError(
                f"{design.describe_absences(layout)} Each reader must read every modality, or exactly one. "
                "Leave out those readers."
            )
        if random_readers and layout.in_modality.sum(axis=1).min() < 2:
            raise InputError(f"In {design.describe(layout)}, a modality {ONE_READER}")
    design.warn_of_gaps()
    return layouts


def warn_of_two_readers(design: Design, algorithms: int = 0) -> None:
    """Call this when readers are random. Some of each modality's readers may be `algorithms`, which do not count."""
    two = np.zeros(design.studies.count, dtype=bool)
    for layout in design.layouts:
        two[layout.studies] = np.bincount(layout.modality).min() - algorithms == 2
    design.studies.warn(
        two,
        "two readers are taken as random. Their one difference says too little of how readers vary, so a test at 5% "
        "can reject 7% to 11% of true nulls. Pass readers='fixed' to conclude about these two, or add readers.",
    )


def analyses(
    found: Evaluation, layouts: list[Layout], covariance: str, *, needed: bool = True
) -> Iterator[tuple[Layout, Anova]]:
    """Set up the model for each layout. With fixed cases the covariance is not `needed`."""
    design = found.design
    check_choice("covariance", covariance, COVARIANCES)
    products = found.covariance(covariance) if needed else design.blank_products()
    for layout in layouts:
        yield (
            layout,
            Anova(found.finite[layout.readings], design.blocks(products, layout), layout.modality, layout.reader),
        )


def _mean(table: TestTable, anova: Anova, effects: Effects, n_cases: Array, studies: Array) -> dict[str, Any]:
    se, df = anova.mean_error(effects, n_cases)
    table.design.studies.warn(
        any_at(studies[se[:, 0] == 0], table.design.studies.count),
        f"a mean {table.measure.metric.name} has a standard error of 0, so its interval is degenerate.",
    )
    return t_interval(anova.means, se, df, table.settings)


def mrmc(
    design: Design,
    measures: Sequence[Measure],
    question: Question,
    effects: Effects,
    covariance: str,
    settings: Settings,
) -> pl.DataFrame:
    layouts, method = checked_layouts(design, effects.random_readers), "dbm" if effects.dbm else "or"
    if effects.dbm:
        _check_dbm(design, layouts, covariance)
    parts = []
    for measure in measures:
        found, table = Evaluation(design, measure, settings), TestTable(design, measure, settings, question.margin)
        for layout, anova in analyses(found, layouts, covariance, needed=effects.random_cases):
            studies, counted = layout.studies, found.n_cases_that_count()[layout.studies]
            for code, readings in zip(layout.modalities, layout.in_modality, strict=True):
                sizes = {"n_readers": readings.sum(), "n_cases": design.cases_by_modality[studies, code, None]}
                numbers = _mean(table, anova.only(readings), effects, counted, studies)
                table.add(studies, "modality", method, numbers, modality=code, **sizes)
            if anova.n_modalities == 1:
                continue
            n_cases, (first, second) = design.n_cases()[studies, None], question.pairs(layout)
            n_readers = 2 / (1 / anova.n_readers[first] + 1 / anova.n_readers[second])
            error = anova.error(effects, counted, n_readers)
            estimate = anova.means[:, first] - anova.means[:, second]
            table.add(
                studies,
                "difference",
                method,
                table.t_difference(estimate, np.sqrt(2 * error.value / n_readers), error.df),
                modality=layout.modalities[first],
                versus=layout.modalities[second],
                n_readers=anova.n_readers[first] + (0 if layout.crossed else anova.n_readers[second]),
                n_cases=n_cases,
            )
            error = anova.error(effects, counted, np.array([anova.typical_readers]))
            overall = f_test(ratio(anova.ms_modality[:, None], error.value), anova.n_modalities - 1, error.df)
            table.add(studies, "global", method, overall, n_readers=len(layout.readers), n_cases=n_cases)
        parts.append(table.rows(design.modalities))
    return assemble(design.data, design.studies, parts)


def _check_dbm(design: Design, layouts: list[Layout], covariance: str) -> None:
    if covariance != "jackknife":
        raise InputError(
            f"method='dbm' analyses jackknife pseudovalues. For covariance={covariance!r}, pass method='or'."
        )
    for layout in layouts:
        shared = design.blocks(design.shared_cases, layout)
        if not layout.crossed or (shared != shared[:, :1, :1]).any():
            raise InputError("method='dbm' needs every reader to read every case in every modality. Pass method='or'.")


def standalone(
    design: Design,
    measures: Sequence[Measure],
    algorithm: Any,
    margin: Any,
    effects: Effects,
    covariance: str,
    settings: Settings,
) -> pl.DataFrame:
    code, margin = labels.require_position(design.readers, algorithm, "algorithm"), check_margin(margin)
    layouts = design.layouts
    for layout in layouts:
        _check_panel(design, layout, code, effects)
    design.warn_of_gaps()
    parts = []
    for measure in measures:
        found, table = Evaluation(design, measure, settings), TestTable(design, measure, settings, margin)
        for layout, anova in analyses(found, layouts, covariance, needed=effects.random_cases):
            studies, counted = layout.studies, found.n_cases_that_count()[layout.studies]
            own = layout.readers[layout.reader] == code
            panel, n_cases = anova.only(~own), design.n_cases()[studies, None]
            alone = {"estimate": anova.theta[:, own]}
            if effects.random_cases:
                alone = _mean(table, anova.only(own), Effects(False, True), counted, studies)
            table.add(studies, "modality", "or", alone, modality=0, n_readers=1, n_cases=n_cases)
            sizes = {"n_readers": len(panel.reader), "n_cases": n_cases}
            table.add(studies, "modality", "or", _mean(table, panel, effects, counted, studies), modality=1, **sizes)
            contrast = own - np.eye(len(own))[~own]
            gaps = Anova(
                anova.theta @ contrast.T, contrast @ anova.covariance @ contrast.T, panel.modality, panel.reader
            )
            numbers = table.t_difference(gaps.means, *gaps.mean_error(effects, counted))
            table.add(studies, "difference", "or", numbers, modality=0, versus=1, **sizes)
        parts.append(table.rows(pl.Series([labels.spell(design.readers[code]), "readers"])))
    return assemble(design.data, design.studies, parts)


def _check_panel(design: Design, layout: Layout, algorithm: int, effects: Effects) -> None:
    own, where = layout.readers[layout.reader] == algorithm, design.describe(layout)
    if own.sum() > 1 or len(np.unique(layout.modality[~own])) > 1:
        raise InputError(f"In {where}, column {design.modality_name!r} has several modalities. Filter to one first.")
    if not own.any() or own.all():
        raise InputError(f"In {where}, column {design.reader_name!r} must hold both the algorithm and some readers.")
    if effects.random_readers and len(own) == 2:
        raise InputError(f"In {where}, the panel {ONE_READER}")


def components(found: Evaluation, layouts: list[Layout], covariance: str) -> tuple[Array, dict[str, Array]]:
    """Return the studies that have any reading, and their variance components."""
    empty = Anova(np.empty((0, 1)), np.empty((0, 1, 1)), np.zeros(1, dtype=int), np.zeros(1, dtype=int))
    each = [empty.components(), *(anova.components() for _, anova in analyses(found, layouts, covariance))]
    studies = np.concatenate([np.empty(0, dtype=np.int64), *(layout.studies for layout in layouts)])
    return studies, {name: np.concatenate([part[name] for part in each]) for name in each[0]}


def variance_components(
    design: Design, measures: Sequence[Measure], covariance: str, settings: Settings
) -> pl.DataFrame:
    layouts, parts = checked_layouts(design, random_readers=False), []
    for measure in measures:
        studies, columns = components(Evaluation(design, measure, settings), layouts, covariance)
        parts.append(Rows(measure, studies, columns))
    return assemble(design.data, design.studies, parts)
