"""Which keys become colours, dashes and panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dfdiag.charts.canvas.columns import SELF_EVIDENT, ResultGroups
from dfdiag.charts.canvas.style import COLORS, COLUMN, DASHES, FACET_SIDE, SIDE, Spec, printing
from dfdiag.charts.canvas.window import Window
from dfdiag.errors import InputError, as_list, listing
from dfdiag.kernels.arrays import Array
from dfdiag.paper import stated, words
from dfdiag.schema.columns.groups import Groups, group_rows
from dfdiag.schema.columns.table import fold

MOST_SERIES, MOST_PANELS, MOST_LEGEND_ENTRIES = 120, 40, 24
NARROW = "Filter the frame to fewer groups, or summarise them first, as average() and mrmc() do."


@dataclass(frozen=True)
class PlotOptions:
    """The arguments of `plot()`. None leaves a choice to the chart, and an empty list turns it off."""

    color: object = None
    facet: object = None
    dash: object = None
    title: str | Sequence[str] | None = None
    # The level of limits that state none.
    level: float | None = None
    # The positive class and the negative one.
    labels: Sequence[object] | None = None
    window: Window = Window()  # noqa: RUF009
    explore: bool = False

    def refuse(self, chart: str, *arguments: str) -> None:
        for argument in arguments:
            if getattr(self, argument) not in (None, []):
                raise InputError(f"{argument}= has no meaning for {chart}. Leave it out, or use facet=.")


@dataclass(frozen=True)
class Partition(ResultGroups):
    """Some of the keys: the combination that each group has, and the combinations in order."""

    of_group: Array

    @cached_property
    def values(self) -> list[tuple[str, ...]]:
        return list(zip(*map(self.worded, self.names), strict=True)) or [()]

    @property
    def labels(self) -> list[str]:
        return [", ".join(values) for values in self.values]

    @property
    def phrases(self) -> list[list[str]]:
        """Name each combination key by key, as in "reader 3"."""
        return [list(map(self.phrase, self.names, values)) for values in self.values]

    @property
    def headers(self) -> list[list[str]]:
        """Capitalise the phrases that start with a key's name. A value keeps its letter case."""
        named = bool(self.names) and not self.is_column(self.names[0], *SELF_EVIDENT)
        return [[*map(words.capitalised if named else str, parts[:1]), *parts[1:]] for parts in self.phrases]

    def matches(self, groups: ResultGroups) -> list[list[int]]:
        """List, for each of another frame's groups, the combinations that agree with it on the keys that both have."""
        shared = [name for name in self.names if name in groups.names]
        mine, theirs = partition(self, shared), partition(groups, shared)
        agreeing: dict[tuple[str, ...], list[int]] = {}
        for level, common in enumerate(mine.of_group):
            agreeing.setdefault(mine.values[common], []).append(level)
        return [agreeing.get(theirs.values[common], []) for common in theirs.of_group]


def partition(groups: ResultGroups, names: Sequence[str]) -> Partition:
    of_group, levels = group_rows([groups[name] for name in names], groups.count)
    return Partition(levels.keys, groups.result, of_group)


def varying(groups: Groups) -> list[str]:
    return [key.name for key in groups.keys if key.n_unique() > 1]


@dataclass(frozen=True)
class Layout:
    """Where and how each group is drawn. A series is a legend entry: a colour with a dash."""

    groups: ResultGroups
    color: Partition
    dash: Partition
    series: Partition
    panel: Partition
    title: str | Sequence[str] | None
    for_print: bool
    # The limits that the caller asked for.
    window: Window = Window()  # noqa: RUF009

    @property
    def side(self) -> int:
        if self.for_print:  # less the room for the axes
            return COLUMN - 48 if self.panel.count == 1 else (COLUMN - 60) // 2
        return SIDE if self.panel.count == 1 else FACET_SIDE

    def caption(self, skip: Sequence[str] = ()) -> list[str]:
        """Name the keys that are the same throughout, and so in no legend or header."""
        shown = (*self.series.names, *self.panel.names, *varying(self.groups), *skip)
        names = [key.name for key in self.groups.keys if key.name not in shown and not key.has_nulls()]
        constant = partition(self.groups, [name for name in names if not self.groups.is_column(name, *SELF_EVIDENT)])
        return [", ".join(constant.headers[0])] if constant.names else []

    def places(self, legend: Sequence[str] | None = None) -> list[Spec]:
        """Give the fields that put each group's rows in their panel and series."""
        legend = legend or self.series.labels
        return [
            {"group": group, "panel": int(self.panel.of_group[group]), "series": legend[self.series.of_group[group]]}
            | keys
            for group, keys in enumerate(key_fields(self.groups))
        ]


