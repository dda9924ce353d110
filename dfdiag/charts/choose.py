"""Choose the chart for a kind of result."""

from collections.abc import Callable

import altair as alt
import numpy as np

from dfdiag.charts.canvas.figure import Chart
from dfdiag.charts.canvas.layout import PlotOptions
from dfdiag.charts.canvas.window import check_applied
from dfdiag.charts.counts.confusion import confusion_chart, crosstab_chart, operating_points
from dfdiag.charts.counts.histograms import histogram_chart
from dfdiag.charts.counts.outcomes import outcome_chart
from dfdiag.charts.curves.lines import curve_chart
from dfdiag.charts.curves.points import points_chart, read_points
from dfdiag.charts.estimates.entries import estimate_chart, variance_chart
from dfdiag.charts.estimates.forest import Forest
from dfdiag.charts.estimates.horizons import horizon_chart, runs_over_horizons
from dfdiag.charts.estimates.planning import planning_chart, power_curve_chart
from dfdiag.charts.reviews.forests import holds_studies, paired_forests
from dfdiag.charts.reviews.funnel import funnel_chart
from dfdiag.charts.reviews.summary import has_point, summary_chart
from dfdiag.errors import InputError, check_choice, listing
from dfdiag.inference.reviews.sroc import POINTS, read_pooled
from dfdiag.kernels import segments
from dfdiag.kernels.arrays import Array, ratio
from dfdiag.kernels.polylines import Polylines
from dfdiag.models.smooth import look_traced
from dfdiag.paper import stated
from dfdiag.schema.columns.table import Table
from dfdiag.schema.curve import Curves, read_curves
from dfdiag.schema.ratings.ratings import Ratings
from dfdiag.schema.results.kinds import Result, ResultKind, read_as, recognise

# Estimates, tests, regressions and fits share `estimate_chart`.
CHARTS: dict[ResultKind, Callable[[Result, PlotOptions], Chart | Forest]] = {
    "components": variance_chart,
    "plan": planning_chart,
    "single plan": power_curve_chart,
    "counts": confusion_chart,
    "crosstab": crosstab_chart,
    "findings": outcome_chart,
}


def holds_ratings(table: Table, given: list[str]) -> bool:
    """Say whether to read a frame as ratings. `given` names the caller's arguments that only ratings take."""
    if recognise(table) is None:
        return bool(given or (table.find("truth") and table.find("score")))
    if given and not {"truth", "score"} & {*given}:
        raise InputError(f"{given[0]}= is for ratings, and this frame is a result. Use color= or facet= for its keys.")
    return bool(given)


def plot_ratings(ratings: Ratings, table: Table, options: PlotOptions, scale: str, unused: dict[str, object]) -> Chart:
    given = [f"{name}=" for name, value in unused.items() if value is not None] + ["style='explore'"] * options.explore
    if given:
        raise InputError(f"{given[0]} has no meaning for histograms of ratings. Leave it out, or plot their roc().")
    return histogram_chart(ratings, table, options, log=check_choice("scale", scale, ["linear", "log2"]) == "log2")


def plot(
    table: Table,
    options: PlotOptions,
    individual: Table | None,
    estimates: Table | None,
    scale: str,
    points: bool | None,
) -> Chart | Forest | alt.HConcatChart:
    chart = _chart(table, options, individual, estimates, scale, points)
    check_applied(chart, options.window)
    if options.explore and not (isinstance(chart, Chart) and chart.plane and chart.plane.movable):
        raise InputError(
            "style='explore' is for whole curves, as roc() gives, and this frame holds none. Leave it out."
        )
    return chart


