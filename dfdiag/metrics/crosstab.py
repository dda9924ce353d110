"""The table of every true class against every predicted one."""

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.kernels.arrays import ratio, sum_by
from dfdiag.schema.columns.classes import MOST_CLASSES, class_codes, classes_seen
from dfdiag.schema.columns.groups import as_counts
from dfdiag.schema.ratings.ratings import Ratings

MOST_CELLS = 50_000_000


def crosstab(ratings: Ratings, truth: pl.Series) -> pl.DataFrame:
    predicted = pl.concat(scores.values.alias(ratings.scores[0].values.name) for scores in ratings.scores)
    if (n_true := truth.n_unique()) > MOST_CLASSES:
        raise InputError(f"Column {truth.name!r} has {n_true:,} classes, past the limit of {MOST_CLASSES:,}.")
    classes = classes_seen(truth, predicted)
    count, size = len(classes), ratings.groups.count * len(classes) ** 2
    if size > MOST_CELLS:
        raise InputError(f"The tables would have {size:,} cells, past the limit of {MOST_CELLS:,}. Check by=.")
    cell = (ratings.group.astype(np.int64) * count + class_codes(truth, classes)) * count + class_codes(
        predicted, classes
    )
    cells = sum_by(cell, ratings.items(cell).mass, size).reshape(-1, max(count, 1))
    group, true, called = np.indices((ratings.groups.count, count, count)).reshape(3, -1)
    columns = {
        "truth": classes.gather(true),
        "predicted": classes.gather(called),
        "count": as_counts(cells.ravel(), ratings.whole and not ratings.sampled),
        "share": ratio(cells, cells.sum(axis=1, keepdims=True)).ravel(),
    }
    return ratings.groups.frame(group, columns | ratings.weighting)
