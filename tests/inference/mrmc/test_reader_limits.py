"""Reader studies: logit limits, an error term for each pair, and plans of other designs."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import dfdiag
from dfdiag import InputError
from dfdiag.errors import WithheldWarning
from tests.support import close, only, plain, same

STRONG = dfdiag.simulate.ratings(4, 25, 25, auc=(0.93, 0.98), seed=1)
PILOT = dfdiag.simulate.ratings(6, 60, 40, var_modality_reader=0.02)


def test_a_mean_near_1_has_logit_limits_at_its_own_degrees_of_freedom(backend):
    symmetric = plain(backend(STRONG).diag.mrmc(limits="t"))
    found = plain(backend(STRONG).diag.mrmc(limits="logit"))
    same(*(table.select("estimate", "se", "df", "statistic") for table in (found, symmetric)))
    row = only(found, kind="modality", modality="B")
    reach = stats.t.ppf([0.025, 0.975], row["df"]) * row["se"] / (row["estimate"] * (1 - row["estimate"]))
    close([row["ci_low"], row["ci_high"]], special.expit(special.logit(row["estimate"]) + reach))


def test_a_logit_p_value_is_the_level_that_puts_a_limit_on_zero():
    p_value = only(STRONG.diag.mrmc(limits="logit"), kind="difference")["p_value"]
    close(only(STRONG.diag.mrmc(limits="logit", level=1 - p_value), kind="difference")["ci_high"], 0, 1e-9)


def test_a_perfect_mean_is_bounded_by_its_disjoint_pairs():
    perfect = STRONG.filter(modality="A").with_columns(score="truth")
    close(perfect.diag.mrmc(limits="logit").select("ci_low", "ci_high").row(0), [0.025 ** (1 / 25), 1])


def test_logit_limits_need_a_metric_from_0_to_1():
    with pytest.raises(InputError, match="lies between 0 and 1"):
        STRONG.diag.mrmc(metric="mcc", threshold=1, limits="logit")


@pytest.mark.parametrize("readers", ["random", "fixed"])
def test_a_pairs_own_error_term_is_that_of_the_study_without_the_third(readers, backend):
    three = dfdiag.simulate.ratings(4, 30, 30, auc=(0.7, 0.75, 0.8))
    found = plain(backend(three).diag.mrmc(readers=readers)).filter(kind="difference", versus="B")
    same(found, three.filter(pl.col("modality") != "C").diag.mrmc(readers=readers).filter(kind="difference"))


@pytest.mark.parametrize("margin", [None, 0.04])
@pytest.mark.parametrize("blocks", [1, 3])
def test_a_plan_follows_from_the_variance_components(blocks, margin, backend):
    parts, readers, cases, effect = only(PILOT.diag.variance_components()), 9, 250, 0.03
    within, between = (100 / cases * blocks * (parts[a] - parts[b]) for a, b in (("var", "cov1"), ("cov2", "cov3")))
    own, shared = parts["var_reader_modality"] + within, (readers / blocks - 1) * between
    df = (readers - 1) * ((own + shared) / (own - shared / (readers - 1))) ** 2
    shift = (effect + (margin or 0)) / np.sqrt(2 * (own + shared) / readers)
    one_side, two = (
        stats.nct.sf(stats.t.isf(0.025, df), df, shift),
        stats.ncf.sf(stats.f.isf(0.05, 1, df), 1, df, shift**2),
    )
    found = backend(PILOT).diag.power(effect=effect, n_readers=readers, n_cases=cases, blocks=blocks, margin=margin)
    close(found["power"], [one_side if margin else two], 1e-9)


def test_a_split_plot_pilot_plans_as_the_crossed_one_it_was_cut_from():
    crossed = dfdiag.simulate.ratings(16, 1000, 1000, var_modality_reader=0)
    split = crossed.filter(pl.col("reader") % 4 == pl.col("case") % 4)
    one, other = (pilot.diag.sample_size(effect=0.1, n_readers=12)["n_cases"].item() for pilot in (crossed, split))
    assert other == pytest.approx(one, rel=0.15)


def test_only_the_diseased_cases_count_in_a_plan_for_sensitivity():
    def power(n_cases, prevalence):
        plan = {"effect": 0.1, "n_readers": 6, "n_cases": n_cases, "prevalence": prevalence}
        return PILOT.diag.power(metric="sensitivity", threshold=0.5, **plan)["power"]

    close(power(400, 0.1), power(100, None))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": 4}, "cannot form 4 equal blocks"),
        ({"prevalence": 0.1, "metric": "average_precision"}, "changes with the mix"),
        ({"prevalence": 0.1, "covariance": "bootstrap"}, "splits by class"),
    ],
)
def test_plans_that_cannot_be_made_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        PILOT.diag.power(effect=0.1, n_readers=6, n_cases=100, **options)


def test_a_pilot_whose_readers_share_no_case_plans_only_such_a_study():
    apart = PILOT.with_columns(case=pl.format("{}-{}", "reader", "case"))
    with pytest.warns(WithheldWarning, match="as many blocks= as readers"):
        plans = apart.diag.power(effect=0.1, n_readers=6, n_cases=600, blocks=[1, 6])
    assert plans["power"].is_null().to_list() == [True, False]


def test_a_plan_for_three_readers_has_the_capped_degrees_of_freedom():
    parts = only(PILOT.diag.variance_components())
    error = parts["var_reader_modality"] + parts["var"] - parts["cov1"] + 2 * (parts["cov2"] - parts["cov3"])
    expected = stats.ncf.sf(stats.f.isf(0.05, 1, 3), 1, 3, 3 * 0.1**2 / (2 * error))
    default, classical = (PILOT.diag.power(effect=0.1, n_readers=3, n_cases=100, limits=name) for name in ("auto", "t"))
    close(default["power"], [expected], 1e-9)
    assert classical["power"].item() > expected


@pytest.mark.parametrize("options", [{}, {"metric": "specificity", "threshold": 1.9}], ids=str)
def test_a_plan_near_the_ceiling_asks_for_more_cases_than_the_classical_one(options):
    pilot = dfdiag.simulate.ratings(6, 100, 100, auc=(0.97, 0.97))
    plan = {"effect": 0, "margin": 0.04, "n_readers": 8, "prevalence": 0.4, **options}
    default, classical = (pilot.diag.sample_size(**plan, limits=name)["n_cases"].item() for name in ("auto", "t"))
    assert default > 1.2 * classical
