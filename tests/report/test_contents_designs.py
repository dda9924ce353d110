"""A report of every design: its calls give its tables, and its methods cite what they name."""

import re
from functools import cache

import numpy as np
import polars as pl
import pytest

import dfdiag
from dfdiag import InferredColumnWarning, InterpretationWarning, UndefinedWarning, WithheldWarning
from tests.support import allowing

case, score = pl.col("case"), pl.col("score")
PANEL = dfdiag.simulate.ratings(3, 30, 30).with_columns(site=case % 2, sex=case % 3 == 0, fold=case % 5)
PAIRED = PANEL.filter(reader=1).drop("reader")
ONE = PAIRED.filter(modality="A").drop("modality").with_columns(years=1.0 + case * 7 % 11, age=case * 13 % 17)
RISKS = ONE.with_columns(score=1 / (1 + (0.5 - score).exp()))
WIDE = PAIRED.pivot("modality", index=["case", "truth"], values="score").with_columns(C=pl.col("A") + case % 3)
NAMES = {"case": "Pt", "reader": "Dr", "modality": "Scan", "truth": "Biopsy", "score": "Level"}
MARKS, LESIONS = dfdiag.simulate.marks(3, 20, 20)
FINDINGS = MARKS.diag.match(LESIONS)
DETECTOR = FINDINGS.filter(reader=1, modality="A").drop("reader", "modality")
REVIEW = pl.DataFrame(
    {
        "study": list("abcdefghij"),
        "tp": [10, 20, 30, 15, 22, 9, 41, 12, 18, 27],
        "fp": [3, 5, 9, 2, 8, 1, 12, 4, 6, 3],
        "fn": [2, 5, 3, 6, 1, 4, 7, 2, 5, 9],
        "tn": [40, 50, 33, 70, 41, 20, 90, 25, 38, 61],
    }
)


def classes():
    rng = np.random.default_rng(0)
    truth = np.arange(90) % 3
    odds = np.exp(rng.normal(size=(90, 3)) + 1.5 * np.eye(3)[truth])
    shares, names = odds / odds.sum(axis=1, keepdims=True), np.array(list("abc"))
    return pl.DataFrame(
        {"truth": names[truth], "call": names[odds.argmax(axis=1)], **dict(zip("abc", shares.T, strict=True))}
    )


def boxes():
    rng = np.random.default_rng(0)
    objects = pl.DataFrame({"case": np.arange(40), "kind": ["cyst", "mass"] * 20})
    objects = objects.with_columns(x=0.0, y=0.0, w=10.0, h=10.0)
    marks = objects.with_columns(x=4 * rng.random(40), score=rng.random(40))
    return marks.diag.match(
        objects, box=list("xywh"), box_format="xywh", label="kind", iou=[0.5, 0.75], duplicates="false"
    )


