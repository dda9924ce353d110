"""`power` against how often `mrmc` really rejects."""

from functools import partial

import polars as pl

import dfdiag
from tests.simulations.common import in_batches
from tests.simulations.reader_studies import difference
from tests.tables import markdown

STUDIES, PILOTS = 2000, 500
PLANS = [
    {"effect": 0.05, "n_readers": 5, "n_cases": 100},
    {"effect": 0.05, "n_readers": 10, "n_cases": 200},
    {"effect": 0.10, "n_readers": 5, "n_cases": 100},
    {"effect": 0.05, "n_readers": 12, "n_cases": 400, "blocks": 4},
    {"effect": 0.0, "n_readers": 8, "n_cases": 200, "margin": 0.06},
    {"effect": 0.08, "n_readers": 6, "n_cases": 300, "prevalence": 0.1},
]


def study(seed, effect, n_readers, n_cases, blocks=1, prevalence=0.5, margin=None):
    n_diseased = round(n_cases * prevalence)
    ratings = dfdiag.simulate.ratings(n_readers, n_cases - n_diseased, n_diseased, auc=(0.8, 0.8 + effect), seed=seed)
    return ratings.filter(pl.col("reader") % blocks == pl.col("case") % blocks)


def simulated_power(plan):
    margin = plan.get("margin")
    tests = in_batches(partial(study, **plan), partial(difference, reference="A", margin=margin), STUDIES)
    return (tests["p_value"] < 0.05 if margin is None else tests["noninferior"]).fill_null(False).mean()


def from_pilots(plan, **pilot):
    make = partial(study, effect=plan["effect"], n_readers=8, **pilot)
    powers = in_batches(make, lambda pilots: pilots.diag.power(by="study", **plan), PILOTS)["power"]
    return "{1:.0f} ({0:.0f} to {2:.0f})".format(*(100 * powers.quantile(share) for share in (0.1, 0.5, 0.9)))


def run():
    rows = []
    for plan in PLANS:
        large = study(STUDIES, plan["effect"], 200, 4000).diag.power(**plan)["power"].item()
        small = [from_pilots(plan, n_cases=100), from_pilots(plan, n_cases=200, blocks=4)]
        words = ", ".join(f"{name.removeprefix('n_')} {value}" for name, value in plan.items())
        rows.append([words, f"{100 * simulated_power(plan):.0f}", f"{100 * large:.0f}", *small])
    return markdown(["plan", "simulated, %", "a large pilot", "crossed pilots", "split-plot pilots"], rows)
