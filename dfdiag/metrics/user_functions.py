"""A caller's function as a statistic. What it raises or returns is checked, and traced to its group."""

import inspect
import numbers
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dfdiag.errors import FunctionError
from dfdiag.kernels.arrays import Array
from dfdiag.kernels.tally import Cells, Items, Tally
from dfdiag.metrics.options import Options
from dfdiag.metrics.statistics import ItemsOf, Needs, Statistic
from dfdiag.metrics.tables import Formula
from dfdiag.schema.ratings.ratings import Ratings

Function = Callable[..., object]
# Whole weights are written out as rows, up to this many.
MOST_ROWS = 50_000_000


def _call(function: Function, position: int, *arrays: Array, **keywords: object) -> object:
    try:
        with np.errstate(all="ignore"):
            return function(*arrays, **keywords)
    except Exception as error:
        raise FunctionError(f"raised {type(error).__name__}: {error}", position) from error


def checked_formula(function: Function, keywords: Sequence[str]) -> Formula:
    def formula(cells: Cells, options: Options, first: int = 0) -> Array:
        chosen = {name: options[name] for name in keywords if name in options}
        if not isinstance(cells.tp, np.ndarray):  # polars expressions, which only pass for arrays
            return _call(function, first, *cells, **chosen)
        count = len(cells.tp)
        try:
            result = _call(function, first, *(cell.copy() for cell in cells), **chosen)
        except FunctionError:
            if count <= 1:
                raise
            # Halving finds the table at fault, and also serves a function that takes one table at a time.
            halves = [(slice(count // 2), first), (slice(count // 2, None), first + count // 2)]
            return np.concatenate([formula(Cells(*(c[rows] for c in cells)), options, at) for rows, at in halves])
        numeric = isinstance(result, np.ndarray | numbers.Real) and np.asarray(result).dtype.kind in "biuf"
        if not numeric or np.size(result) != count:  # type: ignore[arg-type]
            raise FunctionError(f"returned {result!r:.80}, and not a number for each table", first)
        return np.asarray(result, dtype=np.float64).ravel()

    return formula


def given_items(ratings: Ratings, options: Options) -> Items:
    return ratings.items(ratings.score_as_given)


@dataclass(frozen=True, kw_only=True)
class OfScores(Statistic):
    function: Function
    keywords: Sequence[str] = ()
    needs: Needs = "scores"
    items: ItemsOf = given_items
    depends_on_prevalence: bool | None = None
    undefined: str = "the group is empty, or its function returned NaN"

    def value(self, tally: Tally, options: Options) -> Array:
        return np.array([self._of_group(tally, group, options) for group in range(tally.n_groups)], dtype=np.float64)

    def near(self, tally: Tally, options: Options) -> Callable[[Tally], Array]:
        # Resamples are evaluated in threads, which a caller's function need not expect.
        lock, had_both = threading.Lock(), (tally.n_positive > 0) & (tally.n_negative > 0)

        def evaluate(resamples: Tally) -> Array:
            lost_a_class = np.resize(had_both, resamples.n_groups) & (resamples.n_positive * resamples.n_negative == 0)
            with lock:
                return np.array(
                    [np.nan if lost else self._of_group(resamples, i, options) for i, lost in enumerate(lost_a_class)]
                )

        return evaluate

    def _of_group(self, tally: Tally, group: int, options: Options) -> float:
        rows = slice(*tally.offsets[group : group + 2])
        mass = np.column_stack([tally.negatives[rows], tally.positives[rows]]).ravel()
        keywords = {name: options[name] for name in self.keywords if name in options}
        if not mass.any():
            return np.nan
        if (mass == np.rint(mass)).all() and mass.sum(dtype=np.float64) <= MOST_ROWS:
            cell = np.repeat(np.arange(len(mass)), mass.astype(np.int64))
        elif _takes_weights(self.function):
            cell = np.flatnonzero(mass)
            keywords["sample_weight"] = mass[cell].astype(np.float64)
        else:
            raise FunctionError("needs an argument sample_weight, as the weights are fractions or very large", group)
        result = _call(self.function, group, cell % 2 == 1, tally.score[rows][cell // 2], **keywords)
        number = result[()] if isinstance(result, np.ndarray) else result
        if not isinstance(number, numbers.Real | np.bool_):
            raise FunctionError(f"returned {result!r:.80}, which is not a number", group)
        return float(number)


def _takes_weights(function: Function) -> bool:
    try:
        return "sample_weight" in inspect.signature(function).parameters
    except ValueError:  # a compiled function may not say
        return False
