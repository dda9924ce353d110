"""Every way to an area, and to a jackknife, gives the same answer."""

import dask.dataframe as dd
import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dfdiag
from dfdiag import DataWarning, DroppedRowsWarning, InferredColumnWarning, InputError, UndefinedWarning, WithheldWarning
from dfdiag.accessor.estimating import past_memory
from dfdiag.accessor.request import Request
from dfdiag.boundary import lazy_table
from dfdiag.inference.core import scanning
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.sample import Sample
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.variance.jackknife import shifts
from dfdiag.kernels import counting, pairings, ranking, threads
from dfdiag.kernels.tally import Items
from tests.support import allowing, close, plain, same

AWKWARD = [-np.inf, -1e300, -1.0, -0.0, 0.0, 1e-320, 1.0, np.nextafter(1, 2), 1e39, 1e40, np.inf]
SEEDS = st.integers(0, 10_000)


def scores(rng, size):
    """Continuous, with some share of ties, near ties and infinities."""
    return np.where(rng.random(size) < rng.choice([0, 0.1, 0.9]), rng.choice(AWKWARD, size), rng.normal(size=size))


@given(SEEDS, st.sampled_from([0.0, 0.5]))
def test_each_kernel_gives_what_the_pairs_do(seed, tie):
    rng = np.random.default_rng(seed)
    size, count = rng.integers(1, 120), rng.integers(1, 6)
    items = Items(count, rng.integers(count, size=size).astype(np.uint8), rng.random(size) < 0.4, scores(rng, size))
    expected = []
    for group in range(count):
        x, y = (items.score[(items.group == group) & side] for side in (items.positive, ~items.positive))
        wins = (x[:, None] > y) + tie * (x[:, None] == y)
        spreads = [sums.var() * len(sums) if len(sums) else 0 for sums in (wins.sum(axis=1), wins.sum(axis=0))]
        expected.append([group, len(x), len(y), wins.sum(), *spreads])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "CHUNK", 7)
        patch.setattr(threads.over_chunks, "__defaults__", (7,))
        for found in (
            ranking.by_searching(items, tie),
            ranking.by_packing(items, tie),
            pairings.of_tally(counting.tally(items), tie),
        ):
            close(np.transpose(found), np.array(expected, dtype=float), 1e-9)


@pytest.mark.parametrize("last", [3.0, -0.0, 2.5, 65_539.0, np.inf, -1e300])
def test_whole_ratings_held_as_floats_are_counted_without_a_sort(last):
    score = np.append(np.arange(99.0) % 5, last)
    items = Items(2, np.arange(100) % 2, np.arange(100) % 3 == 0, score)
    assert (counting.without_sorting(items) is not None) == (last in (3, 0))
    found, expected = counting.tally(items), counting.by_sorting_rows(items)
    assert found.score.dtype == score.dtype
    for name in ("offsets", "score", "positives", "negatives"):
        assert getattr(found, name).tolist() == getattr(expected, name).tolist()


def test_the_default_interval_of_independent_cases_needs_no_tally(monkeypatch):
    frame = pl.DataFrame({"truth": np.arange(5000) % 2, "score": np.random.default_rng(0).random(5000)})
    monkeypatch.delattr(counting, "tally")
    assert frame.diag.auc()["se"].item() == pytest.approx(np.sqrt(1 / 6 / 2500), rel=0.01)


def in_small_passes(patch):
    patch.setattr(past_memory, "MOST_DISTINCT_ROWS", 5)
    patch.setattr(past_memory, "WORTH_PASSES", 0)
    patch.setattr(lazy_table, "ROWS_AT_ONCE", 70)
    for name, value in {"ROWS_IN_A_RANGE": 30, "RANGES_IN_A_PASS": 3, "SAMPLED_IN_A_RANGE": 6}.items():
        patch.setattr(scanning, name, value)


def pixels(seed, size=240):
    """Sorted by class, so that most partitions hold only one."""
    rng = np.random.default_rng(seed)
    columns = {"site": rng.choice(["a", "b", None], size).tolist(), "patient": rng.integers(12, size=size)}
    return pl.DataFrame(columns | {"ill": np.sort(rng.choice(["no", "yes"], size)), "value": scores(rng, size)})


SOURCES = {
    "lazy": pl.DataFrame.lazy,
    "dask": lambda frame: dd.from_pandas(frame.to_pandas(), npartitions=5),
    "stream": lambda frame: duckdb.from_arrow(frame.to_arrow()),
}
ROLES = {"truth": "ill", "score": "value", "positive": "yes"}
CHOICES = {
    "by": st.sampled_from(["site", []]),
    "case": st.sampled_from(["patient", None]),
    "direction": st.sampled_from(["higher", "lower"]),
    "ties": st.sampled_from(["half", "zero"]),
    "interval": st.sampled_from(["auto", "logit", None]),
}


@pytest.mark.parametrize("source", SOURCES)
@settings(max_examples=12)
@given(seed=SEEDS, options=st.fixed_dictionaries(CHOICES))
def test_passes_give_the_result_in_memory(source, seed, options):
    frame = pixels(seed).with_columns(pl.when(pl.int_range(pl.len()) % 50 > 0).then("value"))
    expected = allowing(DroppedRowsWarning, InferredColumnWarning, UndefinedWarning, WithheldWarning)
    with pytest.MonkeyPatch.context() as patch, expected:
        in_small_passes(patch)
        found = dfdiag.diag(SOURCES[source](frame)).auc(**ROLES, **options, missing="drop")
        same(plain(found), frame.diag.auc(**ROLES, **options, missing="drop"))


