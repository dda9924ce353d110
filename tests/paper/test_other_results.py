"""Tables of goals, margins, folds and bands, and of the results that have no column of estimates."""

import polars as pl
import pytest

import dfdiag
from dfdiag.errors import InputError

STUDY = dfdiag.simulate.ratings(n_readers=3, levels=6)
SMALL = pl.DataFrame({"truth": [0, 0, 0, 0, 1, 1, 1, 1, 1], "score": [1, 1, 2, 4, 2, 3, 4, 5, 5]})
COUNTS = pl.DataFrame({"tp": [90], "fn": [10], "fp": [30], "tn": [70]})


def test_goals_stand_with_their_verdicts():
    goal = {"sensitivity": 0.8, "specificity": 0.675}
    (row,) = COUNTS.diag.metrics(metric=[*goal], goal=goal).diag.table(percent=True).to_dicts()
    assert (row["Sensitivity, goal, %"], row["Sensitivity, verdict"]) == ("> 80", "goal met")
    assert (row["Specificity, goal, %"], row["Specificity, verdict"]) == ("> 67.5", "goal not met")


@pytest.mark.parametrize(("margin", "verdict"), [(0.2, "non-inferior"), (0.001, "non-inferiority not shown")])
def test_a_margin_stands_with_its_verdict(margin, verdict):
    table = STUDY.diag.mrmc(reference="A", margin=margin).diag.table()
    assert table.select("margin", "verdict").rows() == [("–", "–"), ("–", "–"), (str(margin), verdict)]


def test_a_mean_over_folds_says_so():
    folded = STUDY.filter(reader=1).drop("reader").with_columns(fold=pl.col("case") % 5)
    assert folded.diag.auc(folds="fold").diag.table().columns == ["modality", "AUC, mean of 5 folds (95% CI)"]
    uneven = folded.filter((pl.col("modality") == "A") | (pl.col("fold") > 0)).diag.auc(folds="fold").diag.table()
    assert (uneven.columns[1], uneven["folds"].to_list()) == ("AUC, mean over folds (95% CI)", ["5", "4"])


def test_bands_show_their_counts():
    assert SMALL.diag.strata(cuts=3).diag.table()["positive/negative"].to_list() == ["1/3", "4/1"]


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.DataFrame.to_pandas])
def test_a_2x2_table(convert):
    table = convert(SMALL).diag.confusion(threshold=3).diag.table(percent=True)
    assert {name: table[name][0] for name in table.columns} == {
        "Threshold": "≥ 3",
        "TP": "4",
        "FP": "1",
        "FN": "1",
        "TN": "3",
        "Sensitivity, %": "80.0",
        "Specificity, %": "75.0",
        "PPV, %": "80.0",
        "NPV, %": "75.0",
    }


def test_findings_have_no_true_negatives():
    marks, truth = dfdiag.simulate.marks(n_readers=1)
    table = marks.diag.match(truth).diag.confusion(threshold=1).diag.table()
    assert table.columns[-6:] == ["TP", "FP", "FN", "Sensitivity", "PPV", "False marks per case"]


@pytest.mark.parametrize(("sign", "direction", "rule"), [(1, "higher", "≥ 0.428571"), (-1, "lower", "≤ −0.428571")])
def test_a_cutoff_is_a_rule_that_its_own_score_meets(sign, direction, rule):
    cutoff = SMALL.with_columns(pl.col("score") * sign / 7).diag.roc(direction=direction).diag.cutoff()
    assert cutoff.diag.table().to_dicts() == [{"Threshold": rule, "Sensitivity": "0.800", "Specificity": "0.750"}]


def test_a_plan_states_what_it_assumed():
    plan = dfdiag.plan.sample_size(metric="sensitivity", expected=0.9, goal=0.8, prevalence=0.2)
    table = plan.diag.table()
    assert [table[name][0] for name in ("Expected", "Goal", "Prevalence")] == ["0.9", "0.8", "0.2"]
    assert (table["Cases"][0], table["Power"][0]) == (f"{plan['n_cases'][0]:,}", f"{plan['power'][0]:.3f}")


def test_a_fit_shows_its_parameters_and_a_failure():
    fit = STUDY.filter(reader=1).diag.fit()
    assert fit.diag.table()["a"].to_list() == [f"{a:.3f}" for a in fit["a"]]
    assert fit.with_columns(converged=pl.Series([True, False])).diag.table()["fit"].to_list() == ["–", "not converged"]


def test_only_estimates_are_spread():
    with pytest.raises(InputError, match="a line for each row"):
        STUDY.diag.confusion(threshold=3).diag.table(columns="modality")
