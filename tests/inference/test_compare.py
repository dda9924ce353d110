"""Two or more modalities, and one reader."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import dfdiag
from dfdiag import DataWarning, InputError
from tests import oracles
from tests.support import close, only, plain, same, shuffled

STUDY = dfdiag.simulate.ratings(1, 25, 20, auc=(0.7, 0.8, 0.75), levels=6)
TWO = STUDY.filter(pl.col("modality") != "C")
Z = stats.norm.ppf(0.975)


def paired_calls(both, first, second, neither):
    """Diseased cases that both, one or neither of two tests call positive."""
    counts = [both, first, second, neither]
    return pl.DataFrame({"truth": 1, "a": np.repeat([1, 1, 0, 0], counts), "b": np.repeat([1, 0, 1, 0], counts)})


def test_the_table_has_each_modality_each_pair_and_a_global_test(backend):
    found = plain(backend(STUDY).diag.compare(interval="delong"))
    assert ", ".join(found.columns) == (
        "metric, kind, modality, versus, estimate, se, df, statistic, p_value, ci_low, ci_high, method, "
        "n_readers, n_cases, ci_level"
    )
    pairs = [("difference", *pair) for pair in ("AB", "AC", "BC")]
    assert found.select("kind", "modality", "versus").rows() == [
        *(("modality", m, None) for m in "ABC"),
        *pairs,
        ("global", None, None),
    ]
    items = [oracles.rating_items(part.to_dicts()) for part in STUDY.partition_by("modality")]
    covariance = np.array([[oracles.delong_covariance(one, other) for other in items] for one in items])
    contrast = np.array([[1, -1, 0], [1, 0, -1]])
    gaps, spread = contrast @ [oracles.area(*one) for one in items], contrast @ covariance @ contrast.T
    close(found["se"][3:5], np.sqrt(np.diag(spread)))
    chi_squared = gaps @ np.linalg.solve(spread, gaps)
    close(found.select("statistic", "p_value").row(-1), [chi_squared / 2, stats.chi2.sf(chi_squared, 2)])


def test_groups_are_compared_each_on_its_own(backend):
    study = dfdiag.simulate.ratings(3, 40, 40, auc=(0.6, 0.65, 0.65)).filter(
        (pl.col("reader") != 2) | (pl.col("modality") != "C")
    )
    for options in ({}, {"metric": "specificity", "threshold": 0}, {"metric": "average_precision", "resamples": 50}):
        alone = [part.diag.compare(by="reader", **options) for part in study.partition_by("reader")]
        same(backend(shuffled(study)).diag.compare(by="reader", **options), pl.concat(alone))


def test_modalities_that_share_no_case_are_independent(backend):
    sites = TWO.rename({"modality": "site"}).with_columns(case=pl.int_range(pl.len()))
    found = plain(backend(sites).diag.compare(modality="site"))
    close(found["se"][2], math.hypot(*found["se"][:2]))
    assert found["n_cases"].to_list() == [45, 45, 90, 90]
    with pytest.warns(DataWarning, match="count as independent"):
        same(backend(sites.drop("case")).diag.compare(modality="site"), found)
    with pytest.raises(InputError, match="no column 'case'"):
        backend(TWO.drop("case")).diag.compare()


def test_a_list_of_scores_is_paired_by_row(backend):
    wide = backend(TWO.pivot("modality", index=["case", "truth"], values="score").drop("case"))
    for options in ({}, {"interval": "bootstrap", "resamples": 99}):
        same(wide.diag.compare(score=["B", "A"], **options), TWO.diag.compare(**options))


@pytest.mark.parametrize(("first", "second"), [(12, 4), (0, 7), (3, 3)])
def test_tangos_test_is_mcnemars_and_its_limits_invert_the_score(first, second, backend):
    frame, size = backend(paired_calls(20, first, second, 9)), 29 + first + second
    found = only(frame.diag.compare(score=["a", "b"], metric="sensitivity"), kind="difference")
    close(
        [found["statistic"], found["estimate"]], [(first - second) / math.sqrt(first + second), (first - second) / size]
    )

    def score(gap):
        def loss(lost):
            return -stats.multinomial.logpmf([first, second, 29], size, [lost + gap, lost, 1 - 2 * lost - gap])

        lost = optimize.minimize_scalar(loss, bounds=(max(0, -gap), (1 - gap) / 2), options={"xatol": 1e-12}).x
        return (first - second - size * gap) / math.sqrt(size * (2 * lost + gap * (1 - gap)))

    close([score(found["ci_low"]), score(found["ci_high"])], [Z, -Z], 1e-6)
    exact = frame.diag.compare(score=["a", "b"], metric="sensitivity", interval="exact")
    close(plain(exact)["p_value"][2:], [stats.binomtest(first, first + second).pvalue] * 2)


def test_independent_proportions_get_pearsons_and_fishers_tests(backend):
    # Newcombe 1998, Statistics in Medicine 17:873, gives Mee's interval for 56/70 against 48/80.
    frame = pl.DataFrame(
        {"modality": ["a"] * 70 + ["b"] * 80, "truth": 1, "score": np.repeat([1, 0, 1, 0], [56, 14, 48, 32])}
    )
    frame, table = backend(frame.with_row_index("case")), [[56, 14], [48, 32]]
    found = plain(frame.diag.compare(metric="sensitivity"))
    assert [round(limit, 4) for limit in found.select("ci_low", "ci_high").row(2)] == [0.0533, 0.3377]
    close(found["p_value"][2:], [stats.chi2_contingency(table, correction=False).pvalue] * 2)
    close(
        plain(frame.diag.compare(metric="sensitivity", interval="exact"))["p_value"][2],
        stats.fisher_exact(table).pvalue,
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "sensitivity", "threshold": 4}, {"metric": "fnr", "threshold": 4}, {"metric": "average_precision"}],
)
def test_the_verdict_on_a_margin_agrees_with_the_interval(options):
    row = only(TWO.diag.compare(reference="B", **options), kind="difference")
    worst = row["ci_high"] if options.get("metric") == "fnr" else -row["ci_low"]
    for margin, verdict in ((worst + 1e-6, True), (worst - 1e-6, False)):
        found = only(TWO.diag.compare(reference="B", margin=margin, **options), kind="difference")
        assert (found["margin"], found["noninferior"]) == (margin, verdict)
        close(found["p_noninferior"], 0.025, 1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {"interval": "delong"},
        {"metric": "sensitivity", "threshold": 4},
        {"metric": "average_precision", "interval": "bootstrap"},
    ],
)
def test_modalities_that_never_differ_get_no_verdict(options, backend):
    twice = backend(STUDY.filter(modality="A").drop("modality").with_columns(again="score"))
    with pytest.warns(DataWarning, match="standard error of 0"):
        found = plain(twice.diag.compare(score=["score", "again"], reference="score", margin=0.1, **options))
    assert found.select("estimate", "se", "p_value", "noninferior").row(2) == (0, 0, None, None)
    assert found["p_value"][3] is None


def test_the_paired_bootstrap_comes_close_to_delong():
    study = dfdiag.simulate.ratings(1, 200, 200)
    found, delong = (only(study.diag.compare(interval=name), kind="difference") for name in ("bootstrap", "delong"))
    assert found["se"] == pytest.approx(delong["se"], rel=0.05)
    close([found["ci_low"], found["ci_high"]], [delong["ci_low"], delong["ci_high"]], 0.005)


@pytest.mark.parametrize(
    ("verb", "kept", "options"),
    [
        ("compare", {"reader": 1}, {"resamples": 50}),
        ("mrmc", {}, {}),
        ("standalone", {"modality": "A"}, {"algorithm": 1}),
    ],
)
def test_froc_areas_are_tested_only_if_the_curves_end_together(verb, kept, options, backend):
    marks, truth = dfdiag.simulate.marks(4, 20, 20)
    findings = marks.diag.match(truth).filter(True, **kept)
    with pytest.warns(dfdiag.WithheldWarning, match="end at different rates of false marks.*'wafroc'"):
        getattr(backend(findings).diag, verb)(metric="froc_area", **options)
    false = pl.col("lesion").is_null()
    level = pl.concat(
        [marks.filter(~false), marks.filter(false).group_by("modality", "reader").head(3).select(marks.columns)]
    )
    found = getattr(backend(level.diag.match(truth).filter(True, **kept)).diag, verb)(metric="froc_area", **options)
    assert only(found, kind="difference")["p_value"] > 0


def test_two_detectors_are_compared_on_cpm(backend):
    marks, truth = dfdiag.simulate.marks(1, 40, 40)
    findings = backend(marks).diag.match(truth)
    row = only(findings.diag.compare(metric="cpm", reference="A", resamples=200), kind="difference")
    close(row["estimate"], np.diff(findings.diag.metrics(metric="cpm", interval=None)["estimate"])[0])
    assert row["ci_low"] < row["estimate"] < row["ci_high"]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (dfdiag.simulate.ratings(2, 5, 5), {}, r"mrmc\(\)"),
        (dfdiag.simulate.marks(2)[0].diag.match(dfdiag.simulate.marks(2)[1]), {}, r"mrmc\(\)"),
        (TWO, {"margin": 0.1}, "margin= needs reference="),
        (TWO, {"margin": -0.1, "reference": "A"}, "margin=-0.1"),
        (TWO, {"reference": "Z"}, "reference='Z' is not in column 'modality'"),
        (TWO.filter(modality="A"), {}, "holds only 'A'"),
        (TWO.drop("modality"), {}, "nothing to compare"),
    ],
)
def test_what_cannot_be_compared_is_refused(frame, options, message, backend):
    with pytest.raises(InputError, match=message):
        backend(frame).diag.compare(**options)
