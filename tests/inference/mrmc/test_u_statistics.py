"""U-statistics against sums over every two pairs of cases, on random incomplete designs."""

import itertools

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dfdiag
from dfdiag import InputError
from dfdiag.errors import InterpretationWarning, UndefinedWarning, WithheldWarning
from tests import oracles
from tests.support import allowing, close, only, plain, same

N_CASES = 12
READINGS = list(itertools.product("AB", range(1, 4)))


def incomplete(seed, levels, units):
    """Cases 1 to 3 and 10 to 12 are always read. A case has one or two rows."""
    frame = dfdiag.simulate.ratings(3, 6 * units, 6 * units, levels=levels, seed=seed)
    frame = frame.with_columns(unit="case", case=(pl.col("case") - 1) // units)
    return frame.filter(
        (np.random.default_rng(seed).random(len(frame)) < 0.7) | ~frame["case"].is_between(3, 8).to_numpy()
    )


def outcomes(frame, tie):
    """Give each reading's sums of outcomes, and their number, by diseased and normal case."""
    wins, pairs = np.zeros((2, len(READINGS), N_CASES, N_CASES))
    for place, (modality, reader) in enumerate(READINGS):
        rows = frame.filter(modality=modality, reader=reader)
        for (i, x), (j, y) in itertools.product(*(rows.filter(truth=t).select("case", "score").rows() for t in (1, 0))):
            wins[place, i, j] += tie if x == y else x > y
            pairs[place, i, j] += 1
    return wins, pairs


def apart(one, other):
    """Sum the products over pairs that share no case."""
    return np.einsum("ij,kl,ik,jl", one, other, 1 - np.eye(N_CASES), 1 - np.eye(N_CASES), optimize=True)


DESIGN = st.builds(incomplete, st.integers(0, 999), st.sampled_from([3, None]), st.sampled_from([1, 2]))


@given(DESIGN, st.sampled_from(["half", "zero"]))
def test_the_unbiased_covariance(frame, ties):
    wins, pairs = outcomes(frame, 0.5 * (ties == "half"))
    centred = wins - pairs * (wins.sum(axis=(1, 2)) / pairs.sum(axis=(1, 2)))[:, None, None]
    covariance = np.array(
        [
            [-apart(a, b) / apart(e, f) for b, f in zip(centred, pairs, strict=True)]
            for a, e in zip(centred, pairs, strict=True)
        ]
    )
    with allowing(InterpretationWarning, UndefinedWarning, WithheldWarning):
        found = frame.diag.variance_components(covariance="unbiased", ties=ties, unit="unit")
    close(found.select("var", "cov1", "cov2", "cov3").row(0), oracles.mean_covariances(covariance, READINGS))


@given(DESIGN, st.sampled_from(["ustat", "imrmc"]), st.booleans())
def test_the_variance_of_a_mean_and_of_a_difference(frame, method, lacking):
    frame = frame.filter(~(pl.lit(lacking) & (pl.col("reader") == 3) & (pl.col("modality") == "B")))
    wins, pairs = (side.reshape(2, 3, N_CASES, N_CASES) for side in outcomes(frame, 0.5))
    areas = wins.sum(axis=(1, 2, 3)) / pairs.sum(axis=(1, 2, 3))
    centre = areas * (method == "ustat")
    kernel, covariance = wins - pairs * centre[:, None, None, None], np.empty((2, 2))
    for x, y in np.ndindex(2, 2):
        sums, count = (
            sum(apart(f[x, r], f[y, s]) for r, s in itertools.permutations(range(3), 2)) for f in (kernel, pairs)
        )
        covariance[x, y] = (areas - centre)[x] * (areas - centre)[y] - sums / count
    expected = np.array([*np.diag(covariance), [1, -1] @ covariance @ [1, -1]])
    with allowing(InterpretationWarning, UndefinedWarning, WithheldWarning):
        found = frame.diag.mrmc(method=method, unit="unit", limits="t")
    close(found["estimate"], [*areas, areas[0] - areas[1]])
    close((found["se"] ** 2).filter(expected > 1e-12), expected[expected > 1e-12], 1e-11)


STUDY = dfdiag.simulate.ratings(4, 20, 20, auc=(0.7, 0.75), levels=6).rename({"reader": "who", "score": "seconds"})
NAMES = {"reader": "who", "score": "seconds"}


@pytest.mark.parametrize("options", [{"metric": "specificity", "threshold": 4}, {"metric": "mean_score"}], ids=str)
def test_for_a_mean_on_complete_data_it_is_the_jackknife(options, backend):
    for verb, more in (("mrmc", {}), ("sample_size", {"effect": 0.3, "n_readers": 6, "blocks": 2})):
        call = getattr(backend(STUDY).diag, verb)
        same(call(**NAMES, **options, **more, covariance="unbiased"), call(**NAMES, **options, **more), 1e-10)


def test_weights_are_copies_and_studies_are_apart(backend):
    twice = pl.concat([STUDY, STUDY.with_columns(pl.col("case") + 100)])
    same(
        backend(STUDY.with_columns(n=2)).diag.mrmc(**NAMES, method="ustat", weight="n"),
        twice.diag.mrmc(**NAMES, method="ustat"),
    )
    sites = pl.concat([STUDY.with_columns(site=1), STUDY.filter(pl.col("who") > 1).with_columns(site=2)])
    found = plain(backend(sites).diag.mrmc(**NAMES, method="ustat", by="site")).filter(site=2).drop("site")
    same(found, STUDY.filter(pl.col("who") > 1).diag.mrmc(**NAMES, method="ustat"))


def test_means_need_no_truth(backend):
    blind, options = backend(STUDY.drop("truth")), NAMES | {"metric": ["mean_score", "call_rate"], "threshold": 4}
    expected = STUDY.group_by("modality", "who").agg(mean=pl.mean("seconds"), rate=(pl.col("seconds") >= 4).mean())
    close(blind.diag.metrics(**options)["estimate"], expected.sort("modality", "who")[:, 2:].to_numpy().ravel())
    tests = plain(blind.diag.compare(**options, by="who"))
    assert set(tests.filter(kind="difference")["method"]) == {"phantom", "tango"}
    beside = STUDY.diag.mrmc(**options | {"metric": ["auc", "mean_score", "call_rate"]})
    same(blind.diag.mrmc(**options), beside.filter(pl.col("metric") != "auc"))


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (STUDY.filter((pl.col("who") > 1) | (pl.col("modality") == "A")), {}, "method='ustat'"),
        (STUDY, {"method": "ustat", "readers": "fixed"}, "as random"),
        (STUDY, {"method": "ustat", "metric": "f1", "threshold": 3}, "for an area, a proportion or a mean"),
        (
            STUDY.with_columns(unit="case", case=pl.col("case") % 20),
            {"covariance": "unbiased", "unit": "unit"},
            "both positives and negatives",
        ),
    ],
)
def test_what_does_not_suit_is_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        frame.diag.mrmc(**NAMES, **options)


