"""`scale="ratio"`: rates and likelihood ratios of one reader, and the mean rates of a panel."""

from dataclasses import replace

import polars as pl

from tests.simulations.terms.calls import Calls
from tests.simulations.terms.judging import Row
from tests.simulations.terms.panels import Panel

ASKED = {"scale": "ratio", "reference": 0}
ALIKE, CEILING, LOSS = ((0.6, 0.6),) * 2, ((0.97, 0.9),) * 2, ((0.97, 0.9), (0.87, 0.8))
GAIN, LARGE = ((0.6, 0.8), (0.9, 0.9)), ((0.8, 0.8), (0.9, 0.85))


def defined(tests):
    """0/0 and a ratio of two infinite values have no estimate, and so nothing to cover."""
    return tests.filter(pl.col("kind") == "ratio", pl.col("estimate").is_not_null())


def one_reader(estimate, default, metrics, cells, classical=""):
    row = Row(estimate, default, classical)
    for seed, calls in enumerate(cells):
        compare = calls.draw(seed=seed).diag.compare
        for metric in metrics:
            first, second = 1 - calls.truth("sensitivity") if metric == "fnr" else calls.truth(metric)
            asked = calls.options | ASKED | {"metric": metric}
            ours = defined(compare(**asked))
            theirs = defined(compare(**asked, interval=classical)) if classical else None
            lower = metric in ("fnr", "lr_negative")
            row.cell(f"{metric}, {calls}", ours, second / first, theirs, null=first == second, lower_is_better=lower)
            if classical and calls.rates == LARGE:
                row.cost(ours, theirs, pl.col("p_value") < 0.05)
    return row


def readers():
    row = Row("ratio of readers' rates", "score", "t")
    panels = [
        Panel(5, 25, (0.97, 0.87)),
        Panel(10, 25, (0.92, 0.97), 1, "like"),
        Panel(4, 25, (0.6, 0.6), 1, "very unlike", "low"),
        Panel(3, 25, (0.97, 0.92)),
        Panel(2, 100, (0.8, 0.8), 1, "very unlike", "low"),
        Panel(6, 25, (0.9, 0.7), design="nested"),
        Panel(5, 100, (0.85, 0.9), 1, "like"),
    ]
    for seed, panel in enumerate(replace(panel, rate=True) for panel in panels):
        mrmc = panel.draw(seed=seed).diag.mrmc
        for metric, (first, second) in (("sensitivity", panel.truth()), ("fnr", 1 - panel.truth())):
            ours, theirs = (
                defined(mrmc(metric=metric, threshold=0, by="study", limits=name, **ASKED)) for name in ("auto", "t")
            )
            label = f"{metric}, {panel}"
            row.cell(label, ours, second / first, theirs, null=first == second, lower_is_better=metric == "fnr")
            if (panel.n_readers, panel.n_each) == (5, 100):
                row.cost(ours, theirs, pl.col("p_value") < 0.05)
    return row


def rows():
    small = [
        Calls(10, 10, LOSS),
        Calls(15, 15, ALIKE),
        Calls(25, 25, GAIN),
        Calls(50, 50, CEILING),
        Calls(50, 50, LOSS),
    ]
    clustered = [Calls(15, 5, rates, clusters="pure") for rates in (ALIKE, LOSS, GAIN)]
    rates, cells = ["sensitivity", "fnr"], [*small, *clustered]
    gappy = [*(replace(calls, design="partly paired") for calls in cells), Calls(50, 50, LOSS, sampled=True)]
    tables = [Calls(10, 100, LOSS), Calls(15, 15, ALIKE), Calls(25, 25, GAIN), Calls(100, 100, LARGE)]
    return [
        one_reader("ratio of paired rates", "tango", rates, cells),
        one_reader("ratio of independent rates", "score", rates, [replace(calls, design="apart") for calls in cells]),
        one_reader("ratio of partly paired or sampled rates", "mover", rates, gappy),
        one_reader(
            "ratio of likelihood or odds ratios", "mover", ["lr_positive", "lr_negative", "odds_ratio"], tables, "log"
        ),
        readers(),
    ]
