"""A report as a Word document, with tables to edit. The calls come last, so that the rest can go into a paper."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import docx
import polars as pl
import vl_convert
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from dfdiag.report.document import Content, Section
from dfdiag.report.showing import blocks, drawn, numeric_columns, printable, unbroken

# In points. The text fits both A4 and US Letter.
WIDTH, TALLEST_FIGURE = Mm(170).pt, Mm(210).pt
POINTS_PER_PIXEL, DOTS_PER_INCH = 0.68, 300
# A table takes the largest of these sizes of type at which no number is broken.
TABLE_SIZES = (9, 8, 7)
# A character's width, as a share of the type's size, and a cell's two margins in points, with room for bold.
CHARACTER, CELL_MARGINS = 0.56, 17
# Longer tables may run over a page's end.
ROWS_KEPT_TOGETHER = 25


def document(content: Content) -> bytes:
    paper = _blank(content)
    paper.add_heading(printable(content.title), 0)
    for section in content.sections:
        _add_section(paper, section)
    _add_part(paper, "Warnings", content.warnings, "List Bullet")
    _add_part(paper, "Left out of this report", [f"{o.title}. {o.reason}" for o in content.omissions], "List Bullet")
    _add_part(paper, "Methods", [content.methods] if content.methods else [])
    _add_part(paper, "References", content.references, "List Number")
    if called := [section for section in content.sections if section.call]:
        made = f"Made with dfdiag {content.version}. These calls reproduce each part from your frame, df."
        _add_part(paper, "Code", [made])
        for section in called:
            paper.add_paragraph(printable(f"# {section.title}\n{section.call}"), "Code")
    file = io.BytesIO()
    paper.save(file)
    return file.getvalue()


def _blank(content: Content) -> Document:
    """Start a document in black on A4, with numbered pages."""
    paper = docx.Document()
    about = paper.core_properties
    # Word holds at most 255 characters here.
    about.title, about.author, about.comments = printable(content.title)[:255], "", f"dfdiag {content.version}"
    about.created = about.modified = datetime.now(UTC)
    sheet = paper.sections[0]
    sheet.page_width, sheet.page_height = Mm(210), Mm(297)
    sheet.left_margin = sheet.right_margin = sheet.top_margin = sheet.bottom_margin = Mm(20)
    footer = sheet.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(_element("fldSimple", instr="PAGE"))

    for name in ("Code", "Table Text"):
        paper.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = paper.styles["Normal"]
    for name, font, size, before, after in [
        ("Normal", "Arial", 10, 0, 6),
        ("Title", "Arial", 18, 0, 10),
        ("Heading 1", "Arial", 12, 16, 6),
        ("Table Text", "Arial", TABLE_SIZES[0], 2, 2),
        ("Code", "Courier New", 8.5, 0, 8),
    ]:
        style = paper.styles[name]
        # The template's own fonts and rule would win over these.
        for inherited in style.element.xpath(".//w:rFonts | .//w:pBdr"):
            inherited.getparent().remove(inherited)
        style.font.name, style.font.size, style.font.color.rgb = font, Pt(size), RGBColor(0, 0, 0)
        style.paragraph_format.space_before, style.paragraph_format.space_after = Pt(before), Pt(after)
    paper.styles["Table Text"].paragraph_format.line_spacing = 1
    paper.styles["Code"].paragraph_format.keep_together = True
    return paper


def _add_part(paper: Document, title: str, paragraphs: Sequence[str], style: str | None = None) -> None:
    if paragraphs:
        paper.add_heading(title, 1)
    for paragraph in paragraphs:
        paper.add_paragraph(printable(paragraph), style)


def _add_section(paper: Document, section: Section) -> None:
    paper.add_heading(printable(section.title), 1)
    for position, text in enumerate(section.text, 1):
        leads_on = position == len(section.text) and (section.table is not None or section.chart is not None)
        paper.add_paragraph(printable(text)).paragraph_format.keep_with_next = leads_on
    for position, block in enumerate([] if section.table is None else blocks(section.table)):
        if position:
            paper.add_paragraph()  # Word joins tables that touch
        _add_table(paper, block)
    if section.chart is not None:
        _add_figure(paper, section)


def _add_figure(paper: Document, section: Section) -> None:
    figure = drawn(section.chart)
    scale = min(POINTS_PER_PIXEL, WIDTH / figure.width, TALLEST_FIGURE / figure.height)
    png = vl_convert.svg_to_png(figure.svg, scale=scale, ppi=DOTS_PER_INCH)
    paragraph = paper.add_paragraph()
    paragraph.paragraph_format.space_before = Pt(10)
    picture = paragraph.add_run().add_picture(io.BytesIO(png), width=Pt(scale * figure.width))
    picture._inline.docPr.set("descr", printable(f"Figure: {section.title}"))


def _add_table(paper: Document, frame: pl.DataFrame) -> None:
    """Add a table as journals set it, with rules only above, below and under its header."""
    rows = [[printable(cell) for cell in row] for row in (frame.columns, *frame.iter_rows())]
    size, widths = _fitted(rows)
    table = paper.add_table(len(rows), frame.width)
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Pt(width)
    numeric, style = numeric_columns(frame), paper.styles["Table Text"].style_id
    last = len(rows) - 1
    for position, (row, texts) in enumerate(zip(table.rows, rows, strict=True)):
        is_header = position == 0
        row._tr.get_or_add_trPr().extend(map(_element, ["cantSplit", "tblHeader"] if is_header else ["cantSplit"]))
        rules = {"top": 8, "bottom": 4} if is_header else {"bottom": 8} if position == last else {}
        for cell, text, width, is_number in zip(row.cells, texts, widths, numeric, strict=True):
            cell.width = Pt(width)
            if rules:
                borders = _element("tcBorders")
                borders.extend(_element(side, val="single", sz=str(eighths)) for side, eighths in rules.items())
                cell._tc.get_or_add_tcPr().append(borders)
            if is_header:
                cell._tc.get_or_add_tcPr().append(_element("vAlign", val="bottom"))
            paragraph = cell.paragraphs[0]
            # By its id, since python-docx searches all styles for each name.
            paragraph._p.style = style
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if is_number else None
            paragraph.paragraph_format.keep_with_next = position < last <= ROWS_KEPT_TOGETHER or is_header
            run = paragraph.add_run(text)
            run.bold, run.font.size = is_header or None, None if size == TABLE_SIZES[0] else Pt(size)


def _fitted(rows: list[list[str]]) -> tuple[int, list[float]]:
    """Choose the size of type and the columns' widths, in points."""
    columns = list(zip(*rows, strict=True))
    # In characters: the longest piece that should not break, and the longest cell.
    least = [
        min(24, max((len(piece) for cell in cells for piece in unbroken(cell) or cell.split()), default=1))
        for cells in columns
    ]
    most = [max(map(len, cells)) for cells in columns]
    room = WIDTH - CELL_MARGINS * len(columns)
    size = next((size for size in TABLE_SIZES if sum(least) * CHARACTER * size <= room), TABLE_SIZES[-1])
    spare = room / (CHARACTER * size) - sum(least)
    share = min(1, max(0, spare) / max(1, sum(most) - sum(least)))
    widths = [
        (low + share * (high - low)) * CHARACTER * size + CELL_MARGINS for low, high in zip(least, most, strict=True)
    ]
    return size, [width * min(1, WIDTH / sum(widths)) for width in widths]


def _element(name: str, **attributes: str) -> Any:
    """Make a piece of Word's XML for which python-docx has no call."""
    return OxmlElement(f"w:{name}", {qn(f"w:{key}"): value for key, value in attributes.items()})
