"""The test that subgroups share a mean over folds: each two are paired by fold, under Bonferroni's bound."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import WithheldWarning
from dfdiag.inference.core.distributions import bonferroni
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.core.wald import without_noise
from dfdiag.inference.folds import FoldEstimates, Folding
from dfdiag.inference.subgroups import P_INTERACTION, Analysis
from dfdiag.kernels.arrays import Array, any_at, ratio
from dfdiag.schema.columns.groups import group_rows


def p_over_folds(folds: Sequence[str], interval: str, split: Analysis, column: str, settings: Settings) -> Array:
    """Give each tested row the p value of all the values of `column`. A value with no limits is left out."""
    (rows, frame, of_row), p_values = split.tested(), np.full(split.frame.height, np.nan)
    data, folding = split.data, Folding(split.data, folds)
    fold, distinct = group_rows([data.groups[name] for name in folds], data.groups.count)
    others = [frame[name] for name in (*split.keys, *split.sides) if name != column]
    family, families = group_rows(others, len(rows), check_spelling=False)
    sides = split.find(frame, folding.groups)
    for number, measure in enumerate(split.measures):
        one = FoldEstimates(folding, measure, interval, settings)
        by_fold = np.full((folding.groups.count, distinct.count), np.nan)
        by_fold[folding.owner, fold] = one.values
        usable = np.flatnonzero((of_row == number) & frame["ci_low"].is_not_null().to_numpy())
        values = by_fold[sides[0][usable]] - (by_fold[sides[1][usable]] if split.sides else 0)
        size = np.min([one.size[side[usable]] for side in sides], axis=0)
        members = pl.DataFrame({"family": family[usable].astype(np.int64)}).with_row_index("one")
        pairs = members.join(members, on="family").filter(pl.col("one") < pl.col("one_right"))
        first, owner, second = (pairs[name].to_numpy().astype(np.int64) for name in ("one", "family", "one_right"))
        gaps, group = values[first] - values[second], sides[0][usable][first]
        mean = ratio(np.nansum(gaps, axis=1), folding.n_folds[group])
        sd = np.sqrt(ratio(np.nansum((gaps - mean[:, None]) ** 2, axis=1), folding.n_folds[group] - 1))
        sizes = np.minimum(size[first], size[second])
        p = 2 * one.limits(mean, without_noise(sd, one.mean[group]), group, sizes, is_difference=True).tail_at(0)
        apart = (np.isnan(values[first]) != np.isnan(values[second])).any(axis=1)
        message = f"the values of {column!r} are not all in the same folds, so {P_INTERACTION} is null."
        families.warn(any_at(owner[apart], families.count), message, WithheldWarning)
        least, count = np.ones(families.count), np.bincount(owner, minlength=families.count)
        with np.errstate(invalid="ignore"):
            np.minimum.at(least, owner, np.where(apart, np.nan, p))
        its = of_row == number
        p_values[rows[its]] = np.where(count > 0, bonferroni(least[:, None], count[:, None])[:, 0], np.nan)[family[its]]
    return p_values
