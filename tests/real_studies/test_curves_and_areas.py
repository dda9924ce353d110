import polars as pl
import pytest

from tests.support import agrees, close, plain

READING = ["modality", "reader"]


@pytest.mark.parametrize("name", ["tony", "fed"])
def test_free_response_metrics(name, study, matched):
    expected = study(f"{name}/metrics")
    found = matched(name).diag.metrics(metric=expected["metric"].unique().to_list(), interval=None)
    agrees(found, expected, [*READING, "metric"], ["estimate"])


@pytest.mark.parametrize(
    ("curve", "options"),
    [("froc", None), ("afroc", {}), ("wafroc", {"weighted": True}), ("afroc1", {"negatives": "all"})],
)
def test_every_point_of_tonys_curves(curve, options, study, matched):
    expected = study("tony/points").filter(curve=curve).sort(READING, maintain_order=True)
    found = plain(matched("tony").diag.froc() if options is None else matched("tony").diag.afroc(**options))
    assert found.select(*READING, "curve").rows() == expected.select(*READING, "curve").rows()
    close(found["fp_per_case" if options is None else "fpr"], expected["x"], 1e-9)
    close(found["tpr"], expected["y"], 1e-9)


@pytest.mark.parametrize(("ties", "areas"), [("half", [0.808936, 0.706009]), ("zero", [0.729671, 0.585263])])
def test_tonys_published_mean_areas(ties, areas, matched):
    means = plain(matched("tony").diag.auc(ties=ties)).group_by("modality").agg(pl.mean("estimate")).sort("modality")
    assert means["estimate"].round(6).to_list() == areas


@pytest.mark.parametrize("angle", [0, 30, 45, 90])
def test_the_average_curve_of_tony_has_the_mean_area(angle, matched):
    curves = matched("tony").diag.afroc()
    means = plain(curves.diag.area()).group_by("modality").agg(pl.mean("estimate")).sort("modality")
    close(curves.diag.average(over="reader", angle=angle).diag.area()["estimate"], means["estimate"])


def test_vandykes_areas(study, backend):
    found = backend(study("vandyke/ratings")).diag.auc(score="rating", interval="logit")
    agrees(found, study("vandyke/metrics"), [*READING, "metric"], ["estimate"])


def test_nicos_localisation_metrics(study, backend):
    ratings = backend(study("nico/ratings"))
    found = ratings.diag.metrics(score="rating", metric=["auc", "lroc_area", "pcl"], fpr=[0.055, 0.21], interval=None)
    agrees(found, study("nico/metrics"), ["reader", "metric", "fpr"], ["estimate"])
    areas = ratings.diag.lroc(score="rating").diag.area()
    agrees(areas, study("nico/metrics").filter(metric="lroc_area"), ["reader", "metric"], ["estimate"])
