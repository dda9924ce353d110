"""A formula to its design matrix, through formulaic."""

import ast
import builtins
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from dfdiag.errors import InputError, listing
from dfdiag.kernels.arrays import Array
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.table import Table

# The functions whose value in one row does not depend on the other rows, as that of a spline does.
ROW_BY_ROW = {"I", "Q", "abs", *(prefix + name for prefix in ("", "np.") for name in ("log", "log2", "log10", "exp"))}
ROW_BY_ROW |= {"np.abs", "np.sqrt", "np.log1p"}


class ParsedFormula:
    """`factors` are the columns that are categorical whatever their type. `reference` is by column."""

    def __init__(
        self, text: object, table: Table, factors: Sequence[str], reference: object, argument: str = "formula"
    ) -> None:
        from formulaic import Formula, SimpleFormula
        from formulaic.errors import FormulaicError

        sample = "modality + density" if argument == "formula" else "age + sex"
        example = f"Pass the right-hand side alone, as in {sample!r}."
        if not isinstance(text, str):
            raise InputError(f"{argument}={text!r} is not text. {example}")
        try:
            self._formula = Formula(text)
            simple = isinstance(self._formula, SimpleFormula) and len(self._formula) > 0
            parts = {factor for term in self._formula for factor in term.factors} if simple else set()
            self._reads = {part: _names(part.expr, part.eval_method.value, table) for part in parts}
            variables = sorted({name for names in self._reads.values() for name in names})
        except (FormulaicError, SyntaxError) as error:
            raise InputError(f"The formula {text!r} cannot be read: {str(error).splitlines()[0]} {example}") from error
        if not simple:
            raise InputError(f"The formula {text!r} is empty or has several parts. {example}")
        self._text, self._variables = text, variables
        self.columns = [name if name in factors else table.require(name, argument) for name in variables]
        if reference is not None and not isinstance(reference, dict):
            raise InputError(
                f"reference={reference!r} must name its column, as in reference={{'modality': {reference!r}}}."
            )
        self._reference = {table.find(name, self.columns) or name: level for name, level in (reference or {}).items()}
        if unused := [name for name in self._reference if name not in self.columns]:
            raise InputError(f"reference= names {listing(unused)}, which the formula does not use. Leave that out.")
        wrapped = [
            column
            for name, column in zip(variables, self.columns, strict=True)
            if re.search(rf"\bC\(\s*`?{re.escape(name)}`?\s*[,)]", text)
        ]
        self._factors = {*factors, *self._reference, *wrapped}

    def is_categorical(self, values: pl.Series) -> bool:
        return values.name in self._factors or not values.dtype.is_numeric()

    def matrix(self, columns: Sequence[pl.Series], n_rows: int) -> tuple[Array, list[str]]:
        built = self._built(self._formula, dict(zip(self._variables, columns, strict=True)), n_rows)
        matrix, terms = np.asarray(built, dtype=np.float64), list(built.model_spec.column_names)
        if empty := [str(term) for term, indices in built.model_spec.term_indices.items() if not len(indices)]:
            raise InputError(f"The model cannot be identified: {listing(empty)} has only one level. Drop that term.")
        if not (finite := np.isfinite(matrix).all(axis=0)).all():
            raise InputError(f"The terms {listing(np.array(terms)[~finite])} are not finite for every diseased case.")
        return matrix, terms

    def numeric_matrix(self, columns: Sequence[pl.Series]) -> Array:
        """Give only the model's columns that involve a numeric one. So thousands of matched sets cost nothing."""
        from formulaic import Formula

        terms = self._numeric_terms(columns)
        used = {name for term in terms for part in term.factors for name in self._reads[part]}
        named = {name: values for name, values in zip(self._variables, columns, strict=True) if name in used}
        return np.asarray(self._built(Formula([*Formula("1"), *terms]), named, len(columns[0])), np.float64)[:, 1:]

    def is_row_by_row(self, columns: Sequence[pl.Series]) -> bool:
        """Say whether each row of `numeric_matrix` is the same whatever other rows there are."""
        parts = {part for term in self._numeric_terms(columns) for part in term.factors}
        code = [_nodes(part.expr) for part in parts if part.eval_method.value == "python"]
        calls = {ast.unparse(node.func) for nodes in code for node in nodes if isinstance(node, ast.Call)}
        return calls <= ROW_BY_ROW and all(self._reads[part] <= self._numeric(columns) for part in parts)

    def _numeric(self, columns: Sequence[pl.Series]) -> set[str]:
        return {name for name, values in zip(self._variables, columns, strict=True) if not self.is_categorical(values)}

    def _numeric_terms(self, columns: Sequence[pl.Series]) -> list[Any]:
        numeric = self._numeric(columns)
        return [term for term in self._formula if any(self._reads[part] & numeric for part in term.factors)]

    def _built(self, formula: Any, columns: Mapping[str, pl.Series], n_rows: int) -> Any:
        from formulaic.errors import FormulaicError

        data = {name: self._to_pandas(values) for name, values in columns.items()}
        try:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                return formula.get_model_matrix(
                    pd.DataFrame(data, index=pd.RangeIndex(n_rows)), output="numpy", na_action="ignore", context={}
                )
        except (FormulaicError, ValueError, TypeError) as error:
            raise InputError(f"The formula {self._text!r} cannot be evaluated: {error}") from error

    def _to_pandas(self, values: pl.Series) -> Array | pd.Categorical:
        """Only a pandas categorical makes formulaic keep our order of levels, with the reference first."""
        if not self.is_categorical(values):
            return values.cast(pl.Float64).to_numpy()
        coded, levels = labels.encode_labels(values)
        names = ["null" if level is None else level for level in levels]
        order = list(range(len(names)))
        if values.name in self._reference:
            order.insert(0, order.pop(labels.require_position(levels, self._reference[values.name], "reference")))
        return pd.Categorical.from_codes(np.argsort(order)[coded], [names[i] for i in order])


def _nodes(code: str) -> list[ast.AST]:
    return list(ast.walk(ast.parse(re.sub("`([^`]*)`", lambda quoted: f"Q({quoted[1]!r})", code))))


def _names(code: str, method: str, table: Table) -> set[str]:
    """Name the columns that a factor reads.

    formulaic's own list misses the arguments of stateful transforms, and any column named like a transform.
    """
    from formulaic.transforms import TRANSFORMS

    if method != "python":
        return {code} if method == "lookup" else set()
    nodes = _nodes(code)
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    quoted = [call.args[0] for call in calls if getattr(call.func, "id", None) == "Q" and call.args]
    functions = [call.func for call in calls]
    bare = {node.id for node in nodes if isinstance(node, ast.Name) and node not in functions}
    no_columns = {name for name in TRANSFORMS if name not in table.names}
    no_columns |= {name for name in bare if hasattr(builtins, name) and not table.find(name)}
    return {str(name.value) for name in quoted if isinstance(name, ast.Constant)} | (bare - no_columns)
