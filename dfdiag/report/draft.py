"""A report while it is put together."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import polars as pl

from dfdiag.boundary.tables import as_table
from dfdiag.errors import DroppedRowsWarning, InputError
from dfdiag.inference.core.settings import Settings
from dfdiag.paper import words
from dfdiag.report.calls import Made, script
from dfdiag.report.document import Content, Omission, Report, Section
from dfdiag.report.methods import Paragraph

# Draws a result, which the code calls `result`; or declines to.
Drawing = Callable[[Made], Made | None]


@dataclass(frozen=True)
class Part:
    """A section that is still to be made. Unless it `is_needed`, a verb's refusal only leaves it out."""

    title: str
    make: Callable[[], Made]
    text: Callable[[Made], Sequence[str]] | str = ""
    draw: Drawing | None = None
    # A curve is drawn, and has too many rows to print.
    is_printed: bool = True
    is_needed: bool = False
    # A sentence for the methods, with each source in braces.
    method: str = ""
    # What the methods put before the names of its metrics.
    whose: str = "the"


@dataclass
class Draft:
    settings: Settings
    # Fills as the verbs warn.
    caught: list[warnings.WarningMessage]
    sections: list[Section] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    tables: dict[str, Any] = field(default_factory=dict)
    methods: Paragraph = field(default_factory=Paragraph)

    def warned(self, *kinds: type[Warning]) -> list[str]:
        return list(dict.fromkeys(str(one.message) for one in self.caught if issubclass(one.category, kinds)))

    @property
    def dropped(self) -> list[str]:
        return self.warned(DroppedRowsWarning)

    def add(self, parts: Sequence[Part | Omission]) -> None:
        with self.settings.bar(len(parts), "report") as advance:
            for part in parts:
                if isinstance(part, Omission):
                    self.omissions.append(part)
                else:
                    self._add(part)
                advance(1)

    def _add(self, part: Part) -> None:
        try:
            made = part.make()
            table = _printed(made) if part.is_printed else None
        except InputError as error:
            if part.is_needed:
                raise
            self.omissions.append(Omission(part.title, str(error)))
            return
        chart = None
        try:
            chart = part.draw(made.named("result")) if part.draw else None
        except InputError as error:
            self.omissions.append(Omission(part.title + ": the figure" * part.is_printed, str(error)))
            if not part.is_printed:
                return
        text = tuple(filter(None, [part.text] if isinstance(part.text, str) else part.text(made)))
        self.sections.append(Section(part.title, text, table, chart and chart.value, script(result=made, chart=chart)))
        self.tables[part.title] = made.value
        self.methods.note(made, chart, part.method, part.whose)

    def finished(self, title: str, first: Section) -> Report:
        number = version("dfdiag")
        paragraph, references = self.methods.written(self.settings, number)
        warned = tuple(self.warned(UserWarning, RuntimeWarning))
        sections = (first, *self.sections)
        content = Content(title, sections, warned, tuple(self.omissions), paragraph, references, number)
        return Report(content, self.tables)


def _printed(made: Made) -> pl.DataFrame:
    table = as_table(made.call("table").value)
    return pl.DataFrame({name: words.spelled(table.column(name), words.DASH) for name in table.names})
