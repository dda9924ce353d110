"""Tables and charts say what the result states: its level, its band, its better side and what it compared."""

import io
import json
import re
from functools import cache

import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import dfdiag
from dfdiag import InferredColumnWarning, InputError, WithheldWarning
from tests.support import allowing

STUDY = dfdiag.simulate.ratings(n_readers=3, n_normal=30, n_diseased=20, levels=5)
ONE = STUDY.filter(reader=1)
RISKS = ONE.with_columns(pl.col("score") / 6)
MARKS, TRUTH = dfdiag.simulate.marks(n_readers=1, n_normal=20, n_diseased=20, false_marks=3)
FINDINGS = MARKS.diag.match(TRUTH)
DATED = ONE.with_columns(month=pl.date(2025, pl.col("case") % 2 + 1, 1))
ESTIMATES = {
    "auc": lambda level: ONE.diag.auc(level=level),
    "logit": lambda level: ONE.diag.auc(interval="logit", level=level),
    "wilson": lambda level: ONE.diag.metrics(metric="sensitivity", threshold=[3, 4], goal=0.5, level=level),
    "exact": lambda level: ONE.diag.metrics(metric="npv", threshold=3, interval="exact", level=level),
    "ratio": lambda level: ONE.diag.metrics(metric="odds_ratio", threshold=3, level=level),
    "bootstrap": lambda level: ONE.diag.metrics(metric="partial_auc", fpr=(0, 0.5), level=level),
    "findings": lambda level: FINDINGS.diag.metrics(level=level),
    "by month": lambda level: DATED.diag.auc(by=["modality", "month"], level=level),
    "compare": lambda level: ONE.diag.compare(metric=["auc", "specificity"], threshold=3, level=level).diag.adjust(),
    "mrmc": lambda level: STUDY.diag.mrmc(reference="A", margin=0.05, level=level),
    "ustat": lambda level: STUDY.diag.mrmc(method="ustat", level=level),
    "standalone": lambda level: STUDY.filter(modality="A").diag.standalone(algorithm=1, level=level),
    "regress": lambda level: STUDY.diag.regress("modality", level=level),
    "fit": lambda level: ONE.diag.fit(level=level),
    "agreement": lambda level: STUDY.diag.agreement(level=level),
}
BANDS = {
    "pointwise": lambda level: ONE.diag.roc(band="pointwise", level=level),
    "simultaneous": lambda level: ONE.diag.roc(band="simultaneous", level=level),
    "afroc": lambda level: FINDINGS.diag.afroc(band="pointwise", level=level),
    "froc": lambda level: FINDINGS.diag.froc(band="pointwise", level=level),
    "calibration": lambda level: RISKS.diag.calibration(bins=3, level=level),
}


def drawn(frame, **options):
    return json.dumps(frame.diag.plot(**options).to_dict(validate=False), ensure_ascii=False)


def levels_in(text):
    return set(re.findall(r"([\d.]+%) (?:CI|\w* ?confidence band)", str(text)))


def copies(result):
    saved = result.write_csv().encode()
    return [result, result.to_pandas(), pl.read_csv(io.BytesIO(saved)), pd.read_csv(io.BytesIO(saved))]


@pytest.mark.parametrize(("level", "copy"), [(0.8, 1), (0.9, 2), (0.95, 3)])
@pytest.mark.parametrize("name", ESTIMATES | BANDS)
def test_headers_and_captions_state_the_true_level(name, level, copy):
    """Charts are slow, so at each level only the result and one of its copies are drawn."""
    with allowing(WithheldWarning, InferredColumnWarning):
        result = (ESTIMATES | BANDS)[name](level)
    frames = copies(result)
    headers = [list(frame.diag.table().columns) for frame in frames if name in ESTIMATES]
    for text in [*headers, drawn(result), drawn(frames[copy])]:
        assert levels_in(text) == {f"{level:.0%}"}


@pytest.mark.parametrize("band", ["pointwise", "simultaneous"])
def test_a_band_is_named_by_its_kind_and_claims_less_without_its_columns(band):
    roc = BANDS[band](0.9)
    assert f"Shaded: 90% {band} confidence band" in drawn(roc)
    assert "Shaded: confidence band" in drawn(roc.drop("ci_level", "interval"))
    assert "Shaded: 90% confidence band" in drawn(roc.drop("ci_level", "interval"), level=0.9)


def test_a_level_fills_in_for_a_missing_column_and_may_not_contradict_it():
    areas = ONE.diag.auc(level=0.9)
    bare = areas.drop("ci_level")
    assert bare.diag.table().columns[-1] == "AUC (CI)"
    assert "AUC (CI)" in drawn(bare)
    assert bare.diag.table(level=0.9).equals(areas.diag.table(level=0.9))
    assert drawn(bare, level=0.9) == drawn(areas)
    roc = ONE.diag.roc()
    for show in (areas.diag.table, areas.diag.plot, lambda level: roc.diag.plot(estimates=areas, level=level)):
        with pytest.raises(InputError, match=r"level=0.95 contradicts the column 'ci_level', which says 0.9"):
            show(level=0.95)


