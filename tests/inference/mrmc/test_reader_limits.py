"""Reader studies where the defaults are poor: logit limits, an error term for each pair, and plans of other designs."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import dfdiag
from dfdiag import DataWarning, InputError
from tests.support import close, only, plain, same

STRONG = dfdiag.simulate.ratings(4, 25, 25, auc=(0.93, 0.98), seed=1)
PILOT = dfdiag.simulate.ratings(6, 60, 40, var_modality_reader=0.02)


def test_a_mean_near_1_warns_and_has_logit_limits_at_its_own_degrees_of_freedom(backend):
    with pytest.warns(DataWarning, match="Pass limits='logit'"):
        default = plain(backend(STRONG).diag.mrmc())
    found = plain(backend(STRONG).diag.mrmc(limits="logit"))
    same(*(table.select("estimate", "se", "df", "statistic") for table in (found, default)))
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
    found = plain(backend(three).diag.mrmc(pooled=False, readers=readers)).filter(kind="difference", versus="B")
    same(found, three.filter(pl.col("modality") != "C").diag.mrmc(readers=readers).filter(kind="difference"))


def test_pooling_over_modalities_of_which_only_some_share_cases_warns(backend):
    three = dfdiag.simulate.ratings(4, 40, 40, auc=(0.7, 0.7, 0.7))
    with pytest.warns(DataWarning, match="Pass pooled=False"):
        backend(three.filter((pl.col("modality") == "C") == (pl.col("case") % 2 == 0))).diag.mrmc()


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


@pytest.mark.parametrize(("verb", "options"), [("mrmc", {}), ("regress", {"formula": "modality"})])
def test_two_random_readers_warn(verb, options, backend):
    with pytest.warns(DataWarning, match="two readers are taken as random.*readers='fixed'"):
        getattr(backend(PILOT.filter(pl.col("reader") < 3)).diag, verb)(**options)
