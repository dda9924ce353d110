"""adjust_for= against its definition, worked pair by pair."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from dfdiag import DroppedRowsWarning, InputError, UndefinedWarning, WithheldWarning
from dfdiag.inference.cohorts.covariates.limits import AdjustedArea
from tests.support import allowing, close, only, plain, same, shuffled

PARTIAL = {"metric": "partial_auc", "fpr": (0, 0.25)}


def cohort(seed=0, rows=120, sites=3, cases=None, levels=3):
    """Tied scores that rise with age and site. With `cases`, a case has rows of both classes, at several sites."""
    rng = np.random.default_rng(seed)
    truth, site, age = rng.random(rows) < 0.4, rng.integers(sites, size=rows), rng.integers(40, 80, rows)
    score, other = np.round(levels * (rng.normal(size=(2, rows)) + truth + site % 3 + age / 20))
    columns = {"truth": truth, "score": score, "other": other + score, "site": [f"s{one}" for one in site], "age": age}
    ids = np.arange(rows) if cases is None else rng.integers(cases, size=rows)
    return pl.DataFrame({**columns, "sex": rng.choice(["f", "m"], rows), "case": ids, "unit": np.arange(rows)})


def by_definition(frame, factors, model=None, fpr=(0, 1), score="score", tie=0.5):
    """Give the area, and each case's influence on it."""
    frame = frame.filter(pl.col("truth").not_().any().over(factors or pl.lit(0)))
    stratum = np.array([str(row) for row in frame.select(pl.col("unit") * 0, *factors).rows()])
    truth, e, case = (frame[name].to_numpy() for name in ("truth", score, "case"))
    peers, positives, width = (stratum[:, None] == stratum) & ~truth, np.flatnonzero(truth), fpr[1] - fpr[0]
    n = peers.sum(axis=1)
    if model:
        x = frame.select(**{f"x{i}": term for i, term in enumerate(model)}).to_numpy().astype(float)
        x, y = x - peers @ x / n[:, None], e - peers @ e / n
        e = y - x @ np.linalg.lstsq(x[~truth], y[~truth])[0]
        e = np.round(e / abs(e[~truth]).mean(), 9)
    height, rise = np.zeros((2, len(e)))
    for i in positives:
        low, high = (e[peers[i]] > e[i]).mean(), (e[peers[i]] >= e[i]).mean()
        if low == high or not tie:
            height[i], rise[i] = np.clip(fpr[1] - high, 0, width), fpr[0] <= high <= fpr[1]
        else:
            grid = np.unique(np.clip([0, low, high, 1], *fpr))
            curve = np.interp(grid, [low, high], [0, 1])
            height[i], rise[i] = (np.diff(grid) * (curve[1:] + curve[:-1]) / 2).sum(), curve[-1] - curve[0]
    height, rise, n1, k1 = height / width, rise / width, len(positives), len(set(case[truth]))
    theta, influence = height[truth].mean(), Counter()
    for i in positives:
        owners = set(case[peers[i]])
        influence[owners.pop() if len(owners) == 1 else case[i]] += (height[i] - theta) / n1 * np.sqrt(k1 / (k1 - 1))
    beaten = rise @ (peers * ((e[:, None] > e) + tie * (e[:, None] == e)))
    for j in np.flatnonzero(~truth):
        if (k0 := len(set(case[peers[j]]))) > 1:
            influence[case[j]] += (beaten[j] - beaten[peers[j]].mean()) / (n1 * n[j]) * np.sqrt(k0 / (k0 - 1))
    if model:
        inverse, b = np.linalg.inv(x[~truth].T @ x[~truth]), (~truth).sum() ** (-1 / 3)
        near = np.argwhere(peers & truth[:, None] & (abs(e[:, None] - e) <= b))
        gradient = sum(rise[i] / n[i] * (x[j] - x[i]) for i, j in near) / (2 * b * n1)
        for j in np.flatnonzero(~truth):
            if (free := 1 - 1 / n[j] - x[j] @ inverse @ x[j]) > 1e-10:
                influence[case[j]] += gradient @ inverse @ x[j] * e[j] / np.sqrt(free)
    return width * theta, {one: width * u for one, u in influence.items()}


