"""COCO's two JSON files: a detector's results, and the instances that are its truth."""

import gc
import json
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from dfdiag.errors import InputError, InterpretationWarning, listing, warn
from dfdiag.findings.coco import Boxes, match_coco
from dfdiag.formats.parsing.text import Text
from dfdiag.kernels.arrays import Array

CALL = "read_study('results.json', truth='instances.json')"
LISTS = ("images", "annotations", "categories")
# A header such as `[case]` starts with a bracket too.
JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')


@dataclass(frozen=True)
class Entries:
    """One list of a file."""

    place: str
    noun: str
    entries: list[Any]

    def refuse(self, wrong: list[bool], problem: Callable[[int], str], remedy: str) -> None:
        if any(wrong):
            first, more = wrong.index(True), sum(wrong) - 1
            others = f" (and {more:,} more)" if more else ""
            raise InputError(f"In {self.place}, {self.noun} {first + 1:,}{others}: {problem(first)}. {remedy}")

    def field(self, name: str, all_fit: Callable[[list[Any]], bool], what: str, default: object = None) -> list[Any]:
        """Read a field of every entry. The values are checked together, and singly only to name a wrong one."""
        if not _types(self.entries) <= {dict}:
            self.refuse(
                [not isinstance(entry, dict) for entry in self.entries],
                lambda _: "it is no JSON object, so the file is not COCO's",
                f"Give each {self.noun} named fields, such as {name!r}.",
            )
        values = [entry.get(name, default) for entry in self.entries]
        if not all_fit(values):
            self.refuse(
                [not all_fit([value]) for value in values],
                lambda at: f"{name!r} is {'missing' if values[at] is None else f'{values[at]!r:.120}'}",
                f"In COCO's files it is {what}.",
            )
        return values

    def ids(self, name: str = "id") -> list[Any]:
        values = self.field(name, _are_ids, "a whole number, or text")
        return [int(value) if type(value) is float else value for value in values]

    def own_ids(self) -> list[Any]:
        ids = self.ids()
        mixed = [type(one) is not type(ids[0]) for one in ids]
        self.refuse(mixed, lambda at: f"its id is {ids[at]!r}, and the first is {ids[0]!r}", "Use numbers or text.")
        return ids

    def places(self, name: str, known: list[Any], where: str) -> Array:
        ids, place = self.ids(name), {one: at for at, one in enumerate(known)}
        self.refuse(
            [one not in place for one in ids],
            lambda at: f"{name} {ids[at]!r} is not among the {where}, whose ids are {listing(sorted(known))}",
            "List it there, or correct the id.",
        )
        return np.array([place[one] for one in ids], dtype=np.int64)

    def boxes(self, images: list[Any], classes: list[Any], truth: str) -> Boxes:
        shapes = [None if not isinstance(one, dict) or one.get("bbox") else _shape(one) for one in self.entries]
        self.refuse(
            [shape is not None for shape in shapes],
            lambda at: f"it has {shapes[at]} and no 'bbox', and only boxes are read",
            "Add the boxes, or work out the overlaps yourself and pass them to match(overlaps=).",
        )
        box = self.field("bbox", _are_boxes, "[x, y, width, height], with no size below 0")
        image = self.places("image_id", images, f"images of {truth}")
        label = self.places("category_id", classes, f"categories of {truth}")
        return Boxes(image, label, np.array(box, dtype=np.float64).reshape(-1, 4).T)


def is_json(file: object) -> bool:
    return isinstance(file, Text) and (
        file.place.lower()[:-1].endswith(".json") or bool(JSON_START.match(file.content))
    )