def test_a_variance_of_zero_gives_no_verdict():
    alike = STUDY.with_columns(pl.col("seconds").first().over("who", "case"))
    with pytest.warns(WithheldWarning, match="'A' less 'B' in auc is not positive"):
        row = only(alike.diag.mrmc(**NAMES, method="ustat", limits="t"), kind="difference")
    assert row["estimate"] == 0 and row["se"] is row["p_value"] is row["ci_low"] is None


def test_u_statistics_refuse_to_pool_three_modalities():
    with pytest.raises(InputError, match="Leave out pooled=True"):
        dfdiag.simulate.ratings(auc=(0.7, 0.7, 0.7)).diag.mrmc(method="ustat", pooled=True)
    same(STUDY.diag.mrmc(**NAMES, method="ustat", pooled=True), STUDY.diag.mrmc(**NAMES, method="ustat"))


@pytest.mark.parametrize("n_readers", [5, 40])
def test_imrmc_rounds_its_degrees_of_freedom_down_and_is_normal_from_50(n_readers, backend):
    study = dfdiag.simulate.ratings(n_readers, 2 * n_readers, 2 * n_readers, auc=(0.8, 0.83))
    found = plain(backend(study).diag.mrmc(method="imrmc", reference="A", margin=0.05))
    estimate, se, df = found.select("estimate", "se", "df").to_numpy().T
    close(df, study.diag.mrmc(method="ustat", limits="t")["df"], 1e-6)
    assert ((df > 50) == (n_readers == 40)).all()
    referred = stats.norm() if n_readers == 40 else stats.t(np.floor(df))
    close(found["ci_low"], estimate - referred.isf(0.025) * se)
    close(found["p_value"][2], 2 * referred.sf(abs(estimate) / se)[2])
    close(found["p_noninferior"][2], referred.sf((estimate + 0.05) / se)[2])
