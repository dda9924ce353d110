"""The verbs that present a result: as a chart, or as a table for a paper."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Unpack

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import Name, Names, OfScores, ScoreColumns, Truths
from dfdiag.boundary.tables import as_table
from dfdiag.errors import check_choice, check_number
from dfdiag.paper.table import paper_table

if TYPE_CHECKING:
    import altair as alt

    AltairChart = alt.LayerChart | alt.FacetChart | alt.VConcatChart | alt.HConcatChart
else:
    # The check of keywords reads the annotations, and must not import Altair.
    AltairChart = object


class ChartVerbs(Verbs[Frame]):
    def plot(
        self,
        truth: Truths = "truth",
        score: ScoreColumns = "score",
        *,
        color: Names | None = None,
        facet: Names | None = None,
        dash: Names | None = None,
        title: str | Sequence[str] | None = None,
        individual: object = None,
        scale: Literal["linear", "log2"] = "linear",
        points: bool | None = None,
        estimates: object = None,
        labels: Sequence[object] | None = None,
        level: float | None = None,
        xlim: Sequence[float] | None = None,
        ylim: Sequence[float] | None = None,
        style: Literal["screen", "print", "explore"] = "screen",
        **shared: Unpack[OfScores],
    ) -> AltairChart:
        """Draw the result of any verb, from the frame alone; or, of ratings, each class's histogram of scores.

        Parameters
        ----------
        truth, score : column or list of columns
            For ratings: the reference standard, and the rating or score.
        color, facet, dash : str or list of str, optional
            The keys that get a colour, a panel or a dash; `[]` for none. By default each modality has a colour and
            each reader a panel.
        title : str or list of str, optional
            The heading, or its lines.
        individual : DataFrame, optional
            The curves that this frame came from: drawn faintly behind an average, or as points on a fitted curve.
            For `pool` and `asymmetry`, the studies' 2x2 tables.
        scale : {"linear", "log2"}
            The axis of false marks on a FROC chart. `"log2"` runs through the CPM's seven rates, 1/8 to 8. It gives
            histograms a logarithmic axis.
        points : bool, optional
            Whether to mark the rows as operating points, which `+` adds to the chart of a curve. By default the
            rows of `at` and `cutoff` are points. Pass true for a `confusion` frame or any rows of a curve.
        estimates : DataFrame, optional
            The intervals for the curves' areas, as `auc` or, for an average, `mrmc` gives. Without it a ROC curve
            of independent cases shows the interval that `auc` gives by default, and a `clustered` one shows none.
        labels : (str, str), optional
            The names of the positive and the negative class, on a 2x2 table or histograms.
        level : float, optional
            The level of limits that have no `ci_level`; one that contradicts that column is refused. It also sets the
            level of the interval in a ROC legend, which is otherwise the band's, or 0.95.
        xlim, ylim : (float, float), optional
            The ends of an axis, to zoom in. Areas still come from the whole curve. A forest takes `xlim` for its
            estimates, or for its differences if it shows nothing else.
        style : {"screen", "print", "explore"}
            `"print"` is one column of a journal: 85 mm wide as a PDF, with 8 pt text, in grey. `"explore"` gives
            curves sliders for the threshold and the prevalence, a legend that hides them, and pan and zoom.
        **shared
            For ratings: which rows and columns to read (`by`, `positive`, `weight`, `missing`, ...). Each group has a
            panel. `help(dfdiag.diag)` explains them all.

        Returns
        -------
        altair chart
            Curves with their areas; a heat map or lines for `confusion`; a forest plot for estimates, tests and
            regressions; lines for several horizons, `power` and `sample_size`; bars for findings; paired forests
            for the 2x2 tables of several studies, the ROC plane for `pool`, and a funnel for `asymmetry`.

        Examples
        --------
        >>> roc = dfdiag.simulate.ratings().diag.roc()
        >>> chart = roc.diag.average().diag.plot(individual=roc)
        >>> chart.to_dict()["encoding"]["color"]["legend"]["values"]
        ['A (AUC 0.765)', 'B (AUC 0.784)']
        >>> histograms = dfdiag.simulate.ratings().diag.plot("truth", "score", by="modality")
        >>> with_cutoffs = roc.diag.plot() + roc.diag.cutoff().diag.plot()
        >>> zoomed = roc.diag.plot(xlim=(0, 0.2))
        >>> with_sliders = roc.filter(reader=1).diag.plot(style="explore")
        """
        # Altair takes most of a second to import.
        from dfdiag.charts.canvas.layout import PlotOptions
        from dfdiag.charts.canvas.style import styled
        from dfdiag.charts.canvas.window import read_window
        from dfdiag.charts.choose import holds_ratings, plot, plot_ratings

        behind, limits = (
            None if f is None else as_table(f, n) for n, f in (("individual", individual), ("estimates", estimates))
        )
        check_choice("style", style, ["screen", "print", "explore"])
        window = read_window(xlim, ylim)
        options = PlotOptions(color, facet, dash, title, _checked(level), labels, window, explore=style == "explore")
        with styled(for_print=style == "print"):
            named = [role for role, given in (("truth", truth), ("score", score)) if not _is(given, role)]
            if holds_ratings(as_table(self._frame), [*named, *shared]):
                ask = self._ask(truth, score, shared)
                unused = {"individual": individual, "estimates": estimates, "points": points, "level": level}
                return plot_ratings(ask.ratings(), ask.table, options, scale, unused)
            return plot(as_table(self._frame), options, behind, limits, scale, points)

    def table(
        self, digits: int = 3, percent: bool = False, columns: Name | None = None, *, level: float | None = None
    ) -> Frame:
        """Write a result as a journal prints it: a row for each group, a column for each metric.

        It takes estimates, tests, regressions and fits, with any goal, margin and verdict. It also takes 2x2 tables,
        cutoffs and other points of curves, plans and variance components, which keep a line for each row.

        Parameters
        ----------
        digits : int
            The decimals of an estimate; a percentage has two fewer. A p value always has three.
        percent : bool
            Show proportions, and their differences, in percent. An area is no proportion.
        columns : str, optional
            A key to spread across the columns. The metrics then go down the rows.
        level : float, optional
            The level for the headers, if the frame has no `ci_level`; without either they say only "CI". A level
            that contradicts the column is refused.

        Returns
        -------
        DataFrame
            Text, with a dash for a null. `to_excel`, `to_latex`, `to_markdown` and Great Tables finish the job.

        Examples
        --------
        >>> counts = pl.DataFrame({"tp": [41], "fn": [4], "fp": [10], "tn": [90]})
        >>> counts.diag.metrics(metric="sensitivity", counts=True).diag.table(percent=True).to_dicts()
        [{'Sensitivity, % (95% CI)': '91.1 (79.3–96.5); 41/45'}]
        """
        table = as_table(self._frame)
        return table.restore(paper_table(table, digits, percent, columns, _checked(level)))


def _is(column: object, name: str) -> bool:
    return isinstance(column, str) and column == name


def _checked(level: float | None) -> float | None:
    return None if level is None else check_number("level", level, 0, 1, strict=True)