def _chart(
    table: Table,
    options: PlotOptions,
    individual: Table | None,
    estimates: Table | None,
    scale: str,
    points: bool | None,
) -> Chart | Forest | alt.HConcatChart:
    check_choice("scale", scale, ["linear", "log2"])
    check_choice("points", points, [None, True, False])
    log, result = scale == "log2", _read(table)
    # Refuses a level that the result contradicts, whether or not this chart shows limits.
    stated.levels(result, options.level)
    if options.labels is not None and result.kind != "counts":
        raise InputError("labels= names the classes of a 2x2 table, and this frame holds none. Leave it out.")
    curves = _as_curves(result, insist=points is False) if result.kind == "curve" and not points else None
    if curves is not None:
        if curves.kind.shape == "stretch" and individual is not None and read_as(individual, "curve") is None:
            raise InputError("The studies go on the chart of pool() itself. Leave out curve(), and keep individual=.")
        return curve_chart(curves, None if individual is None else read_curves(individual), estimates, options, log)
    if (
        estimates is None
        and not (log or points)
        and (of_review := _review_chart(result, individual, options)) is not None
    ):
        return of_review
    if individual is not None or estimates is not None:
        given = "estimates" if individual is None else "individual"
        raise InputError(f"{given}= goes with whole curves, and this frame holds none. Leave it out.")
    if result.kind == "curve" or (points and result.kind == "counts"):
        return points_chart(read_points(result) if result.kind == "curve" else operating_points(result), options, log)
    if log or points:
        raise InputError(f"{'scale' if log else 'points'}= has no meaning for this frame's chart. Leave it out.")
    if runs_over_horizons(result, options):
        return horizon_chart(result, options)
    return CHARTS.get(result.kind, estimate_chart)(result, options)


def _review_chart(
    result: Result, individual: Table | None, options: PlotOptions
) -> Chart | Forest | alt.HConcatChart | None:
    """Draw a figure of a review; None if the result has none."""
    if result.is_pooled:
        pooled = read_pooled(result)
        has_plane = has_point(pooled).any()
        return summary_chart(pooled, individual, options) if has_plane else estimate_chart(result, options)
    if individual is not None:
        return funnel_chart(result, individual, options) if result.is_asymmetry else None
    return paired_forests(result, options) if holds_studies(result, options) else None


def _read(table: Table) -> Result:
    result = recognise(table)
    if result is None:
        raise InputError(
            f"plot() draws the result of a verb, and a frame with the columns {listing(table.names, most=10)} is "
            "none. For histograms of ratings, name their columns with truth= and score=. For marks, match() them first."
        )
    result = result.loaded()
    if not result.height:
        raise InputError("The frame has no rows, so there is nothing to draw. Check the filter that made it.")
    return result


def _as_curves(result: Result, *, insist: bool) -> Curves | None:
    """Read whole curves; None if the rows were picked from curves, and a line through them would be no curve."""
    if result.has("sensitivity") and not insist:
        return None
    # The rows of at() have the same columns as LROC and fitted curves, but never these.
    certain = insist or result.has("tp") or result.has("n_curves") or not result.has("threshold")
    try:
        curves = read_curves(result.table)
    except InputError as error:
        if certain:
            raise InputError(f"{error} To mark the rows one by one, pass points=True.") from None
        return None
    offsets, defined = curves.lines.offsets, curves.lines.defined
    thresholds = segments.total(curves.threshold().is_not_null().to_numpy().astype(np.int64), offsets)
    smooth = (thresholds == 0) & look_traced(curves.lines)
    smooth |= (curves.kind.shape == "stretch") & (np.diff(offsets) >= POINTS)
    lroc = (curves.groups["curve"] == "lroc").to_numpy() & (thresholds == np.diff(offsets) - 1)
    adjusted = curves.adjusted & ~_on_a_grid(curves.lines)
    return curves if certain or curves.kind.shape == "free" or (smooth | lroc | adjusted | ~defined).all() else None


def _on_a_grid(lines: Polylines) -> Array:
    """Flag the lines of three points or more that are evenly spaced along an axis, as those that at() read may be."""
    lengths, owner = np.diff(lines.offsets), segments.owners(lines.offsets)
    even = ratio(np.arange(len(owner)) - lines.offsets[owner], lengths[owner] - 1)
    along_x, along_y = (segments.total(~np.isclose(axis, even), lines.offsets) == 0 for axis in (lines.x, lines.y))
    return (along_x | along_y) & (lengths > 2)
