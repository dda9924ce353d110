"""`pool` and `asymmetry`: the likelihood by another integration, the special cases, and the guards."""

import io
import re

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats

from dfdiag import InputError, InterpretationWarning, UndefinedWarning, WithheldWarning
from dfdiag.inference.reviews import bivariate
from tests.simulations.terms.reviews import draw
from tests.support import allowing, close, only, plain, same, shuffled

TABLES = draw(12, 0.85, 0.8, reviews=1, seed=3).drop("review")
TESTS = draw(8, 0.85, 0.8, reviews=2, seed=4).rename({"review": "modality"}).cast({"modality": pl.String})
GRID = np.reshape(np.meshgrid(*[np.linspace(-6, 6, 81)] * 2), (2, -1))


def log_likelihood(tables, theta):
    """Add up over one even grid, which knows nothing of the studies' modes."""
    a, b, c = theta[2:]
    rates = special.expit(np.reshape(theta[:2], (2, 1)) + np.array([[a, c], [c, b]]) @ GRID)
    tp, fp, tn, fn = (tables[name].to_numpy()[:, None] for name in ("tp", "fp", "tn", "fn"))
    chances = special.binom(tp + fn, tp) * rates[0] ** tp * (1 - rates[0]) ** fn
    chances *= special.binom(tn + fp, tn) * rates[1] ** tn * (1 - rates[1]) ** fp
    return np.log(chances @ stats.norm.pdf(GRID).prod(axis=0) * 0.15**2).sum()


@pytest.mark.parametrize("interval", ["penalized", "wald"])
def test_the_fit_is_the_maximum_of_an_independent_integration(interval):
    def objective(theta):
        a, b, c = theta[2:]
        penalty = np.log(a * b - c * c) - (a * a + b * b + 2 * c * c) / 8 if interval == "penalized" else 0
        return log_likelihood(TABLES, theta) + penalty

    row = only(TABLES.diag.pool(interval=interval), metric="sensitivity")
    sd = np.array([row["sd_sensitivity"], row["sd_specificity"]])
    sizes, axes = np.linalg.eigh(np.outer(sd, sd) * np.where(np.eye(2), 1, row["correlation"]))
    root = axes * np.sqrt(sizes) @ axes.T
    theta = np.array([row["logit_sensitivity"], row["logit_specificity"], root[0, 0], root[1, 1], root[0, 1]])
    close(row["log_likelihood"], log_likelihood(TABLES, theta), 1e-7)
    close(optimize.approx_fprime(theta, objective), np.zeros(5), 1e-3)
    hessian = optimize.approx_fprime(theta, lambda at: optimize.approx_fprime(at, objective, 1e-4), 1e-4)
    covariance = np.linalg.inv(-hessian)
    close([row["se_logit_sensitivity"] ** 2, row["cov_means"]], covariance[0, :2], 1e-4)
    half = stats.t.ppf(0.975, row["df"]) * row["se_logit_sensitivity"]
    close([row["ci_low"], row["ci_high"]], special.expit(theta[0] + np.array([-half, half])), 1e-8)


@pytest.mark.parametrize("name", ["Study", "Study ID", "Author", "trial"])
def test_a_spreadsheets_columns_need_no_renaming(name, backend):
    sheet = shuffled(TABLES).select(pl.col("study").alias(name), TN="tn", Fp="fp", TP="tp", FN="fn")
    same(backend(sheet).diag.pool(), TABLES.diag.pool())
    same(backend(sheet).diag.asymmetry(), TABLES.diag.asymmetry())


def test_a_study_is_named_by_any_column_or_by_author_and_year():
    same(TABLES.rename({"study": "site"}).diag.pool(study="site"), TABLES.diag.pool())
    same(TABLES.diag.pool(study=pl.col("study") + 1, by=[]), TABLES.diag.pool())
    cited = TABLES.select(pl.lit("Smith").alias("Author"), (pl.col("study") + 2000).alias("Year"), pl.exclude("study"))
    same(cited.diag.pool(), TABLES.diag.pool())
    same(TABLES.drop("study").diag.pool(), TABLES.diag.pool())


