"""Krippendorff's alpha."""

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.agreement.kappas import WeightedAgreement
from dfdiag.inference.agreement.panels import Panels
from dfdiag.inference.intervals.agreement.summaries import Coefficient
from dfdiag.inference.variance.influence import inflation
from dfdiag.kernels import codes, segments, threads
from dfdiag.kernels.arrays import Array, ratio, root, sum_by

MOST_ORDINAL_CATEGORIES = 300


def alpha(ratings: WeightedAgreement) -> Coefficient:
    """Estimate Krippendorff's (2004) α = (p_a − p_e) / (1 − p_e), which weighs all T ratings alike.

    Subject i of n has r_i ratings, the agreement a_i and the size s_i = r_i·n / T. With p′ the mean of s_i·a_i,
    p_a = p′ + (1 − p′) / T. With π_k the share of the ratings in category k, p_e = Σ w_kl π_k π_l. The standard error
    is Gwet's linearised one, as in `kappa`, except for ordinal weights.
    """
    panels, panel, r = ratings.panels, ratings.panels.panel, ratings.panels.n_ratings
    if ratings.weights == "ordinal":
        return ratings.as_kappa(*_ordinal_alpha(panels, ratings.categories.code))
    total = panels.total(r)
    size = r * ratio(panels.n_subjects, total)[panel]
    chance = panels.by_subject(ratings.in_panel(ratio(1, total)[panels.of_rating])) / r
    plain, expected = panels.mean(size * ratings.observed), panels.mean(size * chance)
    observed, room = plain + ratio(1 - plain, total), np.where(expected < 1 - 1e-12, 1 - expected, np.nan)
    by_chance = 2 * (1 - (plain - expected) / room)[panel] * size * (chance - expected[panel])
    influence = size * ratings.observed - observed[panel] * (size - 1) - plain[panel] - by_chance
    return ratings.as_kappa((observed - expected) / room, panels.se_of_mean(influence / room[panel]))


def _ordinal_alpha(panels: Panels, category: Array) -> Array:
    """Estimate α with quadratic weights on the categories' midranks, and its error, one panel at a time."""
    numbers = np.full((2, panels.count), np.nan)
    subjects, ratings = (segments.from_owners(owner, panels.count) for owner in (panels.panel, panels.of_rating))
    for panel in np.flatnonzero(panels.n_subjects):
        chosen, rated = slice(*subjects[panel : panel + 2]), slice(*ratings[panel : panel + 2])
        (code, seen), case = codes.densify(category[rated]), panels.clusters[0][chosen]
        if len(seen) > MOST_ORDINAL_CATEGORIES:
            raise InputError(
                f"Ordinal alpha takes at most {MOST_ORDINAL_CATEGORIES} categories, and the scores have {len(seen):,}. "
                "Pass weights='interval', perhaps on their ranks."
            )
        counts = sum_by((panels.subject[rated] - chosen.start) * len(seen) + code, None, len(case) * len(seen))
        numbers[:, panel] = _on_midranks(counts.reshape(len(case), -1), case - case[0], panels.frequency[chosen])
    return numbers


def _on_midranks(counts: Array, case: Array, frequency: Array) -> tuple[float, float]:
    """Give one panel's ordinal α and its jackknife standard error.

    The midranks depend on the data, so the jackknife ranks again without each case. `counts` is subjects by
    categories, and each subject's `case` ascends from 0.
    """
    r, totals = counts.sum(axis=1), frequency @ counts.astype(np.float64)
    scaled = counts * (frequency / (r - 1))[:, None]
    # The observed disagreement of any values x of the categories is x · laplacian · x.
    laplacian = np.diag(r @ scaled) - scaled.T @ counts
    offsets = segments.from_owners(case, int(case[-1]) + 1)

    def midranks(sizes: Array) -> Array:
        return sizes.cumsum(axis=-1) - (sizes + sizes.sum(axis=-1, keepdims=True)) / 2

    def alpha_of(sizes: Array, x: Array, removed: Array | float) -> Array:
        total, observed = sizes.sum(axis=-1), ((x @ laplacian) * x).sum(axis=-1) - removed
        spread = (sizes * x * x).sum(axis=-1)
        return np.where(spread > 0, 1 - ratio(observed * (total - 1), total * spread), np.nan)

    def without(batch: tuple[int, int]) -> Array:
        rows = slice(offsets[batch[0]], offsets[batch[1]])
        starts, left_out = offsets[slice(*batch)] - rows.start, counts[rows]
        sizes = totals - np.add.reduceat(left_out, starts)
        x = (ranks := midranks(sizes))[case[rows] - batch[0]]
        removed = (r[rows] * (left_out * x * x).sum(axis=1) - (left_out * x).sum(axis=1) ** 2) / (r[rows] - 1)
        return alpha_of(sizes, ranks, np.add.reduceat(removed, starts))

    dropped = np.concatenate([without(batch) for batch in segments.batches(offsets, threads.CHUNK // len(totals) + 1)])
    weight = frequency[offsets[:-1]]
    spread = weight @ (dropped - np.average(dropped, weights=weight)) ** 2
    return float(alpha_of(totals, midranks(totals), 0.0)), float(root(spread / inflation(weight.sum())))
