"""Likelihood ratios and post-test probabilities of the bands of a score."""

import io

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError
from tests.support import agrees, close, plain, same

COUNTS = pl.DataFrame({"truth": [0, 0, 0, 1, 1, 1], "score": [2, 9, 10] * 2, "n": [30, 15, 5, 2, 6, 12]})
ROWS = COUNTS.select(pl.col("truth", "score").repeat_by("n").explode(empty_as_null=False))
NUMBERS = ["estimate", "se", "ci_low", "ci_high", "n_positive", "n_negative"]


def ratios(result):
    return plain(result).filter(metric="likelihood_ratio")


def test_asah(study, backend):
    found = backend(study("asah/ratings").rename({"outcome": "truth"})).diag.strata(
        score=["s100b", "wfns"], cuts={"s100b": [0.1, 0.2, 0.52], "wfns": None}, positive="Poor", prevalence=0.1
    )
    expected = study("asah/strata").rename({"score": "modality"})
    agrees(found, expected, ["modality", "band", "metric"], [name for name in NUMBERS if name != "se"], 1e-7)


def test_the_numbers_are_those_of_the_definition(backend):
    found = plain(backend(ROWS).diag.strata(cuts=[9, 10]))
    x1, x0 = np.array([2, 6, 12]), np.array([30, 15, 5])
    ratio = (x1 / 20) / (x0 / 50)
    assert ratios(found)["band"].to_list() == ["< 9", "[9, 10)", ">= 10"]
    close(ratios(found)["estimate"], ratio)
    close(ratios(found)["se"], ratio * np.sqrt(1 / x1 - 1 / 20 + 1 / x0 - 1 / 50))
    wilson = pl.DataFrame({"band": [1, 2, 3], "tp": x1, "fp": x0, "tn": 1, "fn": 1}).diag.metrics(metric="ppv")
    same(found.filter(metric="post_test_probability").select(NUMBERS[:4]), wilson.select(NUMBERS[:4]))


@pytest.mark.parametrize(
    ("score", "how", "bands"),
    [
        (pl.col("score"), {}, ["2", "9", "10"]),
        (pl.col("score"), {"direction": "lower"}, ["2", "9", "10"]),
        (pl.col("score"), {"direction": "lower", "cuts": [2, 9]}, ["<= 2", "(2, 9]", "> 9"]),
        (pl.col("score"), {"cuts": np.array([2.5, 9.5])}, ["< 2.5", "[2.5, 9.5)", ">= 9.5"]),
        ((pl.col("score") / 10).cast(pl.Float32), {}, ["0.2", "0.9", "1"]),
        ((pl.col("score") / 10).cast(pl.Float32), {"cuts": [0.9, 1]}, ["< 0.9", "[0.9, 1)", ">= 1"]),
        (None, {}, ["low", "mid", "high"]),
        (None, {"cuts": ["mid", "high"]}, ["< mid", "[mid, high)", ">= high"]),
        (None, {"cuts": ["low", "mid"], "direction": "lower"}, ["<= low", "(low, mid]", "> mid"]),
    ],
)
def test_every_way_to_the_same_bands(score, how, bands, backend):
    words = pl.col("score").replace_strict({2: "low", 9: "mid", 10: "high"}).cast(pl.Enum(["low", "mid", "high"]))
    frame = backend(COUNTS.with_columns(words if score is None else score))
    found = ratios(frame.diag.strata(weight="n", **how))
    assert found["band"].to_list() == bands
    same(found.select(NUMBERS), ratios(ROWS.diag.strata()).select(NUMBERS))


def test_a_group_has_its_own_bands():
    parts = {"a": ROWS.filter(pl.col("score") > 2), "b": ROWS}
    both = pl.concat(rows.with_columns(site=pl.lit(site)) for site, rows in parts.items())
    found = both.lazy().diag.strata(by="site", prevalence=[0.1, 0.5])
    for site, rows in parts.items():
        same(found.filter(site=site).drop("site"), rows.diag.strata(prevalence=[0.1, 0.5]))


def test_an_empty_cell_has_limits_and_an_empty_band_nothing():
    with pytest.warns(dfdiag.UndefinedWarning, match="holds no case"):
        found = ROWS.filter((pl.col("score") < 10) | (pl.col("truth") == 1)).diag.strata(cuts=[10, 11])
    assert found["estimate"].to_list()[2:] == [np.inf, 1, None, None]
    assert found["se"].to_list()[2:] == [None] * 4
    assert found["ci_low"].is_null().to_list() == [False] * 4 + [True] * 2


def test_one_class_has_no_ratio():
    with pytest.warns(dfdiag.UndefinedWarning, match="class is absent"):
        assert ratios(ROWS.filter(truth=1).diag.strata())["estimate"].is_null().all()


def test_copies_of_a_case_do_not_narrow_the_limits():
    once = ROWS.with_row_index("case")
    alone, copied = once.diag.strata(), pl.concat([once] * 3).diag.strata()
    close(copied["estimate"], alone["estimate"])
    assert (copied["ci_low"] <= alone["ci_low"]).all()
    assert (copied["ci_high"] >= alone["ci_high"]).all()
    same(pl.concat([once] * 3).lazy().diag.strata(), copied, 1e-9)


def test_weights_that_count_no_cases():
    halves = ROWS.with_columns(w=0.5 + pl.col("truth"))
    with pytest.warns(dfdiag.WithheldWarning):
        assert halves.diag.strata(weight="w")["ci_low"].is_null().all()
    sampled = halves.diag.strata(weight="w", weight_type="sampling")
    close(sampled["estimate"][1], 3 / 18)
    close(ratios(sampled)["estimate"], ratios(ROWS.diag.strata())["estimate"])
    assert ratios(sampled)["n_positive"].to_list() == [2, 6, 12]


@pytest.mark.parametrize("cuts", [[9, 2], [2, 2], [], [1, np.inf], [np.nan], ["high"], [None]])
def test_cuts_must_be_rising_scores(cuts):
    with pytest.raises(InputError, match="cuts"):
        ROWS.diag.strata(cuts=cuts)


def test_many_scores_need_cuts():
    with pytest.raises(InputError, match="cuts="):
        ROWS.with_row_index("marker").diag.strata(score="marker")


def test_bands_keep_their_order_in_a_saved_table_and_chart():
    saved = pl.read_csv(io.StringIO(ROWS.diag.strata(cuts=[9, 10], prevalence=0.1).write_csv()))
    table, chart = saved.diag.table(percent=True), saved.diag.plot().to_json()
    assert table.columns[:3] == ["band", "positive/negative", "Likelihood ratio (95% CI)"]
    assert table.columns[3:] == ["Post-test probability, prevalence 0.1, % (95% CI)"]
    assert table["band"].to_list() == ["< 9", "[9, 10)", ">= 10"]
    assert chart.index("< 9") < chart.index("[9, 10)") < chart.index(">= 10")
