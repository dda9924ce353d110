"""Escape the column names that polars would take for a pattern (`*`, `^...$`), by adding a space to them."""

import re
from typing import TypeVar

import polars as pl

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
PATTERN = r"(\*|\^.*\$)"


def literal(label: object) -> str:
    name = str(label)
    return f"{name} " if re.fullmatch(PATTERN, name) else name


def as_given(name: str) -> str:
    return name[:-1] if re.fullmatch(f"{PATTERN} ", name) else name


def with_literal_names(frame: Frame, names: list[str]) -> Frame:
    renamed = {name: literal(name) for name in names if literal(name) != name}
    return frame.rename(renamed) if renamed else frame


def with_given_names(result: pl.DataFrame) -> pl.DataFrame:
    result.columns = [as_given(name) for name in result.columns]
    return result