@pytest.mark.parametrize("source", ["lazy", "dask"])
def test_passes_take_a_group_by_and_keep_the_guards(source, monkeypatch):
    in_small_passes(monkeypatch)
    frame = pixels(0).drop_nulls().with_columns(pl.col("site").cast(pl.Categorical), reader=pl.int_range(pl.len()) % 2)
    frame = frame.with_columns(patient=pl.col("patient") % 2 + 2 * (pl.col("ill") == "yes"))
    grouped = SOURCES[source](frame)
    grouped = grouped.group_by("site") if source == "lazy" else grouped.groupby("site", observed=True)
    with pytest.warns(DataWarning, match="pooled"):
        found = plain(grouped.diag.auc(**ROLES, case="patient"))
    close(
        found.sort(pl.col("site").cast(pl.String))["estimate"],
        frame.diag.auc(**ROLES, by="site", case="patient", interval=None)["estimate"],
    )
    gappy = frame.with_columns(pl.when(pl.int_range(pl.len()) != 100).then("value").otherwise(np.nan))
    with pytest.raises(InputError, match="missing in 1 of"):
        SOURCES[source](gappy).diag.auc(**ROLES, case="patient")


def test_a_stream_that_cannot_come_again_names_the_remedy(monkeypatch):
    in_small_passes(monkeypatch)
    with pytest.raises(InputError, match=r"read only once.*scan_parquet"):
        dfdiag.diag(pixels(0).to_arrow().to_reader()).auc(**ROLES)


def test_a_frame_that_changes_between_passes_is_refused(monkeypatch):
    in_small_passes(monkeypatch)
    sizes = iter(range(240, 0, -1))
    shrinking = pixels(0).lazy().map_batches(lambda rows: rows.head(next(sizes)))
    with pytest.raises(InputError, match="other rows when it was read again"):
        shrinking.diag.auc(**ROLES, case="patient")


@pytest.mark.parametrize(
    "options",
    [
        {
            "metric": ["auc", "sensitivity", "ppv", "lr_positive", "mcc", "partial_auc", "mean_score"],
            "threshold": 3,
            "fpr": (0, 0.5),
            "counts": True,
        },
        {"metric": "binormal_auc"},
        {"metric": ["auc", "specificity", "f1"], "threshold": 3, "weight": "weight", "weight_type": "sampling"},
        {"metric": ["auc", "specificity", "f1"], "threshold": 3, "weight": "weight"},
        {"truth": ["truth", "other"], "score": ["score", "case"], "average": ["macro", "micro"]},
    ],
)
def test_like_rows_of_a_case_are_merged_without_changing_a_result(options):
    frame = dfdiag.simulate.ratings(n_readers=1, levels=5, auc=(0.8,)).select("truth", "score", case=pl.col("case") % 9)
    frame = frame.with_columns(weight=pl.col("case") % 3 + 1, other=pl.col("score") % 2)
    with allowing(UndefinedWarning, WithheldWarning):
        same(
            frame.lazy().diag.metrics(**options, case="case", resamples=99),
            frame.diag.metrics(**options, case="case", resamples=99),
        )


def shifts_both_ways(frame, options):
    study, measures = Request.of(frame, options).study()
    for measure in measures:
        sample = Sample(study, measure.items(study), by_case=study.clustered)
        quick = shifts(Evaluation(sample, measure, Settings()))
        slowly, dropping = Sample(study, measure.items(study), by_case=study.clustered), sample.dropping()
        assert dropping.is_quick
        dropping.is_quick, slowly.dropping = False, lambda dropping=dropping: dropping
        close(quick, shifts(Evaluation(slowly, measure, Settings())), 1e-12)


@given(SEEDS, st.sampled_from([(0, 0.25), (0.1, 0.63), (0.5, 1)]), st.booleans())
def test_the_jackknife_of_a_curve_is_that_of_really_dropping_each_case(seed, limits, clustered):
    rng = np.random.default_rng(seed)
    case = np.arange(42) // (2 if clustered else 1)
    columns = {
        "case": case,
        "truth": rng.random(42) < rng.choice([0.05, 0.5]),
        "score": rng.normal(size=42).round(rng.choice([0, 3])),
    }
    frame = pl.DataFrame(columns | {"located": rng.random(42) < 0.7, "reader": case % 2, "copies": case % 3 + 1})
    with allowing(UndefinedWarning, WithheldWarning):
        for options in (
            {"metric": ["partial_auc", "standardized_partial_auc"], "fpr": limits},
            {"metric": ["partial_auc", "average_precision"], "tpr": limits, "weight": "copies"},
            {"metric": "sensitivity_at_specificity", "specificity": list(limits)},
            {"metric": "specificity_at_sensitivity", "sensitivity": list(limits)},
            {"metric": "pcl", "fpr": list(limits)},
        ):
            shifts_both_ways(frame, options)


@given(SEEDS, st.sampled_from([None, 3]))
def test_the_same_holds_for_findings(seed, levels):
    marks, truth = dfdiag.simulate.marks(2, 12, 10, levels=levels, false_marks=seed % 3 + 1, seed=seed)
    with allowing(UndefinedWarning, WithheldWarning):
        shifts_both_ways(marks.diag.match(truth), {"metric": ["cpm", "froc_area", "average_precision", "coco_ap"]})
        shifts_both_ways(marks.diag.match(truth), {"metric": "froc_area", "fp_per_case": (0.25, 2)})
