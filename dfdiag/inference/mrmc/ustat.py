"""A reader study by U-statistics, in any design (Gallas and Brown 2008; Gallas et al. 2009)."""

from collections.abc import Callable

import numpy as np

from dfdiag.errors import listing
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.verdicts import Question
from dfdiag.inference.intervals.means import Mean, Means
from dfdiag.inference.variance.u_statistics import Moments, sums_by_side
from dfdiag.kernels.arrays import Array, any_at, ratio, root, sum_by


class UStatistics:
    """Gallas's U-statistic analysis, in which readers and cases are both random samples.

    Modality x's estimate A_x pools the outcomes ψ of all its readers. With φ = ψ − A_x, the covariance of A_x and A_y
    is the sum of φ·φ′ over the pairs of outcomes that share a reader or a case, divided by the number of pairs that
    share neither. Without `centred`, φ is ψ itself and the same identity is solved about 0, as iMRMC does. The two
    agree on fully crossed data.

    Arrays are studies by modalities, or by modalities twice.

    Gallas et al. (2009), Communications in Statistics: Theory and Methods 38:2586.
    """

    def __init__(self, design: Design, means: Means, side: Array, *, centred: bool) -> None:
        self._design, self._means, self._method = design, means, "ustat" if centred else "imrmc"
        moments, width = Moments(design, means.evaluation), int(side.max(initial=0)) + 1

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

    def add_rows(self, question: Question) -> None:
        """Add each modality's mean, and the differences that were asked for, to the test table."""
        design, means = self._design, self._means
        for layout in design.layouts:
            studies, each, names = (
                layout.studies,
                np.arange(len(layout.modalities)),
                design.modalities.gather(layout.modalities),
            )
            se, df = self._errors(studies, lambda c, each=each: c[..., each, each], each, each, list(map(repr, names)))  # type: ignore[misc]
            mean = Mean(studies, self.estimate[studies][:, each], se, np.zeros(len(each), dtype=bool))
            n_cases = design.cases_by_modality[studies[:, None], layout.modalities]
            sizes = {"n_readers": np.bincount(layout.modality), "n_cases": n_cases}
            means.table.add(
                studies, "modality", self._method, means.interval(mean, df), modality=layout.modalities, **sizes
            )
            if self._method == "imrmc" and len(layout.reader) < len(each) * len(np.unique(layout.reader)):
                design.studies.warn(
                    any_at(studies, design.studies.count),
                    "some reader lacks a modality, where method='imrmc' rejects too often. Pass method='ustat'.",
                )
            x, y = question.pairs(layout)

            def contrast(c: Array, x: Array = x, y: Array = y) -> Array:
                return c[..., x, x] + c[..., y, y] - 2 * c[..., x, y]

            rows = [f"{one!r} less {other!r}" for one, other in zip(names.gather(x), names.gather(y), strict=True)]
            numbers = means.difference(mean, x, y, *self._errors(studies, contrast, x, y, rows))
            in_either = [
                len(np.unique(layout.reader[np.isin(layout.modality, pair)])) for pair in zip(x, y, strict=True)
            ]
            sizes = {"n_readers": np.array(in_either), "n_cases": design.n_cases()[studies, None]}
            means.table.add(
                studies,
                "difference",
                self._method,
                numbers,
                modality=layout.modalities[x],
                versus=layout.modalities[y],
                **sizes,
            )

    def _errors(
        self, studies: Array, contrast: Callable[[Array], Array], x: Array, y: Array, rows: list[str]
    ) -> tuple[Array, Array]:
        """Give the standard errors and degrees of freedom of a `contrast` of the modalities `x` and `y`.

        For a variance V, df = max(V² / Σ(b² / ν³), the smallest ν). The sum is over readers, diseased cases and normal
        cases; b is that source's share of the variance, and ν its effective number less 1. Where V is not positive,
        the readers' spread takes its place, and the warning names those `rows`.

        Obuchowski, Gallas and Hillis (2012).
        """
        variance, source_df = (
            contrast(self._covariance[studies]),
            np.minimum(self._df[:, studies][..., x], self._df[:, studies][..., y]),
        )
        spread = (contrast(self._shares[:, studies]) ** 2 / source_df**3).sum(axis=0)
        df = np.maximum(ratio(variance**2, spread), source_df.min(axis=0))
        # iMRMC's uncentred sums leave more rounding.
        noise = (1e-24 if self._method == "ustat" else 1e-14) * self.estimate[studies][:, x] ** 2
        failed, known = ~(variance > noise), ~np.isnan(self.estimate[studies][:, x] + self.estimate[studies][:, y])
        chosen = np.zeros(self._design.studies.count, dtype=bool)
        chosen[studies] = (failed & known).any(axis=1)
        self._design.studies.warn(
            chosen,
            f"the U-statistic variance of {listing(np.array(rows)[(failed & known).any(axis=0)], quote=False)} in "
            f"{self._means.evaluation.measure.name} is not positive. The readers' spread alone takes its place or, if that "
            "is 0, the row gets no test. Confirm it with method='or', where the design allows.",
        )
        variance = np.where(failed, contrast(self._of_readers[studies]), variance)
        usable = (variance > noise) & self._design.data.whole
        return np.where(usable, root(variance), np.nan), np.where(usable, np.where(failed, source_df[0], df), np.nan)