def read_coco(results: object, truth: object) -> pl.DataFrame:
    """Take the opened files, of which one at least is JSON."""
    # The parsed files take many times the memory of these arrays, and are let go before the findings are made.
    images, classes, objects, about, marks, score = _read(results, truth)
    findings = match_coco(images, classes, objects, about, marks, score)
    if len(score) and (findings["outcome"] == "miss").any() and not (findings["outcome"] == "hit").any():
        warn(
            "No mark finds any lesion. In both files a box must be [x, y, width, height], in the same units.",
            InterpretationWarning,
        )
    return findings


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Parsed JSON has no cycles, and searching its millions of objects for them takes as long as parsing it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting()
def _read(results: object, truth: object) -> tuple[pl.Series, pl.DataFrame, Boxes, pl.DataFrame, Boxes, Array]:
    if not (isinstance(results, Text) and isinstance(truth, Text) and is_json(results) and is_json(truth)):
        raise InputError(f"JSON is read only as COCO's pair of files, and both must be JSON. Call {CALL}.")
    found, known = _parse(results), _parse(truth)
    if _is_instances(found) and not _has_scores(found) and (known == [] or _has_scores(known)):
        raise InputError(
            f"The files are swapped: {results.place} holds the truth, and {truth.place} the results. Call {CALL}."
        )
    if not _is_instances(known):
        raise InputError(
            f"{truth.place} is not COCO's file of instances, which has the lists {listing(LISTS)}. Call {CALL}."
        )
    if not isinstance(_annotations(found), list):
        raise InputError(
            f"{results.place} is not COCO's file of results, which is a list of marks with 'image_id', 'category_id', "
            f"'bbox' and 'score'. Call {CALL}."
        )
    images = sorted(set(Entries(truth.place, "image", known["images"]).own_ids()))
    if not images or not known["categories"]:
        raise InputError(f"{truth.place} lists no {'category' if images else 'image'}. List every one that was read.")
    classes = _classes(Entries(truth.place, "category", known["categories"]))
    annotations = Entries(truth.place, "annotation", known["annotations"])
    detections = Entries(results.place, "mark", _annotations(found))
    objects, marks = (e.boxes(images, classes["category_id"].to_list(), truth.place) for e in (annotations, detections))
    score = np.array(detections.field("score", _are_numbers, "a finite number"), dtype=np.float64)
    return pl.Series("case", images), classes, objects, _about(annotations, objects), marks, score


def _parse(file: Text) -> Any:
    try:
        return json.loads(file.content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.place} is not valid JSON ({error}), so it is not COCO's. Export it again.") from None


def _is_instances(content: object) -> bool:
    return isinstance(content, dict) and all(isinstance(content.get(name), list) for name in LISTS)


def _annotations(content: Any) -> Any:
    """Some programs save their results in the layout of the truth."""
    return content.get("annotations") if isinstance(content, dict) else content


def _has_scores(content: object) -> bool:
    entries = _annotations(content)
    return isinstance(entries, list) and any(isinstance(entry, dict) and "score" in entry for entry in entries)


def _classes(categories: Entries) -> pl.DataFrame:
    """Label the classes by their names, or by their ids unless each has a name of its own."""
    names = dict(zip(categories.own_ids(), (entry.get("name") for entry in categories.entries), strict=True))
    usable = {name for name in names.values() if isinstance(name, str) and name.strip() and name.isprintable()}
    labels = list(names.values() if len(usable) == len(names) else names)
    return pl.DataFrame({"label": labels, "category_id": list(names)}).sort("label")


def _about(annotations: Entries, objects: Boxes) -> pl.DataFrame:
    ids = annotations.own_ids()
    pairs = list(zip(objects.image.tolist(), ids, strict=True))
    times = Counter(pairs)
    annotations.refuse(
        [times[pair] > 1 for pair in pairs], lambda at: f"its image has the id {ids[at]!r} twice", "Give each its own."
    )
    crowd = annotations.field("iscrowd", lambda values: all(value in (0, 1) for value in values), "0 or 1", default=0)
    stated = [entry["area"] if _is_number(entry.get("area")) else np.nan for entry in annotations.entries]
    area = np.array(stated, dtype=np.float64)
    return pl.DataFrame(
        {
            "lesion": pl.Series(ids, dtype=None if ids else pl.Int64),
            "area": np.where(np.isnan(area), objects.box[2] * objects.box[3], area),
            "crowd": np.array(crowd, dtype=bool),
        }
    )


def _shape(entry: dict[str, Any]) -> str | None:
    if outline := entry.get("segmentation"):
        return "a run-length mask" if isinstance(outline, dict) else "a polygon"
    return "keypoints" if entry.get("keypoints") else None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_id(value: Any) -> bool:
    if isinstance(value, str):
        return bool(value.strip()) and value.isprintable()
    return _is_number(value) and value == int(value) and abs(value) < 2**63


def _types(values: list[Any]) -> set[type]:
    return set(map(type, values))


def _are_numbers(values: list[Any]) -> bool:
    try:
        return _types(values) <= {int, float} and all(map(math.isfinite, values))
    except OverflowError:
        return False


def _are_ids(values: list[Any]) -> bool:
    return _types(values) <= {int, float, str} and all(map(_is_id, set(values)))


def _are_boxes(values: list[Any]) -> bool:
    if not (_types(values) <= {list} and set(map(len, values)) <= {4}):
        return False
    numbers = list(chain.from_iterable(values))
    return _are_numbers(numbers) and min(numbers[2::4] + numbers[3::4], default=0) >= 0