FEW = {"resamples": 50}
DESIGNS = {
    "one test": (ONE, {}),
    "a threshold": (ONE, {"threshold": 1, "prevalence": 0.1, "level": 0.9}),
    "a metric": (ONE, {"metric": "partial_auc", "fpr": (0, 0.2), "threshold": 1, **FEW}),
    "decisions": (ONE.with_columns(score > 1), {}),
    "decisions in words": (
        ONE.select(
            pl.col("truth").replace_strict({0: "well", 1: "ill"}),
            (score > 1).replace_strict({False: "well", True: "ill"}),
        ),
        {"positive": "ill"},
    ),
    "clusters": (ONE.select(case // 2, "truth", "score"), {}),
    "sampled": (ONE.with_columns(w=1.5 + case % 2), {"weight": "w", "weight_type": "sampling", "threshold": 1}),
    "an expression": (ONE, {"score": -score, "direction": "lower"}),
    "paired": (PAIRED, {"reference": "A", "margin": 0.1, "threshold": 1}),
    "unpaired": (PAIRED.with_columns(case + 100 * (pl.col("modality") == "B")), {}),
    "three columns": (WIDE, {"score": ["A", "B", "C"], "reference": "A"}),
    "a computed key": (
        PAIRED,
        {"by": (case % 2).alias("half"), "metric": lambda truth, score: score[truth].mean(), **FEW},
    ),
    "grouped": (PAIRED, {"by": "site"}),
    "readers": (PANEL, {"reference": "A", "threshold": 1}),
    "readers of one modality": (PANEL.filter(modality="A").drop("modality"), {}),
    "renamed": (PANEL.rename(NAMES).to_pandas(), {**NAMES, "by": "site"}),
    "readers' subgroups": (PANEL, {"subgroups": "sex"}),
    "detector": (DETECTOR, {"threshold": 1, **FEW}),
    "readers' marks": (FINDINGS.to_pandas(), {}),
    "boxes": (boxes(), FEW),
    "probabilities": (RISKS.to_pandas(), FEW),
    "classes": (classes(), {"score": {name: name for name in "abc"}, **FEW}),
    "predicted classes": (classes(), {"score": "call", "labels": "all", **FEW}),
    "top class": (classes(), {"score": {name: pl.col(name) for name in "abc"}, "labels": "top", **FEW}),
    "follow-up": (ONE, {"time": "years", "horizon": 7}),
    "verified": (ONE.with_columns(truth=pl.when(case % 5 > 0).then("truth")), {"verified_by": "site"}),
    "adjusted": (ONE, {"adjust_for": "age"}),
    "subgroups": (PAIRED, {"subgroups": ["sex", "site"]}),
    "folds": (PAIRED, {"folds": "fold"}),
    "a 2x2 table": (REVIEW.head(1).drop("study"), {}),
    "review": (REVIEW, FEW),
    "review of two tests": (
        pl.concat([REVIEW.head(5).with_columns(pl.col("tp") + n, test=pl.lit(name)) for n, name in enumerate("XY")])
        .rename({"study": "Source"})
        .to_pandas(),
        {"study": "Source", "modality": "test"},
    ),
    "lazy": (PAIRED.lazy(), {}),
    "arrow": (ONE.to_arrow(), {}),
}
WARNINGS = (InferredColumnWarning, InterpretationWarning, UndefinedWarning, WithheldWarning)


@cache
def report(design):
    frame, arguments = DESIGNS[design]
    with allowing(*WARNINGS):
        return dfdiag.diag(frame).report(**arguments)


@pytest.mark.parametrize("design", DESIGNS)
def test_each_call_gives_its_table(design):
    frame, arguments = DESIGNS[design]
    made = report(design)
    first, *sections = made.content.sections
    assert first.title.endswith("analysed")
    assert sections[0].title == "Main result"
    assert [section.title for section in sections] == list(made.tables)
    for section in sections:
        variables = {"df": frame, "dfdiag": dfdiag, **arguments}
        with allowing(*WARNINGS):
            exec(section.call, variables)
        assert variables["result"].equals(made.tables[section.title])
        assert type(variables.get("chart")) is type(made.charts.get(section.title))


@pytest.mark.parametrize("design", DESIGNS)
def test_every_reference_is_cited_and_says_where_it_was_published(design):
    content = report(design).content
    cited = {int(number) for numbers in re.findall(r"\[([\d, ]+)\]", content.methods) for number in numbers.split(",")}
    assert cited == set(range(1, len(content.references) + 1)) != set()
    assert all(re.search(r"\d+:\d+\.$", reference) for reference in content.references)


@pytest.mark.parametrize("design", DESIGNS)
def test_only_what_the_data_cannot_give_is_left_out(design):
    expected = {"Results at a threshold", "Test of interaction", "Funnel plot asymmetry"}
    expected |= {"ROC curve"} if design in ("decisions", "decisions in words", "predicted classes") else set()
    assert {omission.title for omission in report(design).content.omissions} <= expected
