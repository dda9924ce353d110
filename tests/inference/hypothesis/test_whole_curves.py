"""Bands, validated cutoffs and Venkatraman's tests."""

import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dfdiag
from dfdiag import DataWarning, InputError
from tests.support import close, only, plain, same, shuffled

TWO = dfdiag.simulate.ratings(1, 30, 25, auc=(0.7, 0.85), levels=9).drop("reader")
ONE = TWO.filter(modality="A").drop("modality")


def moved(count, size, errors, side):
    angle = np.clip(
        np.arcsin(np.sqrt((count + 0.5) / (size + 1))) + side * errors / 2 / np.sqrt(size + 1), 0, np.pi / 2
    )
    return np.where(count == (size if side > 0 else 0), count / size, np.sin(angle) ** 2)


@given(st.lists(st.integers(0, 6), min_size=1, max_size=20), st.lists(st.integers(0, 8), min_size=1, max_size=20))
def test_a_band_is_the_envelope_of_seven_moved_curves(normal, diseased):
    frame = pl.DataFrame({"truth": [0] * len(normal) + [1] * len(diseased), "score": normal + diseased})
    curve = frame.diag.roc(band="pointwise")
    for side, name, extreme in ((-1, "tpr_low", np.min), (1, "tpr_high", np.max)):
        heights = []
        for angle in np.radians(range(0, 91, 15)):
            x = moved(curve["fp"].to_numpy(), len(normal), 1.959963984540054 * np.cos(angle), -side)
            y = moved(curve["tp"].to_numpy(), len(diseased), 1.959963984540054 * np.sin(angle), side)
            x, y = np.r_[0, x, 1], np.r_[0, y, 1]
            heights.append(
                [
                    extreme(y[on]) if (on := np.isclose(x, at, 1e-12, 1e-15)).any() else np.interp(at, x, y)
                    for at in curve["fpr"]
                ]
            )
        close(curve[name], extreme(heights, axis=0), 1e-9)


def test_copies_of_a_row_within_its_case_add_nothing(backend):
    tripled = backend(pl.concat([TWO] * 3)).diag.roc(band="simultaneous")
    same(plain(tripled).drop("tp", "fp", "clustered"), TWO.diag.roc(band="simultaneous").drop("tp", "fp"), 1e-9)
    with pytest.warns(DataWarning, match="pooled"):
        assert TWO.diag.roc(by=[], band="pointwise")["tpr_low"].is_null().all()


@pytest.mark.parametrize(("verb", "options"), [("froc", {}), ("afroc", {}), ("afroc", {"weighted": True})])
def test_bands_of_findings_nest_round_the_curve_and_are_drawn(verb, options, backend):
    marks, truth = dfdiag.simulate.marks(1, 30, 30)
    call = getattr(backend(marks.diag.match(truth)).diag, verb)
    inner, outer = (plain(call(band=band, **options)) for band in ("pointwise", "simultaneous"))
    same(inner.drop("tpr_low", "tpr_high", "interval", "ci_level"), call(**options))
    heights = np.array([outer["tpr_low"], inner["tpr_low"], inner["tpr"], inner["tpr_high"], outer["tpr_high"]])
    assert (np.diff(heights, axis=0) >= 0).all() and np.ptp(heights, axis=0).mean() > 0.2
    assert inner.diag.plot().to_dict()["layer"][0]["mark"]["type"] == "area"


@pytest.mark.parametrize("options", [{}, {"method": "closest"}, {"min_specificity": 0.8}])
def test_validation_agrees_with_choosing_again_in_resampled_frames(options, backend):
    rng, curve = np.random.default_rng(0), ONE.diag.roc()
    rows = np.hstack([rng.integers(*ends, (3000, ends[1] - ends[0])) for ends in ((0, 30), (30, 55))])
    again = ONE.drop("case")[rows.ravel()].with_columns(draw=pl.int_range(pl.len()) // 55).diag.roc(by="draw")
    best = again.diag.cutoff(**options).unique("draw", keep="first").join(curve, on="threshold", nulls_equal=True)
    row = only(backend(curve).diag.cutoff(**options, validate=True, resamples=20_000))
    close(row["sensitivity"] - row["sensitivity_corrected"], (best["tpr"] - best["tpr_right"]).mean(), 0.006)
    close(row["specificity"] - row["specificity_corrected"], (best["fpr_right"] - best["fpr"]).mean(), 0.006)
    assert row["threshold_low"] <= row["threshold"] <= (row["threshold_high"] or np.inf)


def test_validation_mirrors_with_the_direction_and_prunes_a_long_curve_harmlessly(monkeypatch):
    long = dfdiag.simulate.ratings(1, 2000, 2000, auc=0.9)
    found = only(long.diag.roc().diag.cutoff(validate=True)[0])
    mirrored = only(long.diag.roc(score=-pl.col("score"), direction="lower").diag.cutoff(validate=True)[0])
    assert (mirrored["threshold_low"], mirrored["threshold_high"]) == (
        -found["threshold_high"],
        -found["threshold_low"],
    )
    monkeypatch.setattr("dfdiag.inference.optimism.STRAY", 100)
    whole = only(long.diag.roc().diag.cutoff(validate=True)[0])
    close(found["sensitivity_corrected"], whole["sensitivity_corrected"], 0.001)
    close([found["threshold_low"], found["threshold_high"]], [whole["threshold_low"], whole["threshold_high"]], 0.05)


def test_the_paired_test_of_whole_curves_against_every_permutation(backend):
    truth, ranks = np.array([0, 0, 1, 0, 1, 1, 0, 1]), np.array([[1, 2, 3, 4, 5, 6, 7, 8], [5, 7, 2, 8, 4, 1, 6, 3]])

    def so_far(own):
        return np.cumsum([truth[own == rank].mean() for rank in np.sort(own)])

    def statistic(swap):
        return 2 * np.abs(so_far(np.where(swap, *ranks[::-1])) - so_far(np.where(swap, *ranks))).sum()

    every = np.array([statistic(swap) for swap in itertools.product([False, True], repeat=8)])
    frame = backend({"truth": truth, "a": ranks[0], "b": ranks[1]})
    row = only(frame.diag.compare(score=["a", "b"], metric="roc", resamples=20_000))
    close(row["statistic"], every[0])
    close(row["p_value"], np.mean(every >= every[0] - 1e-9), 0.01)


@pytest.mark.parametrize("paired", [True, False])
def test_whole_curves_ignore_row_order_take_weights_and_go_beside_other_metrics(paired):
    frame = TWO if paired else TWO.filter((pl.col("modality") == "A") == (pl.col("case") % 2 == 0))
    options = {"metric": ["roc", "auc"], "resamples": 200}
    same(shuffled(frame).diag.compare(**options), frame.diag.compare(**options))
    twice = pl.concat([frame, frame.with_columns(pl.col("case") + 100)]).diag.compare(**options)
    same(frame.with_columns(n=2).diag.compare(**options, weight="n"), twice)
    assert twice.diag.plot().to_dict()


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (TWO[1:], {}, "share some"),
        (TWO.with_columns(unit="case", case=pl.col("case") // 2), {"unit": "unit"}, "one row"),
    ],
)
@pytest.mark.filterwarnings("ignore:The design lacks")
def test_whole_curves_refuse_cases_that_cannot_be_permuted(frame, options, message):
    with pytest.raises(InputError, match=message):
        frame.diag.compare(metric="roc", **options)