AGE = pl.col("age")
FORMULAS = {
    "site": (["site"], None),
    "site + sex": (["site", "sex"], None),
    "age": ([], [AGE]),
    "site + age + I(age**2)": (["site"], [AGE, AGE**2]),
    "age * sex": (["sex"], [AGE, AGE * (pl.col("sex") == "m")]),
}


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("design", [{}, {"cases": 30}, {"sites": 40}, {"sites": 25, "cases": 12, "levels": 1}], ids=str)
@pytest.mark.parametrize("fpr", [(0, 1), (0.1, 0.5)])
def test_areas_and_their_differences_follow_the_definition(formula, design, fpr):
    frame = cohort(**design)
    options = {"adjust_for": formula, "unit": "unit"} | ({} if fpr == (0, 1) else {"metric": "partial_auc", "fpr": fpr})
    (area, u), (rival, v) = (by_definition(frame, *FORMULAS[formula], fpr, score) for score in ("score", "other"))
    with allowing(DroppedRowsWarning, WithheldWarning):
        found = only(frame.diag.metrics(**options))
        gap = only(frame.diag.compare(score=["score", "other"], reference="other", **options), kind="difference")
        curve = frame.diag.roc(adjust_for=formula)
    close([found["estimate"], found["se"]], [area, np.linalg.norm([*u.values()])], 1e-9)
    close([gap["estimate"], gap["se"]], [area - rival, np.linalg.norm([u[one] - v[one] for one in u])], 1e-9)
    close(curve.diag.area(fpr=fpr)["estimate"], [area])


def test_a_partial_areas_lower_limit_allows_for_its_bias(monkeypatch):
    frame, asked = cohort(rows=300), {"adjust_for": "age", **PARTIAL}
    found = only(frame.diag.metrics(**asked))
    close(only(frame.diag.metrics(goal=found["ci_low"], **asked))["p_goal"], 0.025)
    monkeypatch.setattr(AdjustedArea, "bias", 0.0)
    bare = only(frame.diag.metrics(**asked))
    fall = 0.25 * 0.75 / (2 * found["n_negative"]) * np.sqrt(2 / 0.25)
    close([found["ci_low"], found["ci_high"]], [bare["ci_low"] - fall, bare["ci_high"]])


def test_ties_may_count_nothing():
    frame = cohort(levels=1)
    area, u = by_definition(frame, ["site"], tie=0)
    found = only(frame.diag.auc(adjust_for="site", ties="zero"))
    close([found["estimate"], found["se"]], [area, np.linalg.norm([*u.values()])])


def test_the_curve_has_a_row_at_each_end_of_a_rise_and_two_at_a_jump(backend):
    frame = backend({"truth": [0, 0, 1, 0, 0, 0, 0, 1], "score": [1, 3, 2, 5, 6, 7, 8, 8], "site": [*"aaabbbbb"]})
    curve = plain(frame.diag.roc(adjust_for="site"))
    assert curve.columns == ["curve", "threshold", "fpr", "tpr", "clustered", "adjusted_for"]
    assert curve.select("fpr", "tpr").rows() == [(0, 0), (0.25, 0.5), (0.5, 0.5), (0.5, 1), (1, 1)]
    assert curve["clustered"].all() and curve["threshold"].is_null().all()


@pytest.mark.parametrize("cases", [None, 30])
@pytest.mark.parametrize("options", [{}, {**PARTIAL, "resamples": 50}], ids=["auc", "partial"])
def test_one_stratum_gives_the_plain_result_whatever_other_groups_have(cases, options):
    alone = cohort(sites=1, cases=cases).with_columns(study=0, third=pl.col("other") - AGE / 9)
    both = pl.concat([alone, cohort(1, cases=cases).with_columns(study=1, third=AGE / 1)])
    shared = {"by": "study", "unit": "unit", **options}
    for verb, more in (("metrics", {"goal": 0.1}), ("compare", {"score": ["score", "other", "third"]})):
        adjusted = getattr(both.diag, verb)(adjust_for="site", **shared, **more)
        same(adjusted.filter(study=0).drop("adjusted_for"), getattr(alone.diag, verb)(**shared, **more))


@pytest.mark.parametrize("formula", ["site", "age + sex", "bs(age, df=4)", "age * site"])
def test_a_group_depends_on_its_own_rows_alone(formula, backend):
    parts = [cohort(seed, 200, sites=seed + 2).with_columns(AGE + 9 * seed, study=seed) for seed in range(2)]
    names = {"truth": "ill", "score": "marker", "case": "woman"}
    together = backend(shuffled(pl.concat(parts)).rename(names))
    for verb in ("auc", "roc"):
        apart = pl.concat(getattr(part.diag, verb)(adjust_for=formula, by="study") for part in parts)
        same(getattr(together.diag, verb)(**names, adjust_for=formula, by="study"), apart, 1e-9)


