"""A report's content, and the object that holds it. Every string is plain text, never markup."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Section:
    """One part of a report, shown in the order of its fields. Its title is unique, and captions its table and chart."""

    title: str
    text: tuple[str, ...] = ()
    """Paragraphs."""
    table: pl.DataFrame | None = None
    """For display: every column is text, with no null."""
    chart: Any = None
    """An Altair chart."""
    call: str = ""
    """Lines of Python that reproduce the part from the caller's frame, `df`."""


@dataclass(frozen=True)
class Omission:
    """A part that the data could not give."""

    title: str
    reason: str


@dataclass(frozen=True)
class Content:
    title: str
    sections: tuple[Section, ...]
    warnings: tuple[str, ...] = ()
    omissions: tuple[Omission, ...] = ()
    methods: str = ""
    """One paragraph, which cites the references by their numbers, as in [1]."""
    references: tuple[str, ...] = ()
    """In order, without their numbers."""
    version: str = ""


class Report:
    """The tables, figures and methods of one analysis. A notebook shows it as a page.

    Attributes
    ----------
    tables : dict of DataFrame
        The verbs' results by title, unrounded, in the library of the frame that was analysed.
    charts : dict of Altair charts
        The figures by title.
    methods : str
        A paragraph for the paper, and then its references.
    content : Content
        What the page shows: its `sections`, `warnings` and `omissions`.
    """

    def __init__(self, content: Content, tables: dict[str, Any]) -> None:
        self.content = content
        self.tables = tables
        self.charts = {section.title: section.chart for section in content.sections if section.chart is not None}
        references = "\n".join(f"[{number}] {source}" for number, source in enumerate(content.references, 1))
        self.methods = f"{content.methods}\n\n{references}".strip()

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file that works offline: a page if the name ends in `.html`, or a Word document for `.docx`."""
        import_module("dfdiag.report.saving").save(self.content, path)

    def _repr_html_(self) -> str:
        return str(import_module("dfdiag.report.saving").for_notebook(self.content))

    def __repr__(self) -> str:
        content = self.content
        told = [f"{section.title}\n" + "\n".join(section.text) for section in content.sections if section.text]
        left_out = [f"Left out: {omission.title}. {omission.reason}" for omission in content.omissions]
        held = f"Tables: {'; '.join(self.tables)}\nCharts: {'; '.join(self.charts) or 'none'}"
        return "\n\n".join([content.title, *told, *left_out, held])