@pytest.mark.parametrize("study", [pl.col("study"), pl.format("Smith{}", pl.col("study") % 4), pl.lit(None)])
@pytest.mark.parametrize("year", ["Year", "Publication year"])
def test_a_year_does_not_split_a_review(study, year, backend):
    sheet = TABLES.select(study.alias("Study"), (2000 + pl.col("study") // 4).alias(year), pl.exclude("study"))
    sheet = sheet.drop("Study") if sheet["Study"].has_nulls() else sheet
    same(backend(sheet).diag.pool(), TABLES.diag.pool())
    with pytest.warns(InterpretationWarning, match="fewer than 5"):
        assert plain(backend(sheet).diag.pool(by=year))["n_studies"].to_list() == [4] * 6


def test_a_column_that_may_only_describe_the_studies_never_splits_them_unsaid(backend):
    def sheet(abroad):
        return backend(TABLES.select("study", (pl.col("study") < abroad).alias("abroad"), pl.exclude("study")))

    with pytest.raises(InputError, match=r"on its own\. Pass by=\[\] .* by=\['abroad'\]"):
        sheet(1).diag.pool()
    same(sheet(1).diag.pool(by=[]), TABLES.diag.pool())
    with pytest.warns(InterpretationWarning, match="split by 'abroad'"):
        split = sheet(6).diag.pool()
    same(split, sheet(6).diag.pool(by="abroad"))
    same(split, plain(sheet(6)).select("abroad", pl.exclude("abroad")).diag.pool())
    with pytest.raises(InputError, match="by 'abroad'"):
        TESTS.select("study", (pl.col("study") < 1).alias("abroad"), pl.exclude("study")).diag.pool()


def test_blank_rows_are_left_out(backend):
    sheet = TABLES.select(pl.format("S{}", "study").alias("Study"), pl.lit(2001).alias("Year"), pl.exclude("study"))
    gappy = backend(pl.concat([sheet[:3], sheet.clear(1), sheet[3:], sheet.clear(2)]))
    same(gappy.diag.pool(), TABLES.diag.pool())
    assert gappy.diag.plot().to_dict() == sheet.diag.plot().to_dict()


def test_a_forest_gives_each_studys_year_once():
    sheet = TABLES[:2].select(pl.Series("Study", ["Ito 1998", "Ross"]), pl.lit(1998).alias("Year"), pl.exclude("study"))
    assert set(re.findall(r'"((?:Ito|Ross)[^"\\]*)', sheet.diag.plot().to_json())) == {"Ito 1998", "Ross 1998"}


def test_a_groups_result_is_its_own(backend):
    found = plain(backend(TESTS.rename({"modality": "arm"})).diag.pool())
    same(found.filter(arm="1").drop("arm"), TESTS.filter(modality="1").drop("modality").diag.pool())


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        (pl.concat([TABLES, TABLES.head(1)]), {}, "more than once"),
        (TABLES.with_columns(pl.col("study").cast(pl.String).replace("11", "Total")), {}, "cases again"),
        (pl.concat([TABLES, TABLES.clear(1).with_columns(study=pl.lit(99, TABLES["study"].dtype))]), {}, "'tp'"),
        (TABLES.with_columns(pl.col("tp").cast(pl.String).shift(fill_value="NR")), {}, "holds 'NR' in 1 of"),
        (TABLES.with_columns(pl.col("tp") + 0.5), {}, "whole counts"),
        (TABLES.with_columns(-pl.col("tp")), {}, "'tp'"),
        (TABLES.with_columns(pl.col("tp").shift()), {}, "'tp'"),
        (TABLES.with_columns(weight_type=pl.lit("sampling")), {}, "weighted or clustered"),
        (TABLES.with_columns(clustered=True), {}, "weighted or clustered"),
        (TABLES.rename({"study": "site"}), {}, "by="),
        (TABLES.drop("tn"), {}, "2x2 table for each study"),
        (TABLES.clear(), {}, "two studies"),
        (TABLES, {"metric": "ppv"}, "prevalence="),
        (TABLES, {"metric": "auc"}, "2x2 table"),
        (TABLES, {"interval": "wilson"}, "'penalized'"),
        (TABLES, {"reference": "A"}, "modality="),
        (TABLES, {"study": "paper"}, "no column 'paper'"),
    ],
)
def test_what_cannot_be_pooled_is_refused(tables, options, message, backend):
    with pytest.raises(InputError, match=message):
        backend(tables).diag.pool(**options)


