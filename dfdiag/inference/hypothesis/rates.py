"""Compare a proportion between modalities that share all of their rows, or none of their cases."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from dfdiag.inference.core.design import Design, Layout
from dfdiag.inference.core.distributions import Mover, Wilson
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.verdicts import Columns, Question, TestTable, standard_error, wald_test, z_test
from dfdiag.inference.hypothesis.mcnemar import Clusters, Independent, McNemarTable, score_limits
from dfdiag.inference.intervals.limits import Rate
from dfdiag.kernels import codes
from dfdiag.kernels.arrays import Array, ratio, value_at
from dfdiag.metrics.tables import Proportion
from dfdiag.schema.columns import labels
from dfdiag.schema.findings import Findings
from dfdiag.schema.ratings.ratings import Ratings

# The method's name, then the numbers of the differences and of the global test.
Tests = tuple[str, Columns, Columns]


class ScoreTests:
    def __init__(self, design: Design, found: Evaluation, question: Question, table: TestTable) -> None:
        self.found, self.design, self.question, self.table = found, design, question, table
        sample, statistic, self.share = found.sample, found.statistic, Rate(found)
        assert isinstance(statistic, Proportion)
        self._succeeds, self._is_tried = map(sample.item_cells().add, (statistic.above, statistic.below))
        # The rows that are to be paired: those of the metric's class, whatever their call.
        below = statistic.below.split()
        diseased, normal = (not {*cells}.isdisjoint(below) for cells in (("tp", "fn"), ("tn", "fp")))
        self._counts = np.where(sample.positive, diseased, normal)
        # Whether the calls decide which rows are below the line, as in a predictive value.
        self._by_call = len(below) < 2 * (diseased + normal)
        self._rows_of_case = sample.by_case(self._counts)
        self._clustered = self._rows_of_case.max(initial=0) > 1

    def methods(self) -> tuple[str, ...]:
        """List the values of `interval` that have a score test in every study."""
        if isinstance(self.design.data, Findings) and self.found.statistic.stratum != "diseased":
            return ()
        paired = self._paired
        if not (paired | self._independent).all() or (self._by_call and self._clustered and paired.any()):
            return ()
        return ("wilson",) if self._clustered or (self._by_call and paired.any()) else ("wilson", "exact")

    def run(self, *, exact: bool) -> Iterator[tuple[Layout, Array, Tests]]:
        """Yield the tests of some of a layout's studies at a time."""
        for layout in self.design.layouts:
            first, second = self.question.pairs(layout)
            paired = self._paired[layout.readings[:, 0]]
            for chosen, test in ((paired, self._kosinski if self._by_call else self._tango), (~paired, self._mee)):
                if chosen.any():
                    name, each, overall = test(layout.readings[chosen], first, second, exact)
                    if exact and len(layout.modalities) == 2 and len(first):
                        overall = {"p_value": each["p_value"]}
                    yield layout, chosen, ("exact" if exact else name, each, overall)

    @cached_property
    def _paired(self) -> Array:
        """Flag the readings of the studies whose modalities all have the same rows."""
        shared, paired = self._shared_rows, np.zeros(len(self.design.study), dtype=bool)
        size = self.found.case_index.total(self._rows_of_case)
        for layout in self.design.layouts:
            block = _blocks(shared, layout.readings)
            paired[layout.readings] = (block == size[layout.readings, None]).all(axis=(1, 2))[:, None]
        return paired

    @property
    def _independent(self) -> Array:
        shared = self.design.products(self._rows_of_case)
        return np.count_nonzero(shared, axis=1) <= 1

    @cached_property
    def _shared_rows(self) -> Array:
        return self._in_both(self._counts)

    @cached_property
    def _shared_successes(self) -> Array:
        return self._in_both(self._succeeds)

    @cached_property
    def _shared_failures(self) -> Array:
        return self._in_both(self._is_tried & ~self._succeeds)

    @cached_property
    def _row(self) -> Array:
        """Give each item that counts a number, which the same lesion or unit has in every modality."""
        data, chosen = self.design.data, np.flatnonzero(self._counts)
        case = self.design.case[self.found.sample.owner[chosen]]
        if isinstance(data, Findings):
            unit = labels.encode(data.column("lesion").gather(data.lesion_row))[0]
        elif isinstance(data, Ratings) and data.unit is not None:
            unit = labels.encode(data.column(data.unit))[0][chosen]
        else:  # a list of score columns is paired by row
            unit = data.row[chosen] if isinstance(data, Ratings) and data.row is not None else chosen
        row = codes.combine(case, unit, int(unit.max(initial=0)) + 1)[0]
        return value_at(chosen, row.astype(np.int64), len(self._counts))

    def _in_both(self, chosen: Array) -> Array:
        """Count the rows whose items are chosen in both of two readings, in the shape of `Design.products`."""
        design, sample = self.design, self.found.sample
        if not self._clustered:
            return design.products(sample.by_case(chosen))
        from scipy.sparse import csr_array

        owner, size = sample.owner[chosen], len(design.study)
        at, shape = (sample.case_index.group[owner], self._row[chosen]), (size, len(chosen))
        weighted, plain = (
            csr_array((v, at), shape) for v in (design.frequency[design.case[owner]], np.ones(len(owner)))
        )
        peers = design.partner_values(np.arange(size)).astype(np.int64)
        return (weighted @ plain.T)[np.arange(size)[:, None], peers].toarray()

    @cached_property
    def _case_products(self) -> list[Array]:
        above, below = self.share.above, self.share.below
        return [self.design.products(*sides) for sides in ((above,), (above, below), (below,), (1.0 * (below > 0),))]

    def _tango(self, readings: Array, first: Array, second: Array, exact: bool) -> Tests:
        both, size = _blocks(self._shared_successes, readings), self.share.size[readings[:, :1]]
        gained, lost = (both[:, side, side] - both[:, first, second] for side in (first, second))
        estimate, clusters = self.found.estimate[readings], None
        overall = wald_test(estimate, ratio(both, size[..., None] ** 2))
        if self._clustered:
            xx, xn, nn, cases = (_blocks(products, readings) for products in self._case_products)
            squares = xx[:, first, first] + xx[:, second, second] - 2 * xx[:, first, second]
            clusters = Clusters(squares, xn[:, first, 0] - xn[:, second, 0], nn[:, :1, 0], cases[:, :1, 0])
            # As for a difference, clustering never makes the test bolder.
            by_case = wald_test(estimate, ratio(xx, size[..., None] ** 2))
            weaker = by_case["p_value"] > overall["p_value"]
            overall = {name: np.where(weaker, by_case[name], values) for name, values in overall.items()}
        counts = McNemarTable(gained, lost, size, clusters)
        return "tango", self._inverted(counts, counts.se, gained + lost > 0, exact), overall

    def _mee(self, readings: Array, first: Array, second: Array, exact: bool) -> Tests:
        share, se = self.found.estimate[readings], self.share.se[readings]
        size = self.share.effective_size(self.table.settings.tail)[readings]
        counts = Independent(share[:, first], size[:, first], share[:, second], size[:, second])
        pooled = ratio((share * size).sum(axis=1), size.sum(axis=1))[:, None]
        if_equal = np.where(np.eye(size.shape[1]) > 0, ratio(pooled * (1 - pooled), size)[:, None], 0.0)
        informative = (counts.estimate != 0) | (counts.se > 0)
        each = self._inverted(counts, np.hypot(se[:, first], se[:, second]), informative, exact)
        return "score", each, wald_test(share, if_equal)

    def _inverted(self, counts: McNemarTable | Independent, se: Array, informative: Array, exact: bool) -> Columns:
        table = self.table
        low, high = score_limits(counts, table.settings.z)
        test = z_test(np.where(informative, counts.score(0.0), np.nan))
        if exact:
            test = {"p_value": np.where(informative, counts.exact_p_value(), np.nan)}
        # When every case differs the same way, the usual standard error is 0 but the score test is sound.
        se = np.where(informative & (se == 0), np.nan, se)
        beyond_margin = counts.score(float(np.clip(table.null_difference, -1, 1)))
        numbers = {"estimate": counts.estimate, "se": se, "ci_low": low, "ci_high": high}
        return numbers | test | {"p_noninferior": table.p_noninferior(beyond_margin, np.inf)}

    def _kosinski(self, readings: Array, first: Array, second: Array, exact: bool) -> Tests:
        share, size = self.found.estimate[readings], self.share.size[readings]
        right, wrong = (_blocks(shared, readings) for shared in (self._shared_successes, self._shared_failures))
        one, other = (Wilson(share[:, side], size[:, side]) for side in (first, second))

        def covariance(x: Array, y: Array) -> Array:
            products = right[:, first, second] * (1 - x) * (1 - y) + wrong[:, first, second] * x * y
            return ratio(products, one.size * other.size)

        def error(variances: Array, covariance: Array) -> Array:
            return standard_error(variances - 2 * covariance, variances, 0.0)

        se = error(one.se**2 + other.se**2, covariance(one.estimate, other.estimate))
        pooled = ratio(one.estimate * one.size + other.estimate * other.size, one.size + other.size)
        apart = pooled * (1 - pooled) * (ratio(1, one.size) + ratio(1, other.size))
        if_equal, difference = error(apart, covariance(pooled, pooled)), Mover(one, other, se)
        test = z_test(difference.estimate / np.where(if_equal > 0, if_equal, np.nan))
        each = {"estimate": difference.estimate, "se": se} | self.table.mover_difference(difference) | test
        if share.shape[1] == 2 and len(first):
            return "kosinski", each, test | {"statistic": test["statistic"] ** 2}
        pooled = ratio((share * size).sum(axis=1), size.sum(axis=1))[:, None, None]
        products = right * (1 - pooled) ** 2 + wrong * pooled**2
        return "kosinski", each, wald_test(share, ratio(products, size[:, :, None] * size[:, None]))


def _blocks(products: Array, readings: Array) -> Array:
    return products[readings, : readings.shape[1]]
