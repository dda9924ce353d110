"""Means and differences over the folds of cross-validation."""

import io

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import dfdiag
from dfdiag import InputError, UndefinedWarning, WithheldWarning
from tests.support import close, only, plain, same

NAMES, FOLDS = {"truth": "y_true", "score": "y_score"}, ["repeat", "fold"]


def predictions(n=300):
    rng, y = np.random.default_rng(1), np.arange(n) % 2
    scores = {model: shift * y + rng.normal(size=n) for model, shift in (("a", 0.8), ("b", 1.3))}
    folds = [rng.permutation(n) % 5 for _ in range(3)]
    return pl.concat(
        pl.DataFrame({"model": model, "repeat": repeat, "fold": fold, "id": range(n), "y_true": y}).with_columns(
            y_score=special.expit(score + 0.2 * rng.normal(size=n) - 0.5)
        )
        for model, score in scores.items()
        for repeat, fold in enumerate(folds)
    )


REPEATED = predictions()
ONCE = REPEATED.filter(repeat=0).drop("repeat")


@pytest.mark.parametrize(
    ("frame", "folds", "method"),
    [(ONCE, ["fold"], "corrected_t"), (ONCE, ["fold"], "nadeau_bengio"), (REPEATED, FOLDS, "nadeau_bengio")],
)
def test_the_limits_and_the_test_are_nadeau_and_bengios(backend, frame, folds, method):
    a, b = frame.diag.auc(**NAMES, by=["model", *folds])["estimate"].to_numpy().reshape(2, -1)
    options = {"folds": folds, "interval": method}
    factor, t = np.sqrt(1 / len(a) + 1 / 4), stats.t(len(a) - 1)
    row = only(backend(frame).diag.auc(**NAMES, by="model", **options), model="a")
    mean, se = a.mean(), factor * a.std(ddof=1)
    limits = special.expit(special.logit(mean) + t.ppf([0.025, 0.975]) * se / (mean * (1 - mean)))
    close([row[name] for name in ("estimate", "sd", "se", "ci_low", "ci_high")], [mean, se / factor, se, *limits], 1e-9)
    assert (row["n_folds"], row["n_positive"], row["interval"]) == (len(a), 150, method)
    test = backend(frame).diag.compare(**NAMES, by="model", **options, reference="a", margin=0.05)
    gap, se, found = (b - a).mean(), factor * (b - a).std(ddof=1), only(test, kind="difference")
    expected = [gap, se / factor, gap + t.ppf(0.025) * se, 2 * t.sf(gap / se), t.sf((gap + 0.05) / se), 300]
    close([found[name] for name in ("estimate", "sd", "ci_low", "p_value", "p_noninferior", "n_cases")], expected, 1e-9)
    close(only(test, kind="global")["p_value"], found["p_value"])
    close(only(test, kind="modality", modality="a")["ci_low"], limits[0], 1e-9)


def test_by_default_repeats_narrow_the_limits_only_by_their_degrees_of_freedom():
    found = only(REPEATED.diag.compare(**NAMES, folds=FOLDS), kind="difference")
    reach = stats.t.ppf(0.975, 14) * found["sd"] * np.sqrt(1 / 5 + 1 / 4)
    close([found["ci_high"], found["se"]], [found["estimate"] + reach, found["sd"] * np.sqrt(1 / 15 + 1 / 4)], 1e-9)


@pytest.mark.parametrize("verb", ["metrics", "compare"])
def test_every_way_of_grouping_gives_the_same(verb):
    options = {**NAMES, "folds": FOLDS, "threshold": 0.5}
    expected = getattr(REPEATED.diag, verb)(**options, by="model")
    assert expected["metric"].unique(maintain_order=True).str.join(" ").item() == (
        "auc sensitivity specificity ppv npv accuracy f1"
    )
    for grouped in (REPEATED.to_pandas().groupby("model"), REPEATED.lazy().group_by("model")):
        same(getattr(grouped.diag, verb)(**options), expected)
    saved = pl.read_csv(io.StringIO(expected.write_csv()))
    assert saved.diag.table().equals(expected.diag.table()) and saved.diag.plot().to_dict()


def test_score_columns_are_paired_by_fold_with_no_ids():
    wide = ONCE.pivot("model", values="y_score").drop("id")
    expected = ONCE.diag.compare(**NAMES, folds="fold").drop("compared")
    same(wide.diag.compare("y_true", ["a", "b"], folds="fold"), expected)
    same(ONCE.drop("id").diag.compare(**NAMES, by="model", folds="fold").select("p_value"), expected.select("p_value"))


