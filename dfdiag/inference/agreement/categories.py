"""The categories of a rating scale, and where each lies on it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dfdiag.errors import InputError, as_list, listing
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.classes import as_labels, class_codes
from dfdiag.schema.columns.scores import common_type
from dfdiag.schema.ratings.ratings import Ratings


class Categories(NamedTuple):
    """The categories of one or more rating scales, numbered by scale and then in ascending order."""

    # Each rating's category.
    code: Array
    # For each category: its scale, and its position there from 0 to 1.
    scale: Array
    position: Array


def of_calls(calls: Array) -> Categories:
    """Give the one scale of negative and positive calls."""
    return Categories(calls.view(np.uint8), np.zeros(2, dtype=np.int64), np.arange(2.0))


def of_scores(data: Ratings, group: Array, declared: object, *, needs_order: bool) -> Categories:
    """Give the categories of every row. `group` is each row's group in the result.

    Categories that are `declared`, or that the column's type lists, are one scale for all. Otherwise each group has
    a scale of the ratings that occur in it.
    """
    columns = [scores.values for scores in data.scores]
    values, listed = pl.concat(common_type([column.alias(columns[0].name) for column in columns])), True
    if declared is not None:
        levels = as_labels(as_list(declared), "categories=")
        levels = levels.sort() if levels.dtype.is_numeric() else levels
        if ((code := class_codes(values, levels)) < 0).any():
            raise InputError(f"The scores hold {listing(values.filter(code < 0).unique())}. Add that to categories=.")
    elif isinstance(values.dtype, pl.Enum) and (data.scores[0].ordered or not needs_order):
        code, levels = values.to_physical().to_numpy(), values.dtype.categories
    else:
        (code, levels), listed = labels.encode_labels(values), False
        if needs_order and not (levels.dtype.is_numeric() or levels.dtype == pl.Boolean):
            raise InputError(
                f"Weights need an order, and column {values.name!r} holds {listing(levels, len(levels))}. List them in "
                "order as categories=, or make the column ordered categories."
            )
    scale, level = np.zeros(len(levels), dtype=np.int64), np.arange(len(levels))
    if not listed:
        code, scale, level = codes.combine(group, code, len(levels))
    x = levels.cast(pl.Float64).to_numpy()[level] if needs_order and levels.dtype.is_numeric() else 1.0 * level
    if np.isinf(x).any():
        raise InputError(f"Column {values.name!r} holds infinite scores, which no weight can span. Pass their ranks.")
    offsets = segments.from_owners(scale, 0)
    low, high = (segments.reduce(end, x, offsets)[scale] for end in (np.minimum, np.maximum))
    return Categories(code, scale, np.nan_to_num(ratio(x - low, high - low)))
