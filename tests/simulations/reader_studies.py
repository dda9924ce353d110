"""How often `regress` rejects a true null and covers a covariate's effect, and the test for nested readers."""

from functools import partial
from statistics import NormalDist

import numpy as np
import polars as pl
from scipy import stats

import dfdiag
from tests.simulations.common import covers, in_batches, percent, rejects
from tests.tables import markdown

STUDIES, AREA = 4000, 0.8
SETTINGS = [(5, 50), (10, 100)]
SUBTLE = pl.col("case") % 2 == 0
# Subtle diseased cases score this much lower, and subtle lesions lose this share of their marks.
SHIFT, LOST = 0.5, 0.25
# The simulators' defaults: the spread of a diseased score less a normal one, and the chance of no false mark.
SPREAD, UNMARKED = np.sqrt(2 * 1.035), 1.5**-2
EFFECTS = {
    "ratings": NormalDist().cdf(NormalDist().inv_cdf(AREA) - SHIFT / SPREAD) - AREA,
    "marks": LOST * (UNMARKED / 2 - AREA),
}


def study(kind, n_readers, n_each, seed, *, covariate=False):
    if kind == "ratings":
        ratings = dfdiag.simulate.ratings(n_readers, n_each, n_each, auc=(AREA, AREA), seed=seed)
        return ratings.with_columns(pl.col("score") - covariate * SHIFT * pl.col("truth") * SUBTLE, subtle=SUBTLE)
    marks, truth = dfdiag.simulate.marks(n_readers, n_each, n_each, afroc=(AREA, AREA), seed=seed)
    unlucky = pl.Series(np.random.default_rng([1, seed]).random(marks.height) < covariate * LOST)
    marks = marks.filter(~(SUBTLE & pl.col("lesion").is_not_null() & unlucky))
    return marks.diag.match(truth.with_columns(subtle=pl.when(pl.col("lesion").is_not_null()).then(SUBTLE)))


def difference(frame, **options):
    return frame.diag.mrmc(by="study", **options).filter(kind="difference")


def coefficient(formula, frame, **options):
    return frame.diag.regress(formula, by="study", **options).group_by("study", maintain_order=True).last()


def nested_readers(seed):
    """Five readers in each modality, on the same cases."""
    return study("ratings", 10, 50, seed).filter((pl.col("reader") <= 5) == (pl.col("modality") == "A"))


def both_nested_formulas(frame):
    """Test by Hillis's formula, and by the one that reproduces MRMCaov's figures for this design."""
    ours, parts = difference(frame, limits="t"), frame.diag.variance_components(by="study")
    mean_square = (difference(frame, cases="fixed", limits="t")["se"] ** 2 * 5 / 2).to_numpy()
    error = np.maximum(mean_square - 4 * (parts["cov2"] - parts["cov3"]).to_numpy(), 1e-12)
    theirs = 2 * stats.t.sf(ours["estimate"].abs() / np.sqrt(2 * error / 5), 8 * (error / mean_square) ** 2)
    return ours.with_columns(their_p=theirs, their_variance=2 * error / 5)


def run():
    rows = []
    for kind, effect in EFFECTS.items():
        for n_readers, n_each in SETTINGS:
            make = partial(study, kind, n_readers, n_each)
            tests = [partial(coefficient, "modality"), partial(coefficient, "modality", link="logit")]
            rates = [percent(rejects(in_batches(make, test, STUDIES)), 3.5, 6.5) for test in tests]
            fits = in_batches(partial(make, covariate=True), partial(coefficient, "modality + subtle"), STUDIES)
            rows.append(
                [
                    f"{kind}, {n_readers} readers, {n_each} + {n_each} cases",
                    *rates,
                    percent(covers(fits, effect), 93, 97),
                ]
            )
    header = [
        "null studies",
        "`regress` rejects, %",
        "with the logit link, %",
        "covariate covered, %",
    ]

    nested = in_batches(nested_readers, both_nested_formulas, STUDIES)
    spread = nested["estimate"].var()
    formulas = [
        ["Hillis 2014, as in `mrmc`", f"{(nested['se'] ** 2).mean() / spread:.2f}", percent(rejects(nested), 3.5, 6.5)],
        [
            "as in MRMCaov 0.3.0",
            f"{nested['their_variance'].mean() / spread:.2f}",
            percent(rejects(nested.select(p_value="their_p")), 3.5, 6.5),
        ],
    ]
    nested_header = ["readers nested in modalities", "mean estimated variance over the true one", "rejects, %"]
    return f"{markdown(header, rows)}\n\n{markdown(nested_header, formulas)}"
