"""Answer `auc`, `metrics` and `compare` when they are given `folds=`."""

from collections.abc import Callable
from functools import partial

import polars as pl

from dfdiag.accessor.estimating.subgroups import by_subgroups
from dfdiag.accessor.request import Request
from dfdiag.errors import InputError
from dfdiag.inference.core.verdicts import Question
from dfdiag.inference.fold_interaction import p_over_folds
from dfdiag.inference.folds import compare_folds, fold_estimates
from dfdiag.inference.subgroups import Analysis
from dfdiag.schema.columns.folds import check_folds
from dfdiag.schema.findings_reading import findings_keys
from dfdiag.schema.ratings.reading import default_keys


def estimated_over_folds(
    ask: Request, interval: str | None, goal: object, counts: bool = False, joint: bool = False
) -> pl.DataFrame:
    folds = _checked(ask, counts)

    def analyse(request: Request) -> Analysis:
        data, measures = request.study()
        return Analysis(fold_estimates(data, measures, folds, interval, request.settings, goal, joint), data, measures)

    return _answer(ask, analyse, folds, interval or "auto")


def compared_over_folds(
    ask: Request, reference: object, margin: object, scale: str, joint: bool, interval: str, counts: bool
) -> pl.DataFrame:
    named = ask.with_lookalikes(["modality"]).with_key_as_modality()
    folds = _checked(named, counts, named.reading_columns()[0])

    def analyse(request: Request) -> Analysis:
        design, measures = request.design(compares=True, has_panel=False, one_reader=True)
        question = Question.ask(design, reference, margin, scale=scale, joint=joint)
        frame = compare_folds(design, measures, folds, question, interval, request.settings)
        return Analysis(frame, design.data, measures, design.modality_name)

    return _answer(ask, analyse, folds, interval)


def _answer(ask: Request, analyse: Callable[[Request], Analysis], folds: list[str], interval: str) -> pl.DataFrame:
    if "subgroups" not in ask.options:
        return analyse(ask).frame
    return by_subgroups(ask, analyse, partial(p_over_folds, folds, interval))


def _checked(ask: Request, counts: bool, compared: str | None = None) -> list[str]:
    table, roles = ask.table, ask.roles
    folds = roles.fold_columns(table)
    if counts:
        raise InputError("A mean over folds is no ratio of counts. Leave out counts=, or pass the folds as by=.")
    if ask.holds_counts:
        raise InputError("folds= needs the ratings, and the frame holds finished 2x2 tables. Pass the ratings.")
    chosen = table.grouped_by or map(table.find, roles.by or [])
    if twice := [name for name in (*chosen, compared) if name in folds]:
        raise InputError(f"folds= averages over {twice[0]!r}, so it cannot be a key too. Leave out one of them.")
    keys = findings_keys(table, roles) if ask.holds_findings else default_keys(table, roles)
    check_folds(table, roles, list(dict.fromkeys([*keys, *filter(None, [compared])])), compared)
    return folds
