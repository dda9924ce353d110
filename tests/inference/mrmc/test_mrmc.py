"""Reader studies: the jackknife against really deleting cases, designs, and planning."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from scipy import stats

import dfdiag
from dfdiag import InputError
from dfdiag.errors import DataWarning, InterpretationWarning, WithheldWarning
from tests import oracles, strategies
from tests.support import allowing, close, only, plain, same, shuffled

STUDY = dfdiag.simulate.ratings(3, 12, 10, auc=(0.7, 0.8), levels=6, seed=3).with_columns(
    located=pl.col("case") % 3 > 0
)
MARKS, TRUTH = dfdiag.simulate.marks(2, 7, 7, levels=5, seed=2)
COVARIANCES = ["var", "cov1", "cov2", "cov3"]


def by_deleting(data, cases, **options):
    def estimates(frame):
        return frame.diag.metrics(**options, interval=None)

    covariance = oracles.jackknife_covariance(
        lambda case: estimates(data.filter(pl.col("case") != case))["estimate"], cases
    )
    return oracles.mean_covariances(covariance, estimates(data).select("modality", "reader").rows())


SHAPES = {
    "crossed": STUDY,
    "clustered": STUDY.with_columns(unit="case", case=pl.col("case") % 9),
    "partly crossed": STUDY.filter((pl.col("case") + pl.col("reader")) % 5 > 0),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options",
    [
        {"metric": "auc", "ties": "zero"},
        {"metric": "lroc_area"},
        {"metric": "sensitivity", "threshold": 4},
        {"metric": "fpr", "threshold": 3},
        {"metric": "mcc", "threshold": 4},
        {"metric": "npv", "threshold": 4, "prevalence": 0.2},
        {"metric": "partial_auc", "tpr": (0.5, 1)},
        {"metric": "average_precision"},
        {"metric": "pcl", "fpr": 0.3},
    ],
    ids=lambda options: options["metric"],
)
def test_the_jackknife_of_ratings_equals_deleting_each_case(options, shape):
    data = SHAPES[shape]
    counted = {"sensitivity": data.filter(truth=1), "fpr": data.filter(truth=0)}.get(options["metric"], data)
    with allowing(InterpretationWarning):
        found = data.diag.variance_components(**options, unit="unit" if shape == "clustered" else None)
    close(found.select(COVARIANCES).row(0), by_deleting(data, counted["case"].unique(), **options))


@pytest.mark.parametrize(
    "metric",
    [
        "afroc",
        "wafroc1",
        "highest_rating_auc",
        "froc_area",
        "cpm",
        "lesion_sensitivity",
        "fp_per_case",
        "fp_per_normal_case",
    ],
)
def test_the_jackknife_of_findings_equals_deleting_each_case(metric):
    findings = MARKS.diag.match(TRUTH)
    counted = {"lesion_sensitivity": findings.filter("diseased"), "fp_per_normal_case": findings.filter(diseased=False)}
    expected = by_deleting(findings, counted.get(metric, findings)["case"].unique(), metric=metric)
    close(findings.diag.variance_components(metric=metric).select(COVARIANCES).row(0), expected)


@pytest.mark.parametrize("metric", ["wafroc", "afroc1", "wafroc1"])
@given(study=strategies.free_response(min_each=2))
def test_closed_form_covariances_equal_their_definitions(metric, study):
    marks, truth = study

    def items(without=None):
        kept = [row for row in truth.to_dicts() if row["case"] != without]
        return [oracles.finding_items(marks.filter(reader=reader).to_dicts(), kept, metric) for reader in (1, 2)]

    jackknife = oracles.jackknife_covariance(
        lambda case: [oracles.area(*one) for one in items(case)], truth["case"].unique()
    )
    delong = np.array([[oracles.delong_covariance(one, other) for other in items()] for one in items()])
    for name, expected in (("jackknife", jackknife), ("delong", delong)):
        found = only(marks.diag.match(truth).diag.variance_components(metric=metric, covariance=name))
        close([found["var"], found["cov2"], found["cov1"]], [expected.trace() / 2, expected[0, 1], None])


def test_dbm_is_the_analysis_of_pseudovalues():
    cases = STUDY["case"].unique()
    whole = STUDY.diag.auc(interval=None)["estimate"].to_numpy()
    dropped = np.array([STUDY.filter(pl.col("case") != case).diag.auc(interval=None)["estimate"] for case in cases])
    pseudo = (len(cases) * whole - (len(cases) - 1) * dropped).reshape(-1, 2, 3).mean(axis=2)
    expected = stats.ttest_rel(*pseudo.T)
    found = only(STUDY.diag.mrmc(method="dbm", readers="fixed"), kind="difference")
    close(
        [found["statistic"], found["df"], found["p_value"]], [expected.statistic, expected.df, expected.pvalue], 1e-10
    )


@pytest.mark.parametrize("counts", [(3, 3), (3, 2)])
def test_readers_nested_in_modalities_extend_the_two_sample_t_test(counts, backend):
    nested = STUDY.filter(pl.col("reader") <= pl.col("modality").replace_strict({"A": counts[0], "B": counts[1]}))
    nested = nested.with_columns(reader=pl.format("{}{}", "modality", "reader"))
    areas = [part["estimate"] for part in nested.diag.auc(interval=None).partition_by("modality")]
    expected, fixed = stats.ttest_ind(*areas), plain(backend(nested).diag.mrmc(cases="fixed"))
    close(fixed.select("statistic", "df", "p_value").row(2), [expected.statistic, expected.df, expected.pvalue])
    close(fixed["p_value"][3], expected.pvalue)
    parts = only(nested.diag.variance_components())
    added = 2 * max(parts["cov2"] - parts["cov3"], 0)
    assert added > 0
    close(only(backend(nested).diag.mrmc(), kind="difference")["se"] ** 2, fixed["se"][2] ** 2 + added)


def test_one_modality_alone_has_a_mean_and_no_test(backend):
    expected = only(STUDY.diag.mrmc(), kind="modality", modality="A")
    same(backend(STUDY.filter(modality="A")).diag.mrmc(), pl.DataFrame([expected]))
    assert only(backend(STUDY.filter(modality="A").drop("modality")).diag.mrmc()) == expected | {"modality": None}


def test_studies_subgroups_weights_and_row_order(backend):
    studies = pl.concat(
        dfdiag.simulate.ratings(2 + seed % 2, 9, 9, seed=seed).with_columns(study=seed) for seed in range(4)
    )
    alone = [part.diag.mrmc(by="study") for part in studies.partition_by("study")]
    same(backend(shuffled(studies)).diag.mrmc(by=["study", "modality", "reader"]), pl.concat(alone))
    twice = pl.concat([STUDY, STUDY.filter(pl.col("case") % 2 == 0).with_columns(-pl.col("case"))])
    for options in (
        {},
        {"covariance": "delong"},
        {"covariance": "bootstrap", "resamples": 50},
        {"metric": "average_precision"},
    ):
        weighted = backend(STUDY.with_columns(w=2 - pl.col("case") % 2)).diag.mrmc(weight="w", **options)
        same(weighted, twice.diag.mrmc(**options), 1e-10)


def test_subgroups_of_lesions_are_studies_of_their_own():
    marks, truth = dfdiag.simulate.marks(3, 20, 30)
    findings = marks.diag.match(truth.with_columns(first=pl.col("lesion") == 1))
    found = findings.diag.mrmc(lesion_by="first").filter("first").drop("first")
    firsts = pl.col("lesion").fill_null(1) == 1
    same(found, marks.filter(firsts).diag.match(truth.filter(firsts)).diag.mrmc())


def test_the_three_covariances_are_close():
    study = dfdiag.simulate.ratings(3, 100, 100)
    jackknife, *others = (
        study.diag.mrmc(covariance=name, readers="fixed")["se"][2] for name in ("jackknife", "delong", "bootstrap")
    )
    assert others == pytest.approx([jackknife] * 2, rel=0.05)


def test_non_inferiority_is_one_sided(backend):
    row = only(backend(STUDY).diag.mrmc(reference="B", margin=0.4, limits="t"), kind="difference")
    close(row["p_noninferior"], stats.t.sf((row["estimate"] + 0.4) / row["se"], row["df"]))
    assert row["noninferior"] == (row["ci_low"] > -0.4)


def test_readers_who_agree_exactly_leave_infinite_degrees_of_freedom():
    clones = pl.concat(STUDY.filter(reader=1).with_columns(reader=reader) for reader in range(3))
    row, single = (
        only(clones.diag.mrmc(limits="t"), kind="difference"),
        only(STUDY.filter(reader=1).diag.mrmc(readers="fixed", limits="t"), kind="difference"),
    )
    assert row["df"] > 1e20
    close([row["se"], row["p_value"], row["ci_low"]], [single["se"], single["p_value"], single["ci_low"]])
    assert only(clones.diag.variance_components())["var_reader_modality"] == pytest.approx(0, abs=1e-15)


def test_identical_modalities_get_no_classical_verdict():
    twins = pl.concat(STUDY.filter(modality="A").with_columns(modality=pl.lit(name)) for name in "AB")
    with pytest.warns(DataWarning, match="standard error of 0"):
        found = twins.diag.mrmc(reference="A", margin=0.1, limits="t")
    assert found.select("se", "p_value", "noninferior").rows()[2:] == [(0, None, None), (None, None, None)]


def test_a_reading_with_one_class_makes_its_tests_null():
    with pytest.warns(DataWarning) as caught:
        found = STUDY.filter((pl.col("reader") > 1) | (pl.col("modality") == "A") | (pl.col("truth") == 1)).diag.mrmc()
    assert "(modality='B', reader=1): auc is undefined" in str(caught[-1].message)
    assert found["ci_low"].is_null().to_list() == [False, True, True, True]


def test_standalone_is_the_one_modality_analysis_of_differences(backend):
    panel = STUDY.filter(modality="A")
    found = plain(backend(panel).diag.standalone(algorithm=1, margin=0.5, limits="t"))
    assert found.select("kind", "modality", "versus", "n_readers").rows() == [
        ("modality", "1", None, 1),
        ("modality", "readers", None, 2),
        ("difference", "1", "readers", 2),
    ]
    # An algorithm is a modality in which every reader gives the same answers.
    copies = [panel.filter(reader=1).with_columns(modality=pl.lit("0"), reader=pl.lit(r, pl.Int64)) for r in (2, 3)]
    expected = pl.concat([*copies, panel.filter(pl.col("reader") > 1)]).diag.mrmc(reference="A", margin=0.5, limits="t")
    columns = ["estimate", "se", "df", "p_value", "p_noninferior"]
    close(found.select(columns).row(2), expected.select(columns).row(2), 1e-10)


def test_sample_size_is_the_fewest_cases_with_enough_power(backend):
    pilot = backend(dfdiag.simulate.ratings(5, 40, 40))
    row = only(pilot.diag.sample_size(effect=0.08, n_readers=8, power=0.9))
    fewer, enough = pilot.diag.power(effect=0.08, n_readers=8, n_cases=[row["n_cases"] - 1, row["n_cases"]])["power"]
    assert fewer < 0.9 <= enough == row["power"]
    close(pilot.diag.power(effect=[0, 0.9], n_readers=50, n_cases=10**8)["power"], [0.05, 1], 1e-9)
    assert math.isclose(only(pilot.diag.power(effect=-0.08, n_readers=8, n_cases=row["n_cases"]))["power"], enough)


@pytest.mark.parametrize(
    ("verb", "frame", "options", "message"),
    [
        ("mrmc", STUDY.filter(reader=1), {}, "readers='fixed'"),
        ("mrmc", STUDY, {"readers": "fixed", "cases": "fixed"}, "nothing varies"),
        ("mrmc", STUDY, {"margin": 0.1}, "margin= needs reference="),
        ("mrmc", STUDY.drop("case"), {}, "no column 'case'"),
        ("mrmc", STUDY.drop("case", "modality").with_columns(b="score"), {"score": ["score", "b"]}, "no column 'case'"),
        ("mrmc", STUDY.filter((pl.col("reader") > 1) | (pl.col("modality") == "A")), {}, "1 lacks 'B'"),
        ("mrmc", STUDY, {"metric": "average_precision", "covariance": "delong"}, "is for areas"),
        ("mrmc", STUDY.with_columns(case=pl.int_range(pl.len())), {"method": "dbm"}, "every reader to read every case"),
        ("standalone", STUDY, {"algorithm": 1}, "several modalities"),
        ("standalone", STUDY, {"algorithm": "CAD"}, "algorithm='CAD' is not in column 'reader'"),
        ("power", STUDY.filter(modality="A"), {"effect": 0.1, "n_readers": 5, "n_cases": 9}, "A pilot study needs"),
        ("power", STUDY, {"effect": 0.1, "n_readers": 1, "n_cases": 9}, "n_readers=1"),
    ],
)
def test_what_cannot_be_analysed_is_refused(verb, frame, options, message, backend):
    with pytest.raises(InputError, match=message):
        getattr(backend(frame).diag, verb)(**options)


def test_a_plan_of_the_pilots_own_size_has_the_pilots_error_term_when_cov2_is_below_cov3():
    rng, (modality, reader, case) = np.random.default_rng(6), np.indices((2, 3, 100)).reshape(3, -1)
    score = 1.5 * (case % 2) + 0.7 * rng.normal(size=100)[case] + 0.7 * rng.normal(size=600)
    pilot = pl.DataFrame({"modality": modality, "reader": reader, "case": case, "truth": case % 2, "score": score})
    parts, test = only(pilot.diag.variance_components()), only(pilot.diag.mrmc(), kind="difference")
    assert parts["cov2"] < parts["cov3"]
    expected = stats.ncf.sf(stats.f.ppf(0.95, 1, test["df"]), 1, test["df"], (0.05 / test["se"]) ** 2)
    close(pilot.diag.power(effect=0.05, n_readers=3, n_cases=100)["power"], [expected], 1e-9)
    assert pilot.diag.sample_size(effect=0.05, n_readers=5)["n_cases"].item() == 539


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("mrmc", {"reference": "A", "margin": 0.1}),
        ("mrmc", {"cases": "fixed", "metric": "average_precision"}),
        ("compare", {"by": "reader"}),
        ("compare", {"by": "reader", "metric": ["sensitivity", "f1"], "threshold": 4, "resamples": 20}),
        ("standalone", {"algorithm": 1}),
        ("regress", {"formula": "modality"}),
    ],
)
def test_fractional_weights_give_estimates_alone(verb, options, backend):
    whole = (STUDY.filter(modality="A") if verb == "standalone" else STUDY).with_columns(w=1 + pl.col("case") % 3)
    with pytest.warns(WithheldWarning, match="not all whole numbers"):
        found = plain(getattr(backend(whole.with_columns(pl.col("w") / 7)).diag, verb)(weight="w", **options))
    with allowing(WithheldWarning):
        close(found["estimate"], getattr(whole.diag, verb)(weight="w", **options)["estimate"])
    assert "n_cases" not in found.columns or set(found["n_cases"]) == {22}
    inferred = found.select(pl.col("^se|df|statistic|p_.*|ci_low|ci_high|noninferior$"))
    assert all(column.is_null().all() for column in inferred)


def test_what_is_lacking_is_warned_of(backend):
    sites = pl.concat([STUDY.with_columns(site=1), STUDY.filter(modality="B").with_columns(site=2)])
    with pytest.warns(DataWarning, match=r"site=2.*no reading of the reference 'A'"):
        backend(sites).diag.mrmc(by="site", reference="A")
    eyes = pl.concat([STUDY.with_columns(eye=1), STUDY.with_columns(pl.col("score").reverse(), eye=2)[2:]])
    with pytest.warns(InterpretationWarning, match="lacks 2 readings of 264"):
        backend(eyes).diag.mrmc(unit="eye")
    with pytest.warns(WithheldWarning, match="lr_positive is infinite"):
        backend(STUDY.with_columns(pl.col("score") + 9 * pl.col("truth"))).diag.mrmc(
            metric="lr_positive", threshold=9, cases="fixed"
        )


def test_identical_readers_leave_only_the_cases_error(backend):
    copies = backend(pl.concat(STUDY.filter(reader=1).with_columns(reader=number) for number in range(7)))
    assert set(copies.diag.mrmc(limits="t")["df"]) == set(copies.diag.regress("modality")["df"]) == {math.inf}


GROUP, CASE = pl.col("reader") % 3, pl.col("case")
OVERLAPPING = {
    "two sets of three": GROUP != CASE % 3,
    "a common set": (GROUP == CASE % 4) | (CASE % 4 == 3),
    "another set in each modality": (GROUP + (pl.col("modality") == "B")) % 3 == CASE % 3,
}


@pytest.mark.parametrize("design", OVERLAPPING)
def test_an_overlapping_split_plot_lacks_readings_only_if_it_is_not_whole(design, backend):
    whole = dfdiag.simulate.ratings(6, 24, 24).filter(OVERLAPPING[design])
    assert only(backend(whole).diag.mrmc(), kind="difference")["n_cases"] == 48
    with pytest.warns(InterpretationWarning, match="The design lacks"):
        backend(whole[1:]).diag.mrmc()


def test_a_case_that_two_readers_skip_is_lacking():
    with pytest.warns(InterpretationWarning, match="lacks 4 readings"):
        dfdiag.simulate.ratings(4, 12, 12).remove(pl.col("reader") <= 2, case=1).diag.mrmc()


def test_pooled_takes_numpys_booleans():
    three = dfdiag.simulate.ratings(4, 12, 12, auc=(0.7, 0.8, 0.8))
    for flag in (np.True_, np.False_):
        same(three.diag.mrmc(pooled=flag), three.diag.mrmc(pooled=bool(flag)))
