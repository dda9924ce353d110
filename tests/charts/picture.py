"""Render a chart with Vega, and read back what is on the page."""

from dataclasses import dataclass, field

import numpy as np
import vl_convert

JOINER = "\u2060"
CHANCE_GREY = "#999999"


@dataclass
class Panel:
    """The visible marks of one panel, as Vega's items, with `at`: their place as a share of the panel's sides."""

    header: str = ""
    lines: list = field(default_factory=list)
    marks: dict = field(default_factory=dict)

    def curves(self, opacity=1):
        """List the coloured lines of one opacity, as (colour, vertices)."""
        coloured = [line for line in self.lines if line[0]["stroke"] != CHANCE_GREY]
        chosen = [line for line in coloured if line[0].get("opacity", 1) == opacity]
        return [(line[0]["stroke"], np.array([item["at"] for item in line])) for line in chosen]

    @property
    def chance(self):
        return [[item["at"] for item in line] for line in self.lines if line[0]["stroke"] == CHANCE_GREY]

    @property
    def points(self):
        """List the operating points, which are the symbols with an outline."""
        return [item for item in self.marks.get("symbol", []) if item.get("stroke")]

    @property
    def words(self):
        return [_typed(item["text"]) for item in self.marks.get("text", [])]


class Picture:
    def __init__(self, chart):
        self.panels, self._texts, self._symbols = [], {}, []
        self._walk(vl_convert.vegalite_to_scenegraph(chart.to_dict())["scenegraph"], None)

    def texts(self, role):
        """List the text with one of Vega's roles, such as "legend-label", "axis-title" or "title-text"."""
        return self._texts.get(role, [])

    @property
    def legend(self):
        return self.texts("legend-label")

    @property
    def legend_colors(self):
        return dict(zip(self.legend, (item.get("stroke") for item in self._symbols), strict=True))

    @property
    def panel(self):
        (only,) = self.panels
        return only

    def _walk(self, mark, frame):
        kind, role, items = mark["marktype"], mark.get("role"), mark["items"]
        if kind == "group":
            # Vega-Lite wraps each line in a group as large as its panel.
            may_be_panel = role in ("frame", "scope") and not mark.get("name", "").endswith("pathgroup")
            for item in items:
                is_panel = may_be_panel and item.get("width") and item.get("height")
                inner = {"item": item, "panel": Panel()} if is_panel else frame
                for child in item.get("items", []):
                    self._walk(child, inner)
                if is_panel and (inner["panel"].lines or inner["panel"].marks):
                    self.panels.append(inner["panel"])
        elif role == "mark":
            self._add(kind, [item for item in items if item.get("opacity") != 0], frame)
        elif role == "legend-symbol":
            self._symbols += items
        elif kind == "text":
            shown = [_typed(item.get("text", "")) for item in items if item.get("opacity") != 0]
            if role == "title-subtitle":
                self._texts["title-text"][-1] += f"\n{shown[0]}"
                return
            self._texts.setdefault(role, []).extend(shown)
            if role == "title-text" and frame:
                frame["panel"].header = shown[0]

    @staticmethod
    def _add(kind, items, frame):
        width, height = frame["item"]["width"], frame["item"]["height"]
        for item in items:
            item["at"] = (round(item.get("x", 0) / width, 7), round(1 - item.get("y", 0) / height, 7))
        if kind == "line" and items:
            frame["panel"].lines.append(items)
        elif items:
            frame["panel"].marks.setdefault(kind, []).extend(items)


def _typed(text):
    return ("\n".join(text) if isinstance(text, list) else str(text)).replace(JOINER, "")


def traces(vertices, frame, x="fpr", y="tpr"):
    """Check that a drawn line goes through a frame's points, in their order."""
    np.testing.assert_allclose(vertices, frame.select(x, y).to_numpy(), atol=1e-6)
