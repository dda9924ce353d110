"""`scale="ratio"`, in `compare` and `mrmc`."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import dfdiag
from dfdiag import InputError
from tests.support import allowing, close, only, plain, same

PAIRED = dfdiag.simulate.ratings(1, 60, 50, auc=(0.8, 0.86)).drop("reader")
PANEL = dfdiag.simulate.ratings(4, 40, 40, auc=(0.8, 0.86))
CASE = pl.col("case")
DESIGNS = {
    "paired": (PAIRED, {}),
    "apart": (PAIRED.with_columns(case=pl.format("{}{}", "modality", "case")), {}),
    "gappy": (PAIRED.filter((CASE % 7 > 0) | (pl.col("modality") == "A")), {}),
    "clustered": (PAIRED.with_columns(case=CASE // 3, unit=CASE), {"unit": "unit"}),
    "sampled": (PAIRED.with_columns(w=1.0 + CASE % 3), {"weight": "w", "weight_type": "sampling"}),
}
RATIO = {"threshold": 0.7, "reference": "A", "scale": "ratio"}
Z = stats.norm.isf(0.025)


def pairs(both, first, second, neither):
    """Diseased cases that B and A call so, and some normal ones."""
    counts = [both, first, second, neither, 9]
    calls = {"B": np.repeat([1, 1, 0, 0, 0], counts), "A": np.repeat([1, 0, 1, 0, 0], counts)}
    return pl.DataFrame({"truth": np.repeat([1, 1, 1, 1, 0], counts), **calls})


def relative(frame, **options):
    return only(frame.diag.compare(score=["A", "B"], **RATIO | {"metric": "sensitivity"} | options), kind="ratio")


def test_the_ratios_of_asah_match_ratesci(reference, backend):
    ratings, answers = (pl.read_csv(reference(f"studies/asah/{name}.csv")) for name in ("ratings", "ratios"))
    for row in answers.iter_rows(named=True):
        asked = {"metric": row["metric"], "reference": row["versus"], "margin": 0.9, "scale": "ratio"}
        if row["versus"] == "wfns":
            asked |= {"score": ["s100b", "wfns"], "threshold": {"s100b": 0.22, "wfns": 3}}
        else:
            asked |= {"score": "s100b", "threshold": 0.22, "modality": "gender"}
        with allowing(dfdiag.InterpretationWarning):
            ours = only(backend(ratings).diag.compare("outcome", positive="Poor", **asked), kind="ratio")
        names = ["estimate", "ci_low", "ci_high", "p_value", "p_noninferior"]
        close([ours[name] for name in names], [row[name] for name in names], 1e-8)


@pytest.mark.parametrize("counts", [(20, 7, 3, 5), (1, 9, 5, 4), (4, 2, 8, 0)])
def test_paired_limits_are_where_pearsons_statistic_is_z(counts):
    def chi(theta):
        def expected(x):
            both, second = np.exp(x)
            return np.array([both, theta * (both + second) - both, second])

        def loss(x):
            cells = expected(x)
            return np.inf if cells.min() <= 0 else cells.sum() - counts[:3] @ np.log(cells)

        start = np.log([min(theta, 1) * 3, 4])
        cells = expected(
            optimize.minimize(loss, start, method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-13}).x
        )
        return np.sqrt(((counts[:3] - cells) ** 2 / cells).sum())

    row, (a, b, c, _) = relative(pairs(*counts)), counts
    close([chi(row["ci_low"]), chi(row["ci_high"])], [Z, Z], 1e-5)
    close([row["estimate"], row["se"] ** 2], [(a + b) / (a + c), (b + c) / (a + b) / (a + c)])


def test_no_success_leaves_a_limit_open():
    none_above, none_below = relative(pairs(0, 0, 6, 4)), relative(pairs(0, 6, 0, 4), margin=0.9)
    assert (none_above["estimate"], none_above["ci_low"], none_above["se"]) == (0, 0, None)
    assert (none_below["estimate"], none_below["ci_high"], none_below["noninferior"]) == (np.inf, np.inf, True)
    close([none_above["ci_high"], none_below["ci_low"]], [Z**2 / 6, 6 / Z**2], 1e-9)
    with pytest.warns(dfdiag.UndefinedWarning, match="0/0"):
        neither = relative(pairs(0, 0, 0, 4), margin=0.9)
    assert {neither[name] for name in ("estimate", "se", "ci_low", "ci_high", "p_value", "noninferior")} == {None}


@pytest.mark.parametrize("events", [1, 3])
def test_few_events_are_corrected_by_half_of_their_excess(events):
    """With none above the line, the score is -(θx - (θ - 1)/2)/√(θx)."""
    high = relative(pairs(0, 0, events, 9))["ci_high"]
    close((high * events - (high - 1) / 2) / np.sqrt(high * events), Z, 1e-9)
    close(relative(pairs(0, events, 0, 9))["ci_low"], 1 / high, 1e-9)


def test_a_ratio_of_rare_rates_seldom_gets_a_false_verdict():
    """The outcomes of 10 cases on each side, at rates of 0.13 and 0.03. Uncorrected limits give 9.7%."""
    outcomes = pl.DataFrame([*product(range(11), repeat=2)][1:-1], ["B", "A"], orient="row")
    rows = outcomes.join(pl.DataFrame({"case": range(20), "modality": ["A", "B"] * 10}), how="cross")
    misses = pl.when(modality="A").then("A").otherwise("B")
    rows = rows.with_columns(truth=1, score=(misses <= CASE // 2).cast(float))
    with allowing(dfdiag.InterpretationWarning):
        tests = rows.diag.compare(**RATIO, metric="fnr", margin=13 / 3, by=["B", "A"]).filter(kind="ratio")
    chance = stats.binom.pmf(tests["B"], 10, 0.13) * stats.binom.pmf(tests["A"], 10, 0.03)
    assert 0 < np.average(tests["noninferior"], weights=chance) < 0.025
    assert (tests["noninferior"] == (tests["ci_high"] < 13 / 3)).all()
    assert ((tests["p_value"] < 0.05) == ((tests["ci_high"] < 1) | (tests["ci_low"] > 1))).all()


def test_an_infinite_likelihood_ratio_still_bounds_the_ratio():
    calls = pairs(20, 5, 3, 2).vstack(pl.DataFrame({"truth": 0, "B": 0, "A": [1] * 12 + [0] * 40}).cast(pl.Int64))
    with pytest.warns(dfdiag.WithheldWarning, match="no variance"):
        row = relative(calls, metric="lr_positive", margin=0.9)
    assert (row["estimate"], row["ci_high"]) == (np.inf, np.inf)
    assert 1 < row["ci_low"] < 5 and row["p_noninferior"] < row["p_value"] / 2 < 0.025


@pytest.mark.parametrize(
    ("design", "metric"),
    [*product([*DESIGNS, "panel", "panel by t"], ["sensitivity", "fpr", "lr_positive"]), ("gappy", "lr_negative")],
)
def test_the_tests_of_a_ratio_invert_its_limits(design, metric):
    frame, options = DESIGNS.get(design, (PANEL, {"limits": "t" if design.endswith("t") else "auto"}))
    verb = frame.diag.compare if design in DESIGNS else frame.diag.mrmc
    options = options | RATIO | {"metric": metric, "reference": "B" if metric == "lr_negative" else "A"}
    if design not in DESIGNS and "_" in metric:
        with pytest.raises(InputError, match="leave out scale="):
            verb(**options)
        return
    with allowing(dfdiag.DroppedRowsWarning, dfdiag.InterpretationWarning):
        tests = verb(**options, level=0.999)
        row, (first, second) = only(tests, kind="ratio"), tests["estimate"][:2]
        at_limit = only(
            verb(**options, level=0.999, margin=row["ci_high" if metric in ("fpr", "lr_negative") else "ci_low"]),
            kind="ratio",
        )
        difference = only(verb(**options | {"scale": "difference"}, level=0.999), kind="difference")
    assert row["ci_low"] < row["estimate"] < row["ci_high"]
    close(
        [row["estimate"], at_limit["p_noninferior"]],
        [first / second if metric == "lr_negative" else second / first, 0.0005],
        1e-7,
    )
    close(only(tests, kind="global")["p_value"], row["p_value"], 1e-9)
    if design != "panel by t":
        close([row["p_value"], row["statistic"]], [difference["p_value"], difference["statistic"]], 1e-7)


def test_a_ratio_of_means_by_t_is_the_difference_of_scaled_readings():
    """A reading's mean score is its accuracy, if each row scores whether its call was right."""
    right = PANEL.with_columns(score=((pl.col("score") >= 0.7) == (pl.col("truth") == 1)).cast(float))
    scaled = right.with_columns(pl.col("score") / pl.col("score").mean().over("modality"))
    expected = only(scaled.diag.mrmc(metric="mean_score", limits="t"), kind="difference")
    row = only(PANEL.diag.mrmc(metric="accuracy", limits="t", **RATIO), kind="ratio")
    close([row["se"], row["df"]], [expected["se"], expected["df"]], 1e-9)
    close(row["ci_high"], row["estimate"] * np.exp(stats.t.isf(0.025, row["df"]) * row["se"]), 1e-9)


