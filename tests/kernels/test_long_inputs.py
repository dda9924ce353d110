"""The quicker ways that long inputs take give the answers of the plain ones."""

import numpy as np
import polars as pl

from dfdiag.kernels import counting, placements, threads
from dfdiag.kernels.tally import Items
from dfdiag.schema.columns import labels


def test_placements_in_batches_of_groups_are_those_of_the_whole_tally(monkeypatch):
    rng = np.random.default_rng(0)
    items = Items(30, rng.integers(1, 29, size=500), rng.random(500) < 0.4, rng.integers(40, size=500) / 2)
    tally, slot = counting.tally_and_slots(items)
    area = placements.area(tally)
    expected = placements.by_item(*placements.centred(tally, 0.5, area), slot, items.positive)
    monkeypatch.setattr(threads, "CHUNK", 64)
    np.testing.assert_array_equal(placements.area(tally), area)
    np.testing.assert_array_equal(placements.centred_by_item(tally, 0.5, area, slot, items.positive), expected)


def test_text_in_long_runs_is_coded_in_sorted_order(monkeypatch):
    monkeypatch.setattr(threads, "CHUNK", 64)
    values = pl.Series("reader", np.repeat(["b", "c", "a", "b", "d"], [70, 1, 90, 40, 1]))
    coded, levels = labels.encode(values)
    assert (levels.name, levels.to_list()) == ("reader", ["a", "b", "c", "d"])
    assert levels.gather(coded).equals(values)
