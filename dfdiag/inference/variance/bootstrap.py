"""The bootstrap: each estimate again, on whole cases drawn with replacement."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dfdiag.errors import InterpretationWarning
from dfdiag.inference.core.averages import MacroAverage
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.variance.influence import Influence
from dfdiag.inference.variance.reweighting import Reweighted
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.resampling import Advance
from dfdiag.schema.columns.cases import CaseIndex


def resamples(
    evaluation: Evaluation, sets: Sequence[Array], block: Array | None = None
) -> Iterator[tuple[Array, Array]]:
    """Yield each set of groups, and their estimates in each resample of their cases: resamples by groups.

    `block` numbers the groups alike if cases link them. Each block is resampled apart.
    """
    settings, gaps = evaluation.settings, np.zeros(evaluation.groups.count, dtype=bool)
    with settings.bar(len(sets) * settings.resamples, "bootstrap") as advance:
        for groups in sets:
            linked = (np.zeros(len(groups)) if block is None else codes.densify(block[groups])[0]).astype(np.int64)
            if isinstance(evaluation, MacroAverage):
                draws = _draw_averages(evaluation, groups, linked, advance)
            else:
                draws = _draw(evaluation, groups, linked, advance)
            gaps[groups] = np.isnan(draws).any(axis=0)
            yield groups, np.where(evaluation.resampleable[groups], draws, np.nan)
    message = f"{evaluation.measure.name} is undefined in some resamples. Its interval rests on the others."
    evaluation.groups.warn(gaps & evaluation.resampleable, message, InterpretationWarning)


def reweighted(evaluation: Evaluation, groups: Array, block: Array, *, by_class: bool) -> Reweighted:
    """Make a stratum of each block or, if `by_class`, of its diseased cases and of its others."""
    offsets, entries = segments.select(evaluation.case_index.offsets, groups)
    stratum = 2 * segments.spread(block, offsets) + (evaluation.case_index.diseased[entries] & by_class)
    return Reweighted(evaluation.sample, evaluation.measure, groups, stratum)


def _draw(evaluation: Evaluation, groups: Array, block: Array, advance: Advance) -> Array:
    """Fix the sizes of the classes, unless that would hide a part of the error."""
    sample, settings = evaluation.sample, evaluation.settings
    mix_varies = evaluation.is_average or sample.study.sampled or sample.items.refit is not None
    statistic = reweighted(evaluation, groups, block, by_class=not (mix_varies or evaluation.depends_on_prevalence))
    with evaluation.naming(groups, ", in a resample"):
        return statistic.cases.bootstrap(statistic, statistic.width, settings.resamples, settings.seed, advance)


def _draw_averages(average: MacroAverage, groups: Array, block: Array, advance: Advance) -> Array:
    """Draw each case with all its labels, and average the labels' estimates."""
    member, settings = average.study.of_group[:, None] == groups, average.settings
    labels = np.flatnonzero(member.any(axis=1))
    member, statistic = member[labels], reweighted(average.labels, labels, member[labels] @ block, by_class=False)

    def averaged(counts: Array) -> Array:
        tally = statistic.tally(counts)
        values = statistic.value(tally).reshape(len(counts), -1)
        terms, weight = average.terms(values, tally.n_positive.reshape(values.shape))
        return np.column_stack([ratio(terms[:, its].sum(axis=1), weight[:, its].sum(axis=1)) for its in member.T])

    with average.labels.naming(labels, ", in a resample"):
        return statistic.cases.bootstrap(averaged, statistic.width, settings.resamples, settings.seed, advance)


def influence(case_index: CaseIndex, drawn: Iterable[tuple[Array, Array]], width: int) -> Influence:
    """Give the covariance over the resamples, for sets of at most `width` groups."""
    table = np.zeros((case_index.n_groups, width))
    for groups, draws in drawn:
        factors = covariance_factors(draws)
        table[groups, : factors.shape[1]] = factors
    return Influence(case_index, [], (table, table))


def covariance_factors(draws: Array) -> Array:
    """Give F with FFᵀ the covariance, over the resamples in which all the usable groups are defined; else NaN."""
    usable = np.asarray(~(np.isnan(draws).all(axis=0) | np.isinf(draws).any(axis=0)))
    complete = draws[:, usable][~np.isnan(draws[:, usable]).any(axis=1)]
    factors = np.full((len(usable), max(min(complete.shape), 1)), np.nan)
    if len(complete) >= 2 and usable.any():
        moved = complete - complete[0]
        # The triangular factor has the same products, in no more rows than there are groups.
        spread = np.linalg.qr((moved - moved.mean(axis=0)) / np.sqrt(len(moved) - 1), mode="r")
        factors[usable] = np.transpose(spread)
    return factors
