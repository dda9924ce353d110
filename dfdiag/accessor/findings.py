"""Verbs on marks and findings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.request import Request
from dfdiag.accessor.shared import (
    Band,
    Column,
    Columns,
    Missing,
    Name,
    Numbers,
)
from dfdiag.boundary.tables import as_case_list, as_table
from dfdiag.curves import coordinates
from dfdiag.errors import check_choice
from dfdiag.findings.geometry import Geometry
from dfdiag.findings.highest import highest_rating
from dfdiag.findings.items import afroc_items, froc_items
from dfdiag.findings.match import Rules, match
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.intervals.bands import bands


class FindingsVerbs(Verbs[Frame]):
    def match(
        self,
        truth: object,
        *,
        by: Columns | None = None,
        score: Column = "score",
        case: Name | None = None,
        lesion: Name | None = None,
        lesion_weight: Name | None = None,
        readings: object = None,
        point: Sequence[Name] | None = None,
        radius: Name | float | None = None,
        diameter: Name | float | None = None,
        box: Sequence[Name] | None = None,
        box_format: Literal["xyxy", "xywh", "cxcywh"] = "xyxy",
        iou: Numbers | None = None,
        label: Name | Literal[False] | None = None,
        overlaps: object = None,
        mark: Name = "mark",
        cases: object = None,
        ignore: object = None,
        max_marks: int | None = None,
        duplicates: Literal["ignore", "false"] = "ignore",
        reader: Column | None = None,
        modality: Column | None = None,
        direction: Literal["higher"] = "higher",
        missing: Missing = "raise",
    ) -> Frame:
        """Match these marks to the lesions of a reference standard, by lesion id, by geometry or by given overlaps.

        A lazy or Dask frame is collected whole, since the findings carry its other columns.

        Parameters
        ----------
        truth : DataFrame
            A row for each lesion, and a row with a null lesion for each normal case.
        by : column or list of columns, optional
            The keys; by default whichever of `modality` and `reader` exist.
        score : column
            The mark's score.
        case : str, optional
            The case's id in both tables; by default `case`, or else the one column of both that is named like it.
        lesion : str, default "lesion"
            The lesion's id in both tables. A mark with a null lesion is false. By geometry it is optional.
        lesion_weight : str, optional
            Truth's column of weights, scaled to sum to 1 in each case. By default `weight`, or else equal weights.
        readings : DataFrame, optional
            The keys and case of every reading. Without it, each combination of keys in the marks read every case.
        point : list of 2 or 3 str, optional
            Coordinates in both tables. A mark finds every lesion whose centre is strictly nearer than its radius.
        radius, diameter : str or float, optional
            The lesions' size, as a column or one number. `point` needs one of them.
        box : list of 4 or 6 str, optional
            Columns in both tables. From the highest score down, a mark claims the free lesion that it overlaps most.
        box_format : {"xyxy", "xywh", "cxcywh"}
            The lower corner and the upper; the lower corner and the size; or the centre and the size.
        iou : float or list of float, optional
            The least intersection over union at which a mark finds a lesion. A list adds the key `iou`.
        label : str or False, optional
            The class, in both tables. A mark then finds only lesions of its own. It adds the key `label`, and every
            class is read on every case. If both tables have a column such as `class`, name it here, or pass `False`
            to let any mark find any lesion.
        overlaps : DataFrame, optional
            `case, mark, lesion, overlap`, as from masks, and any keys. Marks and lesions are paired one to one, for
            the largest sum of 1 + overlap.
        mark : str
            The mark's id within its case, in the marks and in `overlaps`.
        cases : DataFrame or list, optional
            Every case, when `truth` lists only lesions. Its other columns describe the cases.
        ignore : DataFrame, optional
            Regions, with the same columns as the lesions, in which a mark on no lesion counts for nothing.
        max_marks : int, optional
            In a reading with more marks, only those that score above the first one past this number count.
        duplicates : {"ignore", "false"}
            Whether a further mark on a lesion counts for nothing, or as a false mark.
        reader : column, optional
            Who read the case; by default `reader`, if there is such a column.
        modality : column, optional
            How the case was read; by default `modality`, if there is such a column.
        direction : {"higher"}
            A mark's score must be higher when it is more suspicious.
        missing : {"raise", "drop"}
            `"drop"` leaves out the marks with no score, with a warning.

        Returns
        -------
        DataFrame
            Findings: the keys, `case, diseased, lesion, weight, score, outcome, case_rows`, then the other columns
            of both tables. `outcome` is `hit`, `miss`, `false_mark`, `duplicate`, `ignored` or `clear`.
            A truth column that is null on every normal case, such as size, describes lesions. One that is constant
            within each case, such as density, describes cases and is filled in on all their rows. A column of the
            marks whose name is taken gets the suffix `_mark`.

        Examples
        --------
        >>> truth = pl.DataFrame({"case": [1, 2, 2], "lesion": [None, 1, 2]})
        >>> marks = pl.DataFrame({"case": [2, 2], "lesion": [1, None], "score": [5, 3]})
        >>> marks.diag.match(truth).select("case", "lesion", "outcome").rows()
        [(1, None, 'clear'), (2, 1, 'hit'), (2, 2, 'miss'), (2, None, 'false_mark')]
        """
        roles = {"by": by, "case": case, "reader": reader, "modality": modality}
        ask = self._ask("truth", score, roles, direction=direction, missing=missing)
        geometry = Geometry.choose(point, box, radius, diameter, iou if overlaps is None or box else None, box_format)
        rules = Rules(lesion, lesion_weight, geometry, max_marks, duplicates, iou, label, mark)
        optional = {
            "readings": readings,
            "cases": as_case_list(cases, ask.roles.case),
            "ignore": ignore,
            "overlaps": overlaps,
        }
        others = {"truth": as_table(truth, "truth")}
        others |= {name: as_table(frame, name) for name, frame in optional.items() if frame is not None}
        return ask.table.restore(match(ask.table, others, ask.roles, rules), *others.values())

    def froc(
        self,
        *,
        by: Columns | None = None,
        lesion_by: Columns | None = None,
        band: Band | None = None,
        level: float = 0.95,
    ) -> Frame:
        """Trace each group's FROC curve: the share of lesions found against the false marks per case.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        by : column or list of columns, optional
            Further keys, added to those of the findings.
        lesion_by : column or list of columns, optional
            On findings, lesion columns whose subgroups each keep all the cases and false marks.
        band : {"pointwise", "simultaneous"}, optional
            Adds `tpr_low, tpr_high`: limits that hold at any one point, or for the whole curve at once.
        level : float
            The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold, fp_per_case, tpr, tp, fp`, any band's columns, and `last`, which is true
            on a curve's last point. `clustered` follows if a case has several lesions and false marks.

        Examples
        --------
        >>> marks, truth = dfdiag.simulate.marks(n_readers=2)
        >>> marks.diag.match(truth).diag.froc().columns
        ['modality', 'reader', 'curve', 'threshold', 'fp_per_case', 'tpr', 'tp', 'fp', 'last', 'clustered']
        """
        ask = Request.of(self._frame, {"by": by, "lesion_by": lesion_by})
        findings = ask.findings()
        limits = bands(findings, froc_items(findings), band, Settings(level), froc=True) if band else {}
        return ask.answer(coordinates.froc(findings, limits))

    def afroc(
        self,
        *,
        weighted: bool = False,
        negatives: Literal["normal", "all"] = "normal",
        by: Columns | None = None,
        lesion_by: Columns | None = None,
        band: Band | None = None,
        level: float = 0.95,
    ) -> Frame:
        """Trace each group's AFROC curve: the share of lesions found against the share of cases with a false mark.

        A lazy or Dask frame's columns in use are collected.

        Parameters
        ----------
        weighted : bool
            Count each lesion by its weight, so that every diseased case counts alike. `tp` is then a sum of weights.
        negatives : {"normal", "all"}
            The cases whose highest false mark counts. `"all"` gives AFROC1.
        by : column or list of columns, optional
            Further keys, added to those of the findings.
        lesion_by : column or list of columns, optional
            On findings, lesion columns whose subgroups each keep all the cases and false marks.
        band : {"pointwise", "simultaneous"}, optional
            Adds `tpr_low, tpr_high`: limits that hold at any one point, or for the whole curve at once.
        level : float
            The confidence level. Tests are two-sided at `1 - level`, or one-sided at half of that.

        Returns
        -------
        DataFrame
            The keys, then `curve, threshold, fpr, tpr, tp, fp`. The closing point (1, 1) has a null threshold.
            Any band's columns follow, and `clustered` if a case counts more than once.

        Examples
        --------
        >>> marks, truth = dfdiag.simulate.marks(n_readers=2)
        >>> marks.diag.match(truth).diag.afroc(weighted=True).select("curve", "threshold", "fpr", "tpr").row(-1)
        ('wafroc', None, 1.0, 1.0)
        """
        ask = Request.of(self._frame, {"by": by, "lesion_by": lesion_by})
        findings = ask.findings()
        check_choice("weighted", weighted, [True, False])
        all_cases = check_choice("negatives", negatives, ["normal", "all"]) == "all"
        items = afroc_items(findings, weighted=weighted, all_cases=all_cases)
        limits = bands(findings, items, band, Settings(level)) if band else {}
        kind = f"{'w' if weighted else ''}afroc{'1' if all_cases else ''}"
        return ask.answer(coordinates.afroc(kind, findings, items, limits))

    def highest_rating(
        self,
        *,
        by: Columns | None = None,
    ) -> Frame:
        """Reduce findings to ratings, by each case's highest mark. Ignored marks count for nothing.

        A lazy or Dask frame is collected whole, since the ratings carry its case columns.

        Parameters
        ----------
        by : column or list of columns, optional
            Further keys, added to those of the findings.

        Returns
        -------
        DataFrame
            The keys, `case, truth, score`, and the columns that describe cases. An unmarked case scores minus infinity.

        Examples
        --------
        >>> truth = pl.DataFrame({"case": [1, 2], "lesion": [None, 1]})
        >>> marks = pl.DataFrame({"case": [2, 2], "lesion": [1, None], "score": [3, 5]})
        >>> marks.diag.match(truth).diag.highest_rating().rows()
        [(1, False, -inf), (2, True, 5.0)]
        """
        ask = Request.of(self._frame, {"by": by})
        return ask.answer(highest_rating(ask.findings(ask.table.names), ask.table.names))
