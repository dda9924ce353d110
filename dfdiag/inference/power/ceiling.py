"""What the default test of `mrmc` asks of a planned study whose area or rate is near 0 or 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dfdiag.inference.core.design import Design
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.intervals.guarded_means import scale_of, sizes_by_side, variance_slope
from dfdiag.inference.intervals.score import Score
from dfdiag.inference.subject import Subject
from dfdiag.kernels.arrays import Array, ratio, sum_by

# Short of this mean the guards cost a few points of power, which is within a pilot's own error. The published formula
# is kept there.
NEAR = 0.93


@dataclass(frozen=True)
class Ceiling:
    """For each plan, as a column: the pilot's `mean`, or NaN where it is not `NEAR`, and k for each planned case."""

    mean: Array
    size_per_case: Array
    # The width of the metric's range. The mean is on the scale of 0 to 1.
    span: float = 1.0

    @classmethod
    def of(cls, design: Design, evaluation: Evaluation, shares: Array, prevalence: float | None, study: Array) -> Self:
        """`shares` are those of the pilots' normal and diseased cases, and `study` is each plan's pilot."""
        subject, count = Subject(evaluation.measure, design.data, 1), design.studies.count
        if not subject.has_ceiling:
            return cls(unknown := np.full((len(study), 1), np.nan), unknown)
        mean = ratio(sum_by(design.study, evaluation.estimate, count), sum_by(design.study, None, count))
        least, span = scale_of(evaluation.measure)
        mean = (mean - least) / span
        sizes = ratio(sizes_by_side(design, evaluation, np.zeros_like(design.study))[..., 0], design.n_cases())
        if prevalence is not None:
            diseased, normal = ratio(prevalence, shares[1]), ratio(1 - prevalence, shares[0])
            by_stratum = {"diseased": [diseased], "normal": [normal], None: [diseased, normal]}
            sizes = sizes * by_stratum[evaluation.statistic.stratum]
        near = np.where(np.maximum(mean, 1 - mean) > NEAR, mean, np.nan)
        return cls(near[study, None], sizes.min(axis=0)[study, None], span)

    def critical_value(self, t: Array, se: Array, n_cases: Array, margin: Array | float) -> Array:
        """Give the (d + margin)/se at which the lower limit of `ScoreMeans` reaches -margin. Elsewhere it is t."""
        se, margin = se / self.span, margin / self.span
        score = Score(self.mean, se, self.size_per_case * n_cases, np.inf)
        floored, slope = np.maximum(se, np.sqrt(score.least_variance)), variance_slope(score)
        at_a_loss = slope * t**2 / 2 + t * np.hypot(floored, slope * t / 2)
        at_a_gain = margin + floored * (t - margin / np.sqrt(floored**2 + slope * margin))
        return np.where(np.isnan(self.mean), t, ratio(np.where(at_a_loss <= margin, at_a_loss, at_a_gain), se))
