"""Adjust p values for their number, by Holm's method or by Benjamini and Hochberg's."""

import numpy as np
import polars as pl

from dfdiag.errors import InputError, WithheldWarning, check_choice, warn
from dfdiag.inference.core.distributions import upper_tail
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import group_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.results.kinds import Result, recognise
from dfdiag.schema.results.provenance import CORRECTIONS

# These say what a result is, and stay its last columns.
DESCRIBING = ("ci_level", "better", "compared", "limits", "metric_label", *CORRECTIONS)
# The tests against 0 are one family, and those against a margin another.
ADJUSTED = {"p_value": "p_adjusted", "p_noninferior": "p_noninferior_adjusted"}
# How much wider limits from t are allowed to be than a row's own, when its level is judged from them.
LEEWAY = 1.25


def adjusted(table: Table, method: str, by: object) -> pl.DataFrame:
    """Add the adjusted p values. Of a family's m p values in rising order, the i-th becomes, at most 1:

    - `holm`: the largest (m - j + 1)·p_j for j ≤ i. Holm (1979), Scandinavian Journal of Statistics 6:65.
    - `bh`: the smallest m·p_j / j for j ≥ i. Benjamini and Hochberg (1995), JRSS B 57:289.
    """
    check_choice("method", method, ["holm", "bh"])
    result = recognise(table)
    if result is None or result.kind not in ("test", "regression") or not result.has("p_value"):
        raise InputError("adjust() takes a test table, as compare(), mrmc(), standalone() and regress() give.")
    added = {p: name for p, name in ADJUSTED.items() if result.has(p)}
    if clash := [name for name in added.values() if name in table.names and not result.has(name)]:
        raise InputError(f"The key {clash[0]!r} is named like a column of the result. Rename it first.")
    keys, result = table.chosen_keys(by) or [], result.loaded()
    table = result.table
    if result.kind == "test":
        is_test = result.texts("kind").is_in(["difference", "ratio"]).fill_null(False).to_numpy()
    else:
        is_test = result.texts("term").ne_missing("Intercept").to_numpy()
    family, _ = group_rows([table.key(name) for name in keys], result.height)
    new = {name: _adjust(np.where(is_test, result.numbers(p), np.nan), family, method) for p, name in added.items()}
    in_claim = is_test & ~np.isnan(result.numbers("p_joint"))
    if in_claim.any() and result.has("p_noninferior"):
        new["p_noninferior_adjusted"] = _adjust_claims(result, is_test, family, method)
    last = [name for name in result.columns if name in DESCRIBING]
    first = {name: table.column(name) for name in table.names if name not in (*new, *last)}
    if result.has("p_noninferior", "noninferior"):
        first["noninferior"] = _verdicts(result, new["p_noninferior_adjusted"])
        if result.has("meets_all") and in_claim.any():
            stated = labels.only(
                pl.Series(result.flags("meets_all")), result.texts("meets_all").is_not_null().to_numpy()
            )
            first["meets_all"] = first["noninferior"].zip_with(pl.Series(in_claim), stated).alias("meets_all")
    columns = [pl.Series(name, values, nan_to_null=True) for name, values in new.items()]
    return pl.DataFrame([*first.values(), *columns, *map(table.column, last)])


def _adjust(p: Array, family: Array, method: str) -> Array:
    tests = pl.DataFrame({"p": p, "family": family}).with_row_index().filter(~np.isnan(p)).sort("p")
    rank, count = pl.int_range(1, pl.len() + 1), pl.len()
    holm, bh = ((count - rank + 1) * pl.col("p")).cum_max(), (count * pl.col("p") / rank).cum_min(reverse=True)
    values = np.full(len(p), np.nan)
    values[tests["index"]] = tests.select((holm if method == "holm" else bh).over("family")).to_series().clip(0, 1)
    return values


def _adjust_claims(result: Result, is_test: Array, family: Array, method: str) -> Array:
    """Count each joint claim as one test against a margin, and give all its endpoints the claim's adjusted p."""
    joint = result.numbers("p_joint")
    p = np.where(is_test, np.where(np.isnan(joint), result.numbers("p_noninferior"), joint), np.nan)
    names = [*result.keys, *filter(result.has, ("modality", "versus"))]
    pair, _ = group_rows([labels.blanked(result.table.column(name)) for name in names], len(p), check_spelling=False)
    alone = np.where(np.isnan(joint), np.arange(len(p)), -1)
    rows = pl.DataFrame({"family": family, "pair": pair, "p": p, "alone": alone, "metric": result.texts("metric")})
    # The claims at two thresholds can have the same p, and each metric then has two such rows.
    rows = rows.with_columns(turn=pl.int_range(pl.len()).over(rows.columns)).drop("metric")
    leader = rows.with_row_index().select(pl.col("index").first().over(rows.columns)).to_series().to_numpy()
    return _adjust(np.where(leader == np.arange(len(p)), p, np.nan), family, method)[leader]


def _verdicts(result: Result, p: Array) -> pl.Series:
    """Decide non-inferiority anew, at each row's own level."""
    tail = ((1 - result.numbers("ci_level")) / 2).round(12)
    if np.isnan(tail).any():
        tail = np.where(np.isnan(tail), _deciding_tail(result, p), tail)
    if (~np.isnan(p) & np.isnan(tail)).any():
        warn(
            "The frame does not state its level, and 'noninferior' is null where it depends on that. Add the column "
            "'ci_level', such as 0.95.",
            WithheldWarning,
        )
    return labels.only(pl.Series(p <= tail), ~np.isnan(p + tail)).alias("noninferior")


def _deciding_tail(result: Result, p: Array) -> Array:
    """Give rows with no `ci_level` a tail that decides as their own level would, or NaN if they do not show one."""
    low, high, se, df = map(result.numbers, ("ci_low", "ci_high", "se", "df"))
    # The standard error of a ratio is that of its logarithm.
    with np.errstate(divide="ignore", invalid="ignore"):
        width = np.where(result.texts("kind").to_numpy() == "ratio", np.log(high / low), high - low)
    reach = ratio(width, 2 * se)
    df = np.where(np.isnan(df), np.inf, df)
    shown = upper_tail(reach, df)
    # Limits from t give the level back. Score and bootstrap limits come only near it, so they settle just clear cases.
    exact = (shown.round(4) > 0) & (np.abs(shown - shown.round(4)) < 1e-9)
    clear = p <= upper_tail(LEEWAY * reach, df)
    # Adjusting never lowers a p value: a test that failed still fails, and one that is unchanged keeps its verdict.
    passed = result.flags("noninferior")
    failed = ~passed & result.texts("noninferior").is_not_null().to_numpy()
    unchanged = p <= result.numbers("p_noninferior")
    # An earlier adjustment has replaced the verdict of the unadjusted test.
    failed &= not result.has("p_noninferior_adjusted")
    return np.select([exact, failed, passed & (unchanged | clear)], [shown.round(4), 0.0, 1.0], np.nan)
