"""Adjust p values for their number, by Holm's method or by Benjamini and Hochberg's."""

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.results.kinds import recognise

# These say what a result is, and stay its last columns.
DESCRIBING = ("ci_level", "better", "compared", "limits", "metric_label")


def adjusted(table: Table, method: str, by: object) -> pl.DataFrame:
    """Add `p_adjusted`. Of a family's m p values in rising order, the i-th becomes, at most 1:

    - `holm`: the largest (m - j + 1)·p_j for j ≤ i. Holm (1979), Scandinavian Journal of Statistics 6:65.
    - `bh`: the smallest m·p_j / j for j ≥ i. Benjamini and Hochberg (1995), JRSS B 57:289.
    """
    check_choice("method", method, ["holm", "bh"])
    result = recognise(table)
    if result is None or result.kind not in ("test", "regression") or not result.has("p_value"):
        raise InputError("adjust() takes a test table, as compare(), mrmc(), standalone() and regress() give.")
    if "p_adjusted" in table.names and not result.has("p_adjusted"):
        raise InputError("The key 'p_adjusted' is named like a column of the result. Rename it first.")
    keys, result = table.chosen_keys(by) or [], result.loaded()
    table, p = result.table, pl.Series(result.numbers("p_value"), nan_to_null=True)
    is_test = result.texts("kind").is_in(["difference", "ratio"]) if result.kind == "test" else True
    family, _ = group_rows([table.key(name) for name in keys], len(p))
    tests = pl.DataFrame({"p": p, "family": family}).with_row_index().filter(p.is_not_null() & is_test).sort("p")
    rank, count = pl.int_range(1, pl.len() + 1), pl.len()
    holm, bh = ((count - rank + 1) * pl.col("p")).cum_max(), (count * pl.col("p") / rank).cum_min(reverse=True)
    values = np.full(len(p), np.nan)
    values[tests["index"]] = tests.select((holm if method == "holm" else bh).over("family")).to_series().clip(0, 1)
    last = [name for name in result.columns if name in DESCRIBING]
    first = [table.column(name) for name in table.names if name not in ("p_adjusted", *last)]
    return pl.DataFrame([*first, pl.Series("p_adjusted", values, nan_to_null=True), *map(table.column, last)])
