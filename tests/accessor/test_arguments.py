"""Every way of giving a column, a threshold or a window gives what the plain one gives."""

import datetime

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dfdiag
from dfdiag import InputError, UndefinedWarning, WithheldWarning
from tests.support import allowing, close, plain, same

STUDY = dfdiag.simulate.ratings(3, 12, 12, auc=(0.7, 0.8), levels=6).select(
    arm="modality",
    who="reader",
    patient="case",
    status="truth",
    psa="score",
    n=1 + pl.col("case") % 2,
    site=pl.col("case") % 3,
)
ROLES = {"truth": "status", "score": "psa", "case": "patient", "reader": "who", "modality": "arm", "weight": "n"}
FRAMES = {
    "polars": lambda: STUDY,
    "lazy": STUDY.lazy,
    "pandas": STUDY.to_pandas,
    "shuffled": lambda: STUDY.to_pandas().sample(frac=1, random_state=0),
    "repeated": lambda: STUDY.to_pandas().set_axis(np.arange(len(STUDY)) % 7),
}


def forms(frame, name):
    """List the ways to give one column of this frame."""
    anywhere = [name, pl.col(name), cs.by_name(name) if name != "psa" else name, pl.col(name).reverse().reverse()]
    if not isinstance(frame, pd.DataFrame):
        return [*anywhere, STUDY[name], STUDY[name].to_numpy(), lambda df: pl.col(name), STUDY[name].to_pandas()]
    own = [frame[name], frame[name].to_numpy(), lambda df: df[name], pl.from_pandas(frame[name])]
    own += [frame[name].iloc[::-1]] if frame.index.is_unique else []
    return anywhere + own + ([pd.col(name)] if hasattr(pd, "col") else [])


@pytest.mark.parametrize("kind", FRAMES)
@given(data=st.data(), verb=st.sampled_from(["auc", "roc", "mrmc"]), grouped=st.booleans())
def test_every_way_of_giving_a_column(kind, data, verb, grouped):
    frame, roles = FRAMES[kind](), ROLES | ({"by": "site"} if grouped else {})
    given = {role: data.draw(st.sampled_from(forms(frame, name))) for role, name in roles.items()}
    with allowing(UndefinedWarning, WithheldWarning):
        found, expected = plain(getattr(frame.diag, verb)(**given)), getattr(STUDY.diag, verb)(**roles)
    # An array has no name.
    found, expected = (result.drop("compared", "score_column", strict=False) for result in (found, expected))
    same(found.rename(dict(zip(found.columns, expected.columns, strict=True))), expected)


@pytest.mark.parametrize("kind", FRAMES)
def test_a_computed_column_hides_none_that_is_in_use(kind):
    frame, high = FRAMES[kind](), pl.col("psa") >= 4
    expected = STUDY.with_columns(high=high).diag.confusion("high", "psa", by=["arm", "who"], threshold=3)
    same(frame.diag.confusion(high, "psa", by=["arm", "who"], threshold=3), expected)
    keys = ["arm", "who", pl.col("psa") >= 3]
    same(frame.diag.confusion("status", high, by=keys), STUDY.group_by(keys).diag.confusion("status", high))
    stacked = frame.diag.auc("status", [-pl.col("psa"), "n"], by=["arm", "who"], direction={"psa": "lower"})
    same(stacked, STUDY.diag.auc("status", ["psa", "n"], by=["arm", "who"]))


def test_expressions_go_with_group_bys_arrow_dask_and_later_verbs():
    expected, keys = STUDY.diag.auc("status", "psa", by=["arm", "who"]), ["arm", "who"]
    pandas, truth = STUDY.to_pandas(), pl.col("status") > 0
    same(STUDY.lazy().group_by(keys).diag.auc(truth, "psa"), expected)
    same(pandas.groupby(keys).diag.auc(pandas.status > 0, "psa"), expected)
    same(pl.DataFrame(dfdiag.diag(STUDY.to_arrow()).auc(truth, "psa", by=["arm", pl.col("who") + 0])), expected)
    same(dd.from_pandas(pandas, npartitions=2).diag.auc(lambda df: df.status > 0, "psa", by=keys), expected)
    same(STUDY.diag.roc("status", "psa", by=keys).diag.area(by=cs.by_name(keys)), expected[:, :4])
    marks, lesions = dfdiag.simulate.marks(1, 10, 10)
    same(marks.diag.match(lesions, score=pl.col("score").exp()).diag.auc(), marks.diag.match(lesions).diag.auc())


def test_an_array_of_names_still_names_columns(backend):
    frame, options = backend(STUDY), {"by": np.array(["arm", "who"])}
    same(frame.diag.auc("status", pd.Index(["psa", "n"]), **options), STUDY.diag.auc("status", ["psa", "n"], **options))


@pytest.mark.parametrize(
    ("kind", "truth", "message"),
    [
        *((kind, np.ones(5), "truth= has 5 values, and the frame has 144 rows") for kind in FRAMES),
        ("pandas", pd.Series([0, 1] * 72, index=range(1, 145)), "does not align: its index lacks the frame's labels 0"),
        ("repeated", pd.Series([0, 1] * 72, index=np.arange(144) % 6), "does not align.*repeats labels"),
        ("polars", pd.Series([0, 1] * 72, index=range(144, 0, -1)), "has an index"),
        ("polars", pl.col("status").head(3), "has 3 values"),
        ("lazy", pl.col("statos") > 0, "cannot be worked out"),
        ("polars", cs.integer(), "truth= lists 6 and score= 1"),
    ],
)
def test_a_column_that_does_not_fit_is_refused(kind, truth, message):
    with pytest.raises(InputError, match=message):
        FRAMES[kind]().diag.auc(truth, "psa")