@pytest.mark.parametrize("formula", ["site", "site + age", "bs(age, df=4)"])
def test_a_frequency_counts_as_that_many_cases_on_any_frame(formula):
    frame = cohort(rows=150, sites=40).drop("case", "unit").with_columns(n=1 + AGE % 3)
    expanded = frame[np.repeat(np.arange(150), frame["n"])].drop("n")
    with allowing(DroppedRowsWarning):
        expected = expanded.diag.auc(adjust_for=formula)
        same(frame.diag.auc(adjust_for=formula, weight="n"), expected, 1e-9)
        same(expanded.lazy().diag.auc(adjust_for=formula), expected, 1e-9)
        same(frame.diag.roc(adjust_for=formula, weight="n"), expanded.diag.roc(adjust_for=formula))
        both = {"score": ["score", "other"], "adjust_for": formula}
        same(frame.diag.compare(weight="n", **both), expanded.diag.compare(**both), 1e-7)


def test_like_rows_of_a_case_may_be_merged():
    frame = pl.concat([cohort(cases=30).drop("unit")] * 2)
    same(frame.lazy().diag.auc(adjust_for="site + age"), frame.diag.auc(adjust_for="site + age"), 1e-9)


def test_direction_and_units_change_nothing():
    frame = cohort()
    turned = frame.with_columns(score=(100 - pl.col("score")).cast(pl.UInt8), age=AGE * 1e4 + 1e9)
    for formula in ("site", "age"):
        same(turned.diag.auc(adjust_for=formula, direction="lower"), frame.diag.auc(adjust_for=formula), 1e-9)


