"""The verb that takes a study from its data to a results section."""

from __future__ import annotations

import warnings
from typing import Any, Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.request import Request
from dfdiag.accessor.shared import ByMetric, Column, Columns, OfCohortMetrics, ScoreColumns, Truths
from dfdiag.boundary.tables import as_table, unwrap
from dfdiag.errors import DataWarning, InputError, as_list, warn
from dfdiag.report.calls import Made
from dfdiag.report.cases import cases_analysed
from dfdiag.report.design import describe_design
from dfdiag.report.document import Report
from dfdiag.report.draft import Draft
from dfdiag.report.outline import Outline
from dfdiag.report.parts import Plan
from dfdiag.report.review import review
from dfdiag.schema.columns.table import COMPUTED
from dfdiag.schema.findings import COCO_RANK
from dfdiag.schema.ratings.studies import named_like_studies, study_columns
from dfdiag.schema.results.kinds import read_as

# What `Request` does not take.
QUESTIONS = ("reference", "margin", "subgroups", "study")


class ReportVerbs(Verbs[Frame]):
    def report(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        reference: object = None,
        margin: ByMetric | None = None,
        title: str | None = None,
        subgroups: Columns | None = None,
        folds: Columns | None = None,
        study: Column | None = None,
        **shared: Unpack[OfCohortMetrics],
    ) -> Report:
        """Analyse ratings, findings or 2x2 tables as their design calls for, and write up the results.

        It calls the other verbs, and shows each call. A part that the data cannot give is left out, with the reason.

        Parameters
        ----------
        truth, score : column or list of columns
            The reference standard, and the rating or score.
        reference : optional
            The modality to subtract from each of the others. Without it, every pair is tested.
        margin : float, or dict by metric, optional
            Also test that each modality is worse than `reference` by less than this.
        title : str, optional
            The report's heading.
        subgroups : column or list of columns, optional
            Repeat the main result for each value of each column.
        folds : column or list of columns, optional
            The folds of cross-validation, after any repeats: `["repeat", "fold"]`.
        study : column, optional
            In a review's 2x2 tables, the study's name; by default a column named like a study, trial or author.
        **shared
            Choose the main result's `metric`, add results at a `threshold`, say which rows and columns to read (`by`,
            `case`, `reader`, `modality`, `positive`, `weight`, ...), and set `level`, `resamples` and `seed`.
            For a cohort, pass `time` and `horizon`, `verified_by` or `adjust_for`.
            `help(dfdiag.diag)` explains them all.

        Returns
        -------
        Report
            `.tables` and `.charts` are dicts by title, and `.methods` is a paragraph with references.
            `.save("report.html")` or `.save("report.docx")` writes it all to one file, and a notebook shows it.

        References
        ----------
        - Bossuyt et al. 2015 (STARD). BMJ 351:h5527. It lists what else a paper must state.
        - Each report cites the methods that it used, in `.methods`.

        Examples
        --------
        >>> report = dfdiag.simulate.ratings().diag.report(reference="A")
        >>> report.tables["Main result"]["estimate"].round(3).to_list()
        [0.765, 0.784, 0.02, None]
        """
        if title is not None and not isinstance(title, str):
            raise InputError(f"title={title!r} is not text. Pass a string.")
        named = {"reference": reference, "margin": margin, "subgroups": subgroups, "folds": folds, "study": study}
        arguments: dict[str, Any] = {name: one for name, one in (named | shared).items() if one is not None}
        columns = {"truth": truth, "score": score}
        arguments = {
            role: one for role, one in columns.items() if not (isinstance(one, str) and one == role)
        } | arguments
        # The verbs each read the data, and would each give the same warning.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            report = self._report(arguments, title, caught)
        for one in {(one.category, str(one.message)): one for one in caught}.values():
            if issubclass(one.category, DataWarning):
                warn(str(one.message), one.category)
            else:
                warnings.warn_explicit(one.message, one.category, one.filename, one.lineno)
        return report

    def _report(self, arguments: dict[str, Any], title: str | None, caught: list[warnings.WarningMessage]) -> Report:
        frame, arguments = _ungrouped(self._frame, arguments)
        ask, df = _request(frame, arguments), Made(frame, "df", type(self), arguments)
        draft = Draft(ask.settings, caught)
        if ask.holds_counts and _is_review(ask, arguments):
            first = review(draft, df, arguments, _naming_studies(ask, arguments))
            return draft.finished(title or "Meta-analysis of diagnostic accuracy", first)
        if "study" in arguments:
            raise InputError("study= is for a review's 2x2 tables. To analyse each study apart, pass by= that column.")
        study = _outline(frame, ask, arguments)
        describe_design(study, draft.methods)
        dropped = draft.dropped
        draft.add(list(Plan(df, study).parts()))
        usual = "Reader study" if study.has_panel else "Detection" if study.is_findings else "Diagnostic accuracy"
        return draft.finished(title or usual, cases_analysed(study, dropped))


