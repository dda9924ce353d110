"""Probabilities, classes, labels and detectors against other programs' answers."""

import numpy as np
import polars as pl
import pytest

from tests.support import agrees, close, only, plain

RISK = {"truth": "truth", "score": "probability"}
BINNINGS = {"width": "uniform", "count": "quantile"}
DIGITS = {digit: f"p_{digit}" for digit in (1, 3, 5, 8, 9)}
FINDINGS = ["effusion", "edema", "nodule", "fracture"]
AVERAGES = ["macro", "weighted", "micro"]
BOXES = {"box": ["x1", "y1", "x2", "y2"], "label": "label", "duplicates": "false"}


@pytest.mark.parametrize(
    "metric",
    ["brier", "scaled_brier", "log_loss", "observed_expected", "calibration_intercept", "calibration_slope", "ece"],
)
def test_metrics_of_probabilities(metric, study, backend):
    for (binning,), expected in study("risk/metrics").filter(metric=metric).group_by("binning"):
        options = {"binning": BINNINGS[binning]} if binning else {}
        found = backend(study("risk/ratings")).diag.metrics(**RISK, metric=metric, interval=None, **options)
        agrees(found, expected, ["modality"], ["estimate"], 1e-6 if "calibration" in metric else 1e-9)


@pytest.mark.parametrize("binning", [*BINNINGS, "isotonic"])
def test_calibration(binning, study, backend):
    expected = study("risk/isotonic") if binning == "isotonic" else study("risk/bins").filter(binning=binning)
    found = plain(backend(study("risk/ratings")).diag.calibration(**RISK, binning=BINNINGS.get(binning, binning)))
    expected = expected.sort("modality", "x")
    close([*found["predicted"], *found["observed"]], [*expected["x"], *expected["y"]], 1e-9)
    assert binning == "isotonic" or found["n"].equals(expected["n"])


def test_net_benefit(study, backend):
    risks = backend(study("risk/ratings"))
    for (prevalence,), expected in study("risk/net_benefit").group_by("prevalence"):
        options = RISK | {"threshold": expected["threshold"].unique().to_list(), "prevalence": prevalence}
        agrees(risks.diag.decision_curve(**options), expected, ["modality", "threshold"], ["net_benefit", "treat_all"])
        found = plain(risks.diag.metrics(**options, metric="net_benefit", interval=None))
        agrees(found.rename({"estimate": "net_benefit"}), expected, ["modality", "threshold"], ["net_benefit"])


@pytest.fixture(params=["digits", "labels"])
def labelled(request, study, backend):
    """Gives the study's name, its frame, and the arguments that name its labels."""
    if request.param == "digits":
        return "digits", backend(study("digits/ratings")), {"truth": "truth", "score": DIGITS}
    wide = study("labels/ratings")
    own = {model: {f"p_{name}": f"{model}_{name}" for name in FINDINGS} for model in "AB"}
    frame = pl.concat(wide.select("case", *FINDINGS, modality=pl.lit(model), **own[model]) for model in own)
    return "labels", backend(frame), {"truth": FINDINGS, "score": list(own["A"]), "exclude": [-1, None]}


@pytest.mark.parametrize("metric", ["auc", "average_precision"])
def test_labels_and_their_averages(metric, labelled, study):
    name, frame, options = labelled
    expected, options = study(f"{name}/metrics").filter(metric=metric), options | {"metric": metric, "resamples": 20}
    own = expected.drop_nulls("label").with_columns(se="se_delong")
    agrees(frame.diag.metrics(**options), own, ["modality", "label"], ["estimate", "se", "n_positive", "n_negative"])
    averages = expected.filter(pl.col("average").is_in(AVERAGES))
    agrees(
        frame.diag.metrics(**options, average=AVERAGES, interval="jackknife" if metric == "auc" else "bootstrap"),
        averages,
        ["modality", "average"],
        ["estimate", "se", "ci_low", "ci_high"],
    )


def test_two_models_over_their_labels(labelled, study):
    name, frame, options = labelled
    expected = study(f"{name}/compare")
    options |= {"reference": expected["versus"][0]}
    own = expected.drop_nulls("label").with_columns(se="se_delong")
    agrees(frame.diag.compare(**options), own, ["modality", "versus", "label"], ["estimate", "se"])
    averages, numbers = expected.filter(pl.col("average").is_in(AVERAGES)), ["estimate", "se", "p_value", "ci_low"]
    agrees(
        frame.diag.compare(**options, average=AVERAGES, interval="jackknife"),
        averages,
        ["modality", "versus", "average"],
        numbers,
    )


def test_the_largest_score_decides(study, backend):
    digits, expected = backend(study("digits/ratings")), study("digits/metrics")
    for name, metric, average in (
        ("accuracy", "recall", "micro"),
        ("balanced_accuracy", "recall", "macro"),
        ("f1", "f1", "macro"),
    ):
        found = digits.diag.metrics("truth", DIGITS, metric=metric, average=average, interval=None)
        agrees(found, expected.filter(metric=name), ["modality"], ["estimate"])
    cells = study("digits/confusion").rename({"call": "predicted"})
    agrees(digits.diag.crosstab("truth", DIGITS), cells, ["modality", "truth", "predicted"], ["count"])


@pytest.mark.parametrize(("span", "iou"), [("0.5", 0.5), ("0.75", [0.75]), ("0.5:0.95", np.linspace(0.5, 0.95, 10))])
def test_boxes(span, iou, study, backend):
    marks, truth, cases = (backend(study(f"boxes/{name}")) for name in ("marks", "truth", "cases"))
    findings = marks.diag.match(truth, cases=cases, iou=iou, **BOXES)
    for interpolation, metric in (("coco", "coco_ap"), ("none", "average_precision")):
        expected = study("boxes/metrics").filter(pl.col("iou").cast(pl.String) == span, interpolation=interpolation)
        each = plain(findings.diag.metrics(metric=metric, interval=None)).group_by("label").agg(pl.mean("estimate"))
        agrees(each, expected.drop_nulls("label"), ["label"], ["estimate"])
        mean = findings.diag.metrics(metric=metric, average="macro", interval=None)
        close(mean["estimate"], expected.filter(average="macro")["estimate"], 1e-9)
    if ":" not in span:
        counts = (
            plain(findings)
            .group_by("label")
            .agg(**{n: (pl.col("outcome") == n).sum() for n in ("hit", "miss", "false_mark")})
        )
        agrees(counts, study("boxes/counts").filter(iou=float(span)), ["label"], ["hit", "miss", "false_mark"])


@pytest.mark.parametrize("duplicates", ["ignore", "false"])
def test_overlaps_of_masks(duplicates, study, backend):
    marks, truth, overlaps = (backend(study(f"overlaps/{name}")) for name in ("marks", "truth", "overlaps"))
    findings = marks.diag.match(truth, overlaps=overlaps, mark="mark", iou=0.1, duplicates=duplicates)
    expected = study("overlaps/metrics").filter(pl.col("metric") != "picai_score", duplicates=duplicates)
    agrees(findings.diag.metrics(metric=expected["metric"], interval=None), expected, ["metric"], ["estimate"])
    close(
        findings.diag.highest_rating().diag.auc()["estimate"], [only(expected, metric="highest_rating_auc")["estimate"]]
    )
    if duplicates == "ignore":
        rows = plain(findings).filter(pl.col("outcome") != "clear")
        rows = rows.select("case", "mark", pl.when(pl.col("outcome") != "duplicate").then("lesion"), "outcome")
        assert set(rows.rows()) == set(study("overlaps/findings").select(rows.columns).rows())
