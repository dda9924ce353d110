"""The bands of `strata`, the discrimination slope and standardized net benefit."""

from itertools import pairwise

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, ndtri

from tests.simulations.terms import losses
from tests.simulations.terms.judging import Row

STUDIES, RESAMPLED_STUDIES, RESAMPLES = 2000, 500, 199
CUTS = [0.0, 1.0, 2.0]
METRICS = ["discrimination_slope", "standardized_net_benefit"]


def binormal(count, sizes, area, spread, clusters=None):
    """Give two equally good scores, and the diseased mean. `sizes` are the classes' on average.

    Clusters are unequal. Within one, the scores correlate at 0.5, and so does the liability to disease.
    """
    rng, size = np.random.default_rng(sum(sizes)), sum(sizes)
    study = np.arange(count * size) // size
    case = np.arange(count * size)
    if clusters:
        shares = np.linspace(1, 4, clusters)
        case = study * clusters + rng.choice(clusters, len(study), p=shares / shares.sum())
    gap, shared = ndtri(area) * np.hypot(1, spread), rng.normal(size=case.max() + 1)[case]
    liability = (rng.normal(size=case.max() + 1)[case] + rng.normal(size=len(case))) / np.sqrt(2)
    truth = liability < ndtri(sizes[0] / size)
    noises = {name: (shared + rng.normal(size=len(case))) / np.sqrt(2) for name in "AB"}
    scores = {name: np.where(truth, gap + spread * noise, noise) for name, noise in noises.items()}
    return pl.DataFrame({"study": study, "case": case, "truth": truth} | scores), gap


def bands():
    """A band with no case has no estimate, and is left out."""
    found = [Row(f"a band of `strata`{how}", "score", "", gives_verdicts=False) for how in ("", ", on clusters")]
    cells = [((10, 100), 0.8, 1, None), ((15, 15), 0.9, 2, None), ((50, 500), 0.97, 2, None)]
    cells += [((30, 60), 0.8, 1, 15), ((100, 200), 0.9, 2, 15), ((40, 160), 0.9, 1, 50)]
    for sizes, area, spread, clusters in cells:
        studies, gap = binormal(STUDIES, sizes, area, spread, clusters)
        results = studies.diag.strata("truth", "A", cuts=CUTS, by="study")
        for place, ends in enumerate(pairwise([-np.inf, *CUTS, np.inf])):
            truth = (np.diff(ndtr((np.array(ends) - gap) / spread)) / np.diff(ndtr(ends))).item()
            label = f"{sizes[0]} + {sizes[1]}{f' in {clusters} clusters' if clusters else ''}, band {place + 1} of 4"
            after = truth * sizes[0] / (truth * sizes[0] + sizes[1])
            for row, (name, value) in enumerate({"ratio": truth, "probability": after}.items()):
                found[bool(clusters)].cell(
                    f"{name}: {label}", results[2 * place + row :: 8].drop_nulls("estimate"), value
                )
    return found


def of_risks(metric, method, count, **options):
    one, difference = losses.pair(f"`{metric}`", method, resampled="resamples" in options)
    for sizes, area, spread in [((10, 100), 0.8, 1), ((15, 15), 0.97, 2), ((20, 200), 0.9, 2), ((100, 100), 0.8, 1)]:
        (studies, gap), (large, _) = (binormal(n, sizes, area, spread) for n in (count, 10**6 // sum(sizes)))
        risks = ((gap * (gap / 2 - pl.col("A", "B"))).exp() * sizes[1] / sizes[0] + 1).pow(-1).name.keep()
        studies, asked = studies.with_columns(risks), {"metric": metric, **options}
        truth = large.with_columns(risks).diag.metrics("truth", "A", interval=None, **asked)["estimate"].item()
        results = studies.diag.compare("truth", ["A", "B"], by="study", **asked)
        label, few = f"{sizes[0]} + {sizes[1]}, AUC {area}", min(sizes) < 25
        one.cell(label, results.filter(kind="modality", modality="A"), truth, few=few)
        difference.cell(label, results.filter(kind="difference"), 0.0, null=True, few=few)
        if sizes == (100, 100):
            some = studies.filter(pl.col("study") < 200)
            classical = asked | {"interval": "bootstrap", "resamples": RESAMPLES}
            one.classical = "bootstrap"
            one.cost(*(some.diag.metrics("truth", "A", by="study", **how) for how in (asked, classical)))
    return [one, difference]


def with_losses():
    both = losses.pair("those two, at a horizon or partly verified", "t")
    for cell in [*losses.CENSORED, *losses.VERIFIED]:
        losses.judge(*both, cell, cell.compared(METRICS, STUDIES), METRICS, cell.truths(METRICS))
    return both


def readings(count, readers, size, gap):
    """Two equally good modalities, in which the readers' skill varies. Half the cases are diseased, on average."""
    rng, shape = np.random.default_rng(readers), (count, 2, readers, size)
    truth = rng.random((count, 1, 1, size)) < 0.5
    skill = gap + 0.2 * (rng.normal(size=(count, 1, readers, 1)) + rng.normal(size=(count, 2, readers, 1)))
    score = truth * skill + (rng.normal(size=truth.shape) + rng.normal(size=shape)) / np.sqrt(2)
    columns = dict(zip(("study", "modality", "reader", "case"), np.indices(shape), strict=True))
    columns |= {"truth": np.broadcast_to(truth, shape), "score": expit(gap * (score - gap / 2))}
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


def of_readers():
    one, difference = losses.pair("those two, as readers' means", "guarded_t")
    asked = {"metric": METRICS, "threshold": 0.3}
    for readers, gap in [(3, 1.2), (5, 2.7)]:
        large = readings(20_000, 1, 25, gap).select("truth", "score").diag.metrics(interval=None, **asked)
        results = readings(STUDIES, readers, 50, gap).diag.mrmc(by="study", **asked)
        for metric, truth in large["metric", "estimate"].rows():
            label, tests = f"{metric}: {readers} readers, 25 + 25", results.filter(metric=metric)
            one.cell(label, tests.filter(kind="modality")[::2], truth)
            difference.cell(label, tests.filter(kind="difference"), 0.0, null=True)
    return one, difference


def rows():
    return [
        *bands(),
        *of_risks(METRICS[0], "phantom", RESAMPLED_STUDIES, resamples=RESAMPLES),
        *of_risks(METRICS[1], "propagated", STUDIES, threshold=0.3),
        *with_losses(),
        *of_readers(),
    ]
