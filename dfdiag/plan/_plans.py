"""The two calls of `dfdiag.plan`, and their frame."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, Required, TypedDict, Unpack, overload

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, check_number, check_whole, listing, nearest, some
from dfdiag.inference.power.single_test import INPUTS, MOST_CASES, JointPlan, Plan
from dfdiag.metrics.registry import folded

if TYPE_CHECKING:
    import pandas as pd

Numbers = float | Sequence[float]
ByMetric = Numbers | Mapping[str, Numbers]
Metrics = str | Sequence[str]


class Inputs(TypedDict, total=False):
    """The keywords that describe a plan, as `sample_size` explains them."""

    expected: Required[ByMetric]
    goal: ByMetric | None
    width: ByMetric | None
    versus: ByMetric | None
    correlation: ByMetric | None
    discordant: ByMetric | None
    margin: ByMetric | None
    prevalence: Numbers | None
    level: Numbers | None


@overload
def sample_size(
    metric: Metrics, *, power: Numbers = ..., joint: bool = ..., backend: Literal["polars"], **inputs: Unpack[Inputs]
) -> pl.DataFrame: ...
@overload
def sample_size(
    metric: Metrics,
    *,
    power: Numbers = ...,
    joint: bool = ...,
    backend: Literal["pandas"] = ...,
    **inputs: Unpack[Inputs],
) -> "pd.DataFrame": ...
def sample_size(
    metric: Metrics,
    *,
    power: Numbers | None = None,
    joint: bool = False,
    backend: str = "pandas",
    **inputs: Unpack[Inputs],
) -> "pl.DataFrame | pd.DataFrame":
    """Find the fewest cases that give a study this power, or its interval this width.

    Every argument may be a list, which gives a row for each combination. The inputs from `expected` to `margin` may
    also be dicts by metric.

    Parameters
    ----------
    metric : {"auc", "sensitivity", "specificity", "accuracy", "ppa", "npa", "opa"}
        An AUC's variance is Obuchowski's, which is generous for continuous scores above 0.85.
    power : float, default 0.8
        The chance that the study shows what it is to show.
    joint : bool
        Whether a sensitivity and a specificity are co-primary, so that the study must show both.
    backend : {"pandas", "polars"}
        The library of the result.
    **inputs
        - `expected`: the true value. Then exactly one of the next three.
        - `goal`: the value to exceed, by a test on one side at `(1 - level) / 2`.
        - `width`: that of the whole confidence interval.
        - `versus`: the true value of a second test on the same cases. Two AUCs then need their `correlation`, and two
          rates the share of `discordant` cases among those that the rate rests on. With a `margin`, the test is of
          non-inferiority.
        - `prevalence`: the share of diseased cases, by default 0.5.
        - `level`: by default 0.95.

    Returns
    -------
    DataFrame
        `metric`, the inputs, then `n_positive, n_negative, n_cases, power`. For a width, `power` is null.
        With `joint`, the two metrics' rows are of one study. `power` is the chance that both succeed, which is the
        product of their `power_alone`.

    References
    ----------
    - Obuchowski 1994. Academic Radiology 1:238.
    - Connor 1987. Biometrics 43:207.
    - Nam 1997. Biometrics 53:1422.

    Examples
    --------
    >>> dfdiag.plan.sample_size("sensitivity", expected=0.9, goal=0.8, prevalence=0.2)["n_cases"].item()
    538
    """
    if power is not None and inputs.get("width") is not None:
        raise InputError("A plan to a width has no power. Leave out power=.")
    targets = [check_number("power", one, 0, 1, strict=True) for one in some("power", 0.8 if power is None else power)]
    return _frame(metric, inputs, lambda plan: [plan.fewest_cases(target) for target in targets], joint, backend)


@overload
def power(
    metric: Metrics,
    *,
    n_cases: int | Sequence[int],
    joint: bool = ...,
    backend: Literal["polars"],
    **inputs: Unpack[Inputs],
) -> pl.DataFrame: ...
@overload
def power(
    metric: Metrics,
    *,
    n_cases: int | Sequence[int],
    joint: bool = ...,
    backend: Literal["pandas"] = ...,
    **inputs: Unpack[Inputs],
) -> "pd.DataFrame": ...
def power(
    metric: Metrics,
    *,
    n_cases: int | Sequence[int],
    joint: bool = False,
    backend: str = "pandas",
    **inputs: Unpack[Inputs],
) -> "pl.DataFrame | pd.DataFrame":
    """Give the power of a study of `n_cases` cases in all. The other arguments and the result are `sample_size`'s.

    Examples
    --------
    >>> dfdiag.plan.power("auc", expected=0.85, goal=0.75, n_cases=[100, 200])["power"].round(2).tolist()
    [0.48, 0.82]
    """
    if inputs.get("width") is not None:
        raise InputError("A plan to a width has no power. Use sample_size(), or pass goal= or versus=.")
    sizes = [check_whole("n_cases", count, 2, MOST_CASES) for count in some("n_cases", n_cases)]
    return _frame(metric, inputs, lambda plan: sizes, joint, backend)


def _frame(
    metric: object,
    inputs: Mapping[str, object],
    sizes: Callable[[Plan | JointPlan], list[int]],
    joint: bool,
    backend: str,
) -> "pl.DataFrame | pd.DataFrame":
    """Give a row for each combination of the inputs, at each number of cases that `sizes` gives its plan."""
    check_choice("backend", backend, ["pandas", "polars"])
    check_choice("joint", joint, [True, False])
    for name in inputs.keys() - {*INPUTS}:
        raise TypeError(f"A plan got an unexpected keyword argument {name!r}.{nearest(name, INPUTS)}")
    if inputs.get("expected") is None:
        raise InputError("A plan needs expected=, the metric's true value.")
    given = {name: inputs[name] for name in INPUTS if inputs.get(name) is not None}
    metrics, shown = some("metric", metric), [name for name in INPUTS if name in given or name == "prevalence"]
    for name, value in given.items():
        _check_entries(name, value, metrics)
    rows = []
    for names in [metrics] if joint else [[name] for name in metrics]:
        for parts in _combinations([*map(folded, names)], given):
            plan = JointPlan(parts) if joint else parts[0]
            for n_cases in sizes(plan):
                n_positive, n = plan.n_positive(n_cases), np.array([n_cases])
                study = n_positive, n_cases - n_positive, n_cases, plan.power_at(n)[0]
                rows += [
                    (name, *(float(getattr(part, key)) for key in shown), *study, part.power_at(n)[0])
                    for name, part in zip(names, parts, strict=True)
                ]
    columns = ["metric", *shown, "n_positive", "n_negative", "n_cases", "power", "power_alone"]
    frame = pl.DataFrame(rows, columns, orient="row").drop([] if joint else ["power_alone"]).fill_nan(None)
    return frame if backend == "polars" else frame.to_pandas()


def _check_entries(name: str, value: object, metrics: Sequence[object]) -> None:
    if not isinstance(value, Mapping):
        return
    if name in ("prevalence", "level"):
        raise InputError(f"{name}= is the whole study's. Pass a number or a list, not a dict.")
    if sorted(map(folded, value)) != sorted({*map(folded, metrics)}):
        raise InputError(f"{name}= has entries for {listing(value)}. Give one for each of {listing(metrics)}.")


def _combinations(metrics: list[str], given: Mapping[str, object]) -> Iterator[tuple[Plan, ...]]:
    """Give these metrics' plans at each combination of the inputs. They share an input unless it is a dict."""

    def settings(name: str, value: object) -> Iterable[Sequence[Any]]:
        if not isinstance(value, Mapping):
            return ([one] * len(metrics) for one in some(name, value))
        own = {folded(key): one for key, one in value.items()}
        return product(*(some(name, own[metric]) for metric in metrics))

    for values in product(*(settings(name, value) for name, value in given.items())):
        yield tuple(
            Plan(metric, **dict(zip(given, own, strict=True))) for metric, *own in zip(metrics, *values, strict=True)
        )
