"""U-statistics, metrics without a truth, and agreement, on Van Dyke's study."""

import polars as pl
import pytest

import dfdiag
from dfdiag.errors import InterpretationWarning
from tests.real_studies.test_reader_studies import CALL, DESIGNS, NUMBERS, OPTIONS, ROW
from tests.support import agrees, allowing, close, only, plain

pytestmark = pytest.mark.filterwarnings("ignore:.*The design lacks")

SHAPES = DESIGNS | {
    "crossed": lambda frame: frame,
    "complete": lambda frame: frame,
    "missing_modality": lambda frame: frame.filter((pl.col("reader") != 5) | (pl.col("modality") != 2)),
    "no_threes": lambda frame: frame.with_columns(pl.col("score").replace(3, 2)),
}


@pytest.fixture
def vandyke(study, backend):
    return lambda shape="crossed": backend(SHAPES[shape](study("vandyke/ratings").rename({"rating": "score"})))


@pytest.mark.parametrize("name", ["unbiased", "ustat"])
def test_every_table(name, study, vandyke):
    answers = study(f"vandyke/{name}")
    for (*call, shape), expected in answers.group_by(*CALL, "design" if name == "ustat" else pl.lit("crossed")):
        with allowing(InterpretationWarning):
            found = vandyke(shape).diag.mrmc(
                **dict(zip(CALL, call, strict=True)), limits="t", **OPTIONS.get(call[0], {})
            )
        assert len(found) == len(expected)
        agrees(found, expected, ROW, NUMBERS)


def difference(found, *names):
    row = only(found, kind="difference")
    return [row[name] for name in names]


def test_the_worked_values(vandyke, matched):
    gaps = vandyke("partly_crossed")
    close(difference(gaps.diag.mrmc(covariance="unbiased"), "se", "df"), [0.01858821, 40.209536], 2e-8)
    close(difference(matched("tony").diag.mrmc(covariance="unbiased"), "se", "df"), [0.03109594, 22.886853], 2e-8)
    close(difference(gaps.diag.mrmc(method="imrmc"), "estimate", "se", "df"), [-0.0423292, 0.01868817, 20.680257], 2e-8)
    blind = plain(vandyke()).drop("truth")
    close(
        difference(blind.diag.mrmc(metric="mean_score"), "estimate", "se", "df"),
        [-0.16315789, 0.10595719, 5.724879],
        1e-7,
    )
    close(
        difference(blind.diag.mrmc(metric="call_rate", threshold=3), "estimate", "se"), [-0.04736842, 0.02348369], 1e-8
    )


def test_a_negative_variance_falls_back_on_the_readers(vandyke):
    with pytest.warns(InterpretationWarning, match="variance of 1 less 2 in auc is not positive"):
        found = plain(vandyke()).filter(pl.col("reader").is_in([3, 4])).diag.mrmc(method="ustat", limits="t")
    close(difference(found, "se", "df"), [0.0041868, 1], 1e-8)


def test_the_modified_large_sample_limits_of_an_icc(vandyke):
    first = plain(vandyke().diag.agreement(metric="icc_2_1")).select("estimate", "ci_low", "ci_high").row(0)
    close(first, [0.72930200, 0.62014654, 0.78872475], 1e-8)


def test_agreement(study, vandyke):
    call = ["design", "threshold", "categories", "metric", "weights", pl.col("reader").is_not_null()]
    for (shape, threshold, scale, metric, weights, pairs), expected in study("vandyke/agreement").group_by(call):
        declared = [1, 2, 3, 4, 5] if (shape, scale) == ("no_threes", "1 2 3 4 5") else None
        classical = "mcgraw_wong" if metric.startswith("icc") else "t"
        with allowing(dfdiag.DroppedRowsWarning):
            found = vandyke(shape).diag.agreement(
                metric=metric,
                weights=weights,
                threshold=threshold,
                pairs=pairs,
                categories=declared,
                interval=classical,
            )
        keys = ["modality", "reader", "versus"] if pairs else ["modality"]
        agrees(found, expected, keys, ["estimate", "se", "ci_low", "ci_high", "n_readers", "n_cases"])