@pytest.mark.parametrize("metric", ["auc", "sensitivity", "fpr", "mcc", "brier"])
def test_a_goal_on_a_limit_has_the_tail_as_its_p_value(metric):
    options = {**NAMES, "metric": metric, "folds": "fold"} | ({} if metric in ("auc", "brier") else {"threshold": 0.5})
    frame = ONCE.filter(model="a")
    limit = only(frame.diag.metrics(**options))["ci_high" if metric in ("fpr", "brier") else "ci_low"]
    close(only(frame.diag.metrics(**options, goal=limit))["p_goal"], 0.025, 1e-9)


def test_folds_that_all_agree_still_have_limits_of_some_width():
    perfect = ONCE.with_columns(y_score=pl.col("y_true") * 1.0)
    test = perfect.diag.compare(**NAMES, metric="sensitivity", threshold=0.5, folds="fold", reference="a", margin=0.01)
    wilson = 150 / (150 + stats.norm.ppf(0.975) ** 2)
    close(test["ci_low"][:3], [wilson, wilson, wilson - 1])
    assert (only(test, kind="difference")["p_value"], only(test, kind="difference")["noninferior"]) == (1, False)


@pytest.mark.parametrize("verb", ["auc", "compare"])
def test_a_leak_is_refused_by_name(backend, verb):
    leaky = pl.concat([ONCE, ONCE.filter(id=17).with_columns((pl.col("fold") + 1) % 5)])
    with pytest.raises(InputError, match="case 17 in several folds"):
        getattr(backend(leaky).diag, verb)(**NAMES, by="model", folds="fold")
    with pytest.raises(InputError, match=r"'patient_id' has cases .* in several folds"):
        getattr(backend(ONCE.with_columns(patient_id=pl.col("id") // 2)).diag, verb)(**NAMES, by="model", folds="fold")
    with pytest.raises(InputError, match=r"pass folds=\['repeat', 'fold'\]"):
        getattr(backend(REPEATED).diag, verb)(**NAMES, by="model", folds="fold")


def test_pooled_repeats_are_told_the_call_that_works():
    with pytest.warns(WithheldWarning) as caught:
        REPEATED.diag.auc(**NAMES, by="model")
    assert ["by=['model', 'repeat'], or folds=['repeat', 'fold']" in str(one.message) for one in caught] == [True]
    with pytest.warns(WithheldWarning, match="Pass by='model'"):
        ONCE.diag.auc(**NAMES, folds="fold")
    with pytest.raises(InputError, match="modality='model'"):
        REPEATED.diag.compare(**NAMES, by=["model", "repeat"])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (ONCE.with_columns((pl.col("fold") + (pl.col("model") == "a")) % 5), {}, "cannot be paired by fold"),
        (ONCE.filter((pl.col("fold") > 0) | (pl.col("model") == "a")), {}, "lacks a fold"),
        (ONCE.with_columns(pl.col("fold").replace(0, None)), {}, "Give every row its fold"),
        (ONCE, {"by": ["model", "fold"]}, "cannot be a key too"),
        (ONCE, {"counts": True}, "no ratio of counts"),
        (ONCE, {"interval": "delong"}, "'corrected_t'"),
        (ONCE, {"metric": "roc"}, "whole curve"),
    ],
)
def test_what_cannot_be_paired_by_fold_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        frame.diag.compare(**NAMES, folds="fold", **options)


@pytest.mark.parametrize("verb", ["auc", "compare"])
@pytest.mark.parametrize("folds", ["fold", "repeat", ["fold", "repeat"]])
@pytest.mark.parametrize("frame", [REPEATED, REPEATED.drop("id")])
def test_repeats_that_are_left_out_or_named_last_are_refused(backend, frame, folds, verb):
    with pytest.raises(InputError, match=r"ass folds=\['repeat', 'fold'\]"):
        getattr(backend(frame).diag, verb)(**NAMES, by="model", folds=folds)


def test_a_seed_for_each_fold_is_no_repeat():
    frame, options = ONCE.drop("id"), {**NAMES, "by": "model", "folds": "fold"}
    same(frame.with_columns(seed=pl.col("fold") + 40).diag.auc(**options), frame.diag.auc(**options))


def test_cases_count_once_with_no_ids():
    options = {**NAMES, "by": "model", "folds": FOLDS}
    same(REPEATED.drop("id").diag.compare(**options), REPEATED.diag.compare(**options))


def test_one_repeats_folds_are_pooled_unless_they_are_named():
    same(ONCE.diag.compare(**NAMES, by="model"), ONCE.drop("fold").diag.compare(**NAMES, by="model"))


def test_the_global_test_of_three_models_is_bonferronis():
    third = ONCE.filter(model="a").with_columns(model=pl.lit("c"), y_score=pl.col("y_score") + pl.col("id") % 7 / 9)
    test = pl.concat([ONCE, third]).diag.compare(**NAMES, by="model", folds="fold")
    close(only(test, kind="global")["p_value"], 3 * test.filter(kind="difference")["p_value"].min())


@pytest.mark.parametrize(
    ("guess", "error", "hint"),
    [
        (lambda diag: diag.best_threshold, AttributeError, r"cutoff\('f1'\)"),
        (lambda diag: diag.confusion_matrix, AttributeError, "Did you mean 'confusion'"),
        (lambda diag: diag.zzz, AttributeError, "It has .*'metrics'"),
        (lambda diag: diag.metrics(**NAMES, by="model", threshold="youden"), InputError, r"cutoff\(\)"),
        (lambda diag: diag.metrics(**NAMES, repeats="repeat"), TypeError, r"folds=\['repeat', 'fold'\]"),
        (lambda diag: diag.roc(**NAMES, folds="fold"), TypeError, "use by="),
    ],
)
def test_a_wrong_guess_is_told_the_call_that_works(backend, guess, error, hint):
    with pytest.raises(error, match=hint):
        guess(backend(ONCE).diag)


def test_a_fold_with_one_class_leaves_the_mean_null():
    frame = ONCE.filter(pl.col("fold") + pl.col("y_true") + (pl.col("model") == "b") > 0)
    with pytest.warns(UndefinedWarning), pytest.warns(WithheldWarning, match="fewer folds"):
        found = frame.diag.auc(**NAMES, by="model", folds="fold")
    assert found["estimate"].is_null().to_list() == found["ci_low"].is_null().to_list() == [True, False]


@pytest.mark.parametrize("verb", ["auc", "compare"])
def test_subgroups_are_paired_by_fold(backend, verb):
    frame = ONCE.with_columns(sex=pl.col("id") // 2 % 2)
    found = plain(getattr(backend(frame).diag, verb)(**NAMES, by="model", folds="fold", subgroups="sex"))
    a, b = frame.diag.auc(**NAMES, by=["model", "sex", "fold"])["estimate"].to_numpy().reshape(2, 2, 5)
    values, rows = (a, found.filter(model="a")) if verb == "auc" else (a - b, found.filter(kind="difference"))
    gaps = values[0] - values[1]
    p_value = 2 * stats.t.sf(abs(gaps.mean()) / (gaps.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)), 4)
    close(rows["estimate"][1:], values.mean(axis=1))
    close(rows["p_interaction"], [None, p_value, p_value], 1e-9)
    assert found.diag.table().height and found.diag.plot().to_dict()


def test_subgroups_in_different_folds_get_no_test():
    frame = ONCE.with_columns(site=pl.col("fold") < 2)
    with pytest.warns(WithheldWarning, match="not all in the same folds"):
        found = frame.diag.auc(**NAMES, by="model", folds="fold", subgroups="site")
    assert found["p_interaction"].is_null().all() and found["n_folds"].to_list() == [5, 3, 2] * 2


def test_findings_take_folds():
    marks, truth = dfdiag.simulate.marks(n_readers=1, n_normal=30, n_diseased=30)
    findings = marks.diag.match(truth).with_columns(fold=pl.col("case").rank("dense") % 3)
    each = findings.diag.auc(by="fold")["estimate"].to_numpy().reshape(2, 3)
    close(findings.diag.auc(folds="fold")["estimate"], each.mean(axis=1))
    close(plain(findings.drop("reader").diag.compare(folds="fold"))["estimate"][2], np.mean(each[0] - each[1]))


def test_the_only_key_is_what_is_compared(backend):
    frame = ONCE.rename({"model": "net"})
    expected = frame.diag.compare(**NAMES, modality="net", case="id")
    same(backend(frame).diag.compare(**NAMES, by="net"), expected)
    same(frame.to_pandas().groupby("net").diag.compare(**NAMES), expected)