@pytest.mark.parametrize("count", [2, 4])
def test_few_studies_get_the_same_fit_and_a_warning(count):
    with pytest.warns(InterpretationWarning, match="fewer than 5"):
        row = only(TABLES.head(count).diag.pool(metric="sensitivity"))
    assert row["df"] == count - 1
    assert row["prediction_low"] < row["ci_low"] < row["estimate"] < row["ci_high"] < row["prediction_high"]


def test_a_study_counts_for_the_classes_that_it_has():
    more = pl.DataFrame({"study": [98, 99], "tp": [9, 0], "fp": 0, "tn": 0, "fn": [3, 0]}).cast(TABLES.schema)
    assert pl.concat([TABLES, more]).diag.pool(metric=["tpr", "tnr", "youden"])["n_studies"].to_list() == [13, 12, 12]
    same(pl.concat([TABLES, more[1]]).diag.pool(), TABLES.diag.pool(), 1e-7)
    empty = more[1].join(TESTS.select("modality").unique(), how="cross").select(TESTS.columns)
    same(pl.concat([TESTS, empty]).diag.pool(), TESTS.diag.pool(), 1e-7)


def test_a_class_that_one_study_has_is_not_pooled():
    tables = TABLES.with_columns(pl.col("tn", "fp") * (pl.col("study") == 0))
    with pytest.warns(UndefinedWarning, match="fewer than two studies have normal"):
        found = tables.diag.pool(metric=["sensitivity", "specificity", "youden"])
    assert found["ci_low"].is_null().to_list() == found["estimate"].is_null().to_list() == [False, True, True]
    with pytest.warns(UndefinedWarning, match="curve is null"):
        assert only(found.diag.curve())["tpr"] is None


@pytest.mark.parametrize("empty", ["fn", "tp"])
def test_a_rate_with_no_exception_has_exact_limits(empty):
    tables = TABLES.with_columns(pl.col("tp", "fn") + 1).with_columns(pl.col(empty) * 0)
    with pytest.warns(InterpretationWarning, match="0 or 100% in all cases"):
        found = tables.diag.pool(metric=["sensitivity", "fnr", "specificity"])
    summed = tables.drop("study").sum().diag.metrics(metric=["sensitivity", "fnr"], interval="exact")
    same(*(frame.select("estimate", "ci_low", "ci_high", "interval")[:2] for frame in (found, summed)), 1e-9)
    assert found["se"].is_null().to_list() == found["prediction_low"].is_null().to_list() == [True, True, False]
    with pytest.warns(UndefinedWarning, match="no maximum"):
        assert tables.diag.pool(interval="wald")["estimate"].is_null().all()


def test_equal_studies_put_only_maximum_likelihood_on_the_boundary():
    tables = pl.DataFrame({"study": range(6), "tp": 16, "fp": 5, "tn": 45, "fn": 4})
    with pytest.warns(InterpretationWarning, match="boundary"):
        found = tables.diag.pool(interval="wald")
    row = only(found, metric="sensitivity")
    assert (row["sd_sensitivity"], row["correlation"]) == (0, None)
    close([row["estimate"], row["se"]], [0.8, np.sqrt(0.16 / 120)], 1e-6)
    with pytest.warns(UndefinedWarning, match="variance is 0"):
        assert only(found.diag.curve())["fpr"] is None
    assert (tables.diag.pool()["sd_sensitivity"] > 0.1).all()


