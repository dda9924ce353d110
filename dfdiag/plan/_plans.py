"""The two calls of `dfdiag.plan`, and their frame."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, Literal, Required, TypedDict, Unpack, overload

import numpy as np
import polars as pl

from dfdiag.errors import InputError, check_choice, check_number, check_whole, nearest, some
from dfdiag.inference.power.single_test import INPUTS, MOST_CASES, Plan
from dfdiag.metrics.registry import folded

if TYPE_CHECKING:
    import pandas as pd

Numbers = float | Sequence[float]
Metrics = str | Sequence[str]


class Inputs(TypedDict, total=False):
    """The keywords that describe a plan, as `sample_size` explains them."""

    expected: Required[Numbers]
    goal: Numbers | None
    width: Numbers | None
    versus: Numbers | None
    correlation: Numbers | None
    discordant: Numbers | None
    margin: Numbers | None
    prevalence: Numbers | None
    level: Numbers | None


@overload
def sample_size(
    metric: Metrics, *, power: Numbers = ..., backend: Literal["polars"], **inputs: Unpack[Inputs]
) -> pl.DataFrame: ...
@overload
def sample_size(
    metric: Metrics, *, power: Numbers = ..., backend: Literal["pandas"] = ..., **inputs: Unpack[Inputs]
) -> "pd.DataFrame": ...
def sample_size(
    metric: Metrics, *, power: Numbers | None = None, backend: str = "pandas", **inputs: Unpack[Inputs]
) -> "pl.DataFrame | pd.DataFrame":
    """Find the fewest cases that give a study this power, or its interval this width.

    Every argument may be a list, which gives a row for each combination.

    Parameters
    ----------
    metric : {"auc", "sensitivity", "specificity", "accuracy"}
        An AUC's variance is Obuchowski's, which is generous for continuous scores above 0.85.
    power : float, default 0.8
        The chance that the study shows what it is to show.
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
    return _frame(metric, inputs, lambda plan: [plan.fewest_cases(target) for target in targets], backend)


@overload
def power(
    metric: Metrics, *, n_cases: int | Sequence[int], backend: Literal["polars"], **inputs: Unpack[Inputs]
) -> pl.DataFrame: ...
@overload
def power(
    metric: Metrics, *, n_cases: int | Sequence[int], backend: Literal["pandas"] = ..., **inputs: Unpack[Inputs]
) -> "pd.DataFrame": ...
def power(
    metric: Metrics, *, n_cases: int | Sequence[int], backend: str = "pandas", **inputs: Unpack[Inputs]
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
    return _frame(metric, inputs, lambda plan: sizes, backend)


def _frame(
    metric: object, inputs: Mapping[str, object], sizes: Callable[[Plan], list[int]], backend: str
) -> "pl.DataFrame | pd.DataFrame":
    """Give a row for each combination of the inputs, at each number of cases that `sizes` gives its plan."""
    check_choice("backend", backend, ["pandas", "polars"])
    for name in inputs.keys() - {*INPUTS}:
        raise TypeError(f"A plan got an unexpected keyword argument {name!r}.{nearest(name, INPUTS)}")
    if inputs.get("expected") is None:
        raise InputError("A plan needs expected=, the metric's true value.")
    given = {name: some(name, inputs[name]) for name in INPUTS if inputs.get(name) is not None}
    shown, rows = [name for name in INPUTS if name in given or name == "prevalence"], []
    for name, *values in product(some("metric", metric), *given.values()):
        plan = Plan(folded(name), **dict(zip(given, values, strict=True)))
        for n_cases in sizes(plan):
            n_positive, chance = plan.n_positive(n_cases), plan.power_at(np.array([n_cases]))[0]
            rows.append(
                (name, *(float(getattr(plan, key)) for key in shown), n_positive, n_cases - n_positive, n_cases, chance)
            )
    frame = pl.DataFrame(rows, ["metric", *shown, "n_positive", "n_negative", "n_cases", "power"], orient="row")
    frame = frame.fill_nan(None)
    return frame if backend == "polars" else frame.to_pandas()
