"""Reduce findings to ratings: each case's highest mark."""

import numpy as np
import polars as pl

from dfdiag.findings.items import highest_ranks
from dfdiag.schema.columns.scores import as_floats
from dfdiag.schema.findings import COLUMNS, Findings


def highest_rating(findings: Findings, names: list[str]) -> pl.DataFrame:
    """`names` are all the frame's columns, of which those that describe cases are kept."""
    levels, ranks = findings.levels.values, highest_ranks(findings)
    if isinstance(levels.dtype, pl.Enum):
        scale = pl.Enum(list(dict.fromkeys(["-inf", *levels.dtype.categories])))
        scores = pl.Series(["-inf", *levels], dtype=scale)
    else:
        scores = pl.Series(np.append(-np.inf, as_floats(levels).to_numpy()))
        scores = scores.cast(levels.dtype) if levels.dtype.is_float() else scores
    columns = {
        "case": findings.column("case").gather(findings.case_row),
        "truth": findings.case_index.diseased,
        "score": scores.gather(ranks),
    }
    for name in names:
        if name not in (*COLUMNS, *findings.groups.names) and findings.describes_cases(name):
            columns[f"{name}_case" if name in columns else name] = findings.column(name).gather(findings.case_row)
    return findings.groups.frame(findings.case_index.group, columns)
