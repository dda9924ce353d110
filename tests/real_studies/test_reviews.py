"""Three published reviews."""

import polars as pl
import pytest

from dfdiag import InterpretationWarning
from tests.support import agrees, allowing, close, only, plain

KEYS = {"kearon": ["patients"], "telomerase": [], "scheidler": ["modality"]}
# lme4 takes Laplace's approximation. On `scheidler` its limits are 0.0034 from the answers by quadrature.
TOLERANCES = {"formulas": 1e-5, "GLMMadaptive": 3e-4, "lme4": 5e-3}


@pytest.mark.parametrize("interval", ["penalized", "wald"])
@pytest.mark.parametrize("name", KEYS)
def test_the_pooled_rows(name, interval, study, backend):
    answers = study(f"{name}/pooled").filter(interval=interval).cast({"df": pl.Float64})
    options = {"metric": answers["metric"].unique().to_list(), "prevalence": 0.1, "by": KEYS[name]}
    with allowing(*[InterpretationWarning] * (interval == "wald")):
        found = backend(study(f"{name}/tables")).diag.pool(interval=interval, **options)
    for (source,), rows in answers.group_by("source"):
        agrees(found, rows, [*KEYS[name], "metric"], rows.select(pl.selectors.numeric()).columns, TOLERANCES[source])


def test_the_compared_tests(study, backend):
    for (interval, scale), rows in study("scheidler/compared").group_by("interval", "scale"):
        options = {"interval": interval, "scale": scale, "metric": rows["metric"].unique().to_list()}
        with allowing(*[InterpretationWarning] * (interval == "wald")):
            found = backend(study("scheidler/tables")).diag.pool(reference="CT", **options)
        agrees(found, rows, ["metric", "kind", "modality", "versus"], rows.columns[6:], 1e-5)


@pytest.mark.parametrize("name", KEYS)
def test_the_asymmetry(name, study):
    found, answers = study(f"{name}/tables").diag.asymmetry(), study(f"{name}/asymmetry")
    for column in ("estimate", "se", "df", "statistic", "p_deeks", "n_studies"):
        close(found[column], answers[column], 1e-6)
    # Three standard errors of a two-sided p from 2,000 draws.
    close(found["p_value"], answers["p_value"], 0.067)


def test_the_summary_curve(study, backend):
    curve = backend(study("telomerase/tables")).diag.pool().diag.curve()
    close(only(curve.diag.at(fpr=0.2))["tpr"], 0.80675, 1e-5)
    close(plain(curve)["fpr"][[0, -1]], [0, 22 / 29])
