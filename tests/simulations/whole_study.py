"""The whole study of one test: bands, plans with no pilot, and the test of whole curves."""

import numpy as np
import polars as pl

import dfdiag
from tests.simulations.common import percent, rejects
from tests.simulations.one_reader import Model, areas
from tests.tables import markdown

STUDIES = 2000


def holds(curves, truth, x="fpr"):
    """Give the share of bands that hold the whole true curve, at their rows and halfway between them."""
    rows = curves.select("study", x, "tpr_low", "tpr_high")
    rows = pl.concat(
        [rows.cast({"study": pl.Float64}), rows.select(pl.all().rolling_mean(2).over("study")).drop_nulls()]
    )
    height = pl.Series(truth(rows[x].to_numpy()))
    inside = rows.select("study", holds=pl.lit(height).is_between(pl.col("tpr_low") - 1e-9, pl.col("tpr_high") + 1e-9))
    return percent(inside.group_by("study").agg(pl.col("holds").all())["holds"].mean(), 93, 100)


def bands():
    rows = []
    for n_each in (50, 200):
        count, alike = 400_000 // n_each // 2, {"afroc": 0.8, "var_reader": 0, "var_modality_reader": 0}
        marks, truth = dfdiag.simulate.marks(1, n_each * count, n_each * count, **alike)
        findings = marks.diag.match(truth.with_columns(study=pl.col("case") % count))
        for name, verb, options, x in (
            ("AFROC", "afroc", {}, "fpr"),
            ("wAFROC", "afroc", {"weighted": True}, "fpr"),
            ("FROC", "froc", {}, "fp_per_case"),
        ):
            whole = getattr(findings.diag, verb)(**options)
            curves = getattr(findings.diag, verb)(by="study", band="simultaneous", **options)
            found = holds(curves, lambda at, whole=whole, x=x: np.interp(at, whole[x], whole["tpr"]) * (at > 0), x)
            rows.append([f"{name}, {n_each} + {n_each}", found])
    return markdown(["curve and cases", "the simultaneous band holds all of it, %"], rows)


def reached(metric, expected, prevalence=0.5, goal=None, versus=None, margin=None, alike=0.5):
    """Plan for 80%, with the agreement that the model really has, and give the size and its simulated power."""
    values = [expected] if versus is None else [expected, versus]
    rates, cut = (areas(*values), {}) if metric == "auc" else (tuple((v, v) for v in values), {"threshold": 0})
    agreement = {}
    if versus is not None and metric == "auc":
        found = Model(400, rates, 200, alike=alike).draw().diag.auc(by=["study", "modality"], interval=None)
        agreement = {"correlation": np.corrcoef(found["estimate"].to_numpy().reshape(-1, 2).T)[0, 1]}
    elif versus is not None:
        calls = Model(400, rates, alike=alike).draw()["score"].to_numpy().reshape(2, -1) >= 0
        agreement = {"discordant": np.mean(calls[0] != calls[1])}
    aim = {"goal": goal, "versus": versus, "margin": margin}
    plan = dfdiag.plan.sample_size(metric, expected=expected, prevalence=prevalence, **aim, **agreement).iloc[0]
    studies = Model(int(plan["n_cases"]), rates, int(plan["n_positive"]), alike=alike).draw(2 * STUDIES).drop("unit")
    if versus is None:
        wins = studies.diag.metrics(metric=metric, by="study", goal=goal, **cut)["meets_goal"]
    else:
        tests = studies.diag.compare(metric=metric, by="study", reference=1, margin=margin, **cut).filter(
            kind="difference"
        )
        wins = tests["noninferior"] if margin else tests["p_value"] < 0.05
    words = ", ".join(f"{name} {value}" for name, value in aim.items() if value)
    return [f"`{metric}` {expected}, {words}", plan["n_cases"], percent(wins.fill_null(False).mean(), 76, 100)]


def plans():
    rows = [
        reached("auc", 0.7, goal=0.5),
        reached("auc", 0.9, 0.2, goal=0.8),
        reached("auc", 0.85, versus=0.78),
        reached("sensitivity", 0.9, goal=0.8),
        reached("sensitivity", 0.95, goal=0.85),
        reached("specificity", 0.8, goal=0.6),
        reached("sensitivity", 0.9, versus=0.8),
        reached("sensitivity", 0.85, versus=0.85, margin=0.1),
    ]
    return markdown(["plan for 80%", "cases", "simulated power, %"], rows)


def whole_curves():
    rows = []
    for what, model in (("paired", Model(60, diseased=20)), ("unpaired", Model(120, diseased=40, unread="apart"))):
        tied = model.draw(STUDIES // 2).with_columns(pl.col("score").round())
        rows.append([what, percent(rejects(tied.diag.compare(metric="roc", by="study", resamples=199)), 0, 6.5)])
    return markdown(["whole curves, 20 + 40 rounded scores each", "rejects a true null, %"], rows)


def run():
    return "\n\n".join(table() for table in (bands, plans, whole_curves))
