"""Reviews of 5 to 40 studies, each of about 30 + 100 cases, at a specificity of 0.85."""

import sys

import numpy as np
import polars as pl
from scipy.special import expit, logit

import dfdiag  # noqa: F401
from tests.simulations.terms.judging import Row, judged

REVIEWS, SPECIFICITY, CORRELATION = 2000, 0.85, -0.4
# Studies, the sensitivity, and the sd of both logits.
CELLS = [(5, 0.8, 1.2), (5, 0.97, 0.6), (10, 0.8, 0.0), (10, 0.97, 1.2), (20, 0.9, 0.6), (40, 0.97, 1.2)]


def _logits(generator, count, sensitivity, sd):
    effects = generator.multivariate_normal([0, 0], [[1, CORRELATION], [CORRELATION, 1]], count, method="cholesky")
    return logit([sensitivity, SPECIFICITY]) + sd * effects


def draw(n_studies, sensitivity, sd, reviews=REVIEWS, seed=0, tests=1):
    """Several `tests` are equally good, and half of the variance of a study's logits is common to them."""
    generator, count = np.random.default_rng(seed), reviews * n_studies
    size = np.ceil(generator.lognormal(-0.18, 0.6, (count, 2)) * [30, 100]).astype(int)
    common, frames = _logits(generator, count, sensitivity, sd), []
    for test in range(tests):
        own = _logits(generator, count, sensitivity, sd) - logit([sensitivity, SPECIFICITY])
        centre = logit([sensitivity, SPECIFICITY])
        logits = common if tests == 1 else centre + (common - centre + own) / np.sqrt(2)
        (tp, tn), (review, study) = generator.binomial(size, expit(logits)).T, np.divmod(np.arange(count), n_studies)
        keys = {"review": review, **({"modality": test} if tests > 1 else {}), "study": study}
        frames.append(pl.DataFrame(keys | {"tp": tp, "fp": size[:, 1] - tn, "tn": tn, "fn": size[:, 0] - tp}))
    return pl.concat(frames)


def _predictions(results, next_study):
    """Shift the limits so that the next study's true value is 0. A rate of 100% has none, and is left out."""
    shifted = results.with_columns(
        ci_low=pl.col("prediction_low") - next_study, ci_high=pl.col("prediction_high") - next_study
    )
    return shifted.filter(pl.col("interval").ne_missing("exact"))


def summaries():
    summary = Row("a review's summary sensitivity", "penalized", "wald")
    prediction = Row("the next study's sensitivity", "penalized", "wald", gives_verdicts=False)
    for seed, (n_studies, sensitivity, sd) in enumerate(CELLS):
        tables, label = draw(n_studies, sensitivity, sd, seed=seed), f"{n_studies} studies, {sensitivity}, sd {sd}"
        ours = tables.diag.pool(metric="sensitivity")
        # Maximum likelihood is slow at its boundary, so it is shown on a part of the reviews.
        wald = tables.filter(pl.col("review") < REVIEWS // 4).diag.pool(metric="sensitivity", interval="wald")
        summary.cell(label, ours, sensitivity, wald)
        next_study = pl.Series(expit(_logits(np.random.default_rng(100 + seed), REVIEWS, sensitivity, sd)[:, 0]))
        prediction.cell(label, _predictions(ours, next_study), 0, _predictions(wald, next_study[: len(wald)]))
    tables = draw(40, 0.8, 0.6, reviews=200)
    both = (tables.diag.pool(metric="sensitivity", interval=name) for name in ("penalized", "wald"))
    summary.cost(*both, power=pl.col("ci_low") > 0.75)
    return [summary, prediction]


def differences():
    row = Row("a difference of two tests in a review", "penalized", "")
    for n_studies, sensitivity, sd in [(5, 0.8, 1.2), (15, 0.95, 0.8)]:
        results = draw(n_studies, sensitivity, sd, tests=2).diag.pool(metric="sensitivity").filter(kind="difference")
        row.cell(f"{n_studies} studies, {sensitivity}, sd {sd}", results, 0, null=True)
    return row


class Funnels:
    """A test with no limits, so only its level is shown."""

    def __init__(self):
        self.results = [
            draw(*cell, reviews=500).diag.asymmetry(resamples=399) for cell in [(10, 0.8, 0.6), (30, 0.97, 0.6)]
        ]

    def shown(self):
        ours, deeks = (max((frame[p] < 0.05).mean() for frame in self.results) for p in ("p_value", "p_deeks"))
        if Row.verbose:
            print(f"p_deeks rejects {100 * deeks:.1f}", file=sys.stderr)
        return ["a funnel's asymmetry", "`p_value`", len(self.results), "", "", judged(ours, 500, most=0.07), *[""] * 5]


def rows():
    return [*summaries(), differences(), Funnels()]
