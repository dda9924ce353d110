"""The fitted areas as metrics: what each model is fitted to, and how it is refitted to resamples."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dfdiag.findings.items import highest_rating_items
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.kernels.tally import Items, Tally
from dfdiag.metrics.metric import SHARE, Metric
from dfdiag.metrics.options import Options
from dfdiag.metrics.registry import register
from dfdiag.metrics.statistics import Statistic, Study
from dfdiag.models import categories
from dfdiag.models.families import FAMILIES, Family, Lesions
from dfdiag.models.fitting import Fits, fit_runs
from dfdiag.schema.findings import Findings


@dataclass(frozen=True)
class Rated:
    """What a family is fitted to."""

    family: Family

    def items(self, study: Study, options: Options) -> Items:
        """Rate each case. For a model that counts lesions, scores are ranks, and a diseased case of findings has a
        second item at minus its number of lesions, which stays right when cases are resampled.
        """
        if not isinstance(study, Findings):
            ranked = self.family.counts_lesions
            return study.items(codes.densify(study.score)[0].astype(np.int64) if ranked else study.score)
        rated = highest_rating_items(study)
        if not self.family.counts_lesions:
            return rated
        assert rated.owner is not None
        rows = np.concatenate([np.arange(len(rated.owner)), np.flatnonzero(rated.positive)])
        n_lesions = sum_by(study.lesion_owner, None, len(study.case_index.group))[rated.owner[rated.positive]]
        score = np.concatenate([rated.score, -n_lesions])
        return replace(
            rated, group=rated.group[rows], positive=rated.positive[rows], score=score, owner=rated.owner[rows]
        )

    def ratings(self, tally: Tally) -> Tally:
        return tally.where(tally.score >= 0) if self.family.counts_lesions else tally

    def lesions(self, tally: Tally) -> Lesions:
        if not self.family.counts_lesions or not (tally.score < 0).any():
            return Lesions.one_each(tally.n_groups)
        counted = tally.where(tally.score < 0)
        numbers, row = np.unique(-counted.score, return_inverse=True)
        cases = np.zeros((len(numbers), tally.n_groups))
        cases[row, segments.owners(counted.offsets)] = counted.positives
        return Lesions(numbers, ratio(cases, cases.sum(axis=0)))

    def sizes(self, tally: Tally) -> tuple[Array, Array]:
        rated = self.ratings(tally)
        return rated.n_positive, rated.n_negative


@dataclass(frozen=True, kw_only=True)
class FittedArea(Statistic):
    rated: Rated
    is_fitted: bool = True
    undefined: str = (
        "the model has no single best fit (a class is absent, the classes barely overlap, or the operating points "
        "are too few or do not settle the curve)"
    )

    def fit(self, tally: Tally, advance: Callable[[int], object] = lambda steps: None) -> Fits:
        rated = self.rated.ratings(tally)
        runs = categories.as_runs(rated.merged(categories.category_starts(rated)))
        return fit_runs(self.rated.family, runs, self.rated.lesions(tally), advance=advance)

    def value(self, tally: Tally, options: Options) -> Array:
        return self.fit(tally).area

    def with_se(self, tally: Tally, options: Options) -> tuple[Array, Array]:
        fits = self.fit(tally)
        return fits.area, fits.se

    def near(self, tally: Tally, options: Options) -> Callable[[Tally], Array]:
        """Refit from the full fit, and within the full data's categories: a jackknife would magnify any change in
        how runs are merged. Dropping any case of one run gives the same table, which is fitted once.
        """
        theta, first = self.fit(tally).theta, categories.category_starts(self.rated.ratings(tally))
        known: dict[tuple[int, bytes], float] = {}

        def refit(resamples: Tally) -> Array:
            n_resamples, lesions = resamples.n_groups // tally.n_groups, self.rated.lesions(resamples)
            counts = self.rated.ratings(resamples).merged(np.tile(first, n_resamples))
            origin = np.tile(np.arange(tally.n_groups), n_resamples)
            tables = np.split(np.column_stack([counts.negatives, counts.positives]), counts.offsets[1:-1])
            keys = [
                (int(group), table.tobytes() + shares.tobytes())
                for group, table, shares in zip(origin, tables, lesions.shares.T, strict=True)
            ]
            new = {key: place for place, key in enumerate(keys) if key not in known}
            if new:
                places = np.array(list(new.values()))
                runs = categories.as_runs(counts.select(places))
                fits = fit_runs(self.rated.family, runs, lesions.take(places), near=theta[:, origin[places]])
                known.update(zip(new, fits.area, strict=True))
            return np.array([known[key] for key in keys])

        return refit


for _name, _family in FAMILIES.items():
    _rated = Rated(_family)
    _area = FittedArea(rated=_rated, kind="either", items=_rated.items, sizes=_rated.sizes)
    _label = f"{_name.upper() if _name in ('cbm', 'rsm') else _name.title()} AUC"
    register(Metric(f"{_name}_auc", _area, label=_label, range=SHARE))
