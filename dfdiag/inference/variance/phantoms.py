"""The two made-up cases that `interval="phantom"` adds to each draw: what they score, and how much they weigh."""

from dataclasses import dataclass, replace

import numpy as np

from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.tally import Tally
from dfdiag.metrics.statistics import OfSteps, OfSums, Statistic
from dfdiag.metrics.tables import OfTable
from dfdiag.schema.findings import UNMARKED


@dataclass(frozen=True)
class Phantoms:
    """A positive and a negative for each group. In a draw each scores high or low. Arrays start with the groups."""

    # Three scores: the high one, a low negative's, and a low positive's.
    scores: Array
    # The mean weights, by class (the positive first) and by place (high first).
    sizes: Array

    def select(self, groups: Array) -> "Phantoms":
        """Keep some groups."""
        return Phantoms(self.scores[groups], self.sizes[groups])

    def added_to(self, tally: Tally, weights: Array, is_high: Array) -> Tally:
        """Put the phantoms in a tally of draws, each of which repeats the groups.

        `weights` are draws by classes, and `is_high` is draws by groups by classes.
        """
        n_draws, starts, ends = len(weights), tally.offsets[:-1], tally.offsets[1:]
        high = (weights[:, None] * self.sizes[..., 0] * is_high).reshape(-1, 2)
        low = (weights[:, None] * self.sizes[..., 1] * ~is_high).reshape(-1, 2)
        none, places = np.zeros(len(low)), np.column_stack([starts, ends, ends]).ravel()
        return Tally(
            tally.offsets + 3 * np.arange(len(tally.offsets)),
            np.insert(tally.score, places, np.tile(self.scores.ravel(), n_draws)),
            np.insert(
                tally.positives.astype(np.float64), places, np.column_stack([high[:, 0], none, low[:, 0]]).ravel()
            ),
            np.insert(
                tally.negatives.astype(np.float64), places, np.column_stack([high[:, 1], low[:, 1], none]).ravel()
            ),
        )


def of_groups(evaluation: Evaluation, *, compared: bool) -> Phantoms:
    """Make each group's phantoms."""
    sizes = _sizes(evaluation, compared)[:, :, None].repeat(2, axis=2)
    if evaluation.statistic.kind == "findings":
        sizes[:, 1, 1] = 0  # a false mark that is not made is no further case
    return Phantoms(_scores(evaluation), sizes * _heaviest(evaluation)[:, None, None])


def _scores(evaluation: Evaluation) -> Array:
    """A table needs calls, and a curve only the order of its rows. Other metrics take the extreme scores."""
    tally, statistic = evaluation.sample.tally, evaluation.statistic
    if isinstance(statistic, OfTable):
        return np.tile([True, False, False], (tally.n_groups, 1))
    if isinstance(statistic, OfSteps):
        return np.tile([UNMARKED + 1, UNMARKED + 1, UNMARKED], (tally.n_groups, 1))
    rows = np.column_stack([tally.offsets[:-1], tally.offsets[1:] - 1, tally.offsets[1:] - 1])
    return tally.score.take(rows, mode="clip") if len(tally.score) else np.zeros(rows.shape)


def _sizes(evaluation: Evaluation, compared: bool) -> Array:
    """Give groups by classes. A phantom is as large as the case of a random row: m = Σn²/Σn, over the cases' rows."""
    sample, statistic, cases = evaluation.sample, evaluation.statistic, evaluation.case_index
    rows = [sample.counts_by_case(side) for side in (sample.positive, ~sample.positive)]
    sizes = np.column_stack([np.fmax(ratio(cases.total(n * n), cases.total(n)), 1) for n in rows])
    if statistic.kind == "findings":
        # Each case has one negative besides its false marks.
        sizes[:, 1] = np.fmax(segments.reduce(np.maximum, rows[1].astype(np.float64), cases.offsets), 1)
    if compared:
        sizes = (1 + sizes) / 2
    if isinstance(statistic, OfSteps) and statistic.ends_at is None:
        sizes[:, int({"tpr", "sensitivity"}.isdisjoint(evaluation.measure.options))] = 0.5 if compared else 1
    if not {"sensitivity", "specificity"}.isdisjoint(evaluation.measure.options):
        return sizes  # one point of a curve may rest on the last case of a class, so its phantoms stay whole
    return sizes * _shares(statistic, compared)


