"""Scores of all the classes together, and classes that have no case or are excluded."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from dfdiag import InputError, UndefinedWarning
from tests.support import close, only, plain, same

JOINT = ["multiclass_brier", "multiclass_log_loss"]


def predictions(classes="abc", seed=0, n=90):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.ones(len(classes)), n)
    truth = np.array([*classes])[(rng.random((n, 1)) > p.cumsum(axis=1)).sum(axis=1)]
    return pl.DataFrame({"truth": truth, **dict(zip(classes, p.T, strict=True))}), {name: name for name in classes}


def of_scikit_learn(frame, columns):
    given = frame["truth"].to_numpy(), frame.select(*columns).to_numpy()
    brier = metrics.brier_score_loss(*given, labels=[*columns], pos_label="b")
    return [brier, metrics.log_loss(*given, labels=[*columns])]


@pytest.mark.parametrize("classes", ["ab", "abcd"])
def test_multiclass_scores_are_scikit_learns(backend, classes):
    frame, columns = predictions(classes)
    found = plain(backend(frame).diag.metrics("truth", columns, metric=JOINT, resamples=200))
    close(found["estimate"], of_scikit_learn(frame, columns))
    assert found["n_positive"].to_list() == [90, 90] and "label" not in found.columns
    assert (found["ci_low"] < found["estimate"]).all() and (found["estimate"] < found["ci_high"]).all()


def test_multiclass_limits_rest_on_whole_cases():
    frame, columns = predictions()
    once = frame.with_row_index("case")
    errors = sum(((frame["truth"] == name).cast(float) - frame[name]) ** 2 for name in columns)
    for rows in (once, pl.concat([once] * 4)):
        assert only(rows.diag.metrics("truth", columns, metric=JOINT[0]))["se"] == pytest.approx(
            errors.std() / 90**0.5, rel=0.15
        )


def test_multiclass_scores_are_compared_and_stand_beside_averages():
    frame, columns = predictions()
    flat = frame.with_columns(a=0.25, b=0.25, c=0.5)
    both = pl.concat(f.with_row_index("case").with_columns(modality=m) for m, f in enumerate([frame, flat]))
    tested = both.diag.compare("truth", columns, metric=JOINT, resamples=200).filter(kind="difference")
    close(tested["estimate"], np.subtract(of_scikit_learn(frame, columns), of_scikit_learn(flat, columns)))
    mixed = frame.diag.metrics("truth", columns, metric=["auc", JOINT[0]], average="macro", interval=None)
    assert mixed["average"].to_list() == ["macro", None]
    with pytest.raises(InputError, match="Pass average="):
        frame.diag.metrics("truth", columns, metric=["auc", JOINT[0]])
    with pytest.raises(InputError, match="metric='brier'"):
        frame.diag.metrics(pl.col("truth") == "a", "a", metric=JOINT[0])


@pytest.mark.filterwarnings("ignore:The class probabilities do not sum")
@pytest.mark.parametrize("metric", ["auc", "average_precision"])
def test_a_class_with_no_case_is_left_out(metric):
    frame, columns = predictions()
    frame, asked = frame.filter(pl.col("truth") != "c"), {"metric": metric, "resamples": 200}
    weighted, macro = (
        frame.diag.metrics("truth", {"a": "a", "b": "b"}, average=a, **asked) for a in ("weighted", "macro")
    )
    same(frame.diag.metrics("truth", columns, average="weighted", **asked), weighted, 1e-9)
    with pytest.warns(UndefinedWarning, match="label='c'.*left out of the average"):
        same(frame.diag.metrics("truth", columns, average="macro", **asked), macro, 1e-9)


def test_an_excluded_class_is_no_label_but_may_still_be_called(backend):
    frame, columns = predictions()
    frame = frame.with_columns(called=np.array([*"abc"])[frame.select(*columns).to_numpy().argmax(axis=1)])
    kept, asked = frame.filter(pl.col("truth") != "a"), {"exclude": ["a"], "metric": "f1", "interval": None}
    expected = metrics.f1_score(kept["truth"], kept["called"], labels=["b", "c"], average=None)
    for given in ({"score": columns}, {"score": "called", "labels": "all"}):
        each = plain(backend(frame).diag.metrics(**given, **asked))
        assert each["label"].to_list() == ["b", "c"]
        close(each["estimate"], expected)
        close(only(backend(frame).diag.metrics(**given, **asked, average="macro"))["estimate"], expected.mean())
    joint = backend(frame).diag.metrics("truth", columns, exclude="a", metric=JOINT, interval=None)
    close(joint["estimate"], of_scikit_learn(kept, columns))
