"""The default limits of the metrics of a 2x2 table, against their definitions."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import dfdiag
from tests.support import allowing, close, only, plain, same, shuffled

Z = stats.norm.isf(0.025)
CELLS = ["tp", "fp", "tn", "fn"]
TABLES = [(45, 10, 90, 5), (20, 5, 45, 0), (7, 0, 30, 3), (3, 9, 4, 8)]
# The false positive rate that gives a metric the value v, at the sensitivity s.
FPR = {
    "lr_positive": lambda s, v: s / v,
    "lr_negative": lambda s, v: 1 - (1 - s) / v,
    "odds_ratio": lambda s, v: s / (s + v * (1 - s)),
    "youden": lambda s, v: s - v,
}
# Each metric's least value, a goal and a margin.
CLAIMS = {
    "sensitivity": (0, 0.55, 0.21),
    "ppv": (0, 0.55, 0.21),
    "f1": (0, 0.55, 0.21),
    "youden": (-1, 0.2, 0.31),
    "mcc": (-1, 0.2, 0.31),
    "net_benefit": (-3, 0.1, 0.21),
    "lr_positive": (0, 1.3, 3.1),
    "odds_ratio": (0, 1.3, 9.1),
}


def limits(table, metric, **options):
    row = only(pl.DataFrame([table], CELLS, orient="row").diag.metrics(metric=metric, **options))
    return np.array([row["ci_low"], row["ci_high"]])


def wilson(share, size, z):
    return (share + z * z / 2 / size + z * np.sqrt(share * (1 - share) / size + (z / size) ** 2 / 4)) / (
        1 + z * z / size
    )


@pytest.mark.parametrize(("table", "metric"), list(product(TABLES, FPR)))
def test_a_score_limit_is_where_pearsons_statistic_reaches_z_squared(table, metric):
    tp, fp, tn, fn = table
    for value in (limit for limit in limits(table, metric) if limit not in (0, np.inf)):

        def expected(s, value=value):
            f = FPR[metric](s, value)
            return np.array([s * (tp + fn), f * (fp + tn), (1 - f) * (fp + tn), (1 - s) * (tp + fn)])

        grid = np.linspace(1e-9, 1 - 1e-9, 2001)
        inside = grid[(expected(grid) > 0).all(axis=0)]
        ends = (optimize.brentq(lambda s: expected(s).min(), *pair) if expected(pair[0]).min() < 0 else pair[0]
                for pair in ((grid[0], inside[0]), (grid[-1], inside[-1])))  # fmt: skip
        best = optimize.minimize_scalar(lambda s: -np.log(expected(s)) @ table, bounds=[*ends], options={"xatol": 1e-9})
        close(stats.chisquare(table, expected(best.x)).statistic, Z**2, 1e-4)


def test_koopmans_example():
    close(limits((36, 16, 64, 4), "lr_positive").round(2), [2.94, 7.15])


def test_an_empty_cell_leaves_one_limit_open():
    assert limits((7, 0, 30, 3), "lr_positive")[1] == np.inf
    assert limits((20, 5, 45, 0), "lr_negative")[0] == 0


@pytest.mark.parametrize("table", TABLES)
def test_some_limits_are_those_of_another_metric_transformed(table):
    tp, fp, _, fn = table
    close(limits(table, "ppv", prevalence=0.2), 1 / (1 + 4 / limits(table, "lr_positive")))
    close(limits(table, "npv", prevalence=0.2), 4 / (4 + limits(table, "lr_negative")[::-1]))
    close(limits(table, "balanced_accuracy"), (1 + limits(table, "youden")) / 2)
    jaccard = np.array(stats.binomtest(tp, tp + fp + fn).proportion_ci(method="wilson"))
    close(limits(table, "f1"), 2 * jaccard / (1 + jaccard))


@pytest.mark.parametrize("table", TABLES)
def test_propagated_limits_are_near_the_extremes_over_all_shares_of_z(table):
    tp, fp, tn, fn = table
    shares = np.random.default_rng(0).normal(size=(3, 50_000))
    sizes = np.array([[tp + fn], [tn + fp], [sum(table)]])
    se, sp, p = wilson([[tp], [tn], [tp + fn]] / sizes, sizes, Z * shares / np.linalg.norm(shares, axis=0))
    called = p * se + (1 - p) * (1 - sp)
    mcc = (se + sp - 1) * np.sqrt(p * (1 - p) / (called * (1 - called)))
    np.testing.assert_allclose(limits(table, "mcc"), [mcc.min(), mcc.max()], atol=0.02 * np.ptp(mcc))


def studies(design, count=15, size=24):
    """Small studies, some of which have empty cells or two tests that always agree."""
    rng, row = np.random.default_rng(0), np.arange(count * size)
    site, truth, shared = row // size, row % 2 == 0, rng.normal(size=len(row))
    case = row // 3 if design == "clustered" else row
    frame = pl.DataFrame({"site": site, "case": case, "unit": row, "truth": truth, "w": 1 + case % 3})
    right = (shared + site % 3 * rng.normal(size=len(row)) / 2 < site % 5 * 0.6 for _ in "ab")
    a, b = (frame.with_columns(modality=pl.lit(m), score=1.0 * (r == truth)) for m, r in zip("ab", right, strict=True))
    b = {"apart": b.with_columns(case=-1 - case), "partly paired": b.filter(row % 5 > 0)}.get(design, b)
    weights = {"weight": "w", "weight_type": "sampling"} if design == "sampled" else {}
    return pl.concat([a, b]), {"by": "site", "unit": "unit", "threshold": 0.3, **weights}


@pytest.mark.parametrize("prevalence", [{}, {"prevalence": 0.2}], ids=["as sampled", "restated"])
@pytest.mark.parametrize("design", ["paired", "apart", "partly paired", "clustered", "sampled"])
def test_limits_p_values_and_verdicts_agree(design, prevalence):
    frame, options = studies(design)
    names = ["ppv", "f1"] if prevalence else list(CLAIMS)
    options |= {"metric": names, **prevalence}
    least, goal, margin = ({name: CLAIMS[name][i] for name in names} for i in range(3))
    with allowing(dfdiag.UndefinedWarning, dfdiag.WithheldWarning, dfdiag.InterpretationWarning):
        alone = plain(frame.filter(modality="a").diag.metrics(**options, goal=goal))
        gaps = plain(frame.diag.compare(**options, reference="a", margin=margin)).filter(kind="difference")
    low, high, estimate = pl.col("ci_low"), pl.col("ci_high"), pl.col("estimate")
    sound = estimate.is_between(low - 1e-12, high + 1e-12) & (low < high)

    def holds(rows, condition):
        assert rows.drop_nulls("estimate").filter(~condition.fill_null(False)).rows() == []

    holds(alone, sound & (low >= pl.col("metric").replace_strict(least, return_dtype=pl.Float64)))
    holds(alone, pl.col("meets_goal") == (low > pl.col("goal")))
    holds(gaps, sound & ((pl.col("p_value").fill_null(1) < 0.05) == ((low > 0) | (high < 0))))
    holds(gaps.drop_nulls("p_value"), pl.col("noninferior") == (low > -pl.col("margin")))
    assert {"phantom", "bootstrap"}.isdisjoint([*alone["interval"], *gaps["method"]])


def test_a_group_depends_on_its_own_rows_alone(backend):
    frame, options = studies("clustered", count=3)
    options |= {"metric": ["mcc", "net_benefit", "youden", "f1", "lr_negative"]}
    together = plain(backend(shuffled(frame)).diag.compare(**options))
    same(together.filter(site=1), frame.filter(site=1).diag.compare(**options), 1e-9)


def test_counts_give_the_limits_of_their_rows(backend):
    frame, options = studies("paired", count=3)
    rows, metric = frame.filter(modality="a").drop("modality"), ["mcc", "youden", "f1", "odds_ratio"]
    counts = backend(rows.diag.confusion(**options).select("site", *CELLS))
    numbers = ["estimate", "se", "ci_low", "ci_high"]
    same(plain(counts.diag.metrics(metric=metric))[numbers], rows.diag.metrics(metric=metric, **options)[numbers], 1e-9)
