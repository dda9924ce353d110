"""What a rate rests on: its rows above and below the line, and the cases of its class."""

import numpy as np
import polars as pl

from dfdiag.inference.core.averages import sample_of
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.losses import WeightedSample
from dfdiag.inference.core.sample import Sample
from dfdiag.kernels.arrays import Array, any_at
from dfdiag.kernels.tally import Cells
from dfdiag.metrics.measures import Measure
from dfdiag.metrics.tables import Proportion
from dfdiag.schema.columns.groups import as_counts
from dfdiag.schema.columns.labels import only
from dfdiag.schema.ratings.averaged import Averaged
from dfdiag.schema.ratings.ratings import Ratings


def fractions(sample: Sample, measure: Measure) -> dict[str, pl.Series]:
    """Count a proportion's rows above and below its line. Other metrics have none, nor has a mean of proportions."""
    statistic, study = measure.statistic, sample.study
    over_overlaps = isinstance(study, Averaged) and study.kind == "findings" and "iou" in study.over
    if not isinstance(statistic, Proportion) or measure.options.get("average", "micro") != "micro" or over_overlaps:
        return dict.fromkeys(("count", "total"), pl.Series(dtype=pl.Int64).clear(study.groups.count))
    cells, sides = Cells.of(sample.unweighted), {"count": statistic.above, "total": statistic.below}
    # Where rows were lost, the estimate is no ratio of counts.
    counted = ~study.is_reweighted if isinstance(study, Ratings) else np.ones(study.groups.count, dtype=bool)
    return {name: only(pl.Series(as_counts(cells.add(side), study.whole)), counted) for name, side in sides.items()}


def cases_of_class(design: Design, measure: Measure, study: Array, sides: Array, n_cases: Array) -> Array:
    """Count, of the `n_cases` in each row of a test, those of the one class that the measure rests on.

    `sides` has the codes of each row's two modalities.
    """
    data = design.data
    sample = sample_of(data, measure, by_case=True)
    if isinstance(data, Ratings) and data.cohort is not None:
        sample = WeightedSample(data, sample.items)
    entries = sample.classes[measure.statistic.stratum == "normal"]
    if isinstance(data, Averaged):
        entries = any_at(data.of_entry[entries], data.case_index.size)
    counted, is_partial = design.n_cases(entries)[study], n_cases < design.n_cases()[study]
    modality = design.modality[design.case_index.group]
    for pair in np.unique(sides[is_partial], axis=0):
        rows = is_partial & (sides == pair).all(axis=1)
        counted[rows] = design.n_cases(entries & np.isin(modality, pair))[study[rows]]
    return np.rint(counted).astype(np.int64)
