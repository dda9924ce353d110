"""A reader study by U-statistics, in any design (Gallas and Brown 2008; Gallas et al. 2009)."""

import numpy as np

from dfdiag.errors import InterpretationWarning, WithheldWarning, listing
from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.intervals.means import Means
from dfdiag.inference.variance.u_statistics import Moments, sums_by_side
from dfdiag.kernels.arrays import Array, any_at, ratio, root, sum_by


def imrmc_df(df: Array) -> Array:
    """Give the degrees of freedom behind iMRMC's limits and p values: rounded down, and infinite from 50."""
    return np.where(df >= 50, np.inf, np.floor(df))


class UStatistics:
    """Gallas's U-statistic analysis, in which readers and cases are both random samples.

    Modality x's estimate A_x pools the outcomes ψ of all its readers. With φ = ψ − A_x, the covariance of A_x and A_y
    is the sum of φ·φ′ over the pairs of outcomes that share a reader or a case, divided by the number of pairs that
    share neither. Without `centred`, φ is ψ itself and the same identity is solved about 0, as iMRMC does. The two
    agree on fully crossed data.

    Arrays are studies by modalities, or by modalities twice.

    Gallas et al. (2009), Communications in Statistics: Theory and Methods 38:2586.
    """

    def __init__(self, design: Design, means: Means, *, centred: bool) -> None:
        evaluation, side, self._needs_spread = means.evaluation, means.side, means.needs_spread
        self._design, self._name, self._centred = design, evaluation.measure.name, centred
        moments, width = Moments(design, evaluation), int(side.max(initial=0)) + 1

        def by_modality(values: Array) -> Array:
            return sum_by(design.study * width + side, values, design.studies.count * width).reshape(-1, width)

        def over(pairs: Array) -> Array:
            every, same_reader = np.moveaxis(sums_by_side(design, pairs, side, width), -1, 0)
            return np.array([every, same_reader, every - same_reader])

        def of_readers(totals: Array) -> Array:
            return over(totals[:, None] * design.partner_values(totals))[1]

        size = by_modality(moments.size)
        self.estimate = ratio(by_modality(moments.total), size)
        pooled = np.nan_to_num(self.estimate[design.study, side])
        centre, sizes = pooled * centred, size[:, :, None] * size[:, None]
        offset = 0.0 if centred else self.estimate[:, :, None] * self.estimate[:, None]
        by_class, readers = moments.by_class(centre), of_readers(moments.total - centre * moments.size)
        shared = readers + over(moments.sharing(centre, by_class))[2]
        self._covariance = offset - ratio(sizes * offset - shared, over(moments.disjoint)[2])
        self._of_readers = ratio(of_readers(moments.total - pooled * moments.size), sizes - of_readers(moments.size))
        sums = [readers, *(over(products)[0] for products in by_class)]
        counts = [of_readers(moments.size), *(over(products)[0] for products in moments.sizes_by_class)]
        # The share of the readers, and of each class of cases, in the variance; and its degrees of freedom.
        self._shares = np.array([np.where(v > 0, ratio(u, v) - offset, 0.0) for u, v in zip(sums, counts, strict=True)])
        self._df = np.maximum(np.rint(ratio(size**2, np.diagonal(counts, 0, 2, 3)) - 1), 1)

    def means(self, layout: Layout) -> tuple[Array, Array, Array]:
        """Give each modality's estimate, standard error and degrees of freedom."""
        each = np.arange(len(layout.modalities))
        return self.estimate[layout.studies][:, each], *self.errors(layout, each, each)

    def errors(self, layout: Layout, x: Array, y: Array) -> tuple[Array, Array]:
        """Give the standard errors and df of the modalities `x` less `y`, or of `x` where they are equal.

        For a variance V, df = max(V² / Σ(b² / ν³), the smallest ν). The sum is over readers, diseased cases and normal
        cases; b is that source's share of the variance, and ν its effective number less 1. Where V is not positive,
        the readers' spread takes its place, with a warning.

        Obuchowski, Gallas and Hillis (2012).
        """

        def contrast(c: Array) -> Array:
            return np.where(x == y, c[..., x, x], c[..., x, x] + c[..., y, y] - 2 * c[..., x, y])

        studies, names = layout.studies, list(map(repr, self._design.modalities.gather(layout.modalities)))
        rows = [names[i] if i == j else f"{names[i]} less {names[j]}" for i, j in zip(x, y, strict=True)]
        variance = contrast(self._covariance[studies])
        source_df = np.minimum(self._df[:, studies][..., x], self._df[:, studies][..., y])
        spread = (contrast(self._shares[:, studies]) ** 2 / source_df**3).sum(axis=0)
        df = np.maximum(ratio(variance**2, spread), source_df.min(axis=0))
        # iMRMC's uncentred sums leave more rounding.
        noise = (1e-24 if self._centred else 1e-14) * self.estimate[studies][:, x] ** 2
        failed, known = ~(variance > noise), ~np.isnan(self.estimate[studies][:, x] + self.estimate[studies][:, y])
        variance = np.where(failed, contrast(self._of_readers[studies]), variance)
        usable = variance > noise
        for chosen, outcome, kind in (
            (failed & usable, "The readers' spread alone, which is larger, takes its place.", InterpretationWarning),
            (known & ~usable & self._needs_spread, "The readers agree too, so the row gets no test.", WithheldWarning),
        ):
            self._design.studies.warn(
                any_at(studies[chosen.any(axis=1)], self._design.studies.count),
                f"the U-statistic variance of {listing(np.array(rows)[chosen.any(axis=0)], quote=False)} in "
                f"{self._name} is not positive. {outcome}",
                kind,
            )
        se = np.where(usable, root(variance), np.where(known & (not self._needs_spread), 0.0, np.nan))
        df = np.where(usable, np.where(failed, source_df[0], df), np.nan)
        return np.where(self._design.data.whole, se, np.nan), np.where(self._design.data.whole, df, np.nan)