def test_thousands_of_matched_pairs_give_the_share_that_the_positive_wins():
    rng, count = np.random.default_rng(0), 20_000
    scores = rng.normal(size=(count, 2)) + rng.normal(size=(count, 1)) * 5 + [0, 1]
    frame = pl.DataFrame({"truth": [0, 1] * count, "score": scores.ravel(), "set": np.arange(2 * count) // 2})
    found, wins = only(frame.diag.auc(adjust_for="C(set)")), scores[:, 1] > scores[:, 0]
    close([found["estimate"], found["se"]], [wins.mean(), wins.std(ddof=1) / np.sqrt(count)])
    with pytest.warns(WithheldWarning, match="partial area is biased") as caught:
        assert only(frame.diag.metrics(adjust_for="C(set)", **PARTIAL))["ci_low"] is None
    assert len(caught) == 1


def test_standardizing_comes_last_and_verdicts_agree_with_the_limits():
    frame, options = cohort(rows=150), {"adjust_for": "site + age", "fpr": (0.1, 0.3)}
    raw, scaled = frame.diag.metrics(metric=["partial_auc", "standardized_partial_auc"], **options).to_dicts()
    for name in ("estimate", "ci_low", "ci_high"):
        close(scaled[name], (1 + (raw[name] - 0.04) / 0.16) / 2)
    for row in (raw, scaled):
        options["metric"] = row["metric"]
        close(frame.diag.metrics(goal=row["ci_low"], **options)["p_goal"], [0.025], 1e-8)
        both = {"score": ["score", "other"], "reference": "other", **options}
        margin = -only(frame.diag.compare(**both), kind="difference")["ci_low"]
        close(only(frame.diag.compare(margin=margin, **both), kind="difference")["p_noninferior"], 0.025, 1e-8)


def test_the_global_test_is_over_all_pairs_whatever_the_reference():
    frame, scores = cohort().with_columns(third=pl.col("score") - AGE), ["score", "other", "third"]
    every = frame.diag.compare(score=scores, adjust_for="site")
    least = min(3 * every.filter(kind="difference")["p_value"].min(), 1)
    for tests in (every, frame.diag.compare(score=scores, adjust_for="site", reference="score")):
        close(only(tests, kind="global")["p_value"], least)


def test_positives_with_no_negative_beside_them_are_left_out():
    frame = cohort()
    more = pl.concat([frame, frame.filter("truth").head(3).with_columns(pl.col("case") + 500, site=pl.lit("far"))])
    for verb, options in (("auc", {}), ("compare", {"score": ["score", "other"]})):
        with pytest.warns(DroppedRowsWarning, match="positives had no negative that agrees on 'site'"):
            found = getattr(more.diag, verb)(adjust_for="site", **options)
        same(found, getattr(frame.diag, verb)(adjust_for="site", **options))


@pytest.mark.parametrize("formula", ["site", "age"])
def test_a_group_of_one_class_is_undefined(formula):
    frame = cohort().with_columns(part=pl.when(AGE < 50).then(pl.col("truth").cast(int)).otherwise(2))
    with pytest.warns(UndefinedWarning):
        assert frame.diag.auc(adjust_for=formula, by="part")["estimate"].is_null().to_list() == [True, True, False]
        assert only(frame.filter("truth").diag.auc(adjust_for=formula))["estimate"] is None
    with allowing(UndefinedWarning):
        areas = frame.diag.roc(adjust_for=formula, by="part").diag.area()
    assert areas["estimate"].is_null().to_list() == [True, True, False]


@pytest.mark.parametrize(
    ("positives", "negatives", "formula", "reason"),
    [(4, 50, "site", "under 5 cases"), (30, 19, "age + I(age**2)", "under 10 negatives for each")],
)
def test_small_studies_get_the_estimate_alone(positives, negatives, formula, reason):
    frame = pl.concat([cohort().filter("truth").head(positives), cohort().filter(truth=False).head(negatives)])
    with pytest.warns(WithheldWarning, match=reason):
        tests = frame.diag.compare(score=["score", "other"], adjust_for=formula, reference="other", margin=0.1)
    assert tests["estimate"].null_count() == 1
    assert tests.select(pl.col("ci_low", "ci_high", "p_value", "noninferior").is_null().all()).row(0) == (True,) * 4


def test_a_few_negatives_that_face_most_positives_count_as_few():
    frame = cohort(rows=400)
    crowded = pl.when("truth").then(pl.col("case") > 20).otherwise(pl.col("truth").not_().cum_sum() <= 3)
    with pytest.warns(WithheldWarning, match="under 5 cases"):
        assert only(frame.with_columns(old=crowded).diag.auc(adjust_for="old"))["ci_low"] is None


@pytest.mark.parametrize("name", ["site", "age"])
def test_a_missing_covariate_is_refused_or_dropped(name, backend):
    frame = cohort().with_columns(pl.when(pl.col("case") > 1).then(name))
    with pytest.raises(InputError, match=f"'{name}' is missing in 2 of 120 rows"):
        backend(frame).diag.auc(score=["score", "other"], adjust_for="site + age")
    with pytest.warns(DroppedRowsWarning):
        found = backend(frame).diag.auc(adjust_for="site + age", missing="drop")
    same(found, frame.drop_nulls().diag.auc(adjust_for="site + age"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust_for": "age + I(age / 7)"}, "cannot be identified"),
        ({"adjust_for": "age + C(decade) + tenth"}, "cannot be identified"),
        ({"adjust_for": "I(score / 3)"}, "fits the scores perfectly"),
        ({"adjust_for": "log(age - 50)"}, "infinite or undefined"),
        ({"adjust_for": "agee"}, "adjust_for"),
        ({"adjust_for": ["age", "sex"]}, "adjust_for=.* is not text"),
        ({"adjust_for": "score ~ age"}, "right-hand side"),
        ({"adjust_for": "age", "metric": "sensitivity", "threshold": 9}, "does not serve 'sensitivity'"),
        ({"adjust_for": "age", "metric": "partial_auc", "tpr": (0.8, 1)}, "range of fpr"),
        ({"adjust_for": "age", "interval": "delong"}, "interval"),
    ],
)
def test_refusals(options, message):
    frame = cohort().with_columns(decade=AGE // 10, tenth=AGE // 10 * 0.1)
    with pytest.raises(InputError, match=message):
        frame.diag.metrics(**options)
    with pytest.raises(InputError, match=message):
        frame.diag.compare(score=["score", "other"], **options)


def test_down_the_chain(backend):
    frame, options = backend(cohort()), {"score": ["score", "other"], "adjust_for": "site + age"}
    curves, areas = frame.diag.roc(**options), frame.diag.auc(**options)
    close(plain(curves.diag.average(over="modality").diag.area())["estimate"], [plain(areas)["estimate"].mean()])
    points = plain(curves.diag.at(fpr=0.2))
    assert points["tpr"].is_between(0, 1).all() and points["threshold"].is_null().all()
    for result in (areas, frame.diag.compare(**options)):
        assert "AUC" in str(plain(result.diag.table()).to_dicts()) and result.diag.plot().to_dict()
    assert f"{plain(areas)['estimate'][0]:.3f}" in curves.diag.plot().to_json()
    assert "AUC" not in curves.diag.at(fpr=[0, 0.5, 1]).diag.plot().to_json()
    for verb in (curves.diag.cutoff, lambda: curves.diag.at(fpr=0.2, interpolate=False)):
        with pytest.raises(InputError, match="no thresholds"):
            verb()