LONG = dfdiag.simulate.ratings(3, 20, 20).with_columns(reader=pl.format("r{}", "reader"))
READERS = ["r1", "r2", "r3"]


@pytest.mark.filterwarnings("ignore:.*reaches 0 or 1")
@pytest.mark.parametrize("verb", ["auc", "mrmc", "variance_components", "roc"])
@pytest.mark.parametrize("clustered", [False, True])
def test_a_column_for_each_reader(verb, clustered, backend):
    long = LONG.with_columns(unit="case", case=(pl.col("case") + 1) // (1 + clustered))
    wide = backend(long.pivot("reader", values="score").drop("unit"))
    same(getattr(wide.diag, verb)("truth", READERS, scores_as="reader"), getattr(long.diag, verb)(unit="unit"))


def test_a_wide_frame_needs_no_case_column_and_its_errors_name_the_call(backend):
    long = LONG.filter(modality="A").drop("modality")
    wide = backend(long.pivot("reader", values="score").drop("case"))
    same(wide.diag.mrmc("truth", cs.starts_with("r"), scores_as="reader"), long.diag.mrmc())
    for score in ("score", READERS):
        with pytest.raises(InputError, match="scores_as='reader'"):
            wide.diag.mrmc("truth", score)


@pytest.mark.parametrize("verb", ["auc", "confusion"])
def test_yes_and_no_as_a_score_get_the_call_that_works(verb, backend):
    with pytest.raises(InputError, match=r"pass score=pl.col\('call'\) == 'Yes'"):
        getattr(backend({"truth": [0, 1, 1], "call": ["No", "Yes", "No"]}).diag, verb)(score="call")


DAYS = pl.date_range(datetime.date(2024, 1, 1), datetime.date(2024, 4, 29), eager=True).cast(pl.Datetime("us"))
LOG = dfdiag.simulate.ratings(1, 60, 60, auc=0.6).filter(modality="A").sample(fraction=1, shuffle=True, seed=0)
LOG = LOG.select("truth", "score", date=DAYS, site=pl.col("case") % 2)


@pytest.mark.parametrize("keys", [[], ["site"]])
def test_time_windows_are_keyed_by_their_start(keys):
    expected = LOG.group_by(*keys, pl.col("date").dt.truncate("1mo")).diag.auc()
    for frame in (LOG, LOG.lazy()):
        same(frame.group_by_dynamic("date", every="1mo", group_by=keys or None).diag.auc(pl.col("truth") > 0), expected)
    mixed = LOG.to_pandas().sample(frac=1, random_state=0).set_axis([0] * len(LOG))
    month = pd.Grouper(key="date", freq="MS")
    outer = mixed.groupby(keys) if keys else mixed
    for windows in (mixed.groupby([*keys, month] if keys else month), outer.resample("MS", on="date")):
        same(windows.diag.auc(mixed["truth"].to_numpy()), expected)


def test_overlapping_windows_each_have_all_their_rows():
    for frame in (LOG, LOG.lazy()):
        found = frame.group_by_dynamic("date", every="1mo", period="2mo", include_boundaries=True).diag.auc()
        same(found.filter(pl.col("date").dt.month() == 2).drop("date"), LOG[31:91].diag.auc())


def test_estimates_by_time_get_a_time_axis_and_a_band():
    found = LOG.group_by_dynamic("date", every="1mo").diag.auc()
    for frame in (found, found.to_pandas(), pl.read_csv(found.write_csv().encode())):
        chart = frame.diag.plot().to_dict()
        (rows,) = chart["datasets"].values()
        assert chart["encoding"]["x"]["type"] == "temporal"
        close([row["x"] for row in rows], found["date"].dt.epoch("ms"))
        close([row["low"] for row in rows], found["ci_low"])


class Once:
    def __init__(self, frame):
        self.reader = pa.RecordBatchReader.from_stream(frame.to_arrow())

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("open_", [Once, lambda frame: duckdb.from_arrow(frame.to_arrow())], ids=["once", "duckdb"])
@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("auc", {}),
        ("auc", {"interval": None, "truth": pl.col("truth") == 1, "by": ["modality", pl.col("reader").str.slice(1)]}),
        ("confusion", {"threshold": 1}),
        ("mrmc", {}),
        ("regress", {"formula": "modality"}),
    ],
)
def test_a_stream_is_read_in_one_pass(open_, verb, options):
    with allowing(UndefinedWarning, WithheldWarning):
        found = getattr(dfdiag.diag(open_(LONG)), verb)(**options)
        assert isinstance(found, pl.DataFrame)
        same(found, getattr(LONG.diag, verb)(**options))


def test_a_stream_keeps_the_guards_and_says_when_it_is_spent():
    stream = Once(LONG.rename({"reader": "readerID"}))
    with pytest.warns(WithheldWarning, match="reader='readerID'"):
        dfdiag.diag(stream).auc()
    with pytest.raises(InputError, match="read only once"):
        dfdiag.diag(stream).auc()
