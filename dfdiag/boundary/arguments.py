"""Turn every way of giving a column into the name of one, by adding to the frame what has to be computed."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

from dfdiag.boundary import evaluating
from dfdiag.boundary.evaluating import PANDAS_EXPRESSION, Computed, Evaluator, Largest
from dfdiag.boundary.lazy_table import StreamTable
from dfdiag.boundary.tables import ARRAYS, unwrap
from dfdiag.errors import InputError, as_list, listing
from dfdiag.schema.columns.table import COMPUTED, Table

SEVERAL = ("by", "lesion_by", "verified_by", "folds", "subgroups")
ROLES = ("truth", "score", "case", "reader", "modality", "unit", "weight", "located", "time", "study", *SEVERAL)
Names = str | list[str]


def read_columns(given: object, arguments: Mapping[str, object]) -> tuple[Table, dict[str, Names]]:
    """Return the table, and the names for those of the `arguments` that are columns. Computed keys group the table."""
    frame, make_table = unwrap(given)
    table = make_table(frame)
    values = {role: arguments[role] for role in ROLES if arguments.get(role) is not None}
    listed = {role: _as_several(value, role, table) for role, value in values.items()}
    each = {role: [values[role]] if items is None else items for role, items in listed.items()}
    if not any(_is_computed(one) for items in each.values() for one in items):
        return table, {role: str(values[role]) if listed[role] is None else [*map(str, each[role])] for role in values}

    evaluator, names = _evaluator(frame, table), {}
    evaluated = {
        role: [column for one in each[role] for column in _evaluate(evaluator, table, one, role)] for role in each
    }
    keys = evaluated.pop("by") if "by" in evaluated and not isinstance(evaluator, evaluating.OnDask) else None
    named = {name for columns in [*evaluated.values(), keys or []] for name, values in columns if values is None}
    taken = set(table.names)
    for role, columns in evaluated.items():
        # A selector makes a list of scores even if it finds one column.
        selects = isinstance(value := values[role], pl.Expr) and value.meta.has_multiple_outputs() and role == "score"
        several = listed[role] is not None or selects or len(columns) > 1
        if several and role not in ("truth", "score", *SEVERAL):
            raise InputError(f"{role}= gives the columns {listing(name for name, _ in columns)}. Pass one.")
        role_names = []
        for name, column in _with_names(columns, role) if several else columns:
            if column is not None:
                name = name if several or (name and name not in taken) else role
                # A key is shown in the result, so it keeps its name where no other argument needs the old column.
                while name in taken and (role not in ("reader", "modality") or name in named):
                    name = f"{name}{COMPUTED}"
                evaluator.add(str(name), column)
                taken.add(str(name))
            role_names.append(str(name))
        names[role] = role_names if several else role_names[0]
    if keys is None or all(column is None for _, column in keys):
        return make_table(evaluator.frame), names | ({} if keys is None else {"by": [str(name) for name, _ in keys]})
    table.chosen_keys([])  # a frame cannot be grouped twice
    keys = [
        Computed(table.require(name, "by")) if column is None else Computed(name, column)
        for name, column in _with_names(keys, "key")
    ]
    return evaluator.grouped(keys), names


def _is_computed(value: object) -> bool:
    is_dask = type(value).__module__.startswith("dask")
    if is_dask or callable(value) or isinstance(value, pd.Grouper | Largest):
        return True
    return isinstance(value, (pl.Expr, *ARRAYS)) and getattr(value, "ndim", 1) > 0


def _as_several(value: Any, role: str, table: Table) -> list[object] | None:
    """List the columns of an argument that is a collection of them. An array may hold names or a column's values."""
    if role == "score" and isinstance(value, dict):
        return list(value.values())
    if role == "truth" and isinstance(value, list | tuple | pd.Index) and not table.find(value):
        return (
            None
            if isinstance(value, pd.Index) and not all(map(table.find, value[: len(table.names) + 1]))
            else list(value)
        )
    if role not in ("score", *SEVERAL):
        if isinstance(value, list):
            raise InputError(f"{role}= is a list. Pass one column's name, or its values as an array or a Series.")
        return None
    if isinstance(value, ARRAYS) and getattr(value, "ndim", 1) == 1 and len(value) <= len(table.names):
        names = list(map(str, as_list(value)))
        if isinstance(value, pd.Index) and value.name is None and value.inferred_type == "string":
            return list(names)
        if len(set(names)) == len(names) and all(map(table.find, names)):
            return list(names)
    if _is_computed(value):
        return [value] if role in SEVERAL else None
    if isinstance(value, list | tuple):
        return list(value)
    return as_list(value) if role in SEVERAL else None


def _evaluator(frame: object, table: Table) -> Evaluator:
    if isinstance(frame, pl.LazyFrame):
        return evaluating.OnStream(frame, table.stream) if isinstance(table, StreamTable) else evaluating.OnLazy(frame)
    kinds = {pl.DataFrame: evaluating.OnPolars, pd.DataFrame: evaluating.OnPandas, pa.Table: evaluating.OnArrow}
    return next((evaluator for kind, evaluator in kinds.items() if isinstance(frame, kind)), evaluating.OnDask)(frame)


def _evaluate(evaluator: Evaluator, table: Table, value: Any, role: str) -> list[Computed]:
    if isinstance(value, Largest):
        scores = [one for score in value.scores.values() for one in _evaluate(evaluator, table, score, "predicted")]
        if not scores or len(scores) != len(value.scores):
            raise InputError(
                f"predicted= has {len(value.scores)} classes and {len(scores)} columns. Give each its own."
            )
        scores = [Computed(table.require(one.name, "predicted")) if one.values is None else one for one in scores]
        return [Computed("predicted", evaluator.largest(scores, value))]
    if callable(value) and not isinstance(value, PANDAS_EXPRESSION):
        value = value(evaluator.given)
        if not (_is_computed(value) or isinstance(value, str)):
            raise InputError(f"The function in {role}= returned {value!r:.60}. Return a Series or an expression.")
    return evaluator.evaluate(value, role) if _is_computed(value) else [Computed(str(value))]


def _with_names(columns: list[Computed], stem: str) -> list[Computed]:
    named = [one._replace(name=one.name or f"{stem}_{place}") for place, one in enumerate(columns)]
    names = [name for name, _ in named]
    if twice := [name for name, values in named if values is not None and names.count(name) > 1]:
        raise InputError(f"Several columns are named {twice[0]!r}. Give each its own name, with alias() or rename().")
    return named
