"""A comparison of areas whose rows are past memory."""

from dataclasses import dataclass
from functools import cached_property

from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.placing import Moments, Placed, Placer
from dfdiag.inference.hypothesis.comparison import Comparison
from dfdiag.inference.variance.covariance import over_cases, products
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.options import tie_credit


@dataclass(frozen=True)
class PlacedComparison(Comparison):
    """The design is that of the outline, where one case stands for all the rows of a cell unless there are ids."""

    placer: Placer

    @cached_property
    def _moments(self) -> Moments:
        return self.placer.moments(tie_credit(self.table.measure.options), self.table.settings)

    def _sample(self, *, by_case: bool) -> Placed:
        return Placed(self.placer, self._moments, tie_credit(self.table.measure.options), by_case=by_case)

    @cached_property
    def evaluation(self) -> Evaluation:
        sample = self._sample(by_case=self.placer.outline.ids is not None)
        return Evaluation(sample, self.table.measure, self.table.settings)

    @cached_property
    def covariances(self) -> Array:
        """Add the covariance within the cells to that between them. A case with an id counts only by its sums."""
        design, sample = self.design, self._sample(by_case=True)
        evaluation = Evaluation(sample, self.table.measure, self.table.settings, if_undefined=None)
        within = sample.factors_within_cells() if self.placer.outline.ids is None else []
        between = products(design, over_cases(design, evaluation, "delong"))
        return sum((design.products(*factors) for factors in within), between)
