"""Findings: a bar for the count of each outcome."""

import altair as alt
import numpy as np

from dfdiag.charts.canvas import channels, figure
from dfdiag.charts.canvas.columns import grouped, read_keys
from dfdiag.charts.canvas.layout import PlotOptions, arrange, check_size, varying
from dfdiag.charts.canvas.style import INK, Spec, font, printing
from dfdiag.errors import InputError
from dfdiag.schema.findings import OUTCOMES, read_outcomes
from dfdiag.schema.results.kinds import Result


def outcome_chart(result: Result, options: PlotOptions) -> figure.Chart:
    options.refuse("bars", "dash")
    outcome = read_outcomes(result.texts("outcome"))
    group, groups = grouped(result, read_keys(result, "case"))
    check_size(groups, "groups")
    layout = arrange(groups, options, facets=options.facet is None)
    if hidden := [name for name in varying(groups) if name not in (*layout.color.names, *layout.panel.names)]:
        raise InputError(f"The bars of each {hidden[0]!r} would cover one another. Name it in color= or facet=.")
    counts = np.zeros((groups.count, len(OUTCOMES)), dtype=np.int64)
    np.add.at(counts, (group, outcome), 1)
    names = {code: name.replace("_", " ") for code, name in enumerate(OUTCOMES) if counts[:, code].any()}
    rows = [
        place | {"role": "bar", "x": int(counts[number, code]), "y": name}
        for number, place in enumerate(layout.places())
        for code, name in names.items()
    ]
    # The longest bar leaves room for its number.
    x = channels.position("Count", {"domain": [0, 1.2 * counts.max()]}, tickCount=channels.whole_ticks(counts.max(), 4))
    y = channels.position(None, {"domain": [*names.values()]}, "nominal", ticks=False, labelPadding=6)
    offset = alt.YOffset(field="series", type="nominal", scale={"domain": layout.series.labels})
    encoding = channels.axes(x=x, y=y) | {"yOffset": offset, "color": channels.series_color(layout, symbol="square")}
    numbers = channels.layer("bar").mark_text(align="left", dx=3, fontSize=font(10))
    layers = [
        channels.layer("bar").mark_bar().encode(tooltip=channels.tooltips(groups, y="outcome", x="count")),
        numbers.encode(text=alt.Text("x:Q", format=",d"), color=alt.value(INK)),
    ]
    narrower: Spec = {"width": layout.side - 20 // layout.panel.count} if printing() else {}
    return figure.assemble(
        layout, rows, layers, encoding, height=len(names) * ((font() + 3) * layout.series.count + 12), **narrower
    )
