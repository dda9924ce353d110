import contextlib

import polars as pl
import pytest

from dfdiag.errors import InterpretationWarning
from tests.support import agrees, close, only, plain

ROW = ["kind", "modality", "versus"]
NUMBERS = ["estimate", "se", "df", "statistic", "p_value", "ci_low", "ci_high"]
CALL = ["metric", "readers", "cases", "covariance", "method"]
OPTIONS = {"sensitivity": {"threshold": 3}, "specificity": {"threshold": 3}, "partial_auc": {"fpr": (0, 0.2)}}
CLASSICAL = {"limits": "t", "pooled": True}
COMPONENTS = ["var", "cov1", "cov2", "cov3", "var_reader", "var_reader_modality"]


@pytest.fixture
def load(study, matched, backend):
    def read(name):
        return (
            matched(name) if name in ("tony", "fed") else backend(study(f"{name}/ratings").rename({"rating": "score"}))
        )

    return read


@pytest.mark.parametrize("name", ["tony", "fed", "vandyke", "kundel"])
def test_every_mrmc_table(name, study, load):
    data = load(name)
    for call, expected in study(f"{name}/mrmc").group_by(CALL):
        found = data.diag.mrmc(**dict(zip(CALL, call, strict=True)), **CLASSICAL, **OPTIONS.get(call[0], {}))
        assert len(found) == len(expected)
        agrees(found, expected, ROW, NUMBERS)


@pytest.mark.parametrize("name", ["tony", "fed", "vandyke"])
def test_variance_components(name, study, load):
    expected = study(f"{name}/variance")
    agrees(load(name).diag.variance_components(metric=expected["metric"]), expected, ["metric"], COMPONENTS, 1e-12)


DESIGNS = {
    "cases_in_readers": lambda frame: frame.with_columns(case=pl.format("{}-{}", "reader", "case")),
    "cases_in_modalities": lambda frame: frame.with_columns(case=pl.format("{}-{}", "modality", "case")),
    "split_plot": lambda frame: frame.filter((pl.col("reader") <= 2) == (pl.col("case") % 2 == 0)),
    "partly_crossed": lambda frame: frame.filter((pl.col("reader") + pl.col("case")) % 7 != 0),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_designs_are_recognised(design, study, backend):
    ratings = backend(DESIGNS[design](study("vandyke/ratings")))
    warning = pytest.warns(InterpretationWarning, match="lacks 162 readings of 1,140")
    with warning if design == "partly_crossed" else contextlib.nullcontext():
        found = ratings.diag.mrmc(score="rating", limits="t")
    agrees(found, study("vandyke/designs").filter(design=design), ROW, NUMBERS)


def test_readers_nested_in_modalities_follow_hillis_where_the_reference_does_not(study, backend):
    ratings = backend(study("vandyke/ratings").with_columns(reader=pl.format("{}-{}", "modality", "reader")))
    found, expected = (
        ratings.diag.mrmc(score="rating", limits="t"),
        study("vandyke/designs").filter(design="readers_in_modalities"),
    )
    agrees(found, expected.filter(kind="modality"), ROW, NUMBERS)
    agrees(found, expected, ROW, ["estimate"])

    parts = only(ratings.diag.variance_components(score="rating"))
    areas = plain(ratings.diag.auc(score="rating", interval=None))
    mean_square = areas.group_by("modality").agg(pl.col("estimate").var())["estimate"].mean()
    between = parts["cov2"] - parts["cov3"]

    def se_and_df(error):
        return [(2 * error / 5) ** 0.5, 8 * (error / mean_square) ** 2]

    ours, theirs = only(found, kind="difference"), only(expected, kind="difference")
    close([ours["se"], ours["df"]], se_and_df(mean_square + 5 * between))
    close(ours["se"], 0.03231880107133709)
    # The reference takes the cases' share away, so that sampling them would make the difference more certain.
    close([theirs["se"], theirs["df"]], se_and_df(mean_square - 4 * between), 1e-9)
    assert theirs["se"] < only(ratings.diag.mrmc(score="rating", cases="fixed"), kind="difference")["se"]


def test_power_and_sample_size(study, load):
    power = load("vandyke").diag.power(effect=[0.03, 0.05], n_readers=[4, 6, 10], n_cases=[100, 251, 500])
    agrees(power, study("vandyke/power"), ["effect", "n_readers", "n_cases"], ["power"])
    sizes = load("vandyke").diag.sample_size(effect=0.05, n_readers=[2, 5, 6, 8, 10])
    agrees(sizes, study("vandyke/sample_size"), ["effect", "n_readers"], ["n_cases", "power"])
    assert only(sizes, n_readers=2)["n_cases"] is None


@pytest.mark.parametrize("options", [{"metric": "auc"}, {"metric": "pcl", "fpr": 0.21}])
def test_an_algorithm_against_radiologists(options, study, load):
    found = load("nico").diag.standalone(algorithm="CAD", limits="t", **options)
    expected = study("nico/standalone").filter(metric=options["metric"]).with_columns(kind=pl.lit("difference"))
    agrees(found, expected, ["kind"], NUMBERS)


def test_the_published_regression(load):
    fitted = load("tony").diag.regress("modality", reference={"modality": "DM"}, ties="zero", readers="fixed")
    row = only(fitted, term="modality[T.BT]")
    assert (round(row["estimate"], 6), round(row["ci_low"], 4), round(row["ci_high"], 4)) == (0.144408, 0.0743, 0.2145)


def test_the_regression_with_random_readers_is_mrmc_with_delong(load):
    row = only(load("tony").diag.regress("modality", reference={"modality": "DM"}), term="modality[T.BT]")
    assert (round(row["se"], 8), round(row["df"], 4)) == (0.03109936, 22.8969)
    expected = only(load("tony").diag.mrmc(reference="DM", covariance="delong", limits="t"), kind="difference")
    close([row[name] for name in NUMBERS], [expected[name] for name in NUMBERS], 1e-10)


def test_plans_from_a_crossed_and_a_split_plot_pilot(study, backend):
    ratings = study("vandyke/ratings").rename({"rating": "score"})
    pilots = {"crossed": backend(ratings), "split_plot": backend(DESIGNS["split_plot"](ratings))}
    for row in study("vandyke/plans").to_dicts():
        plan = {name: row[name] for name in ("effect", "margin", "n_readers", "blocks", "prevalence")}
        pilot = pilots[row["pilot"]]
        close(only(pilot.diag.power(**plan, n_cases=200))["power"], row["power_at_200"], 1e-9)
        close(
            plain(pilot.diag.sample_size(**plan)).select("n_cases", "power").row(0),
            [row["n_cases"], row["power"]],
            1e-9,
        )


@pytest.mark.parametrize("readers", ["random", "fixed"])
def test_an_error_term_for_each_pair(readers, study, load):
    found = load("kundel").diag.mrmc(readers=readers, limits="t")
    agrees(found, study("kundel/pairs").filter(readers=readers), ROW, NUMBERS)
    pooled = plain(load("kundel").diag.mrmc(readers=readers, **CLASSICAL))
    agrees(found, pooled.filter(pl.col("kind") != "difference"), ROW, NUMBERS)


def test_logit_limits(load):
    found = plain(load("vandyke").diag.mrmc(limits="logit", reference=2, margin=0.1))
    close(found.select("ci_low", "ci_high").row(1), [0.87297271, 0.97354394], 5e-9)
    close(found.select("ci_low", "ci_high", "p_noninferior").row(2), [-0.11570229, -0.00344478, 0.04675762], 5e-9)
