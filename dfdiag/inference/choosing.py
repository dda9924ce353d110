"""Choose from the table of methods. Every verb asks here which method to use.

`"auto"` takes, for each group, the first row that applies to it and may be a default. A name takes the first row of
that name that applies, and leaves the other groups and metrics their defaults.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

import numpy as np

from dfdiag.errors import InputError, InterpretationWarning, WithheldWarning, check_choice, listing
from dfdiag.inference.core.evaluation import Evaluation
from dfdiag.inference.core.verdicts import TestTable
from dfdiag.inference.intervals.interval import Interval, Target
from dfdiag.inference.intervals.means import Means
from dfdiag.inference.methods import METHODS, Method
from dfdiag.inference.subject import Subject
from dfdiag.kernels.arrays import Array
from dfdiag.metrics.measures import Measure

# What a verb needs of a method: the field of `Method` that it calls.
Purpose = Literal["interval", "difference", "ratio", "means", "agreement", "pooled", "folds"]
# The methods that each subject takes, with the flags of the groups that take each.
Choice = list[tuple[Method, Array]]
Use = tuple[Purpose, Measure, Method]
_USES: ContextVar[list[Use]] = ContextVar("uses")


@contextmanager
def recording() -> Iterator[list[Use]]:
    """List the rows that are chosen meanwhile. Several rows share a name, so a result alone does not say which ran."""
    uses: list[Use] = []
    token = _USES.set(uses)
    try:
        yield uses
    finally:
        _USES.reset(token)


def names(*purposes: Purpose) -> list[str]:
    """List what a caller may pass."""
    serving = (method.name for method in METHODS if any(getattr(method, purpose) for purpose in purposes))
    return list(dict.fromkeys(["auto", *serving]))


def choose(purpose: Purpose, name: str, subjects: Sequence[Subject]) -> list[Choice]:
    """Choose the methods of each subject's groups. A name that applies to none of them is refused."""
    argument = "limits" if purpose == "means" else "interval"
    known = names("interval", "difference") if purpose in ("interval", "difference", "ratio") else names(purpose)
    check_choice(argument, name, known)
    offers = [_offers(purpose, subject) for subject in subjects]
    if name != "auto" and not any(name in (method.name, method.beside) for offer in offers for method, _ in offer):
        metrics = listing(dict.fromkeys(subject.measure.name for subject in subjects))
        usable = listing(dict.fromkeys(["auto", *(method.name for method, _ in offers[0])]), most=len(METHODS))
        raise InputError(f"{argument}={name!r} does not apply to {metrics} here. Pass one of {usable}.")
    choices = [_first_that_applies(name, *pair) for pair in zip(subjects, offers, strict=True)]
    for subject, choice in zip(subjects, choices, strict=True):
        _USES.get([]).extend((purpose, subject.measure, method) for method, _ in choice)
    return choices


def _offers(purpose: Purpose, subject: Subject) -> Choice:
    """List the methods that apply to any of a subject's groups."""
    flags = ((method, method.applies(subject)) for method in METHODS if getattr(method, purpose))
    return [(method, np.broadcast_to(groups, subject.count)) for method, groups in flags if np.count_nonzero(groups)]


def _first_that_applies(name: str, subject: Subject, offers: Choice) -> Choice:
    named = [(method, groups) for method, groups in offers if name in (method.name, method.beside)]
    defaults = [(method, groups & method.is_default(subject)) for method, groups in offers]
    left, choice = np.ones(subject.count, dtype=bool), []
    for method, groups in [*named, *defaults]:
        if (taken := groups & left).any():
            choice.append((method, taken))
            left = left & ~taken
    return choice


def limits(choice: Choice, target: Target) -> Interval:
    """Give each wanted group the interval of its method, and say why any is missing."""
    evaluation, numbers = target.evaluation, np.full((len(Interval._fields), len(target.wanted)), np.nan)
    for method, groups in choice:
        if not (wanted := groups & target.wanted).any():
            continue
        assert method.interval is not None
        interval = method.interval(Target(evaluation, wanted, target.goal))
        interval = Interval(*(np.where(wanted, values, np.nan) for values in interval))
        if method.missing_if is not None:
            message = f"{evaluation.measure.name} has no interval: {method.missing_if}, or a class has only one case."
            evaluation.groups.warn(wanted & np.isnan(interval.low), message, WithheldWarning)
        no_width = f"the variance of {evaluation.measure.name} is 0, so {method.name} limits have no width."
        evaluation.groups.warn((interval.low == interval.high) & (interval.se == 0), no_width, InterpretationWarning)
        numbers = np.where(wanted, np.array(interval), numbers)
    interval = Interval(*numbers)
    return interval._replace(p_goal=np.where(interval.low < interval.high, interval.p_goal + 0 * target.goal, np.nan))


def of_reviews(name: str) -> str:
    """Choose how a review is fitted."""
    check_choice("interval", name, names("pooled"))
    return next(method.pooled for method in METHODS if method.pooled and name in ("auto", method.name))


def of_means(name: str, measure: Measure, evaluation: Evaluation, side: Array, table: TestTable) -> Means:
    """Choose the limits of a reader study's means. The choice rests on the `measure` alone."""
    (((method, _),),) = choose("means", name, [Subject(measure, evaluation.sample.study, 1)])
    assert method.means is not None
    return method.means(evaluation, side, table)