def test_a_fit_that_does_not_converge_is_null(monkeypatch):
    for name in ("QUICK", "THOROUGH"):
        monkeypatch.setattr(bivariate, name, (15, 1))
    with pytest.warns(UndefinedWarning, match="did not converge"):
        found = TABLES.diag.pool()
    assert found.select("estimate", "ci_low", "interval", "log_likelihood").null_count().row(0) == (2, 2, 2, 2)


@pytest.mark.parametrize("scale", ["difference", "ratio"])
def test_a_comparisons_limits_agree_with_its_p_value(scale):
    row = only(TESTS.diag.pool(metric="sensitivity", scale=scale), kind=scale)
    edge = only(TESTS.diag.pool(metric="sensitivity", scale=scale, level=1 - row["p_value"]), kind=scale)
    close(min(abs(edge[end] - (scale == "ratio")) for end in ("ci_low", "ci_high")), 0, 1e-5)


def test_the_curve_is_read_only_within_the_studies_range(backend):
    pooled = TABLES.with_columns(pl.col("fp") + 1).diag.pool()
    row, curve = pooled.row(0, named=True), backend(pl.read_csv(io.StringIO(pooled.write_csv()))).diag.curve()
    assert plain(curve)["curve"].to_list() == ["sroc"] * 200
    tpr, specificity = pooled["estimate"]
    outside = [row["fpr_min"] / 2, (1 + row["fpr_max"]) / 2]
    close(plain(curve.diag.at(fpr=[1 - specificity, *outside]))["tpr"], [tpr, None, None], 1e-4)
    close(plain(curve.diag.at(tpr=[tpr, 0, 1]))["fpr"], [1 - specificity, None, None], 1e-4)
    for verb in ("area", "average", "cutoff"):
        with pytest.raises(InputError, match=rf"{verb}\(\) has no meaning for a summary ROC curve"):
            getattr(curve.diag, verb)()


def test_compared_tests_each_have_a_curve():
    tables = TESTS.rename({"modality": "test"})
    same(tables.diag.pool(modality="test").diag.curve(), tables.diag.pool().diag.curve())
    with pytest.raises(InputError, match="several fits"):
        tables.diag.pool().drop("test").diag.curve()


@pytest.mark.parametrize(
    ("tables", "by"),
    [
        (TABLES.rename({"study": "Author"}), []),
        (TABLES.select(pl.exclude("study"), "study"), None),
        (TESTS.rename({"modality": "arm"}), "arm"),
        (TESTS.rename({"modality": "arm"}), []),
    ],
)
def test_the_message_for_added_studies_names_a_call_that_works(tables, by):
    with pytest.warns(WithheldWarning, match="Use pool") as said:
        tables.diag.metrics(metric="sensitivity", by=by)
    call = re.search(r"pool\(.*?\)", str(said[0].message))[0]
    assert eval(f"tables.diag.{call}")["ci_low"].is_not_null().all()


def test_deeks_slope_is_a_weighted_regression():
    tp, fp, tn, fn = (cells := TABLES.select("tp", "fp", "tn", "fn").to_numpy().T) + 0.5 * (cells == 0).any(axis=0)
    positives, negatives = cells[0] + cells[3], cells[1] + cells[2]
    size = 4 * positives * negatives / (positives + negatives)
    (slope, _), covariance = np.polyfit(size**-0.5, np.log(tp * tn / fp / fn), 1, w=size**0.5, cov=True)
    row = only(TABLES.diag.asymmetry())
    close([row["estimate"], row["se"] ** 2], [slope, covariance[0, 0]], 1e-9)
    close(row["p_deeks"], 2 * stats.t.sf(abs(row["statistic"]), 10))


def test_a_funnel_needs_studies_of_several_sizes():
    with pytest.warns(InterpretationWarning, match="under 10 studies"):
        assert only(TABLES.head(9).diag.asymmetry())["p_value"] > 0
    for tables in (TABLES.head(2), TABLES.with_columns(fn=99 - pl.col("tp"), fp=999 - pl.col("tn"))):
        with allowing(InterpretationWarning), pytest.warns(UndefinedWarning, match="funnel needs 3"):
            assert only(tables.diag.asymmetry())["estimate"] is None
