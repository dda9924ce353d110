"""Match boxes by COCO's rules, with pycocotools' own arithmetic and its order for ties."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dfdiag.findings.outcomes import Outcomes
from dfdiag.findings.readings import Readings, require_room
from dfdiag.findings.reference import Reference
from dfdiag.findings.rows import findings_frame
from dfdiag.kernels import matching, segments
from dfdiag.kernels.arrays import Array, ratio, value_at
from dfdiag.schema.columns.groups import Groups
from dfdiag.schema.findings import COCO_RANK, FALSE_MARK, HIT, IGNORED

# COCO's own floats, of which the ninth is just under 0.9.
OVERLAPS = np.linspace(0.5, 0.95, 10)
MAX_MARKS = 100


@dataclass(frozen=True)
class Boxes:
    """Boxes in the order of their file. `image` and `label` are places among the sorted images and classes."""

    image: Array
    label: Array
    # Four rows: x, y, width and height.
    box: Array

    def take(self, rows: Array) -> "Boxes":
        return Boxes(self.image[rows], self.label[rows], self.box[:, rows])

    def reading(self, n_images: int) -> Array:
        """Number each box's pair of class and image."""
        return self.label * n_images + self.image


def match_coco(
    images: pl.Series, classes: pl.DataFrame, objects: Boxes, about: pl.DataFrame, marks: Boxes, score: Array
) -> pl.DataFrame:
    """`classes` has `label, category_id`, and `about` has each object's `lesion, area, crowd`."""
    n_images, count = len(images), len(images) * len(classes)
    label, image = np.divmod(np.arange(count), n_images)
    readings = Readings(Groups((classes["label"],)), label, np.arange(count), marks.reading(n_images))
    require_room(count, readings.groups)

    by_reading = np.argsort(objects.reading(n_images), kind="stable")
    is_crowd = about["crowd"].to_numpy()[by_reading]
    rows = by_reading[~is_crowd]
    lesions, crowds = objects.take(rows), objects.take(by_reading[is_crowd])
    offsets, crowd_offsets = (segments.from_owners(boxes.reading(n_images), count) for boxes in (lesions, crowds))
    weight = 1 / segments.spread(np.diff(offsets), offsets)
    case_columns, area = [classes["category_id"].gather(label)], about["area"].gather(rows)
    reference = Reference(
        [], [images.gather(image)], case_columns, offsets, about["lesion"].gather(rows), weight, [area], [], None
    )

    order, mark_offsets = np.lexsort((-score, readings.of_mark)), segments.from_owners(readings.of_mark, count)
    place = value_at(order, np.arange(len(order)), len(order))
    counts = place - mark_offsets[readings.of_mark] < MAX_MARKS
    tried = order[counts[order]]
    in_crowd = np.zeros(len(order))
    for touch in matching.contacts(tried, readings.of_mark[tried], crowd_offsets, _rule(marks, crowds, crowd=True)):
        np.maximum.at(in_crowd, touch.mark, -touch.distance)
    claims = [matching.Claims(len(order), len(rows)) for _ in OVERLAPS]
    for touch in matching.contacts(tried, readings.of_mark[tried], offsets, _rule(marks, lesions, crowd=False)):
        # Of equal overlaps, a mark takes the lesion that is last in the file.
        touch = touch.take(np.lexsort((-touch.region, touch.distance, place[touch.mark])))
        for least, claimed in zip(OVERLAPS, claims, strict=True):
            claimed.pair_off(touch.take(-touch.distance >= least))

    decided, on_no_lesion = [], np.full(len(order), -1)
    for least, claimed in zip(OVERLAPS, claims, strict=True):
        outcome = np.where(counts & (in_crowd < least), np.uint8(FALSE_MARK), np.uint8(IGNORED))
        outcome[claimed.finder[claimed.finder >= 0]] = HIT
        decided.append(Outcomes(order, outcome, on_no_lesion, claimed.finder, mark_offsets, offsets))
    rank = value_at(np.lexsort((marks.image, -score)), np.arange(1, len(order) + 1), len(order))
    cargo = [pl.Series("mark", np.arange(1, len(order) + 1)), pl.Series(COCO_RANK, rank)]
    return findings_frame(readings, reference, decided, pl.Series("iou", OVERLAPS.round(2)), pl.Series(score), cargo)


def _rule(marks: Boxes, regions: Boxes, *, crowd: bool) -> matching.Rule:
    """Divide the intersection by the union or, in a crowd, by the mark's own box.

    Areas come from the sizes and not the corners, so that an overlap on a threshold rounds as it does in pycocotools.
    """

    def rule(mark: Array, region: Array) -> tuple[Array, Array]:
        one, other = marks.box[:, mark], regions.box[:, region]
        sides = np.minimum(one[:2] + one[2:], other[:2] + other[2:]) - np.maximum(one[:2], other[:2])
        shared, own = sides.clip(0).prod(axis=0), one[2] * one[3]
        share = ratio(shared, own if crowd else own + other[2] * other[3] - shared)
        enough = np.flatnonzero((shared > 0) & (share >= OVERLAPS[0]))
        return enough, -share[enough]

    return rule
