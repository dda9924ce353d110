"""What U-statistics cost, beside the default analysis of a reader study."""

from functools import partial

import dfdiag
from tests.benchmarks.measuring import best_times, seconds
from tests.tables import markdown


def run():
    rows = []
    for name, levels in (("continuous scores", None), ("five-level ratings", 5)):
        study = dfdiag.simulate.ratings(10, 50_000, 50_000, levels=levels)
        default, ustat = best_times([study.diag.mrmc, partial(study.diag.mrmc, method="ustat")], rounds=4)
        rows.append([name, seconds(default), seconds(ustat), f"{ustat / default:.1f}"])
    return markdown(["`mrmc`, 10 readers, 100,000 cases", "the default", "`method='ustat'`", "ratio"], rows)
