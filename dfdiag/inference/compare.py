"""Compare modalities that one reader or algorithm read."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, listing
from dfdiag.inference import choosing
from dfdiag.inference.cohorts.covariates.limits import AdjustedComparison
from dfdiag.inference.core.denominators import fractions
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.core.joint import with_joint_claims
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.verdicts import Question, TestTable
from dfdiag.inference.hypothesis.comparison import Comparison, ContrastResults, Contrasts, Tester
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.methods import Method
from dfdiag.inference.subject import Subject
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.metrics.measures import Measure, assemble
from dfdiag.schema.ratings.covariates import AdjustedRatings
from dfdiag.schema.ratings.ratings import Ratings


def compare(
    design: Design,
    measures: Sequence[Measure],
    question: Question,
    interval: str,
    settings: Settings,
    counts: bool,
    kind: Callable[[Design, TestTable], Comparison] | None = None,
) -> pl.DataFrame:
    """Test each measure in each study, by the method that suits that study. `kind` is given for rows past memory."""
    check_modalities(design)
    for layout in design.layouts:
        if len(layout.modality) > len(layout.modalities):
            raise InputError(
                f"Column {design.reader_name!r} has several readers in {design.describe(layout)}. Pooling them would "
                f"reject a true null far too often. Use mrmc(), or pass by={design.reader_name!r}."
            )
    check_choice("counts", counts, [True, False])
    design.warn_of_gaps()
    tables = [
        TestTable(design, measure, settings, bounds)
        for measure, bounds in zip(measures, question.bounds(measures), strict=True)
    ]
    kind = kind or (AdjustedComparison if isinstance(design.data, AdjustedRatings) else Comparison)
    comparisons = [kind(design, table) for table in tables]
    subjects = [Subject(one.table.measure, design.data, design.studies.count, one) for one in comparisons]
    if question.is_ratio:
        for subject in subjects:
            subject.check_divisible(or_a_ratio=True)
    choices = choosing.choose("ratio" if question.is_ratio else "difference", interval, subjects)
    for subject, choice in zip(subjects, choices, strict=True):
        for method, studies in choice:
            _run(subject, question, method, studies)
    for subject, one in zip(subjects, comparisons, strict=True):
        if counts and subject.is_whole_curve:
            raise InputError("A whole curve has no counts. Leave out counts=.")
        if counts:
            one.table.of_readings = fractions(one.evaluation.sample, subject.measure)
    parts = [table.rows(design.modalities) for table in tables]
    return assemble(design.data, design.studies, with_joint_claims(parts, question.joint))


def check_modalities(design: Design) -> None:
    if len(design.modalities) < 2:
        raise InputError(
            f"Column {design.modality_name!r} holds only {listing(design.modalities) or 'nothing'}. "
            "Pass two modalities or more, or use metrics() for one."
        )


def _run(subject: Subject, question: Question, method: Method, chosen: Array) -> None:
    """Add the rows of the studies that take one method."""
    comparison, tester = subject.comparison, method.ratio if question.is_ratio else method.difference
    assert comparison is not None and tester is not None
    design, readings = comparison.design, chosen[comparison.design.study]
    has_estimates = not subject.is_whole_curve
    test = _estimates_alone(comparison, method) if has_estimates and not design.data.whole else tester(comparison)
    intervals: Interval | None = None
    for layout in design.layouts:
        if not (studies := chosen[layout.studies]).any():
            continue
        contrasts = Contrasts(layout.readings[studies], *question.pairs(layout))
        tested = test(contrasts)
        if has_estimates and tested.modalities is None:
            intervals = intervals or _intervals(comparison, method, readings)
            tested = tested._replace(modalities=Interval(*np.array(intervals)[:, contrasts.readings]))
        _add_rows(comparison, method, layout, layout.studies[studies], contrasts, tested)


def _intervals(comparison: Comparison, method: Method, readings: Array) -> Interval:
    """Give these readings the interval that goes with a test."""
    evaluation = comparison.evaluation
    choice, data = [(method, readings)], comparison.design.data
    # A reading that lost no row keeps its plain limits, whatever the others lost.
    if method.beside or (isinstance(data, Ratings) and data.cohort is not None):
        (each,) = choosing.choose(
            "interval", method.beside or "auto", [Subject(evaluation.measure, data, len(readings))]
        )
        choice = [(one, groups & readings) for one, groups in each]
    wanted = ~np.isnan(evaluation.estimate) & comparison.design.data.whole
    return choosing.limits(choice, Target(evaluation, wanted))


def _estimates_alone(comparison: Comparison, method: Method) -> Tester:
    """Fractional weights count no cases, so they leave the variance unknown."""

    def test(contrasts: Contrasts) -> ContrastResults:
        estimate = comparison.evaluation.finite[contrasts.readings]
        one, other = estimate[:, contrasts.first], estimate[:, contrasts.second]
        divides = method.is_ratio or comparison.table.is_ratio
        return ContrastResults({"estimate": ratio(one, other) if divides else one - other}, {})

    return test


def _add_rows(
    comparison: Comparison,
    method: Method,
    layout: Layout,
    studies: Array,
    contrasts: Contrasts,
    tested: ContrastResults,
) -> None:
    """Add each modality's estimate, each difference and the global test."""
    design, table, (readings, first, second) = comparison.design, comparison.table, contrasts
    if (limits := tested.modalities) is not None:
        numbers = {"se": limits.se, "ci_low": limits.low, "ci_high": limits.high, "df": np.asarray(limits.df)}
        numbers["estimate"] = comparison.evaluation.estimate[readings]
        n_cases, name = design.cases_by_modality[studies[:, None], layout.modalities], method.beside or method.name
        table.add(
            studies,
            "modality",
            name,
            numbers,
            modality=layout.modalities,
            reading=readings,
            n_readers=1,
            n_cases=n_cases,
        )
    shared = contrasts.blocks(design.shared_cases)
    in_either = shared[:, first, first] + shared[:, second, second] - shared[:, first, second]
    names = {"modality": layout.modalities[first], "versus": layout.modalities[second]}
    kind = "ratio" if method.is_ratio or table.is_ratio else "difference"
    table.add(studies, kind, method.name, tested.differences, **names, n_readers=1, n_cases=in_either)
    if tested.overall is not None and len(layout.modalities) > 1:
        table.add(studies, "global", method.name, tested.overall, n_readers=1, n_cases=design.n_cases()[studies, None])
