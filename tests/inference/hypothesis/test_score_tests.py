"""Proportions and ratios compared between modalities, against their definitions."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import dfdiag
from dfdiag import DataWarning, InputError
from tests.support import close, only, plain, same, shuffled

Z = stats.norm.ppf(0.975)
BOTH = {"score": ["a", "b"]}
NUMBERS = ["estimate", "se", "statistic", "p_value", "ci_low", "ci_high"]


def calls(n_cases, most_rows=1, seed=0):
    """Two tests' calls on cases of unequal sizes, whose rows are alike."""
    rng = np.random.default_rng(seed)
    case = np.repeat(np.arange(n_cases), rng.integers(1, most_rows + 1, n_cases))
    truth, shared = rng.random(len(case)) < 0.5, rng.normal(size=len(case))
    tests = {name: 2 * truth + shared + rng.normal(size=n_cases)[case] > at for name, at in (("a", 0.5), ("b", 1.2))}
    return pl.DataFrame({"case": case, "truth": truth, **tests}).with_columns(side=pl.int_range(pl.len()).over("case"))


def long(wide):
    return wide.unpivot(["a", "b"], index=pl.exclude("a", "b"), variable_name="modality", value_name="score")


def difference(frame, **options):
    return only(frame.diag.compare(**options), versus="b")


