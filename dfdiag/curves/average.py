"""The average of several curves."""

import numpy as np
import polars as pl

from dfdiag.errors import DroppedRowsWarning, InputError, WithheldWarning, check_number, listing, some, warn
from dfdiag.kernels import codes, rotation, segments
from dfdiag.kernels.arrays import sum_by
from dfdiag.schema.curve import Curves
from dfdiag.schema.curve_kinds import KINDS


def average(curves: Curves, over: object, angle: float) -> pl.DataFrame:
    """Average the curves that differ only in the keys `over`, along lines at `angle` degrees from the vertical.

    At 0 that is the mean y at each x, and at 90 the mean x at each y.

    Chen and Samuelson (2014), British Journal of Radiology 87:20140016.
    """
    curves.require_rising("average")
    curves.require_uncut("average()")
    angle = check_number("angle", angle, 0, 90)
    if angle and (uneven := [kind for kind in curves.kinds if KINDS[kind].y.span != "whole"]):
        raise InputError(f"{uneven[0].upper()} curves end in different places, so they average only at angle=0.")
    keys = curves.groups.names[:-1]
    names = [curves.table.find(name, keys) for name in some("over", over)]
    if None in names:
        raise InputError(
            f"over={over!r} is not a key of these curves. Pass one of: {listing(keys) or 'there are none'}."
        )
    target, groups = curves.groups.without(names)
    if not np.isnan(curves.result.numbers(curves.kind.band[0])).all():
        warn(
            "The average has no band, because a mean of the curves' limits is no confidence band for their mean. For "
            "limits over readers, use mrmc() on the ratings or findings. To average quietly, leave out band=.",
            WithheldWarning,
        )
    defined = curves.lines.defined
    curves.groups.warn(~defined, "the curve is undefined, and is left out of the average.", DroppedRowsWarning)
    chosen = np.flatnonzero(defined)
    sizes = sum_by(target[chosen], None, groups.count)
    ordered = curves.lines.select(chosen[codes.stable_order(target[chosen], groups.count)])
    mean = rotation.average(ordered, sizes[sizes > 0], angle)

    # Where no curve is defined, one null point keeps the group in the result.
    lengths = np.ones(groups.count, dtype=np.int64)
    lengths[sizes > 0] = np.diff(mean.offsets)
    offsets, known = segments.from_lengths(lengths), np.repeat(sizes > 0, lengths)
    x, y = np.full((2, offsets[-1]), np.nan)
    x[known], y[known] = mean.x, mean.y
    columns = {"threshold": curves.threshold().clear(len(x)), curves.kind.x.column: x, curves.kind.y.column: y}
    columns |= {"n_curves": np.repeat(sizes, lengths), **curves.kind.ending(offsets)}
    made = curves.provenance.merged(target, groups.count).columns()
    for name, values in curves.corrections.items():
        # An average claims only what all of its curves share.
        shared = pl.when(pl.col(name).n_unique() == 1).then(pl.col(name).first())
        made[name] = pl.DataFrame({"of": target, name: values}).group_by("of").agg(shared).sort("of")[name]
    return groups.segmented_frame(offsets, columns, made)
