"""Answer `auc`, `metrics` and `compare` when they are given `folds=`."""

import polars as pl

from dfdiag.accessor.request import Request
from dfdiag.errors import InputError
from dfdiag.inference.core.verdicts import Question
from dfdiag.inference.folds import compare_folds, fold_estimates
from dfdiag.schema.columns.folds import check_folds
from dfdiag.schema.findings import findings_keys
from dfdiag.schema.ratings.reading import default_keys


def estimated_over_folds(
    ask: Request, interval: str | None, goal: object, counts: bool = False, joint: bool = False
) -> pl.DataFrame:
    folds = _checked(ask, counts)
    return fold_estimates(*ask.study(), folds, interval, ask.settings, goal, joint)


def compared_over_folds(
    ask: Request, reference: object, margin: object, scale: str, joint: bool, interval: str, counts: bool
) -> pl.DataFrame:
    named = ask.with_lookalikes(["modality"]).with_key_as_modality()
    folds = _checked(named, counts, named.reading_columns()[0])
    design, measures = ask.design(compares=True, has_panel=False, one_reader=True)
    question = Question.ask(design, reference, margin, scale=scale, joint=joint)
    return compare_folds(design, measures, folds, question, interval, ask.settings)


def _checked(ask: Request, counts: bool, compared: str | None = None) -> list[str]:
    table, roles = ask.table, ask.roles
    folds = roles.fold_columns(table)
    if "subgroups" in ask.options:
        raise InputError(
            "subgroups= does not go with folds=. For each subgroup's mean over folds, add its column to by=. For "
            "p_interaction, leave out folds=, on one repeat's rows."
        )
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