def tango(gained, lost, size, gap):
    """Find the score by maximising the likelihood numerically."""

    def loss(share):
        chances = [share + gap, share, 1 - 2 * share - gap]
        return -stats.multinomial.logpmf([gained, lost, size - gained - lost], size, chances)

    share = optimize.minimize_scalar(loss, bounds=(max(0, -gap), (1 - gap) / 2), options={"xatol": 1e-12}).x
    return (gained - lost - size * gap) / math.sqrt(size * (2 * share + gap * (1 - gap)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("metric", ["sensitivity", "accuracy"])
def test_a_clustered_test_divides_tangos_score_by_the_design_effect(metric, seed, backend):
    wide = calls(20, 8, seed)
    rows = wide.filter("truth") if metric == "sensitivity" else wide
    rows = rows.with_columns(gain=(pl.col("a") == pl.col("truth")).cast(int) - (pl.col("b") == pl.col("truth")))
    gain, (gains, sizes) = rows["gain"].to_numpy(), rows.group_by("case").agg(pl.sum("gain"), pl.len()).to_numpy().T[1:]

    def score(gap):
        effect = max(((gains - sizes * gap) ** 2).sum() / ((gain - gap) ** 2).sum(), 1)
        return tango((gain > 0).sum(), (gain < 0).sum(), len(gain), gap) / math.sqrt(effect)

    frame = backend(shuffled(long(wide)).rename({"case": "patient"}))
    found = difference(frame, metric=metric, case="patient", unit="side", reference="b", margin=0.1)
    assert found["method"] == "tango"
    close([score(found["ci_low"]), score(found["ci_high"])], [Z, -Z], 1e-6)
    close([found["statistic"], found["p_noninferior"]], [score(0), stats.norm.sf(score(-0.1))], 1e-6)
    close(found["se"] ** 2, len(gains) * np.var(gains - sizes * gain.mean(), ddof=1) / len(gain) ** 2)


def test_one_case_of_many_like_rows_proves_nothing(backend):
    wide = pl.DataFrame({"case": np.repeat([1, 2, 3], 10), "side": range(30), "truth": 1, "a": 1, "b": 0})
    found = difference(backend(long(wide)), metric="sensitivity", unit="side")
    close(found["statistic"], math.sqrt(3))
    assert found["ci_low"] < 0 < found["ci_high"] == 1


@pytest.mark.parametrize(("metric", "most_rows"), [("specificity", 4), ("accuracy", 4), ("ppv", 1), ("npv", 1)])
def test_the_shape_of_the_frame_does_not_matter(metric, most_rows, backend):
    sites = [calls(40, most_rows, seed).with_columns(site=seed) for seed in range(2)]
    options = {"metric": metric, "by": "site", "unit": "side"}
    expected = pl.concat(long(site).diag.compare(**options) for site in sites)
    same(backend(shuffled(pl.concat(map(long, sites)))).diag.compare(**options), expected)
    same(backend(shuffled(pl.concat(sites))).diag.compare(**BOTH, **options), expected)
    twice = pl.concat([sites[0], sites[0].filter(pl.col("case") < 9).with_columns(pl.col("case") + 100)])
    weighted = sites[0].with_columns(n=1 + (pl.col("case") < 9))
    same(backend(weighted).diag.compare(**BOTH, **options, weight="n"), twice.diag.compare(**BOTH, **options))


def test_lesions_are_paired_within_their_cases(backend):
    marks, truth = dfdiag.simulate.marks(1, 30, 30)
    findings = marks.diag.match(truth)
    lesions = findings.filter(pl.col("outcome").is_in(["hit", "miss"]))
    rows = lesions.select("modality", "case", "lesion", truth=1, score=pl.col("outcome") == "hit")
    found = plain(backend(shuffled(findings)).diag.compare(metric="lesion_sensitivity"))
    same(found.select(NUMBERS), rows.diag.compare(metric="sensitivity", unit="lesion").select(NUMBERS))


def test_clusters_get_no_exact_test():
    with pytest.raises(InputError, match="interval='exact' does not apply"):
        calls(20, 3).diag.compare(**BOTH, metric="specificity", unit="side", interval="exact")


def test_five_discordant_cases_get_mcnemars_test_of_accuracy_or_the_exact_one(backend):
    truth = np.arange(100) % 2 == 0
    frame = backend({"truth": truth, "a": truth, "b": truth ^ (np.arange(100) < 5)})
    close(difference(frame, **BOTH, metric="accuracy")["p_value"], stats.chi2.sf(5, 1))
    close(difference(frame, **BOTH, metric="accuracy", interval="exact")["p_value"], 0.0625)


def delta_method_se(wide, statistic):
    """Differentiate a statistic of the cases' weights numerically."""
    slopes = [statistic(1 + 1e-20j * one).imag * 1e20 for one in np.eye(len(wide))]
    return math.sqrt(np.sum(np.square(slopes)))


@pytest.mark.parametrize("metric", ["ppv", "npv", "fdr"])
def test_kosinskis_test_has_limits_from_its_own_variance(metric, backend):
    wide = calls(80)
    truth, a, b = wide.select("truth", "a", "b").to_numpy().T ^ (metric == "npv")
    right = truth ^ (metric == "fdr")
    found = plain(backend(wide).diag.compare(**BOTH, metric=metric, interval="kosinski"))
    gap, overall = found[2:].to_dicts()
    close(gap["se"], delta_method_se(wide, lambda w: w @ (a & right) / (w @ a) - w @ (b & right) / (w @ b)))
    m1, m2 = a.sum(), b.sum()
    pooled = (right[a].sum() + right[b].sum()) / (m1 + m2)
    variance = (pooled * (1 - pooled) - 2 * ((right - pooled)[a & b] ** 2).sum() / (m1 + m2)) * (1 / m1 + 1 / m2)
    z = (right[a].mean() - right[b].mean()) / math.sqrt(variance)
    close([gap["statistic"], gap["p_value"], overall["p_value"]], [z, *[2 * stats.norm.sf(abs(z))] * 2])
    close([gap["ci_low"], gap["ci_high"]], gap["estimate"] + Z * math.sqrt(variance) * np.array([-1, 1]))


@pytest.mark.parametrize("metric", ["ppv", "npv", "fdr"])
def test_paired_predictive_values_get_mover_and_the_p_value_that_inverts_it(metric, backend):
    one, other, gap, _ = plain(backend(calls(80)).diag.compare(**BOTH, metric=metric)).to_dicts()
    r = (one["se"] ** 2 + other["se"] ** 2 - gap["se"] ** 2) / (2 * one["se"] * other["se"])
    x, y = one["estimate"] - one["ci_low"], other["ci_high"] - other["estimate"]
    called = calls(80).select(pl.col("a", "b") ^ (metric == "npv")).sum().row(0)
    floor = min(Z**2 / math.sqrt(math.prod(called)), math.hypot(x, y))
    close(gap["ci_low"], gap["estimate"] - max(math.sqrt(x * x + y * y - 2 * r * x * y), floor))
    at_p = difference(calls(80), **BOTH, metric=metric, level=1 - gap["p_value"])
    close(min(abs(at_p["ci_low"]), abs(at_p["ci_high"])), 0, 1e-9)


@pytest.mark.parametrize("metric", ["lr_positive", "lr_negative"])
def test_likelihood_ratios_are_compared_by_their_ratio(metric, backend):
    wide = calls(120)
    truth = wide["truth"].to_numpy()
    a, b = wide.select("a", "b").to_numpy().T ^ (metric == "lr_negative")

    def log_ratio(w):
        return np.log(w @ (a & truth) / (w @ (a & ~truth)) / (w @ (b & truth) / (w @ (b & ~truth))))

    found = difference(backend(wide), **BOTH, metric=metric, interval="log")
    middle, se = log_ratio(np.ones(len(wide))), delta_method_se(wide, log_ratio)
    assert found["kind"] == "ratio"
    limits = np.exp([middle - Z * se, middle + Z * se])
    close(
        [found[name] for name in NUMBERS],
        [np.exp(middle), se, middle / se, 2 * stats.norm.sf(abs(middle / se)), *limits],
    )


def test_a_ratio_needs_its_cells_and_takes_no_margin(backend):
    options = BOTH | {"metric": "lr_positive", "interval": "log"}
    with (
        pytest.warns(DataWarning, match="is infinite"),
        pytest.warns(DataWarning, match="a cell of the table is empty"),
    ):
        found = difference(backend(calls(40).with_columns(b=pl.col("b") & pl.col("truth"))), **options)
    assert [found[name] for name in NUMBERS] == [None] * 6
    with pytest.raises(InputError, match="margin= is a difference"):
        calls(40).diag.compare(**options, reference="b", margin=0.1)
