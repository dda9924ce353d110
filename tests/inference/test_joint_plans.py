"""Plans for a sensitivity and a specificity together."""

import polars as pl
import pytest

from dfdiag import InputError, plan
from tests.support import close

RATES = ["sensitivity", "specificity"]
AIMS = {"expected": {"sensitivity": 0.9, "specificity": 0.85}, "goal": {"sensitivity": 0.8, "specificity": 0.78}}
STUDY = AIMS | {"prevalence": 0.3, "backend": "polars"}


def test_the_joint_power_is_the_product():
    alone = [
        plan.power(rate, n_cases=400, prevalence=0.3, **{name: AIMS[name][rate] for name in AIMS})["power"].item()
        for rate in RATES
    ]
    joint = plan.power(RATES, n_cases=400, joint=True, **STUDY)
    close(joint["power_alone"], alone)
    close(joint["power"], [alone[0] * alone[1]] * 2)
    close(plan.power(RATES, n_cases=400, **STUDY)["power"], alone)


def test_the_size_is_the_least_that_reaches_the_power():
    (n_cases,) = plan.sample_size(RATES, power=0.9, joint=True, **STUDY)["n_cases"].unique()
    short, enough = plan.power(RATES, n_cases=[n_cases - 1, n_cases], joint=True, **STUDY)["power"][::2]
    assert short < 0.9 <= enough


def test_percent_agreement_is_planned_as_its_rate():
    ours, rates = (
        plan.sample_size(names, expected=0.9, goal=0.8, prevalence=0.8, joint=True, backend="polars").drop("metric")
        for names in (["npa", "ppa"], RATES[::-1])
    )
    assert ours.equals(rates)


@pytest.mark.parametrize(
    ("metric", "inputs", "message"),
    [
        ("sensitivity", {"goal": 0.8}, "two rates"),
        (["sensitivity", "accuracy"], {"goal": 0.8}, "two rates"),
        (RATES, {"width": 0.1}, "no power to join"),
        (RATES, {"goal": {"sensitivity": 0.8}}, "one for each"),
        (RATES, {"goal": 0.8, "prevalence": dict.fromkeys(RATES, 0.2)}, "whole study"),
    ],
)
def test_refusals(metric, inputs, message):
    with pytest.raises(InputError, match=message):
        plan.sample_size(metric, expected=0.9, joint=True, **inputs)


def test_the_chart_needs_both_rows():
    plans = plan.sample_size(RATES, power=[0.8, 0.9], joint=True, **STUDY)
    chart = plans.diag.plot().to_json()
    assert all(line in chart for line in ("Both", "Sensitivity alone", "Specificity alone"))
    with pytest.raises(InputError, match="both of its rows"):
        plans.filter(pl.col("metric") == "sensitivity").diag.plot()
