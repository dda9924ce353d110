"""What every test of modalities is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dfdiag.inference.core.design import Design
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.core.wald import Columns, standard_error
from dfdiag.inference.hypothesis.rate_pairing import RatePairing
from dfdiag.inference.intervals.interval import Interval
from dfdiag.inference.variance.covariance import evaluate, over_cases, products
from dfdiag.kernels.arrays import Array


@dataclass(frozen=True)
class Comparison:
    """One measure, in studies that have a reading for each modality. `table` knows the margin and the level."""

    design: Design
    table: TestTable

    @cached_property
    def evaluation(self) -> Evaluation:
        """The estimate of each reading."""
        return evaluate(self.design, self.table.measure, self.table.settings)

    @cached_property
    def covariances(self) -> Array:
        """For an area, the covariance of every two readings of a study, in the shape of `Design.products`."""
        method = "jackknife" if self.evaluation.is_average else "delong"
        return products(self.design, over_cases(self.design, self.evaluation, method))

    @cached_property
    def pairing(self) -> RatePairing:
        """For a rate, the rows that the modalities share."""
        return RatePairing(self.design, self.evaluation)


class Contrasts(NamedTuple):
    """Some studies with the same modalities. Each difference is a `first` column of `readings` less a `second`."""

    # Studies by modalities.
    readings: Array
    first: Array
    second: Array

    def blocks(self, products: Array) -> Array:
        """Cut these studies' matrices out of `Design.products`: studies by modalities by modalities."""
        return products[self.readings, : self.readings.shape[1]]

    def differences(self, estimate: Array, covariance: Array) -> tuple[Array, Array]:
        """Give each difference of the studies' estimates, and its standard error."""
        first, second = self.first, self.second
        both = covariance[:, first, first] + covariance[:, second, second]
        se = standard_error(both - 2 * covariance[:, first, second], both, estimate[:, first])
        return estimate[:, first] - estimate[:, second], se

    @property
    def is_one_pair(self) -> bool:
        """Whether the test of all modalities is just that of the one difference."""
        return self.readings.shape[1] == 2 and len(self.first) > 0


class ContrastResults(NamedTuple):
    """The numbers of some contrasts. Each array broadcasts to studies by rows."""

    differences: Columns
    # The test that all the modalities are equal, if the method has one.
    overall: Columns | None
    # The modalities' intervals, if the test yields them on its way.
    modalities: Interval | None = None


# A method does the work that all studies share once, and then tests one set of contrasts at a time.
Tester = Callable[[Contrasts], ContrastResults]
