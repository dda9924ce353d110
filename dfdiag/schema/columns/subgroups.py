"""The columns that `subgroups=` names, and the keys that their values get in a result."""

from itertools import pairwise

import numpy as np
import polars as pl

from dfdiag.errors import InputError
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import labels

SUBGROUP, VALUE = KEYS = ("subgroup", "value")
# What both keys hold on the row of all cases.
ALL = "all"
MOST_NUMBERS = 12


def check_few(values: pl.Series, name: str, *, in_pandas: bool) -> None:
    """Refuse a measurement, and show how to cut it at its tertiles."""
    if not values.dtype.is_numeric() or (count := labels.nulled(values).drop_nulls().n_unique()) <= MOST_NUMBERS:
        return
    distinct = values.cast(pl.Float64).unique().to_numpy()
    tertiles = np.quantile(distinct[np.isfinite(distinct)], [1 / 3, 2 / 3], method="lower")
    ends = list(dict.fromkeys(labels.spell(float(f"{cut:.3g}")) for cut in tertiles))
    cuts = ", ".join(ends)
    if in_pandas:
        cut, as_text = f"pd.cut(df[{name!r}], [-np.inf, {cuts}, np.inf])", f"df[{name!r}].astype('category')"
    else:
        cut, as_text = f"pl.col({name!r}).cut([{cuts}])", f"pl.col({name!r}).cast(pl.String)"
        if hasattr(pl.Expr, "bin_intervals"):  # where cut() is deprecated
            bins = [f"<{ends[0]}", *(f"{low} to <{high}" for low, high in pairwise(ends)), f"{ends[-1]}+"]
            cut = f"pl.col({name!r}).bin_intervals([{cuts}], labels={bins})"
    raise InputError(
        f"Column {name!r} has {count:,} different numbers, and each would be a subgroup. Cut it, as in "
        f"subgroups=[{cut}]. If the numbers are labels, pass {as_text}."
    )


def ranks(values: pl.Series) -> Array:
    """Give each row its value's place: categories in their own order, unordered bins by their start, and null last."""
    coded, levels = labels.encode(values)
    if values.dtype in (pl.String, pl.Categorical):
        starts = levels.cast(pl.String).str.extract(r"^[(\[]([^,]+), [^,]+[)\]]$").cast(pl.Float64, strict=False)
        if starts.null_count() == levels.null_count():
            return np.argsort(starts.arg_sort(nulls_last=True).to_numpy())[coded]
    return coded.astype(np.int64)