def test_the_classical_methods_are_there_by_name():
    options = RATIO | {"metric": "lr_positive", "interval": "log"}
    same(PAIRED.diag.compare(**options), PAIRED.diag.compare(**options | {"scale": "difference"}))
    row = only(PAIRED.diag.compare(**options, margin=0.8), kind="ratio")
    close(row["p_noninferior"], stats.norm.sf(np.log(row["estimate"] / 0.8) / row["se"]))
    drawn, scored = (
        only(PAIRED.diag.compare(**RATIO, metric="accuracy", margin=0.8, interval=name), kind="ratio")
        for name in ("bootstrap", "tango")
    )
    close([drawn[name] - scored[name] for name in ("estimate", "se", "ci_low", "ci_high")], [0] * 4, 0.03)
    assert drawn["noninferior"] == (drawn["ci_low"] > 0.8)


@pytest.mark.parametrize(("verb", "frame"), [("compare", PAIRED), ("mrmc", PANEL)])
def test_each_group_has_its_own_ratio(verb, frame, backend):
    frame, options = frame.with_columns(site=CASE % 2), RATIO | {"metric": ["sensitivity", "accuracy"], "margin": 0.7}
    grouped = plain(getattr(backend(frame).diag, verb)(**options, by="site", joint=True))
    same(grouped.filter(site=1).drop("site"), getattr(frame.filter(site=1).diag, verb)(**options, joint=True), 1e-9)


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        ("compare", {"metric": "ppv"}, "leave out scale="),
        ("compare", {"scale": "log"}, "scale"),
        ("compare", {"interval": "exact"}, "does not apply"),
        ("compare", {"margin": 1.1}, "below 1"),
        ("compare", {"metric": "fpr", "margin": 0.9}, "above 1"),
        ("mrmc", {"method": "ustat"}, "Leave out method="),
        ("mrmc", {"limits": "logit"}, "Leave out limits="),
        ("mrmc", {"pooled": True}, "Leave out pooled="),
    ],
)
def test_a_ratio_that_cannot_be_tested_is_refused(verb, options, message):
    with pytest.raises(InputError, match=message):
        getattr((PANEL if verb == "mrmc" else PAIRED).diag, verb)(**RATIO | {"metric": "sensitivity"} | options)


def test_a_margin_that_looks_like_a_difference_draws_a_warning():
    with pytest.warns(dfdiag.InterpretationWarning, match=r"margin=0\.95"):
        PAIRED.diag.compare(**RATIO, metric="sensitivity", margin=0.05)