def _shares(statistic: Statistic, compared: bool) -> tuple[float, float]:
    """Scale down the positive and the negative where whole ones widen the limits for nothing. Simulation set these."""
    if statistic.needs == "no truth":
        return 1, 0
    if isinstance(statistic, OfSums):
        return 1 / 2, 1 / 2
    if not isinstance(statistic, OfSteps):
        return 1, 1
    share = 3 / 5 if compared else 1
    # A negative above all scores lowers the precision at every recall.
    return share, share * ((1 / 5 if compared else 1 / 4) if statistic.depends_on_prevalence else 1)


def _heaviest(evaluation: Evaluation) -> Array:
    """Give each group's largest sampling weight, since an unseen case is likelier to be a heavy one."""
    items = evaluation.sample.items
    if items.weight is None:
        return np.ones(items.n_groups)
    heaviest = np.zeros(items.n_groups)
    np.maximum.at(heaviest, items.group, items.weight)
    return heaviest


def of_pair(evaluation: Evaluation, phantoms: Phantoms, first: Array, second: Array) -> tuple[Phantoms, Array]:
    """Give the phantoms of the groups `first` and then `second`, and flag those that are high where the first is low.

    So the phantoms are cases on which the two readings disagree as much as they can. For a metric of the scores'
    values that is too much, so they copy the two shared cases whose mean scores differ most in each direction.
    """
    groups = np.concatenate([first, second])
    pair, is_opposite = phantoms.select(groups), np.arange(len(groups)) >= len(first)
    if len(first) != len(second):
        return pair, is_opposite
    pair = replace(pair, sizes=np.tile(np.maximum(phantoms.sizes[first], phantoms.sizes[second]), (2, 1, 1)))
    if evaluation.statistic.needs in ("probabilities", "no truth") and not isinstance(evaluation.statistic, OfTable):
        pair = replace(pair, scores=pair.scores.astype(np.float64))
        for place, readings in enumerate(zip(first, second, strict=True)):
            if (scores := _furthest_apart(evaluation, *readings)) is not None:
                pair.scores[[place, place + len(first)]], is_opposite[place + len(first)] = scores, False
    return pair, is_opposite


def _furthest_apart(evaluation: Evaluation, first: int, second: int) -> Array | None:
    """Give two readings' `Phantoms.scores`; None if their shared cases, if any, all differ alike."""
    (cases, one), (others, other) = (_mean_scores(evaluation, group) for group in (first, second))
    _, here, there = np.intersect1d(cases, others, assume_unique=True, return_indices=True)
    scores = np.array([one[here], other[there]])
    gaps = scores[0] - scores[1]
    if not len(gaps) or np.ptp(gaps) <= 1e-12 * np.abs(scores).max():
        return None
    return scores[:, np.lexsort((scores[0], gaps))[[-1, 0, 0]]]


def _mean_scores(evaluation: Evaluation, group: int) -> tuple[Array, Array]:
    """List a group's cases, and the mean score of each."""
    sample, cases = evaluation.sample, evaluation.case_index
    order, offsets = sample.items_by_group
    items, (start, stop) = order[offsets[group] : offsets[group + 1]], cases.offsets[group : group + 2]
    owner, weight = sample.owner[items] - start, np.ones(len(items)) if sample.weight is None else sample.weight[items]
    total, count = (sum_by(owner, v, stop - start) for v in (weight * sample.tally.score[sample.slot[items]], weight))
    return cases.case[start:stop][count > 0], ratio(total, count)[count > 0]