def _request(frame: object, arguments: dict[str, Any]) -> Request:
    taken = {name: one for name, one in arguments.items() if name not in QUESTIONS}
    return Request.of(frame, {"truth": "truth", "score": "score", **taken})


def _ungrouped(frame: object, arguments: dict[str, Any]) -> tuple[object, dict[str, Any]]:
    """Turn a group-by of plain columns into `by`, to which a part can add the readings."""
    table = as_table(frame)
    if table.grouped_by is None or table.computed_keys:
        return frame, arguments
    return unwrap(frame)[0], arguments | {"by": table.chosen_keys(arguments.get("by"))}


def _is_review(ask: Request, arguments: dict[str, Any]) -> bool:
    """Take 2x2 tables for a review's if there are several, and a column names their studies or nothing keys them."""
    tables = read_as(ask.table, "counts")
    assert tables is not None
    keys = ask.table.chosen_keys(ask.roles.by) or []
    are_named = any(name not in keys for name in named_like_studies(ask.table))
    return "study" in arguments or ((are_named or not (keys or tables.keys)) and tables.loaded().height > 1)


def _naming_studies(ask: Request, arguments: dict[str, Any]) -> list[object]:
    """List the columns that tell a review's tables apart; none if no column names the studies."""
    tables, study = read_as(ask.table, "counts"), arguments.get("study")
    assert tables is not None
    keys = ask.table.chosen_keys(ask.roles.by) or []
    studies = study_columns(tables.loaded().table, study, keys) if isinstance(study, str | None) else []
    names = [*keys, ask.roles.column(ask.table, "modality"), *tables.keys, *studies]
    return [name for name in dict.fromkeys(names) if name] if studies else []


def _outline(frame: object, ask: Request, arguments: dict[str, Any]) -> Outline:
    """Read the study with a group for each reading, and name the columns that were only recognised."""
    table = ask.table
    keys = [key.removesuffix(COMPUTED) for key in table.chosen_keys(ask.roles.by) or []]
    if ask.holds_counts:
        ratings, _ = ask.counts()
        return Outline(ratings, arguments, None, None, keys, arguments.get("by"), [], [], is_counts=True)
    roles, (modality, reader) = ask.with_lookalikes().roles, ask.reading_columns()
    found = {role: getattr(roles, role) for role in ("case", "reader", "modality") if role not in arguments}
    arguments = arguments | {role: name for role, name in found.items() if name is not None}
    stacked = roles.scores_as if roles.is_stack else None
    named = {"modality": modality, "reader": reader}
    columns = [
        arguments.get(role, name) for role, name in named.items() if name and role != stacked and name not in keys
    ]
    by, folds = arguments.get("by"), roles.fold_columns(table)
    if by is not None and not ask.holds_findings:
        by = [*(by if isinstance(by, list | tuple) else as_list(by) if isinstance(by, str) else [by]), *columns]
    each = _request(frame, arguments | {"by": by})
    data = each.findings() if ask.holds_findings else each.ratings(cases_for="merged clusters")
    if data.case_index.size == 0:
        raise InputError("There is no case to report on. Check any filter that made the frame.")
    study = Outline(data, arguments, modality, reader, keys, by, columns, folds, is_coco=COCO_RANK in table.names)
    if study.has_panel:
        roles.refuse_cohort("a reader study", f"To analyse each reader apart, pass by={reader!r}.")
    return study
