"""The limits of agreement statistics: their definitions, and what they must never do."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, stats

import dfdiag
from dfdiag import DroppedRowsWarning, InputError, UndefinedWarning, WithheldWarning
from tests.support import allowing, close, only, plain, same, shuffled

READERS = ["ann", "ben"]
STUDY = dfdiag.simulate.ratings(3, 15, 15, levels=5)


def table(both, first, second, neither):
    cells = [[1, 1], [1, 0], [0, 1], [0, 0]]
    return pl.DataFrame(np.repeat(cells, [both, first, second, neither], axis=0), READERS, orient="row")


def limits(row):
    return [row["ci_low"], row["ci_high"]]


@pytest.mark.parametrize("cells", [(1, 2, 1, 26), (0, 2, 1, 17), (12, 3, 4, 11)])
def test_the_score_limits_of_a_kappa_solve_their_equation(cells, backend):
    row, n = only(backend(table(*cells)).diag.agreement(READERS, metric="cohen_kappa")), sum(cells)
    share = (2 * cells[0] + cells[1] + cells[2]) / (2 * n)
    chance, x = 2 * share * (1 - share), (1 + row["estimate"]) / 2
    consensus = share * (2 * (1 - share) / chance - 1) ** 2 + (1 - share) * (2 * share / chance - 1) ** 2
    a, b = 1 / (2 * n * chance), consensus * (1 - x) / n

    def excess(p, more):
        size = (x * (1 - x) + a / 2) / (row["se"] ** 2 / 4 + a * a / 2 + more)
        return (x - p) ** 2 - stats.t.isf(0.025, n - 1) ** 2 * p * (1 - p) / size

    close(limits(row), 2 * np.array([optimize.brentq(excess, 0, x, 0), optimize.brentq(excess, x, 1, b * b)]) - 1, 1e-9)
    assert row["interval"] == "score"


def test_perfect_percent_agreement_has_wilsons_limits_with_t():
    row = only(table(8, 0, 0, 12).diag.agreement(READERS, metric="percent_agreement"))
    close(limits(row), [20 / (20 + stats.t.isf(0.025, 19) ** 2), 1])


def test_the_limits_of_agreement_are_near_the_exact_noncentral_t():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(25, 2)), READERS)
    gaps = frame["ann"] - frame["ben"]
    reach = gaps.std() * stats.nct.ppf([0.025, 0.975], 24, 5 * stats.norm.isf(0.025)) / 5
    low, high = frame.diag.agreement(READERS, metric=["limit_low", "limit_high"]).to_dicts()
    np.testing.assert_allclose([limits(high), limits(low)[::-1]], [gaps.mean() + reach, gaps.mean() - reach], atol=0.05)
    bias = only(frame.diag.agreement(READERS, metric="bias"))
    close(limits(bias), stats.ttest_1samp(gaps, 0).confidence_interval())


@pytest.mark.parametrize("metric", ["fleiss_kappa", "percent_agreement", "icc_2_1", "icc_3_1", "bias", "limit_high"])
def test_copies_of_a_case_as_its_units_add_no_certainty(metric):
    pair = STUDY.filter(pl.col("reader") < 3, modality="A")
    copies = pl.concat(pair.with_columns(eye=eye) for eye in range(4))
    one, four = only(pair.diag.agreement(metric=metric)), only(copies.diag.agreement(metric=metric, unit="eye"))
    assert four["ci_high"] - four["ci_low"] > 0.9 * (one["ci_high"] - one["ci_low"])


@pytest.mark.parametrize("sizes", [[3] * 8, [2, 2, 3, 5, 4, 2, 6]])
def test_a_one_way_icc_follows_the_analysis_of_variance_though_no_reader_rated_two_cases(sizes, backend):
    rng, n, total = np.random.default_rng(0), len(sizes), sum(sizes)
    cases = [rng.normal(rng.normal(), 1, size) for size in sizes]
    rows = {"case": np.repeat(np.arange(n), sizes), "reader": np.arange(total), "score": np.concatenate(cases)}
    one, mean = plain(backend(rows).diag.agreement(metric=["icc_1_1", "icc_1_k"])).to_dicts()
    f = stats.f_oneway(*cases).statistic / np.array([1, *stats.f.isf([0.025, 0.975], n - 1, total - n)])
    k = (total - np.square(sizes).sum() / total) / (n - 1)
    close([one["estimate"], *limits(one), mean["estimate"], *limits(mean)], [*(f - 1) / (f + k - 1), *1 - 1 / f], 1e-9)


def awkward(seed):
    """Give 300 small studies of two or three readers, many with a rare class, perfect agreement, gaps or clusters."""
    rng, (study, unit, reader) = np.random.default_rng(seed), np.indices((300, 12, 3)).reshape(3, -1)
    error = rng.choice([0, 0.3, 3], 300)[study] * rng.normal(size=len(study))
    value = rng.normal(size=(300, 12))[study, unit] * rng.choice([1, -1], (300, 3), p=[0.9, 0.1])[study, reader]
    score = np.clip(np.rint(value + error - rng.choice([-1, 1], 300)[study]), 0, 3)
    case = unit // rng.choice([1, 1, 2], 300)[study]
    rows = pl.DataFrame({"study": study, "case": case, "unit": unit, "reader": reader, "score": score})
    return rows.filter((unit < rng.integers(3, 13, 300)[study]) & (rng.random(len(rows)) > 0.1 * (study % 2)))


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize(
    ("metric", "weights", "least"),
    [
        ("percent_agreement", ["none", "quadratic"], 0),
        (["fleiss_kappa", "conger_kappa"], ["none", "linear", "quadratic"], -1),
        ("krippendorff_alpha", ["nominal", "ordinal"], -1),
        ("gwet_ac1", None, -1),
        ("gwet_ac2", "quadratic", -np.inf),
        (["icc_1_1", "icc_2_1", "icc_3_1"], None, -1),
        (["icc_1_k", "icc_2_k", "icc_3_k"], None, -np.inf),
    ],
)
def test_limits_are_in_range_around_the_estimate_and_have_width(metric, weights, least, pairs):
    options = {"metric": metric, "weights": weights, "pairs": pairs, "by": "study", "unit": "unit"}
    with allowing(UndefinedWarning, WithheldWarning, DroppedRowsWarning):
        result = awkward(1).diag.agreement(**options)
        alone = shuffled(awkward(1).filter(pl.col("study") < 9)).diag.agreement(**options)
    same(alone, result.filter(pl.col("study") < 9))
    rows = result.filter(pl.col("n_cases") > 1, pl.col("estimate").is_finite())
    low, estimate, high = rows.select("ci_low", "estimate", "ci_high").to_numpy().T
    assert (np.minimum(least, estimate) <= low).all() and (high <= 1 + 1e-12).all()
    assert (low <= estimate).all() and (estimate <= high).all() and (high - low > 1e-3).all()


def test_each_row_names_its_method_and_takes_that_name_back(backend):
    metrics = ["cohen_kappa", "icc_2_1", "icc_2_k", "icc_3_1", "bias", "limit_low"]
    result = plain(backend(STUDY).diag.agreement(metric=metrics, pairs=True))
    assert result.columns[-1] == "interval"
    assert result["interval"].head(6).to_list() == ["score", "mls", "mls", "mcgraw_wong", "t", "mover"]
    for (metric, name), rows in result.group_by("metric", "interval"):
        same(backend(STUDY).diag.agreement(metric=metric, pairs=True, interval=name), rows)
    assert STUDY.diag.agreement(metric="icc_2_1", threshold=3)["interval"].to_list() == ["score"] * 2
    assert STUDY.diag.agreement(interval=None).select("se", "ci_low", "ci_level", "interval").count().row(0) == (0,) * 4
    with pytest.raises(InputError, match=r"does not apply to 'fleiss_kappa' here. Pass one of 'auto', 'score', 't'"):
        STUDY.diag.agreement(interval="mls")


def test_differences_that_never_vary_have_no_limits():
    frame = pl.DataFrame({"ann": np.arange(20) / 7}).with_columns(ben=pl.col("ann") + 0.1)
    with pytest.warns(WithheldWarning, match="nothing varies"):
        result = frame.diag.agreement(READERS, metric=["bias", "limit_low"])
    close(result["estimate"], [-0.1, -0.1])
    assert result["ci_low"].is_null().all()
