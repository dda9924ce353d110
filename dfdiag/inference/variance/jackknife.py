"""The jackknife: how each estimate changes when one whole case is left out, in closed form where there is one."""

import numpy as np

from dfdiag.inference.core.averages import MacroAverage, MeanOfAreas
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.reweighting import Reweighted
from dfdiag.kernels import counting, placements
from dfdiag.kernels.arrays import Array, any_at, ratio, root, sum_by
from dfdiag.kernels.tally import Cells, Items
from dfdiag.metrics.statistics import Area, GapOfMeans, OfSteps, OfSums, WithShortcut
from dfdiag.metrics.tables import OfTable

ROUNDING = 2e-15


def influence(evaluation: Evaluation, n_cases: Array | None = None, wanted: Array | bool = True) -> Influence:
    """Give the covariance (K-1)/K·Σ(d - d̄)(d' - d̄'), where d is the change in an estimate without a case.

    K is `n_cases`, by default each group's own. Leaving out a case that a group lacks changes nothing.
    """
    cases = evaluation.case_index
    n_cases = cases.total(np.ones(cases.size)) if n_cases is None else n_cases
    scaled = shifts(evaluation, wanted) * cases.spread(root(ratio(n_cases - 1, n_cases)))
    sums = cases.total(scaled)
    return Influence(cases, [(scaled, scaled)], (ratio(sums, n_cases)[:, None], -sums[:, None]))


def shifts(evaluation: Evaluation, wanted: Array | bool = True) -> Array:
    """Give, for each entry of the case index, the change in its group's estimate when that case is left out."""
    if isinstance(evaluation, MeanOfAreas):
        return evaluation.shifts()
    if isinstance(evaluation, MacroAverage):
        return _of_macro_average(evaluation)
    estimate = np.where(wanted, evaluation.finite, np.nan)
    has_refit = evaluation.sample.items.refit is not None
    if isinstance(evaluation.statistic, Area) and not has_refit:
        return _of_area(evaluation, estimate)
    without = None if has_refit else _in_closed_form(evaluation, estimate)
    if without is None:
        without = _one_by_one(evaluation, estimate, np.full(evaluation.case_index.size, np.nan))
    # An infinite ratio has no variance.
    return np.where(np.isfinite(without), without, np.nan) - evaluation.case_index.spread(estimate)


def _of_area(evaluation: Evaluation, estimate: Array) -> Array:
    """Take out the pairs that a case is in. Those within the case are taken out twice, so they are put back."""
    sample, cases, tie = evaluation.sample, evaluation.case_index, evaluation.tie
    positives, negatives = sample.by_class()
    n_positive, n_negative = cases.spread(sample.tally.n_positive), cases.spread(sample.tally.n_negative)
    change = -np.add(*sample.area_terms(tie, evaluation.estimate)) * n_positive * n_negative
    if (has_both := (positives > 0) & (negatives > 0)).any():
        mixed = has_both[sample.owner]
        weight = None if sample.weight is None else sample.weight[mixed]
        inner = Items(cases.size, sample.owner[mixed], sample.positive[mixed], -sample.slot[mixed], weight)
        wins, pairs = placements.concordance(counting.tally(inner), tie)
        change += wins - cases.spread(estimate) * pairs
    pairs_left = (n_positive - positives) * (n_negative - negatives)
    return np.where(pairs_left > 1e-12 * n_positive * n_negative, ratio(change, pairs_left), np.nan)


def _in_closed_form(evaluation: Evaluation, estimate: Array) -> Array | None:
    """Give the estimate without each case, from sums less that case's part; None if the statistic has no such form."""
    sample, statistic, options = evaluation.sample, evaluation.statistic, evaluation.measure.options
    spread = sample.case_index.spread
    if isinstance(statistic, OfTable):
        rest = (spread(total) - part for total, part in zip(Cells.of(sample.tally), sample.cells, strict=True))
        with evaluation.naming(sample.case_index.group, ", without one case"):
            return statistic.formula(Cells(*rest), options)
    if isinstance(statistic, OfSums):
        sides, terms = (sample.positive, ~sample.positive), statistic.terms(sample.tally.score.astype(np.float64))
        parts = np.add(*map(sample.by_case, sides, terms)), *map(sample.by_case, sides)
        sums = zip(statistic.sums(sample.tally), parts, strict=True)
        return statistic.formula(*(spread(total) - part for total, part in sums))
    if isinstance(statistic, GapOfMeans):
        tally = sample.tally
        parts_by_class = sample.by_class(tally.score[sample.slot].astype(np.float64)), sample.by_class()
        classes = zip(statistic.means(tally), (tally.n_positive, tally.n_negative), *parts_by_class, strict=True)
        diseased, normal = (
            np.where(own < spread(size) * (1 - 1e-12), ratio(spread(mean) * own - total, spread(size) - own), np.nan)
            for mean, size, total, own in classes
        )
        return spread(estimate) + diseased - normal
    if isinstance(statistic, OfSteps) and (dropping := sample.dropping()).is_quick:
        return _without_noise(statistic.without(dropping, options), spread(estimate))
    if isinstance(statistic, WithShortcut):
        without = _without_noise(statistic.without(sample.dropping(), options), spread(estimate))
        return _one_by_one(evaluation, estimate, without)
    return None


def _without_noise(without: Array, estimate: Array) -> Array:
    """These values come by another sum than the estimate, so no change may show as rounding."""
    return np.where(np.abs(without - estimate) < ROUNDING, estimate, without)


def _one_by_one(evaluation: Evaluation, estimate: Array, without: Array) -> Array:
    """Fill in `without` where it is NaN, by computing the estimate again. For all cases, that takes quadratic time."""
    cases, unknown = evaluation.case_index, np.isnan(without)
    groups = np.flatnonzero(np.isfinite(estimate) & any_at(cases.group[unknown], len(estimate)))
    with evaluation.settings.bar(len(groups), "jackknife") as advance:
        for group in groups[:, None]:
            start, stop = cases.offsets[group[0] : group[0] + 2]
            statistic = Reweighted(evaluation.sample, evaluation.measure, group, np.zeros(stop - start, dtype=np.int64))
            chosen = np.flatnonzero(unknown[start:stop])
            with evaluation.naming(group, ", without one case"):
                without[start + chosen] = statistic.cases.leave_one_out(statistic, statistic.width, chosen)[:, 0]
            advance(1)
    return without


def _of_macro_average(average: MacroAverage) -> Array:
    """Leave a case out of all its labels at once. That may also change the labels' weights."""
    labels, study, size = average.labels, average.study, average.case_index.size
    total, spread = average.case_index.spread(average.over_labels(average.weight)), labels.case_index.spread
    if not (average.is_weighted or average.skips_undefined):
        return ratio(sum_by(study.of_entry, np.where(spread(average.left_out), 0.0, shifts(labels)), size), total)
    centred, weight = spread(labels.estimate - average.finite[study.of_group]), spread(average.weight)
    positives_left = spread(labels.sample.tally.n_positive) - labels.sample.by_case(labels.sample.positive)
    terms, weight_left = average.terms(centred + shifts(labels), positives_left)
    change = sum_by(study.of_entry, terms - average.terms(centred, weight)[0], size)
    return ratio(change, total + sum_by(study.of_entry, weight_left - weight, size))
