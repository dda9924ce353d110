"""Recognise a result frame by its columns, and draw its chart."""

from collections.abc import Callable

import numpy as np

from dfdiag.charts.canvas.figure import Chart
from dfdiag.charts.canvas.layout import PlotOptions
from dfdiag.charts.counts.confusion import confusion_chart, crosstab_chart, operating_points
from dfdiag.charts.counts.outcomes import outcome_chart
from dfdiag.charts.curves.lines import curve_chart
from dfdiag.charts.curves.points import points_chart, read_points
from dfdiag.charts.estimates.entries import estimate_chart, variance_chart
from dfdiag.charts.estimates.forest import Forest
from dfdiag.charts.estimates.planning import planning_chart, power_curve_chart
from dfdiag.errors import InputError, check_choice, listing
from dfdiag.kernels import segments
from dfdiag.models.smooth import look_traced
from dfdiag.schema.columns.table import Roles, Table
from dfdiag.schema.curve import Curves, read_curves
from dfdiag.schema.findings import is_findings
from dfdiag.schema.ratings.counts import is_counts
from dfdiag.schema.results.kinds import COMPONENTS

Draw = Callable[[Table, PlotOptions], Chart | Forest]
# The columns that mark each other kind of result.
CHARTS: list[tuple[tuple[str, ...], Draw]] = [
    (("metric", "estimate"), estimate_chart),
    (("truth", "predicted", "count", "share"), crosstab_chart),
    (("metric", *COMPONENTS), variance_chart),
    (("metric", "n_readers", "n_cases", "power"), planning_chart),
    (("metric", "expected", "n_cases", "power"), power_curve_chart),
]


def plot(
    table: Table,
    plot_options: PlotOptions,
    individual: Table | None,
    estimates: Table | None,
    scale: str,
    points: bool | None,
) -> Chart | Forest:
    check_choice("scale", scale, ["linear", "log2"])
    check_choice("points", points, [None, True, False])
    log, draw = scale == "log2", _other_chart(table)
    if plot_options.labels is not None and draw is not confusion_chart:
        raise InputError("labels= names the classes of a 2x2 table, and this frame holds none. Leave it out.")
    table = table.load(table.names)
    if not len(table.column(table.names[0])):
        raise InputError("The frame has no rows, so there is nothing to draw. Check the filter that made it.")
    curves = None if draw or points else _as_curves(table, insist=points is False)
    if curves is not None:
        return curve_chart(
            curves, None if individual is None else read_curves(individual), estimates, plot_options, log
        )
    if individual is not None or estimates is not None:
        given = "estimates" if individual is None else "individual"
        raise InputError(f"{given}= goes with whole curves, and this frame holds none. Leave it out.")
    if draw is None or (points and draw is confusion_chart):
        return points_chart(operating_points(table) if draw else read_points(table), plot_options, log)
    if log or points:
        raise InputError(f"{'scale' if log else 'points'}= has no meaning for this frame's chart. Leave it out.")
    return draw(table, plot_options)


def _other_chart(table: Table) -> Draw | None:
    """Find what draws a frame, unless it holds curves or their points."""
    if is_findings(table):
        return outcome_chart
    for columns, draw in CHARTS:
        if all(name in table.names for name in columns):
            return draw
    if is_counts(table, Roles()):
        return confusion_chart
    if "curve" in table.names:
        return None
    raise InputError(
        f"plot() draws the result of a verb, and a frame with the columns {listing(table.names, most=10)} is none. "
        "For ratings, as highest_rating() gives, plot their roc(), confusion() or auc(). For marks, match() them first."
    )


def _as_curves(table: Table, *, insist: bool) -> Curves | None:
    """Read whole curves; None if the rows were picked from curves, and a line through them would be no curve."""
    if "sensitivity" in table.names and not insist:
        return None
    # The rows of at() have the same columns as LROC and fitted curves, but never these.
    certain = insist or "tp" in table.names or "n_curves" in table.names or "threshold" not in table.names
    try:
        curves = read_curves(table)
    except InputError as error:
        if certain:
            raise InputError(f"{error} To mark the rows one by one, pass points=True.") from None
        return None
    offsets, defined = curves.lines.offsets, curves.lines.defined
    thresholds = segments.total(curves.threshold().is_not_null().to_numpy().astype(np.int64), offsets)
    smooth = (thresholds == 0) & look_traced(curves.lines)
    lroc = (curves.groups["curve"] == "lroc").to_numpy() & (thresholds == np.diff(offsets) - 1)
    return curves if certain or curves.kind.shape == "free" or (smooth | lroc | ~defined).all() else None
