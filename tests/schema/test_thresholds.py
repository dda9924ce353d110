"""Each group at its own threshold."""

import pandas as pd
import polars as pl
import pytest

import dfdiag
from dfdiag import InputError, WithheldWarning
from tests.support import allowing, close, plain, same

STUDY = dfdiag.simulate.ratings(3, 30, 30, levels=9)
SITES = STUDY.filter(modality="A").drop("modality").rename({"reader": "site"})
OWN = {1: 3, 2: 5, 3: 4}
FORMS = {
    "dict": OWN,
    "series": pd.Series(OWN).rename_axis("site").iloc[::-1],
    "pandas": pd.DataFrame({"Site": [3.0, 2.0, 1.0, 9.0], "threshold": [4, 5, 3, None]}),
    "polars": pl.DataFrame({"site": list(OWN), "curve": "roc", "threshold": list(OWN.values())}),
    "lazy": pl.LazyFrame({"site": list(OWN), "threshold": list(OWN.values())}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("verb", "options"), [("confusion", {}), ("metrics", {"metric": ["sensitivity", "ppv"]})])
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_each_group_is_cut_at_its_own_threshold(form, verb, options, direction, backend):
    options = options | {"by": "site", "direction": direction}
    apart = [getattr(SITES.filter(site=site).diag, verb)(threshold=at, **options) for site, at in OWN.items()]
    same(getattr(backend(SITES).diag, verb)(threshold=FORMS[form], **options), pl.concat(apart))


def test_a_cutoff_gives_its_own_rates_back(backend):
    ratings = backend(dfdiag.simulate.ratings(3, 31, 47))
    cut = ratings.diag.roc().diag.cutoff()
    close(ratings.diag.confusion(threshold=cut)["sensitivity"], cut["sensitivity"])


@pytest.mark.parametrize(
    ("threshold", "shown"),
    [
        ({"A": 4, "B": 6}, "{'A': 4, 'B': 6}"),
        (pd.Series({"B": 6, "A": 4}).rename_axis("modality"), "A/1: 4, A/2: 4, A/3: 4, B/1: 6, B/2: 6, B/3: 6"),
    ],
)
def test_modalities_are_tested_at_their_own_thresholds(threshold, shown, backend):
    called = STUDY.with_columns(score=pl.col("score") >= pl.col("modality").replace_strict({"A": 4, "B": 6}))
    with allowing(WithheldWarning):
        found = plain(backend(STUDY).diag.mrmc(metric="sensitivity", threshold=threshold))
        same(found.drop("threshold"), called.diag.mrmc(metric="sensitivity"))
    assert set(found["threshold"]) == {shown}


def test_a_test_shows_the_threshold_that_its_readings_share():
    found = STUDY.rename({"reader": "site"}).diag.compare(by="site", metric="specificity", threshold=OWN)
    assert found.select("site", "threshold").unique().sort("site").rows() == list(OWN.items())


def test_findings_take_a_threshold_for_each_reader():
    marks, truth = dfdiag.simulate.marks(n_readers=2)
    findings, options = marks.diag.match(truth), {"metric": ["lesion_sensitivity", "fp_per_case"], "interval": None}
    apart = [findings.filter(reader=r).diag.metrics(threshold=at, **options) for r, at in ((1, 0.0), (2, 1.0))]
    found = findings.diag.metrics(threshold={1: 0.0, 2: 1.0}, **options)
    same(found, pl.concat(apart).sort("modality", "reader", maintain_order=True))


@pytest.mark.parametrize(
    ("threshold", "message"),
    [
        ({1: 3, 2: 5}, r"no threshold for \(site=3\)"),
        (pl.DataFrame({"site": [1, 2, 3], "threshold": [1, 2, None]}), r"no threshold for \(site=3\)"),
        (pl.DataFrame({"site": [1, 2, 3, 3], "threshold": [1, 2, 3, 4]}), r"several thresholds for \(site=3\)"),
        (pl.DataFrame({"hospital": [1, 2], "threshold": [1, 2]}), "shares no column with the keys"),
        (pl.DataFrame({"site": [1], "cut": [1]}), "Name its thresholds 'threshold'"),
    ],
)
def test_a_group_needs_exactly_one_threshold(threshold, message):
    with pytest.raises(InputError, match=message):
        SITES.diag.confusion(by="site", threshold=threshold)


def test_a_series_with_no_key_is_a_list():
    expected = SITES.diag.confusion(by="site", threshold=[3, 5])
    same(SITES.diag.confusion(by="site", threshold=pd.Series([3, 5], index=[0.25, 0.5])), expected)
    same(SITES.diag.confusion(by="site", threshold=pd.Series([3, 5])), expected)


@pytest.mark.parametrize("index", [["a", "b"], [1, 2], pd.Index([0, 1], name="clinic")])
@pytest.mark.parametrize(("verb", "options"), [("confusion", {}), ("metrics", {"metric": "sensitivity"})])
def test_a_series_whose_labels_name_no_key_is_refused(index, verb, options, backend):
    with pytest.raises(InputError, match=r"rename_axis\(key\).*to_list"):
        getattr(backend(SITES).diag, verb)(by="site", threshold=pd.Series([3, 5], index=index), **options)
