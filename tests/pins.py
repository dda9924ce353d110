"""Show that a change keeps every verb's results on the reference studies, on each backend.

Run `python -m tests.pins FILE` before the change, which saves them, and again after it, which compares.
"""

import pickle
import sys
import warnings
from pathlib import Path

import dask.dataframe as dd
import polars as pl

import dfdiag
from tests.conftest import REFERENCE_DATA
from tests.support import same

BACKENDS = {
    "polars": lambda frame: frame,
    "pandas": pl.DataFrame.to_pandas,
    "lazy": pl.DataFrame.lazy,
    "dask": lambda frame: dd.from_pandas(frame.to_pandas(), npartitions=2),
}
RATES = ["sensitivity", "specificity", "fpr", "fnr", "fdr", "ppv", "npv", "accuracy"]
TABLE = [*RATES, "f1", "balanced_accuracy", "youden", "mcc", "lr_positive", "lr_negative", "odds_ratio"]
AREAS = ["afroc", "wafroc", "afroc1", "wafroc1", "highest_rating_auc"]
FOUND = [*AREAS, "froc_area", "cpm", "lesion_sensitivity", "fp_per_case", "fp_per_normal_case"]
CHOICES = {
    "ratings": [
        {},
        {"ties": "zero"},
        {"metric": TABLE, "threshold": 3},
        {"metric": TABLE, "threshold": [2, 3], "prevalence": 0.1},
        {"metric": ["partial_auc", "standardized_partial_auc", "average_precision"], "fpr": (0, 0.2)},
        {"metric": "sensitivity_at_specificity", "specificity": [0.8, 0.9]},
    ],
    "findings": [{"metric": FOUND}, {"metric": FOUND[-3:], "threshold": 3}, {"metric": "cpm", "rates": [0.1, 0.2]}],
}
PLAN = {"effect": 0.05, "n_readers": 6}
ANALYSES = [
    *(("metrics", {"interval": name}) for name in ("auto", "bootstrap", "exact", "logit", None)),
    *(("compare", {"by": "reader", "interval": name}) for name in ("auto", "bootstrap", "exact", "logit")),
    *(("mrmc", {"covariance": name}) for name in ("jackknife", "delong", "bootstrap")),
    ("mrmc", {"readers": "fixed", "method": "dbm"}),
    ("mrmc", {"cases": "fixed", "pooled": False, "limits": "logit"}),
    ("standalone", {"algorithm": 1, "by": "modality", "margin": 0.05}),
    ("variance_components", {}),
    ("power", PLAN | {"n_cases": 200}),
    ("sample_size", PLAN | {"blocks": 2}),
]
OTHERS = {
    "ratings": [
        *("roc()", "pr()", "lroc()", "confusion(threshold=[2, 3])", "confusion(threshold=3).diag.metrics()"),
        *("roc().diag.average()", "roc().diag.area()", "roc().diag.at(fpr=0.2)", "roc().diag.cutoff()"),
        *("fit()", "fit(model='cbm').diag.curve()", "regress('modality')", "metrics(metric='binormal_auc')"),
        *("standalone(algorithm='CAD', metric='pcl', fpr=0.2)", "metrics(metric='lroc_area', resamples=40)"),
        *("roc(band='pointwise')", "roc().diag.cutoff(validate=True, resamples=40)", "mrmc(method='ustat')"),
        *("agreement(metric=['fleiss_kappa', 'icc_2_1'])", "agreement(pairs=True)", "mrmc().diag.adjust()"),
        *("auc(goal=0.8)", "compare(metric='roc', by='reader', resamples=40)", "mrmc().diag.table()"),
        "compare(metric=['lr_positive', 'odds_ratio'], threshold=3, by='reader', interval='log')",
        "compare(metric='lroc_area', modality='reader', resamples=40)",
        "metrics(metric=['sensitivity', 'ppv'], threshold=3, goal=0.7, counts=True, interval='exact')",
    ],
    "findings": ["froc()", "afroc()", "highest_rating()", "regress('modality')", "fit(model='rsm')", "pr()"],
}
LABELLED = {"truth": ["truth", "other"], "score": ["score", "rival"], "average": ["macro", "weighted", "micro"]}


def studies():
    def read(name):
        return pl.read_csv(REFERENCE_DATA / f"studies/{name}.csv", infer_schema_length=None)

    ratings = {
        name: read(f"{name}/ratings").rename({"rating": "score"}) for name in ("vandyke", "kundel", "nico", "roi")
    }
    ratings["roi"] = ratings["roi"].with_columns(pl.col("score") + 2)
    ratings["gaps"] = ratings["vandyke"].filter((pl.col("reader") + pl.col("case")) % 7 > 0)
    ratings["weighted"] = ratings["vandyke"].with_columns(n=pl.col("case") % 3)
    ratings["sampled"] = ratings["weighted"].with_columns(pl.col("n") + 0.5)
    ratings["labels"] = ratings["vandyke"].with_columns(other=pl.col("case") % 2, rival=pl.col("score") % 4)
    roles = {"roi": {"unit": "region"}, "weighted": {"weight": "n"}, "labels": LABELLED}
    roles["sampled"] = {"weight": "n", "weight_type": "sampling"}
    for name, frame in ratings.items():
        yield name, "ratings", frame, roles.get(name, {})
    for name in ("tony", "fed"):
        yield name, "findings", read(f"{name}/marks").diag.match(read(f"{name}/truth"), score="rating"), {}


def calls(kind, roles, thorough):
    for choice in CHOICES[kind][: None if thorough else 1]:
        for verb, options in ANALYSES:
            yield f"{verb}(**{choice | options | roles | {'resamples': 40}})"
    yield from OTHERS[kind]


def outcome(frame, call):
    """Give a call's result, or its refusal, and what it warned of."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = eval(f"frame.diag.{call}", {"frame": frame})
        except dfdiag.InputError as error:
            result = str(error).partition(". Pass")[0]  # the advice may change
    return result, sorted({str(one.message) for one in caught if isinstance(one.message, dfdiag.DataWarning)})


def differs(found, pinned):
    if isinstance(found[0], str) or isinstance(pinned[0], str):
        is_kept = all(isinstance(one[0], str) for one in (found, pinned)) and pinned[0].startswith(found[0])
        return None if is_kept else f"{str(pinned[0])[:300]} became {str(found[0])[:300]}"
    try:
        # A change may add columns, after the others.
        kept = found[0][list(found[0].columns)[: len(pinned[0].columns)]]
        same(kept, pinned[0])
        assert list(kept.dtypes) == list(pinned[0].dtypes), "the types differ"
        assert found[1] == pinned[1], f"the warnings {pinned[1]} became {found[1]}"
    except AssertionError as error:
        return str(error)[:600]


def main(path):
    found = {
        (name, backend, call): outcome(convert(frame), call)
        for name, kind, frame, roles in studies()
        for backend, convert in BACKENDS.items()
        for call in calls(kind, roles, thorough=backend == "polars")
        if backend == "polars" or name in ("vandyke", "tony")
    }
    if not path.exists():
        path.write_bytes(pickle.dumps(found))
        return print(f"{len(found)} results saved")
    pinned = pickle.loads(path.read_bytes())
    changes = {key: change for key in pinned if (change := differs(found[key], pinned[key]))}
    for key, change in changes.items():
        print(*key, change, sep="\n  ")
    sys.exit(f"{len(changes)} of {len(pinned)} results changed" if changes else print(f"{len(pinned)} results kept"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
