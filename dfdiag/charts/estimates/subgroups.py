"""The forest of subgroups: all cases first, and then each column's values under its name and its test."""

from dataclasses import replace

import numpy as np

from dfdiag.charts.canvas import text
from dfdiag.charts.canvas.columns import ResultGroups
from dfdiag.charts.canvas.layout import PlotOptions, varying
from dfdiag.charts.estimates.forest import Entry
from dfdiag.paper import subgroups, words
from dfdiag.paper.row_labels import SIGNS, line_names
from dfdiag.schema.columns.subgroups import KEYS
from dfdiag.schema.results.kinds import Result


def in_panels(groups: ResultGroups, options: PlotOptions) -> PlotOptions:
    """Give each setting of the other keys and options a panel, since each has an overall estimate of its own."""
    own = (*KEYS, "metric", "kind", *["modality", "versus"] * (groups.result.kind == "test"))
    others = [name for name in varying(groups) if name not in own and groups[name].drop_nulls().n_unique() > 1]
    color = [] if options.color is None else options.color
    return replace(options, color=color, facet=others if options.facet is None else options.facet)


def as_subgroups(result: Result, rows: list[int], entries: list[Entry], outer: list[list[str]]) -> list[Entry]:
    """Rearrange the entries of these rows. `outer` names each by the keys that no panel shows.

    Of a test, only the differences are drawn, each pair on an axis of its own.
    """
    (titles, values), p_values = subgroups.names(result), result.numbers("p_interaction")
    kinds, pairs = result.texts("kind"), line_names(result, with_nouns=True) if result.kind == "test" else None
    has_pairs, shown = kinds.is_in(list(SIGNS)).any(), []
    for row, entry, phrases in zip(rows, entries, outer, strict=True):
        if kinds[row] == "global" or (has_pairs and kinds[row] not in SIGNS):
            continue
        scale = replace(entry.scale, title=f"{entry.scale.title}, {text.inert(pairs[row])}") if pairs else entry.scale
        section, label = [*phrases, text.inert(titles[row])], text.inert(values[row])
        shown.append(
            replace(
                entry,
                scale=scale,
                label=label,
                section=words.capitalised(", ".join(filter(None, section))),
                section_remark=text.p_value(p_values[row], subgroups.FOR_INTERACTION),
                is_overall=not titles[row],
                # A subgroup's own p value invites the wrong comparison, but a verdict was asked for.
                remark=entry.remark if not titles[row] or not np.isnan(entry.rule[0]) else "",
            )
        )
    return shown
