"""Censored follow-up against scikit-survival, and ten times the rows in each design of cohort."""

from functools import partial

import numpy as np
import polars as pl
from sksurv import metrics as sksurv
from sksurv.util import Surv

from tests.benchmarks.measuring import best_time, seconds
from tests.benchmarks.workloads import MILLION
from tests.tables import markdown

HORIZON = 5
FOLLOWED = {"time": "time", "horizon": HORIZON}


def followed(n_rows):
    """Simulate follow-up of at most 10 years. Times do not tie before that, where the libraries would differ."""
    rng = np.random.default_rng(0)
    score = rng.normal(size=n_rows)
    event, end = rng.exponential(12 * np.exp(-score)), np.minimum(rng.exponential(12, n_rows), 10)
    return pl.DataFrame({"truth": event < end, "score": score, "time": np.minimum(event, end)})


def screened(n_rows):
    """Simulate a marker that rises with age, in 20 sites."""
    rng = np.random.default_rng(0)
    truth, age, site = rng.random(n_rows) < 0.3, rng.normal(size=n_rows), rng.integers(20, size=n_rows)
    frame = pl.DataFrame({"truth": truth, "score": rng.normal(truth + age / 2), "age": age, "site": site})
    return frame.cast({"site": pl.String})


def partly_verified(n_rows):
    frame = screened(n_rows).with_columns(referred=pl.col("score") > 1)
    verified = pl.col("referred") | pl.Series(np.random.default_rng(1).random(n_rows) < 0.2)
    return frame.with_columns(truth=pl.when(verified).then("truth"))


# Each is the number of rows, our metric, and their call.
CONTESTS = {
    "the AUC at a horizon, a million rows": (
        MILLION,
        "auc",
        lambda outcome, score: sksurv.cumulative_dynamic_auc(outcome, outcome, score, [HORIZON], tied_tol=0)[1],
    ),
    "Uno's concordance, 20,000 rows": (
        20_000,
        "concordance",
        lambda outcome, score: sksurv.concordance_index_ipcw(outcome, outcome, score, HORIZON, tied_tol=0)[0],
    ),
}
GROWING = {
    "the AUC at a horizon": (followed, FOLLOWED),
    "`concordance`": (followed, FOLLOWED | {"metric": "concordance"}),
    "the AUC with `verified_by`": (partly_verified, {"verified_by": "referred"}),
    "the AUC with `adjust_for`, 20 strata and a number": (screened, {"adjust_for": "site + age"}),
}


def _against_the_peer():
    for name, (n_rows, metric, theirs) in CONTESTS.items():
        frame = followed(n_rows)
        outcome = Surv.from_arrays(frame["truth"].to_numpy(), frame["time"].to_numpy())
        our_time, ours = best_time(partial(frame.diag.metrics, **FOLLOWED, metric=metric))
        their_time, answer = best_time(partial(theirs, outcome, frame["score"].to_numpy()))
        np.testing.assert_allclose(ours["estimate"].item(), answer, rtol=0, atol=1e-9)
        assert ours["ci_low"].item() < answer < ours["ci_high"].item()
        yield [name, seconds(our_time), seconds(their_time), f"{their_time / our_time:.1f}x"]


def _growth():
    for name, (simulate, arguments) in GROWING.items():
        calls = (partial(simulate(n).diag.metrics, **{"metric": "auc"} | arguments) for n in (MILLION // 10, MILLION))
        small, large = (best_time(call)[0] for call in calls)
        yield [name, f"{seconds(small)} → {seconds(large)} ({large / small:.1f}x)"]


def run():
    heads = ["work", "dfdiag, with its interval", "scikit-survival, without", "times as fast"]
    tables = [(heads, _against_the_peer()), (["with its interval, from 100,000 rows", "time"], _growth())]
    return "\n\n".join(markdown(names, list(rows)) for names, rows in tables)
