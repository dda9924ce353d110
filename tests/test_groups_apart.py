"""A group's result depends on that group's rows alone, whatever the design of the other groups."""

import re
from contextlib import suppress
from functools import cache

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dfdiag
from dfdiag import DroppedRowsWarning, InputError, InterpretationWarning, UndefinedWarning, WithheldWarning
from tests.support import allowing, same
from tests.test_package import VERBS

case, reader, modality, score = (pl.col(name) for name in ("case", "reader", "modality", "score"))

# Each changes a fully crossed study of 4 readers and the modalities A, B and C.
READINGS = {
    "crossed": lambda rows: rows,
    "two modalities": lambda rows: rows.filter(modality != "B"),
    "other readers": lambda rows: rows.filter(reader < 4).with_columns(reader**2),
    "nested readers": lambda rows: rows.with_columns(reader + 4 * (modality.rank("dense").cast(int) - 1)),
    "a reader lacks a modality": lambda rows: rows.filter((reader != 2) | (modality != "B")),
    "other categories": lambda rows: rows.with_columns(score.clip(2, 4) ** 2 - 7),
    "continuous scores": lambda rows: rows.with_columns(score + (case * 0.37 + reader * 0.11) % 1),
}
RATINGS = READINGS | {
    "a missing reading": lambda rows: rows.filter((case != 2) | (reader != 1) | (modality != "A")),
    "split plot": lambda rows: rows.filter((case + reader) % 2 == 0),
    "unpaired": lambda rows: rows.with_columns(case + 100 * modality.rank("dense").cast(int)),
    "clusters": lambda rows: rows.with_columns(eye=case, case=case // 3),
    "whole weights": lambda rows: rows.with_columns(n=1.0 + case % 3),
    "one class": lambda rows: rows.filter(truth=1),
}
FINDINGS = READINGS | {
    "few cases": lambda rows: rows.filter(case % 2 == 0),
    "one class": lambda rows: rows.filter("diseased"),
}

# The keys besides the site that each call unpacks. For speed, `one` gets one reading, and `tests` two readers.
KEYS = {"each": ["modality", "reader"], "tests": ["reader"], "arms": ["modality"], "site": [], "one": []}
RATES = "metric=['sensitivity', 'accuracy', 'ppv'], threshold=3"
RATIOS = "metric=['lr_positive', 'odds_ratio'], threshold=3"
KAPPAS = ["percent_agreement", "fleiss_kappa", "conger_kappa", "gwet_ac2", "krippendorff_alpha"]
PLAN = "effect=0.05, n_readers=6"
ON_RATINGS = [
    *("roc(**each, band='simultaneous')", "pr(**each)", "lroc(**each)", "confusion(**each, threshold=[2, 3])"),
    *("roc(**each).diag.average(over='reader')", "roc(**each).diag.area()", "roc(**each).diag.at(fpr=0.2)"),
    *("roc(**each).diag.cutoff()", "roc(**one).diag.cutoff(validate=True, resamples=20)"),
    *(
        "confusion(**each, threshold=3).diag.metrics(metric=['npv', 'lr_negative'])",
        "auc(**each).diag.table().select(pl.nth(0, 1, 2), text=pl.last())",
    ),
    *(f"auc(**each, goal=0.6, interval={name!r})" for name in ("auto", "delong", "logit")),
    *(f"metrics(**each, {RATES}, interval={name!r})" for name in ("auto", "exact", None)),
    *(f"metrics(**each, {RATIOS})", f"metrics(**one, {RATES}, interval='bootstrap', resamples=20)"),
    "metrics(**one, metric=['average_precision', 'f1'], threshold=3, resamples=20)",
    "metrics(**one, score='risk', metric=['brier', 'ece', 'calibration_slope'], resamples=20)",
    "auc(**one, truth=['truth', 'located'], score=['score', 'risk'], average=['macro', 'micro'], resamples=20)",
    *(f"compare(**tests, interval={name!r}, resamples=20)" for name in ("auto", "logit", "bootstrap")),
    *(f"compare(**tests, {RATES}, interval={name!r}, resamples=20)" for name in ("auto", "exact")),
    *(f"compare(**tests, {RATIOS}, interval={name!r}, resamples=20)" for name in ("auto", "log")),
    *("compare(**tests, metric='roc', resamples=20)", "compare(**tests).diag.adjust(by='site')"),
    *(f"mrmc(**site, method={name!r}, reference='A', margin=0.1)" for name in ("or", "dbm", "ustat", "imrmc")),
    *(f"mrmc(**site, covariance={name!r}, resamples=20)" for name in ("delong", "bootstrap", "unbiased")),
    f"mrmc(**site, {RATES}, readers='fixed', pooled=False, limits='logit')",
    "filter(modality='A').diag.standalone(**site, algorithm=1)",
    "filter(modality='A').diag.standalone(**site, algorithm=1, matched=True, metric='sensitivity', threshold=3)",
    *("variance_components(**site)", f"power(**site, {PLAN}, n_cases=200)", f"sample_size(**site, {PLAN})"),
    *("regress('modality + sex', **site)", "regress('modality', **site, link='logit', readers='fixed')"),
    *(f"agreement(**arms, metric={KAPPAS}, weights='linear')", "agreement(**arms, metric='gwet_ac1', pairs=True)"),
    "agreement(**arms, metric=['icc_2_1', 'krippendorff_alpha'], weights='ordinal')",
    *("fit(**one)", "fit(**one, model='cbm').diag.curve()", "crosstab('truth', 'located', **each)"),
    "strata(**each, score='risk', cuts=[0.3, 0.6], prevalence=0.1)",
    *("calibration(**each, score='risk', bins=3)", "decision_curve(**each, score='risk', threshold=[0.2, 0.5])"),
]
ON_FINDINGS = [
    *("froc(**each, band='pointwise')", "afroc(**each, weighted=True)", "highest_rating(**each)", "pr(**each)"),
    *("froc(**each).diag.average(over='reader')", "metrics(**each, metric=['wafroc', 'afroc1'])"),
    "metrics(**one, metric=['cpm', 'lesion_sensitivity', 'fp_per_case'], resamples=20)",
    *("compare(**tests)", "mrmc(**site, metric=['wafroc', 'cpm'])", "regress('modality', **site)"),
]
ON_REVIEWS = ["pool(**site)", "pool(**site, interval='wald')", "asymmetry(**arms, resamples=20)"]
MARKS, TRUTH = dfdiag.simulate.marks(4, 12, 12, afroc=(0.7, 0.75, 0.8), levels=5)


@cache
def ratings(design, seed):
    rows = dfdiag.simulate.ratings(4, 12, 12, auc=(0.7, 0.75, 0.8), levels=5, seed=seed).cast({"score": pl.Float64})
    rows = rows.with_columns(eye=pl.lit(0, int), n=1.0, sex=case % 4 < 2, located=(case + reader) % 3 > 0)
    return RATINGS[design](rows).with_columns(risk=1 / (1 + (3 - score).exp()))


@cache
def findings(design, seed):
    marked, truth = dfdiag.simulate.marks(4, 12, 12, afroc=(0.7, 0.75, 0.8), levels=5, seed=seed)
    return FINDINGS[design](marked.cast({"score": pl.Float64}).diag.match(truth))


def review(design, seed):
    """Take each reader's 2x2 tables for a study's."""
    tables = ratings(design, seed).diag.confusion(threshold=3)
    return tables.select("modality", "tp", "fp", "tn", "fn", study="reader")


def marks(design, seed):
    return READINGS[design](MARKS.cast({"score": pl.Float64}).sample(fraction=0.8, seed=seed))


def result(rows, call, **roles):
    keys = {name: {"by": ["site", *others], **roles} for name, others in KEYS.items()}
    rows = rows.filter(modality="A", reader=1) if "**one" in call else rows
    rows = rows.filter(reader < 3) if "**tests" in call else rows
    code = f"rows.{call}" if call.startswith("filter") else f"rows.diag.{call}"
    return eval(code, {"rows": rows, "pl": pl, "TRUTH": TRUTH, **keys})


def check(make, call, designs, seed):
    """Compare each site's result alone with its rows of the result of all the sites that the call does not refuse."""
    roles = {"unit": "eye"} if "clusters" in designs else {}
    roles |= {"weight": "n"} if "whole weights" in designs else {}
    sites, alone = [], {}
    with allowing(UndefinedWarning, WithheldWarning, InterpretationWarning, DroppedRowsWarning):
        for place, design in enumerate(designs):
            rows = make(design, seed + place).with_columns(site=pl.lit(design))
            with suppress(*([] if design == "crossed" else [InputError])):
                alone[design] = result(rows, call, **roles)
                sites.append(rows)
        together = result(pl.concat(sites), call, **roles)
    for design, expected in alone.items():
        same(together.filter(site=design).select(expected.columns), expected, 1e-7)


@pytest.mark.parametrize("call", ON_RATINGS)
def test_ratings_of_every_design_side_by_side(call):
    check(ratings, call, list(RATINGS), 0)


@pytest.mark.parametrize("call", ON_FINDINGS)
def test_findings_of_every_design_side_by_side(call):
    check(findings, call, list(FINDINGS), 0)


@given(st.data(), st.sampled_from([(ratings, ON_RATINGS, RATINGS), (findings, ON_FINDINGS, FINDINGS)]))
def test_any_call_on_a_few_sites_of_any_designs(data, kind):
    make, calls, designs = kind
    others = data.draw(st.lists(st.sampled_from(list(designs)[1:]), min_size=1, max_size=2, unique=True))
    check(make, data.draw(st.sampled_from(calls)), [*others, "crossed"], data.draw(st.integers(0, 99)))


def test_marks_of_every_design_side_by_side():
    check(marks, "match(TRUTH, **each)", list(READINGS), 0)


@pytest.mark.parametrize("call", ON_REVIEWS)
def test_reviews_side_by_side(call):
    check(review, call, ["crossed", "other readers", "one class"], 0)


def test_every_verb_that_returns_a_frame_is_tried():
    tried = re.findall(r"(\w+)\(", " ".join([*ON_RATINGS, *ON_FINDINGS, *ON_REVIEWS]))
    assert VERBS - set(tried) == {"match", "plot", "report"}


@pytest.mark.parametrize(
    "call",
    ["auc(**each)", "compare(**tests)", "mrmc(**site)", "regress('modality', **site)", "mrmc(**site, method='ustat')"],
)
def test_fractional_weights_at_one_site_keep_the_others_estimates_and_withhold_all_limits(call):
    """What a column means is decided once. If some weights are no counts, those that happen to be whole are none."""
    whole = ratings("whole weights", 0).with_columns(site=1)
    fractional = ratings("crossed", 1).with_columns(n=0.5 + case % 3, site=2)
    with pytest.warns(WithheldWarning, match="not all whole numbers"):
        together = result(pl.concat([whole, fractional]), call, weight="n")
    with allowing(UndefinedWarning, WithheldWarning, InterpretationWarning, DroppedRowsWarning):
        same(together.filter(site=1).select("estimate"), result(whole, call, weight="n").select("estimate"))
    assert together["ci_low"].is_null().all()
