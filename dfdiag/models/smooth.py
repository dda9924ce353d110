"""Trace the smooth curves of a fit frame, from its parameters."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from dfdiag.errors import InputError, UndefinedWarning, check_choice, listing
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, any_at, sum_by
from dfdiag.kernels.polylines import Polylines
from dfdiag.models.families import FAMILIES, Family, Lesions, Search, cuts_where
from dfdiag.models.fit_table import LESIONS_PREFIX
from dfdiag.models.jets import Jet, constants, poisson_any
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve_kinds import KINDS
from dfdiag.schema.results.kinds import Result, read_as

SEGMENTS = 400
# The spacing in _trace puts a curve's first point well within this distance of the origin.
FIRST_STEP = 1e-4
# Below every rating, where the curve ends.
LOWEST_CUT = -1e7


def smooth_curves(table: Table, kind: str, by: object) -> pl.DataFrame:
    check_choice("kind", kind, ["roc", "froc", "afroc"])
    result, row, groups, models = _read_fits(table, by)
    if kind != "roc" and (others := sorted(set(models) - {Search.name})):
        raise InputError(
            f"Column 'model' holds {listing(others)}, but only the search model predicts kind={kind!r}. Leave out "
            "kind=, or use fit(model='rsm')."
        )
    # The origin, the curve's own points, and the end of the closing line.
    x, y = np.full((2, SEGMENTS + 2, groups.count), np.nan)
    for name in dict.fromkeys(models):
        family, fits = FAMILIES[name], np.flatnonzero(models == name)
        values = np.array([_parameter(result, *item, row[fits]) for item in family.parameters.items()])
        fitted = ~np.isnan(values).any(axis=0)
        fits, theta = fits[fitted], family.internal(values[:, fitted])
        if len(fits):
            lesions = _lesions(result, row[fits]) if family.counts_lesions else Lesions.one_each(len(fits))
            x[:, fits], y[:, fits] = _trace(_coordinates(family, theta, lesions, kind), len(fits), kind != "froc")
    failed = np.isnan(x[0])
    groups.warn(failed, "the fit has no parameters, so its curve is null.", UndefinedWarning)
    keep = np.vstack([np.ones_like(failed), (np.diff(x, axis=0) > 0) | (np.diff(y, axis=0) > 0)]).T
    x_name, y_name = KINDS[kind].columns
    columns = {"curve": kind, "threshold": np.full(keep.sum(), np.nan), x_name: x.T[keep], y_name: y.T[keep]}
    offsets = segments.from_lengths(keep.sum(axis=1))
    return groups.segmented_frame(offsets, columns | KINDS[kind].ending(offsets))


def look_traced(lines: Polylines) -> bool:
    """Tell smooth curves from the rows of `at`, which have the same columns, by how they leave the origin."""
    second = lines.offsets[:-1][np.diff(lines.offsets) > 1] + 1
    return bool((lines.x[second] + lines.y[second] < FIRST_STEP).any())


def _read_fits(table: Table, by: object) -> tuple[Result, Array, Groups, Array]:
    """Return the fits, and each fit's row, keys and model. `model` is a key where there are several."""
    if (result := read_as(table, "fit")) is None or "model" not in table.names:
        raise InputError(
            f"curve() takes the frame that fit() gives, and there is no column {'model' if result else 'metric'!r}. "
            "Call fit() first, or use roc() for the empirical curve."
        )
    result, keys = result.keyed(by)
    table = result.table
    model = table.column("model").cast(pl.String)
    if unknown := [name for name in model.unique().sort() if name not in FAMILIES]:
        raise InputError(f"Column 'model' holds {listing(unknown)}. Use only {listing(FAMILIES)}.")
    keys = list(dict.fromkeys([*keys, "model"])) if model.n_unique() > 1 else keys
    group, groups = group_rows([table.key(name) for name in keys], len(model))
    rows_of_group = sum_by(group, None, groups.count)
    if (rows_of_group > 1).any():
        raise InputError(
            f"There are several fits in {groups.describe(rows_of_group > 1)}. Add a key left of 'metric' that tells "
            "them apart, or name it in by=."
        )
    if not any_at(group, groups.count).all():
        raise InputError("The frame has no rows. Pass at least one fit.")
    row = np.argsort(group)
    return result, row, groups, model.gather(row).to_numpy()


def _parameter(result: Result, name: str, limits: tuple[float, float], rows: Array) -> Array:
    if not result.has(name):
        raise InputError(f"The fit has no column {name!r}. Keep every column that fit() gives.")
    # A CSV reader leaves a column that starts with nulls as text.
    given = labels.nulled(result.table.column(name)).gather(rows)
    values = given.cast(pl.Float64, strict=False).to_numpy()
    bad = given.is_not_null().to_numpy() & ~(np.isfinite(values) & (values >= limits[0]) & (values <= limits[1]))
    if bad.any():
        raise InputError(
            f"Column {name!r} holds {listing(given.filter(bad))}. Pass finite numbers from {limits[0]:g} to "
            f"{limits[1]:g}."
        )
    return values


def _lesions(result: Result, rows: Array) -> Lesions:
    names = [name for name in result.columns if re.fullmatch(rf"{LESIONS_PREFIX}[1-9]\d*", name)]
    # Stacking the fits of two studies leaves a null where one has no case with that many lesions.
    shares = np.nan_to_num([_parameter(result, name, (0, 1), rows) for name in names]).reshape(len(names), len(rows))
    total = shares.sum(axis=0)
    if (wrong := np.abs(total - 1) > 0.01).any():
        raise InputError(
            f"The columns '{LESIONS_PREFIX}1', '{LESIONS_PREFIX}2' and so on hold the shares of diseased cases with "
            f"that many lesions, but add up to {listing(total[wrong].round(3))}. Keep every column that fit() gives."
        )
    return Lesions(np.array([int(name.removeprefix(LESIONS_PREFIX)) for name in names]), shares / total)


def _coordinates(family: Family, theta: Array, lesions: Lesions, kind: str) -> Callable[[Array], Array]:
    def at(cuts: Array) -> Array:
        if kind == "roc":
            return np.clip(family.points(theta, cuts, lesions), 0.0, 1.0)
        false_marks, hit = Search().marks(constants(theta), Jet(cuts))
        return np.array([(false_marks if kind == "froc" else poisson_any(false_marks)).value, hit.value])

    return at


def _trace(at: Callable[[Array], Array], n_fits: int, closed: bool) -> Array:
    """Space the points along each curve, more closely near its ends, where it bends most."""

    def progress(cuts: Array) -> Array:
        x, y = at(cuts)
        return np.log1p(x) + y

    lowest = np.full((1, n_fits), LOWEST_CUT)
    shares = (1 - np.cos(np.pi * np.arange(1, SEGMENTS) / SEGMENTS)) / 2
    points = at(np.vstack([cuts_where(progress, shares[:, None] * progress(lowest)), lowest]))
    end = np.ones((2, 1, n_fits)) if closed else points[:, -1:]
    return np.maximum.accumulate(np.concatenate([np.zeros_like(end), points, end], axis=1), axis=1)