def test_stacked_levels_are_each_stated():
    first, second = (ONE.filter(modality=name).diag.auc(level=level) for name, level in (("A", 0.8), ("B", 0.95)))
    stack = pl.concat([first, second])
    table = stack.diag.table()
    assert table["AUC (80% CI)"].to_list() == [first.diag.table()[0, -1], "–"]
    assert table["AUC (95% CI)"].to_list() == ["–", second.diag.table()[0, -1]]
    forest = drawn(stack)
    assert "AUC (CI)" in forest
    assert f"{table[0, -2]}, 80% CI" in forest
    assert f"{table[1, -1]}, 95% CI" in forest
    legend = drawn(ONE.diag.roc(), estimates=stack)
    assert re.search(r"A \(AUC [\d.]+, 80% CI 0", legend)
    assert re.search(r"B \(AUC [\d.]+, 95% CI 0", legend)


def legend_limits(roc, **options):
    labels = roc.diag.plot(**options).to_dict(validate=False)["encoding"]["color"]["scale"]["domain"]
    return [re.findall(r"[\d.]+–[\d.]+", label) for label in labels if "AUC" in label]


def limits(areas):
    return [[f"{low:.3f}–{high:.3f}"] for low, high in areas.select("ci_low", "ci_high").rows()]


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_roc_legend_has_the_limits_that_auc_gives(level):
    assert legend_limits(ONE.diag.roc(), level=level) == limits(ONE.diag.auc(level=level))


def test_a_legend_does_not_take_the_limits_of_another_metric_that_equals_the_area():
    calls = pl.DataFrame({"truth": [0] * 10 + [1] * 10, "score": [0] * 8 + [1] * 2 + [0] * 2 + [1] * 8})
    estimates = calls.diag.metrics(metric=["sensitivity", "auc"], threshold=1)
    area = "0.800, {ci_low:.3f}–{ci_high:.3f}".format(**estimates.row(1, named=True))
    for first in ("sensitivity", "own"):
        assert area in drawn(calls.diag.roc(), estimates=estimates.with_columns(metric=pl.Series([first, "auc"])))
    with pytest.raises(InputError, match="has no row with the keys and the area"):
        calls.diag.roc().diag.plot(estimates=estimates.head(1))


