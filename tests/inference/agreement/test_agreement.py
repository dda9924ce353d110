"""Agreement among readers: published tables, scikit-learn, and the definitions."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

import dfdiag
from dfdiag import DroppedRowsWarning, InputError, UndefinedWarning, WithheldWarning
from tests.support import allowing, close, only, plain, same, shuffled

LONG = dfdiag.simulate.ratings(4, 20, 20, levels=5).select(
    "modality", "case", rater=pl.format("r{}", "reader"), grade="score"
)
GAPS = LONG.filter((pl.col("case") + pl.col("rater").str.slice(1).cast(int) ** 2) % 6 > 0)
ALL = ["percent_agreement", "fleiss_kappa", "conger_kappa", "gwet_ac2", "krippendorff_alpha"]


def wide(rows):
    return pl.DataFrame(rows, list("abcd"), orient="row")


def test_shrout_and_fleisss_table(backend):
    judges = backend(wide([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]))
    metrics = [f"icc_{model}_{of}" for of in "1k" for model in "123"]
    found = judges.diag.agreement(list("abcd"), metric=metrics)
    assert [round(value, 2) for value in found["estimate"]] == [0.17, 0.29, 0.71, 0.44, 0.62, 0.91]


def test_krippendorffs_table_with_its_missing_ratings(backend):
    coders = ["123321412   ", "1233224125 3", " 3332342251 ", "12332441251 "]
    frame = backend(
        {name: [None if c == " " else int(c) for c in row] for name, row in zip("abcd", coders, strict=True)}
    )
    with pytest.warns(DroppedRowsWarning, match="They were dropped"):
        found = frame.diag.agreement(
            list("abcd"), metric="krippendorff_alpha", weights=["nominal", "ordinal", "interval"]
        )
    assert [round(value, 3) for value in found["estimate"]] == [0.743, 0.815, 0.849]


@given(
    st.lists(st.lists(st.integers(0, 4), min_size=4, max_size=4), min_size=3),
    st.sampled_from(["none", "linear", "quadratic"]),
)
def test_cohens_kappa_against_scikit_learn(rows, weights):
    frame = wide([[0, 1, 2, 3], [1, 2, 3, 4], *rows])
    found = frame.diag.agreement(list("abcd"), pairs=True, weights=weights)
    options = {"labels": range(5), "weights": None if weights == "none" else weights}
    close(
        found["estimate"],
        [cohen_kappa_score(frame[a], frame[b], **options) for a, b in found.select("reader", "versus").rows()],
    )


@pytest.mark.parametrize(
    ("metric", "weights", "tolerance"), [*((name, "linear", 0.04) for name in ALL), (ALL[-1], "ordinal", 1e-10)]
)
def test_the_error_is_close_to_the_jackknife_of_whole_cases(metric, weights, tolerance):
    frame = GAPS.filter(modality="A").with_columns(eye="case", case=pl.col("case") % 30)
    options = {"metric": metric, "weights": weights, "unit": "eye", "categories": range(1, 6)}
    dropped = [
        frame.filter(pl.col("case") != case).diag.agreement("grade", **options)["estimate"].item() for case in range(30)
    ]
    assert only(frame.diag.agreement("grade", **options))["se"] == pytest.approx(
        np.std(dropped) * 29**0.5, rel=tolerance
    )


@pytest.mark.parametrize("pairs", [False, True])
def test_the_shape_of_the_frame_does_not_matter(pairs, backend):
    options = {"metric": [*ALL, "icc_2_1"], "weights": "quadratic", "pairs": pairs}
    with allowing(DroppedRowsWarning):
        expected = GAPS.diag.agreement("grade", **options)
        same(backend(shuffled(GAPS)).diag.agreement("grade", **options), expected)
        same(backend(GAPS.pivot("rater", values="grade")).diag.agreement(["r1", "r2", "r3", "r4"], **options), expected)
        twice = pl.concat([GAPS, GAPS.with_columns(pl.col("case") + 100)]).diag.agreement("grade", **options)
        same(GAPS.with_columns(n=2).lazy().diag.agreement("grade", weight="n", **options), twice)


def test_text_needs_an_order_only_for_weights(backend):
    words = ["none", "mild", "moderate", "severe", "extreme"]
    text = LONG.with_columns(pl.col("grade").replace_strict(dict(enumerate(words, 1))))
    same(
        backend(text).diag.agreement("grade", metric=["fleiss_kappa", "gwet_ac1"]),
        LONG.diag.agreement("grade", metric=["fleiss_kappa", "gwet_ac1"]),
    )
    expected = LONG.diag.agreement("grade", weights="linear")
    same(backend(text.cast({"grade": pl.Enum(words)})).diag.agreement("grade", weights="linear"), expected)
    same(backend(text).diag.agreement("grade", weights="linear", categories=words), expected)
    with pytest.raises(InputError, match="Weights need an order"):
        backend(text).diag.agreement("grade", weights="linear")


def test_limits_of_agreement(backend):
    gaps = (LONG.filter(modality="A", rater="r1")["grade"] - LONG.filter(modality="A", rater="r3")["grade"]).to_numpy()
    found = plain(backend(LONG).diag.agreement("grade", metric=["bias", "limit_high"], pairs=True))
    close(
        found.filter(modality="A", reader="r1", versus="r3")["estimate"],
        gaps.mean() + np.array([0, 1.959963984540054]) * gaps.std(ddof=1),
    )
    with pytest.raises(InputError, match="Pass pairs=True"):
        LONG.diag.agreement("grade", metric="bias")


def test_what_is_left_out_or_undefined_warns():
    with pytest.warns(DroppedRowsWarning, match="leaves out .* cases that some reader did not rate"):
        GAPS.diag.agreement("grade", metric="icc_3_1")
    with pytest.warns(UndefinedWarning, match="undefined"):
        assert LONG.diag.agreement("grade", threshold=9)["estimate"].is_null().all()


def test_pairs_are_drawn_as_a_heat_map(backend):
    chart = backend(LONG).diag.agreement("grade", pairs=True).diag.plot().to_dict()
    assert chart["spec"]["layer"][0]["mark"]["type"] == "rect" and len(*chart["datasets"].values()) == 12


def test_weights_that_do_not_count_cases_are_refused(backend):
    with allowing(WithheldWarning), pytest.raises(InputError, match="weights that count cases"):
        backend(LONG.with_columns(n=0.5 + pl.col("case") % 3)).diag.agreement("grade", weight="n")


def test_each_group_has_the_scale_of_its_own_ratings_unless_one_is_declared(backend):
    frame = backend({"site": [1] * 4 + [2] * 2, "ann": [1, 1, 2, 2, 1, 3], "ben": [1, 1, 2, 1, 1, 3]})
    # At site 1 the readers agree on 3 of 4 cases, and 5 of the 8 ratings are 1. AC1's chance is Σπ(1 − π) / (q − 1).
    for categories, chance in ((None, 2 * 15 / 64), ([1, 2, 3], 15 / 64)):
        result = frame.diag.agreement(["ann", "ben"], metric="gwet_ac1", by="site", categories=categories)
        close(only(result, site=1)["estimate"], (3 / 4 - chance) / (1 - chance))
