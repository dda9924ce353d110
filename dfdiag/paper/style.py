"""How a table writes its numbers."""

from dataclasses import dataclass

from dfdiag.metrics.metric import Metric
from dfdiag.metrics.tables import Proportion


@dataclass(frozen=True)
class Style:
    digits: int
    percent: bool

    def in_percent(self, metric: Metric) -> bool:
        return self.percent and (metric.is_proportion or isinstance(metric.statistic, Proportion))

    def units(self, in_percent: bool) -> tuple[int, int]:
        """Give the factor of a number, and its decimals."""
        return (100, max(self.digits - 2, 0)) if in_percent else (1, self.digits)
