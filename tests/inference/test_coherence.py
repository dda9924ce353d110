"""On small and degenerate studies, every default's limits are in range and have width, and agree with its verdicts."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from dfdiag import DataWarning, WithheldWarning
from dfdiag.metrics.registry import described
from tests.support import allowing, close, only

RATES = ["sensitivity", "fpr", "ppv", "accuracy"]
TABLE = ["f1", "youden", "mcc", "lr_negative", "odds_ratio"]
# These have no better side, and so no goal or margin.
SIDELESS = ["observed_expected", "mean_score"]
VERBS = ["metrics", "compare", "mrmc", "standalone"]
CHOICES = {
    "area": {"metric": ["auc"]},
    "rates": {"metric": RATES, "threshold": 0.5},
    "table": {"metric": [*TABLE, "net_benefit"], "threshold": 0.5},
    "restated": {"metric": ["ppv", "accuracy"], "threshold": 0.5, "prevalence": 0.1},
    "curve": {"metric": ["partial_auc", "standardized_partial_auc", "average_precision"], "fpr": (0, 0.2)},
    "point": {"metric": ["sensitivity_at_specificity"], "specificity": 0.8},
    "probabilities": {"metric": ["brier", "scaled_brier", "log_loss", "observed_expected", "ece", "mean_score"]},
}


def odd_studies(count, n_readers, seed):
    """Draw studies of 2 to 12 cases a class, from perfect to perfectly wrong, whose readings may hardly differ."""
    rng, studies = np.random.default_rng(seed), []
    for study in range(count):
        truth = np.repeat([0, 1], rng.integers(2, 13, 2))
        shift, noise = rng.choice([-9, 0, 1.5, 3, 9], (2, 1, 1)), rng.choice([0, 0.2, 1])
        shift[1] = shift[study % 2]
        shape = (2, n_readers, len(truth))
        latent = shift * (truth - 0.5) + rng.normal(size=len(truth)) + noise * rng.normal(size=shape)
        modality, reader, case = np.indices(shape).reshape(3, -1)
        score = 0.1 + 0.2 * np.digitize(latent.ravel(), [-1, -0.3, 0.3, 1])
        columns = {"modality": modality, "reader": reader, "case": case, "truth": truth[case], "score": score}
        studies.append(pl.DataFrame(columns).with_columns(study=study))
    return pl.concat(studies)


def faults(result, level):
    """Give the rows that break a term, each with its name."""
    estimate, low, high = pl.col("estimate"), pl.col("ci_low"), pl.col("ci_high")
    is_difference = pl.col("kind") == "difference" if "kind" in result.columns else pl.lit(False)
    metrics = {name: described(name) for name in result["metric"].unique()}
    least, most, sign = (
        pl.col("metric").cast(pl.String).replace_strict({name: float(of(one)) for name, one in metrics.items()})
        for of in (lambda m: m.range[0], lambda m: m.range[1], lambda m: m.sign)
    )
    worse = pl.when(sign > 0).then(low).otherwise(high)
    broken = {
        "one limit": low.is_null() != high.is_null(),
        "no width": high - low < 1e-9,
        "beside the estimate": (low > estimate + 1e-9) | (high < estimate - 1e-9),
        "out of range": pl.when(is_difference)
        .then(pl.max_horizontal(-low, high) > most - least + 1e-9)
        .otherwise((low < least - 1e-9) | (high > most + 1e-9)),
    }
    if "p_value" in result.columns:
        broken["p value"] = is_difference & ((pl.col("p_value") <= 1 - level) != ((low > 0) | (high < 0)))
        broken["p value alone"] = is_difference & pl.col("p_value").is_not_null() & low.is_null()
    if "noninferior" in result.columns:
        broken["margin"] = pl.col("noninferior") != (sign * worse > -pl.col("margin"))
    if "meets_goal" in result.columns:
        broken["goal"] = pl.col("meets_goal") != (sign * (worse - pl.col("goal")) > 0)
        broken["p of a goal"] = pl.col("meets_goal") != (pl.col("p_goal") <= (1 - level) / 2)
    return pl.concat(result.filter(rule).with_columns(fault=pl.lit(name)) for name, rule in broken.items())


ONE_READER, READERS = odd_studies(24, 1, seed=1), odd_studies(12, 3, seed=2)


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("choice", CHOICES)
def test_limits_p_values_and_verdicts_agree(choice, verb):
    level, goal = [(0.95, 0.9), (0.6, 0.999)][(list(CHOICES).index(choice) + VERBS.index(verb)) % 2]
    options = CHOICES[choice] | {"level": level, "resamples": 80, "by": "study"}
    goals = {name: 0.1999 if name == "partial_auc" else goal for name in options["metric"] if name not in SIDELESS}
    margin = dict.fromkeys(goals, 1 - goal)
    ratings, asked = {
        "metrics": (ONE_READER.filter(modality=0), {"goal": goals}),
        "compare": (ONE_READER, {"reference": 0, "margin": margin}),
        "mrmc": (READERS, {"reference": 0, "margin": margin}),
        "standalone": (READERS.filter(modality=0), {"algorithm": 0, "margin": margin}),
    }[verb]
    with allowing(DataWarning):
        result = getattr(ratings.diag, verb)(**options, **asked)
    assert result["ci_low"].count() > len(result) / 4
    assert faults(result, level).to_dicts() == []


@pytest.mark.parametrize("level", [0.95, 0.6])
def test_agreement_has_limits_in_range(level):
    metrics = ["percent_agreement", "cohen_kappa", "fleiss_kappa", "krippendorff_alpha", "gwet_ac1", "limit_low"]
    metrics += ["icc_1_1", "icc_2_1", "icc_2_k", "icc_3_1", "bias"]
    ratings = READERS.filter(pl.col("reader") < 2).with_columns((5 * pl.col("score")).floor())
    with allowing(DataWarning):
        result = ratings.diag.agreement(metric=metrics, by=["study", "modality"], level=level)
    assert result["ci_low"].count() > len(result) / 2
    assert faults(result, level).to_dicts() == []


def test_two_odds_ratios_of_0_may_differ():
    truth = np.arange(10) < 5
    calls = pl.DataFrame({"truth": truth, "a": ~truth, "b": ~truth})
    row = only(calls.diag.compare(score=["a", "b"], metric="odds_ratio"), kind="difference")
    # Each rate moves to Wilson's limit for z/√2, where its odds are z²/2n.
    close([row["ci_low"], row["ci_high"]], np.array([-1, 1]) * (stats.norm.ppf(0.975) ** 2 / 10) ** 2, 1e-9)


def test_an_exact_test_says_why_it_has_no_limits():
    """Fisher's p is under 0.05 here, and Pearson's is not."""
    hits = np.r_[np.zeros(40, dtype=bool), np.arange(1000) < 87]
    calls = pl.DataFrame({"modality": np.repeat([0, 1], [40, 1000]), "truth": True, "score": hits})
    with pytest.warns(WithheldWarning, match="the exact test rejects equal sensitivity"):
        result = calls.with_row_index("case").diag.compare(metric="sensitivity", interval="exact")
    row = only(result, kind="difference")
    assert row["p_value"] < 0.05 and row["ci_low"] is None
