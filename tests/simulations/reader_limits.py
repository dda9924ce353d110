"""`mrmc` where its defaults are poor: near an area of 1, where few modalities share cases, and with two readers."""

from functools import partial

import polars as pl

import dfdiag
from tests.simulations.common import covers, in_batches, percent, rejects
from tests.simulations.reader_studies import difference
from tests.tables import markdown

STUDIES = 2000
MODALITY = pl.col("modality")


def study(n_readers, n_each, areas, seed, **variances):
    return dfdiag.simulate.ratings(n_readers, n_each, n_each, auc=areas, seed=seed, **variances)


def near_the_ceiling(limits, n_each):
    make = partial(study, 5, n_each, (0.97, 0.94))
    options = {"by": "study", "reference": "A", "margin": 0.03, "limits": limits}
    found = in_batches(make, lambda frame: frame.diag.mrmc(**options), STUDIES)
    wrongly = found.filter(kind="difference")["noninferior"].fill_null(False).mean()
    return percent(covers(found.filter(kind="modality", modality="A"), 0.97), 92, 100), percent(wrongly, 0, 3.25)


def one_arm_apart(seed):
    """A and B share their cases, on which they agree closely. C has cases of its own."""
    alike = {"var_case": 0.55, "var_modality_case": 0.05}
    ratings = study(4, 100, (0.8,) * 3, seed, **alike)
    return ratings.filter((MODALITY == "C") == (pl.col("case") % 2 == 0))


def pairs(pooled):
    found = in_batches(one_arm_apart, partial(difference, pooled=pooled), STUDIES).filter(modality="A")
    return [percent(rejects(found.filter(versus=other)), 3, 6.5) for other in "BC"]


def stricter(seed):
    """Both modalities follow one FROC curve, but B's readers keep their doubtful marks to themselves."""
    marks, truth = dfdiag.simulate.marks(5, 50, 50, afroc=(0.8, 0.8), seed=seed)
    return marks.filter((MODALITY == "A") | (pl.col("score") > 0)).diag.match(truth)


def at_readers_points(n_each):
    """The algorithm and five readers share one ROC curve. Each reader calls from a threshold of their own."""
    make = partial(study, 6, n_each, 0.85, var_reader=0, var_modality_reader=0)
    cuts = {reader: 0.3 + 0.25 * reader for reader in range(1, 6)}
    options = {"metric": "sensitivity", "threshold": cuts, "matched": True}
    found = in_batches(make, lambda frame: frame.diag.standalone(algorithm=6, by="study", **options), STUDIES // 2)
    return percent(rejects(found.filter(kind="difference")), 3, 6.5)


def run():
    rows = []
    for n_each in (25, 50):
        covered, wrongly = zip(*(near_the_ceiling(limits, n_each) for limits in ("t", "logit")), strict=True)
        size = f"{n_each} + {n_each} cases"
        rows.append([f"a mean AUC of 0.97 is covered, {size}", *covered, '`limits="logit"`'])
        rows.append([f"0.94 is called non-inferior to 0.97 by 0.03, {size}", *wrongly, '`limits="logit"`'])
    shared, apart = zip(pairs(True), pairs(False), strict=True)
    rows.append(["of three equal modalities, the two that share cases differ", *shared, "`pooled=False`"])
    rows.append(["two of them that share none differ", *apart, "`pooled=False`"])
    two = partial(study, 2, 100, (0.8, 0.8), var_modality_reader=0.02)
    rate = percent(rejects(in_batches(two, difference, STUDIES)), 3, 6.5)
    rows.append(["equal modalities differ, with two random readers", rate, "", "more readers"])
    rate = percent(rejects(in_batches(stricter, partial(difference, metric="froc_area"), STUDIES // 4)), 3, 6.5)
    rows.append(["one FROC curve, ended at two rates, differs in `froc_area`", rate, "", "`wafroc` or `cpm`"])
    for n_each in (25, 100):
        what = f"an algorithm differs from equal readers at their own points, {n_each} + {n_each} cases"
        rows.append([what, at_readers_points(n_each), "", ""])
    return markdown(["how often", "default, %", "remedy, %", "remedy"], rows)