def test_only_the_curves_of_independent_cases_get_limits_from_their_counts():
    paired = ONE.with_columns(case=pl.when(modality="A").then(100 + (pl.col("case") + 1) // 2).otherwise("case"))
    with allowing(WithheldWarning, InferredColumnWarning):
        roc, areas = paired.diag.roc(), paired.diag.auc(level=0.9)
    for frame in copies(roc):
        assert legend_limits(frame) == [[], limits(ONE.diag.auc())[1]]
    assert legend_limits(roc, estimates=areas) == limits(areas)
    assert levels_in(drawn(roc, estimates=areas)) == {"90%"}
    weighted = ONE.with_columns(w=2).diag.roc(weight="w", weight_type="sampling")
    assert legend_limits(weighted) == [[], []]


def test_a_cut_froc_curve_has_no_cpm_and_is_not_continued():
    froc = FINDINGS.filter(modality="A").diag.froc()
    whole, cut = drawn(froc, scale="log2"), drawn(froc.filter(pl.col("fp_per_case") < 1), scale="log2")
    assert re.search(r"CPM 0\.\d+", whole)
    assert '"continuation"' in whole
    assert not re.search(r"CPM 0\.\d+", cut)
    assert '"continuation"' not in cut
    assert "the curve was cut" in cut


def margins(test):
    return [float(x) for x in re.findall(r'"role": "rule", "x": ([-\d.]+)', drawn(test))]


@pytest.mark.parametrize("lower_is_better", [True, False])
def test_a_margin_is_drawn_on_the_worse_side_or_not_at_all(lower_is_better):
    mine = dfdiag.Metric.of_counts("mine", lambda tp, fp, tn, fn: fp / (fp + tn), lower_is_better)
    test = ONE.diag.compare(metric=mine, threshold=3, reference="A", margin=0.1)
    assert margins(test) == [0.1 if lower_is_better else -0.1]
    assert margins(test.drop("better")) == []
    named = test.drop("better").with_columns(metric=pl.lit("fpr" if lower_is_better else "auc"))
    assert margins(named) == margins(test)


def test_what_was_compared_keeps_its_name(backend):
    doses = ONE.with_columns(dose=pl.col("modality").replace_strict({"A": 1, "B": 2})).drop("modality")
    test = backend(doses.diag.compare(modality="dose"))
    assert list(test.diag.table()["dose"]) == ["1", "2", "dose 1 − dose 2"]
    assert list(test.diag.table(columns="dose").columns)[:3] == ["metric", "1", "2"]
    assert re.search(r"dose 1 \S+ dose 2", drawn(test))
    assert "Dose" in drawn(test, color="dose")
    assert "modality" not in drawn(test).lower()


def test_a_metrics_label_comes_from_its_row():
    def result(label):
        mine = dfdiag.Metric.of_counts("mine", lambda tp, fp, tn, fn: tp / (tp + fn), label=label)
        return ONE.diag.metrics(metric=mine, threshold=3, interval=None)

    first, _ = result("Hit rate"), result("Something else")
    for frame in copies(first):
        assert frame.diag.table().columns[-1] == "Hit rate"
        assert "Hit rate" in drawn(frame)


def test_a_tooltip_says_when_lower_scores_are_positive():
    for verb, options in (("roc", {}), ("confusion", {"threshold": 3})):
        with allowing(WithheldWarning, InferredColumnWarning):
            result = getattr(ONE.diag, verb)(direction="lower", **options)
        assert '"direction": "lower"' in drawn(result, points=verb == "confusion")


KEYED = {
    "estimates": lambda: ONE.diag.metrics(metric=["auc", "ppv"], threshold=[2, 3], interval=None),
    "by month": lambda: DATED.diag.auc(by=["modality", "month"]),
    "test": lambda: STUDY.diag.compare(by="reader").rename({"reader": "key"}),
    "regression": lambda: stacked(STUDY.diag.regress("modality")),
    "fit": lambda: ONE.diag.fit(),
    "pairs": lambda: STUDY.diag.agreement(pairs=True),
    "components": lambda: stacked(STUDY.diag.variance_components()),
    "plan": lambda: stacked(STUDY.diag.power(effect=0.1, n_readers=4, n_cases=[50, 100])),
    "single plan": lambda: stacked(pl.from_pandas(dfdiag.plan.sample_size("sensitivity", expected=0.9, width=0.1))),
    "roc": lambda: ONE.diag.roc(),
    "smooth": lambda: ONE.diag.fit().diag.curve(),
    "at": lambda: ONE.diag.roc().diag.at(fpr=0.1),
    "decision": lambda: RISKS.diag.decision_curve(),
    "2x2": lambda: ONE.diag.confusion(threshold=3),
    "thresholds": lambda: ONE.diag.confusion(threshold=[2, 3]),
    "crosstab": lambda: ONE.diag.crosstab("truth", "score", by="modality"),
    "findings": lambda: FINDINGS,
}
NAMES = re.findall(
    r"\w+",
    """term total margin kind count goal threshold model component curve fpr converged tp sensitivity versus metric
    measure average iou prevalence n_curves ci_level ci_low tpr_low p_value better compared clustered last direction
    interval weight_type metric_label blocks level ppv n estimate truth outcome""",
)

TEMPTING = {
    "estimates": "term total margin kind count goal model converged curve",
    "by month": "kind term",
    "test": "term threshold",
    "components": "component",
    "plan": "margin",
    "single plan": "goal",
    "smooth": "tp sensitivity metric n_curves",
    "roc": "clustered tpr_low",
    "2x2": "curve prevalence",
    "thresholds": "measure",
}


def stacked(result):
    return pl.concat([result.select(pl.lit(name).alias("key"), pl.all()) for name in "AB"])


@cache
def keyed(kind):
    """Give a result whose first key is `qqq`, with values that the library would reword if they were its own."""
    with allowing(WithheldWarning, InferredColumnWarning):
        result = KEYED[kind]()
    key = result.columns[0]
    values = pl.col(key).cast(pl.String).replace({"A": "auc", "B": "pr", "1": "auc", "2": "C(x)[T.pr]", "3": "var"})
    return result.with_columns(values).rename({key: "qqq"})


def shown(result):
    """Give all that a table and a chart hold, less letter case and the room that the key's name takes."""
    text = drawn(result) + (result.diag.table().write_csv() if "estimate" in result.columns[1:] else "")
    text = re.sub(r'"(at|labelPadding)": [-\d.]+|data-\w+|(?<=measure) (?=")', "", text)
    return text.lower().replace("_", " ")


@cache
def baseline(kind):
    return shown(keyed(kind))


def check_renamed(kind, name):
    assert shown(keyed(kind).rename({"qqq": name})) == baseline(kind).replace("qqq", name.replace("_", " "))


@given(st.sampled_from([*KEYED]), st.sampled_from(NAMES))
def test_renaming_a_key_changes_nothing_but_that_word(kind, name):
    assume(name not in keyed(kind).columns)
    check_renamed(kind, name)


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind, names in TEMPTING.items() for name in names.split()])
def test_a_key_is_not_taken_for_a_column_that_its_kind_of_result_may_have(kind, name):
    check_renamed(kind, name)


def test_a_calibration_curve_s_band_is_called_pointwise():
    risks = pl.DataFrame({"truth": [0, 0, 1, 0, 1, 1] * 5, "score": [0.1, 0.2, 0.3, 0.6, 0.7, 0.9] * 5})
    assert "Shaded: 95% pointwise confidence band" in drawn(risks.diag.calibration(bins=2))
