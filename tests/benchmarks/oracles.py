"""dfdiag against the plain definitions that the tests use."""

from collections import Counter
from functools import partial

import numpy as np
from scipy.stats import rankdata

import dfdiag
from tests import oracles
from tests.benchmarks import detections
from tests.benchmarks.measuring import best_time, seconds
from tests.support import close, outcomes_of
from tests.tables import markdown


def jackknife():
    study = dfdiag.simulate.ratings(10, 500, 500)
    score, truth = study["score"].to_numpy().reshape(20, -1), study["truth"].to_numpy()[:1000] == 1

    def without(case):
        # Ranking again is the quickest way to really delete a case; counting pairs would be far slower.
        ranks, diseased = rankdata(np.delete(score, case, axis=1), axis=1), np.delete(truth, case)
        return (ranks[:, diseased].mean(axis=1) - (diseased.sum() + 1) / 2) / (~diseased).sum()

    theirs, covariance = best_time(partial(oracles.jackknife_covariance, without, range(1000)))
    readings = study.select("modality", "reader").unique(maintain_order=True).rows()
    close(study.diag.variance_components().row(0)[1:5], oracles.mean_covariances(covariance, readings))
    return best_time(study.diag.mrmc, 20)[0], theirs


def matching(prepare, oracle, *arguments):
    call, tables = prepare(10_000)
    ours, findings = best_time(call)
    theirs, rows = best_time(partial(oracle, *(table.to_dicts() for table in tables), *arguments), 1)
    assert outcomes_of(findings) == Counter(rows)
    return ours, theirs


def run():
    contests = {
        "`mrmc`, 2 modalities, 10 readers, 1,000 cases": jackknife(),
        "`match` by point, a million marks on 10,000 scans": matching(
            detections.by_point, oracles.match_by_point, detections.AXES
        ),
        "`match` by box, the same": matching(detections.by_box, oracles.match_by_box, detections.CORNERS, 0.3),
    }
    rows = [[name, seconds(ours), f"{theirs / ours:.0f}x"] for name, (ours, theirs) in contests.items()]
    return markdown(["work", "dfdiag", "times as fast as its definition"], rows)
