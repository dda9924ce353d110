"""Averaging curves, and reading areas, points and cutoffs off them."""

import io
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dfdiag
from dfdiag import DroppedRowsWarning, InputError, UndefinedWarning
from tests import oracles
from tests.support import close, only, plain, same, shuffled

SCORES = st.lists(st.integers(0, 4), min_size=1, max_size=6)
READINGS = st.lists(st.tuples(SCORES, SCORES), min_size=1, max_size=7)
# Its points are (0, 0), (0, 1/4), (1/4, 1/2), (1/4, 3/4), (3/4, 3/4), (1, 1).
STEPS = {"truth": [1, 1, 0, 1, 0, 0, 0, 1], "score": [5, 4, 4, 3, 2, 2, 1, 1]}


def curves_of(readings):
    rows = [
        (reader, truth, score) for reader, sides in enumerate(readings) for truth in (0, 1) for score in sides[truth]
    ]
    return pl.DataFrame(rows, ["reader", "truth", "score"], orient="row").diag.roc()


def points_of(curve, x="fpr", y="tpr"):
    return plain(curve).select(x, y).rows()


@pytest.mark.parametrize("angle", [0, 30, 45, 90])
@given(readings=READINGS)
def test_the_average_has_the_mean_area_and_the_mean_height(backend, angle, readings):
    curves = curves_of(readings)
    mean = backend(shuffled(curves)).diag.average(angle=angle)
    assert plain(mean).columns == ["curve", "threshold", "fpr", "tpr", "n_curves"]
    assert plain(mean).row(-1) == ("roc", None, 1, 1, len(readings))
    close(mean.diag.area()["estimate"], [curves.diag.area()["estimate"].mean()])
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))

    def rotated_height(curve, u):
        return oracles.height([(x * cos + y * sin, y * cos - x * sin) for x, y in points_of(curve)], u)

    for u in (0.0123, 0.377, 0.91):
        close(rotated_height(mean, u), np.mean([rotated_height(one, u) for one in curves.partition_by("reader")]))


def test_many_curves_average_in_their_own_groups():
    curves = dfdiag.simulate.ratings(150, 6, 7).diag.roc()
    means = curves.diag.area().group_by("modality", maintain_order=True).agg(pl.mean("estimate"))
    close(curves.diag.average(angle=45).diag.area()["estimate"], means["estimate"])
    assert curves.diag.average(over=["reader", "modality"])["n_curves"].unique().to_list() == [300]


def test_froc_curves_average_as_far_as_all_reach(backend):
    marks, truth = dfdiag.simulate.marks(3, 10, 10, afroc=0.8)
    curves = marks.diag.match(truth).diag.froc()
    mean = backend(curves).diag.average()
    reach = curves.group_by("reader").agg(pl.max("fp_per_case"))["fp_per_case"].min()
    assert mean["fp_per_case"].max() == reach
    places = [0, 0.123, reach]
    heights = curves.diag.at(fp_per_case=places).group_by("fp_per_case", maintain_order=True).agg(pl.mean("tpr"))
    close(mean.diag.at(fp_per_case=[*places, 9])["tpr"], [*heights["tpr"], None])
    with pytest.raises(InputError, match="only at angle=0"):
        backend(curves).diag.average(angle=45)
    with pytest.raises(InputError, match="over='site' is not a key"):
        backend(curves).diag.average(over="site")


def test_an_undefined_curve_is_left_out_of_the_average(backend):
    with pytest.warns(DroppedRowsWarning, match=r"\(reader=1, curve='roc'\): the curve is undefined"):
        mean = backend(curves_of([([1], [2]), ([1], [])])).diag.average()
    assert plain(mean).select("fpr", "tpr", "n_curves").rows() == [(0, 0, 1), (0, 1, 1), (1, 1, 1)]


@pytest.mark.parametrize("library", [pl, pd])
def test_a_saved_curve_works_as_before(library):
    curves = dfdiag.simulate.ratings(3, 9, 9).diag.roc()
    for frame in (curves, curves.diag.average(angle=30)):
        again = library.read_csv(io.BytesIO(frame.write_csv().encode()))
        same(again.diag.area(), frame.diag.area())
        same(again.diag.at(fpr=[0.2, 1 / 3]), frame.diag.at(fpr=[0.2, 1 / 3]))


def test_partial_areas_over_either_axis(backend):
    curve = backend(STEPS).diag.roc()
    close(curve.diag.area(fpr=(0.125, 0.5))["estimate"], [0.125 * 0.4375 + 0.25 * 0.75])
    close(curve.diag.area(tpr=(0.5, 1))["estimate"], [0.25 * 0.75 + 0.25 * 0.125])
    perfect = backend({"truth": [0, 1], "score": [0, 1]})
    useless = backend({"truth": [0, 1], "score": [0, 0]})
    for axis in ("fpr", "tpr"):
        options = {"metric": "standardized_partial_auc", axis: (0.1, 0.35), "interval": None}
        close([only(frame.diag.metrics(**options))["estimate"] for frame in (perfect, useless)], [1, 0.5])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"fpr": [0, 0.125, 0.25, 0.5]}, [(5, 0, 0.25), (None, 0.125, 0.375), (3, 0.25, 0.75), (None, 0.5, 0.75)]),
        ({"tpr": [0, 0.625, 0.75, 1]}, [(None, 0, 0), (None, 0.25, 0.625), (3, 0.25, 0.75), (1, 1, 1)]),
        ({"fpr": [0.2, 0.8], "interpolate": False}, [(5, 0, 0.25), (3, 0.25, 0.75)]),
        ({"tpr": [0.3, 0.8], "interpolate": False}, [(3, 0.25, 0.75), (1, 1, 1)]),
    ],
)
def test_at_takes_the_top_of_a_vertical_step_and_the_left_of_a_flat_one(options, expected, backend):
    assert plain(backend(STEPS).diag.roc().diag.at(**options)).select("threshold", "fpr", "tpr").rows() == expected