def key_fields(groups: ResultGroups) -> list[dict[str, str]]:
    """Give each group's keys under neutral names, since Vega reads dots and brackets in a field's name as a path."""
    columns = {f"key_{i}": groups.worded(name) for i, name in enumerate(groups.names)}
    return [{field: values[group] for field, values in columns.items()} for group in range(groups.count)]


def arrange(
    groups: ResultGroups,
    options: PlotOptions,
    *,
    color: Sequence[str] = (),
    dash: Sequence[str] = (),
    panels: Sequence[str] = (),
    facets: bool = True,
) -> Layout:
    """Assign the keys that the caller left unassigned, preferring the given `color`, `dash` and `panels` keys.

    Keys that are left over become panels; without `facets` they stay unmarked.
    """
    chosen = {name: _find_keys(groups, name, getattr(options, name)) for name in ("color", "dash", "facet")}
    free = [name for name in varying(groups) if not any(name in (names or []) for names in chosen.values())]

    def claim(candidates: Sequence[str], most: int) -> list[str]:
        fitting = [name for name in candidates if name in free and groups[name].n_unique() <= most][:1]
        free[:] = [name for name in free if name not in fitting]
        return fitting

    apart = [name for name in panels if name in free and chosen["facet"] is None]
    free[:] = [name for name in free if name not in apart]
    if chosen["color"] is None:
        ranked = sorted(free, key=lambda name: (name in dash, fold(name) != "modality", fold(name) == "reader"))
        chosen["color"] = claim([*color, *ranked], len(COLORS))
    if chosen["dash"] is None:
        chosen["dash"] = claim(dash if chosen["facet"] is None or not facets else [*dash, *free], len(DASHES))
    if chosen["facet"] is None:
        chosen["facet"] = [*apart, *free] if facets else []
    colors, dashes, faceted = (chosen[name] or [] for name in ("color", "dash", "facet"))
    series = list(dict.fromkeys(colors + dashes))
    color_of, dash_of, series_of, panel_of = (partition(groups, names) for names in (colors, dashes, series, faceted))
    layout = Layout(groups, color_of, dash_of, series_of, panel_of, options.title, printing(), options.window)
    _check_legible(layout)
    return layout


def check_size(groups: Groups, what: str) -> None:
    if groups.count > MOST_SERIES:
        raise InputError(
            f"The keys {listing(varying(groups))} make {groups.count:,} {what}, and a chart shows at most "
            f"{MOST_SERIES}. {NARROW}"
        )


def _find_keys(groups: ResultGroups, argument: str, given: object) -> list[str] | None:
    if given is None:
        return None
    known = {fold(stated.heading(groups.result, name)): name for name in groups.names}
    known |= {fold(name): name for name in groups.names} | {name: name for name in groups.names}
    names = [known.get(str(name), known.get(fold(str(name)))) for name in as_list(given)]
    if None in names:
        remedy = f"Pass one of {listing(groups.names, most=20)}" if groups.keys else "It has none, so leave it out"
        raise InputError(f"{argument}={given!r} is not a key of this frame. {remedy}.")
    return list(dict.fromkeys(name for name in names if name is not None))


def _check_legible(layout: Layout) -> None:
    to_facet = "Use facet= instead, or filter the frame."
    limits = [
        (layout.panel, MOST_PANELS, "panels", NARROW),
        (layout.dash, len(DASHES), "dashes", to_facet),
        # Past the palette, colours repeat and only their dashes tell them apart.
        (layout.color, len(COLORS) if layout.dash.names else MOST_LEGEND_ENTRIES, "colours", to_facet),
        (layout.series, MOST_LEGEND_ENTRIES, "legend entries", to_facet),
    ]
    for part, most, what, remedy in limits:
        if part.count > most:
            raise InputError(
                f"{listing(part.names)} would need {part.count:,} {what}; at most {most} can be told apart. {remedy}"
            )
