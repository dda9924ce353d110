"""A report as HTML. It has no script and holds its pictures, so it shows alike in a browser, a notebook and print."""

import base64
from functools import cache

import jinja2
from markupsafe import Markup

from dfdiag.report.document import Content
from dfdiag.report.showing import Figure, blocks, drawn, numeric_columns, printable, unbroken


def whole(content: Content) -> str:
    return _templates().get_template("page.html").render(content=content)


def fragment(content: Content) -> str:
    """Return the report as one element, whose styles reach nothing outside it."""
    return _templates().get_template("report.html").render(content=content)


def _address(figure: Figure) -> str:
    """As an image of its own, a figure shares no styles or ids with the page, and can be saved from it."""
    return f"data:image/svg+xml;base64,{base64.b64encode(figure.svg.encode()).decode()}"


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("dfdiag.report"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        address=_address, blocks=blocks, drawn=drawn, numeric_columns=numeric_columns, unbroken=unbroken
    )
    return templates