def test_a_specificity_finds_its_step_despite_rounding():
    frame = pl.DataFrame({"truth": [0, 1, *[0] * 9], "score": range(11, 0, -1)})
    found = frame.diag.metrics(
        metric=["sensitivity_at_specificity", "specificity_at_sensitivity"],
        specificity=0.9,
        sensitivity=1,
        interval=None,
    )
    close(found["estimate"], [1, 0.9])


def test_the_end_of_an_afroc_curve_is_no_operating_point():
    truth = pl.DataFrame({"case": [1, 2, 3, 4], "lesion": [None, None, 1, 1]})
    findings = pl.DataFrame({"case": [1, 3], "lesion": [None, 1], "score": [1, 2]}).diag.match(truth)
    assert only(findings.diag.afroc().diag.at(tpr=0.9, interpolate=False))["fpr"] is None
    assert only(findings.diag.froc().diag.at(tpr=0.9))["fp_per_case"] is None
    with pytest.warns(UndefinedWarning, match="no cutoff"):
        assert only(findings.diag.afroc().diag.cutoff(min_sensitivity=0.9))["sensitivity"] is None


def test_precision_is_interpolated_through_the_counts(backend):
    curve = backend(STEPS).diag.pr()
    close(curve.diag.at(recall=[0.1, 0.375, 0.75])["precision"], [1, 1.5 / 2, 3 / 4])
    assert points_of(curve.diag.at(recall=0.3, interpolate=False), "recall", "precision") == [(0.75, 0.75)]


LOSSES = {
    "youden": ({}, lambda missed, false: missed + false),
    "closest": ({}, lambda missed, false: missed**2 + false**2),
    "cost": ({"cost_ratio": 9, "prevalence": 0.1}, lambda missed, false: Fraction(9, 10) * (missed + false)),
}


@pytest.mark.parametrize("method", LOSSES)
@given(normal=SCORES, diseased=SCORES, least=st.sampled_from([0, 0.5]))
def test_cutoff_gives_every_best_point(backend, method, normal, diseased, least):
    curve, (options, loss) = curves_of([(normal, diseased)]), LOSSES[method]
    losses = {
        t: loss(1 - Fraction(tp, len(diseased)), Fraction(fp, len(normal)))
        for t, tp, fp in curve.select("threshold", "tp", "fp").rows()
        if tp / len(diseased) >= least
    }
    found = plain(backend(curve).diag.cutoff(method, min_sensitivity=least, **options))
    assert found.columns == [*curve.columns, "sensitivity", "specificity"]
    assert found["threshold"].to_list() == [t for t, value in losses.items() if value == min(losses.values())]


def test_cutoffs_that_rounding_would_tie_are_told_apart():
    size = 10**9
    frame = pl.DataFrame({"truth": [1, 1, 0, 0], "score": [3, 2, 2, 1], "w": [size - 1, 1, 1, size]})
    assert frame.diag.roc(weight="w").diag.cutoff()["threshold"].to_list() == [2]


def test_a_cutoff_of_saved_curves_whose_first_rates_are_all_null():
    ratings = pl.concat(
        [pl.DataFrame({"truth": 1, "score": range(150), "g": 0}), pl.DataFrame(STEPS | {"g": 1})],
        how="vertical_relaxed",
    )
    curves = ratings.diag.roc(by="g")
    with pytest.warns(UndefinedWarning, match="no cutoff"):
        same(pl.read_csv(io.StringIO(curves.write_csv())).diag.cutoff(), curves.diag.cutoff())


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("kind", ["roc", "pr", "froc", "afroc"])
def test_a_frame_with_no_curves_gives_no_rows_or_the_usual_refusal(kind, saved, backend):
    marks, truth = dfdiag.simulate.marks(2, 5, 5)
    findings = marks.diag.match(truth)
    whole = getattr((findings.diag.highest_rating() if kind in ("roc", "pr") else findings).diag, kind)()
    whole = whole.drop("clustered", strict=False)
    empty = backend(pl.read_csv(whole.clear().write_csv().encode()) if saved else whole.clear())
    for verb, options in {"area": {}, "average": {}, "cutoff": {}, "at": {whole.columns[4]: 0.5}}.items():
        if (kind, verb) in {("pr", "area"), ("pr", "average"), ("pr", "cutoff"), ("froc", "cutoff")}:
            with pytest.raises(InputError, match=r"no specificity|flatters"):
                getattr(empty.diag, verb)(**options)
        else:
            found = getattr(empty.diag, verb)(**options)
            assert (len(found), list(found.columns)) == (0, getattr(whole.diag, verb)(**options).columns)
    with pytest.raises(InputError, match="no rows"):
        empty.diag.plot()
    with pytest.raises(InputError, match="individual= has no rows"):
        whole.diag.plot(individual=empty)


def test_an_average_says_that_it_has_no_band():
    study = dfdiag.simulate.ratings(2, 20, 20)
    with pytest.warns(dfdiag.WithheldWarning, match="average has no band"):
        assert study.diag.roc(band="pointwise").diag.average().equals(study.diag.roc().diag.average())
