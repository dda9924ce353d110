"""Adjust p values for their number."""

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve import read_floats


def adjusted(table: Table, method: str, by: object) -> pl.DataFrame:
    check_choice("method", method, ["holm", "bh"])
    if "p_value" not in table.names or not {"kind", "term"} & {*table.names}:
        raise InputError("adjust() takes a test table, as compare(), mrmc(), standalone() and regress() give.")
    keys, table = table.chosen_keys(by) or [], table.load(table.names)
    p = pl.Series(read_floats(table.column("p_value")), nan_to_null=True)
    is_test = table.column("kind").cast(pl.String).is_in(["difference", "ratio"]) if "kind" in table.names else True
    family, _ = group_rows([table.key(name) for name in keys], len(p))
    tests = pl.DataFrame({"p": p, "family": family}).with_row_index().filter(p.is_not_null() & is_test).sort("p")
    rank, count = pl.int_range(1, pl.len() + 1), pl.len()
    holm, bh = ((count - rank + 1) * pl.col("p")).cum_max(), (count * pl.col("p") / rank).cum_min(reverse=True)
    found = np.full(len(p), np.nan)
    found[tests["index"]] = tests.select((holm if method == "holm" else bh).over("family")).to_series().clip(0, 1)
    columns = [table.column(name) for name in table.names if name != "p_adjusted"]
    return pl.DataFrame([*columns, pl.Series("p_adjusted", found, nan_to_null=True)])
