"""The verb that draws a result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from dfdiag.accessor.base import Frame, Verbs
from dfdiag.accessor.shared import Names
from dfdiag.boundary.tables import as_table

if TYPE_CHECKING:
    import altair as alt


class ChartVerbs(Verbs[Frame]):
    def plot(
        self,
        *,
        color: Names | None = None,
        facet: Names | None = None,
        dash: Names | None = None,
        title: str | None = None,
        individual: object = None,
        scale: Literal["linear", "log2"] = "linear",
        points: bool | None = None,
    ) -> alt.LayerChart | alt.FacetChart | alt.VConcatChart:
        """Draw the result of any verb, from the frame alone.

        Do not filter a FROC curve to zoom in: no column can show the cut, so the curve would be read as flat from
        there, and its CPM be too low. Set the axis instead, as in the last example.

        Parameters
        ----------
        color, facet, dash : str or list of str, optional
            The keys that get a colour, a panel or a dash; `[]` for none. By default each modality has a colour and
            each reader a panel.
        title : str, optional
            The heading.
        individual : DataFrame, optional
            The curves that this frame came from: drawn faintly behind an average, or as points on a fitted curve.
        scale : {"linear", "log2"}
            The axis of false marks on a FROC chart. `"log2"` runs through the CPM's seven rates, 1/8 to 8.
        points : bool, optional
            Whether to mark the rows as operating points, which `+` adds to the chart of a curve. By default the
            rows of `at` and `cutoff` are points. Pass true for a `confusion` frame or any rows of a curve.

        Returns
        -------
        altair chart
            Curves with their areas; a heat map or lines for `confusion`; a forest plot for estimates, tests and
            regressions; lines for `power` and `sample_size`; bars for findings.

        Examples
        --------
        >>> roc = dfdiag.simulate.ratings().diag.roc()
        >>> chart = roc.diag.average().diag.plot(individual=roc)
        >>> chart.to_dict()["encoding"]["color"]["legend"]["values"]
        ['A (AUC 0.765)', 'B (AUC 0.784)']
        >>> with_cutoffs = roc.diag.plot() + roc.diag.cutoff().diag.plot()
        >>> import altair as alt
        >>> marks, truth = dfdiag.simulate.marks(n_readers=1, false_marks=3)
        >>> up_to_one = alt.X("x:Q", title="False marks per case", scale=alt.Scale(domain=[0, 1]))
        >>> zoomed = marks.diag.match(truth).diag.froc().diag.plot().encode(x=up_to_one).interactive()
        """
        # Altair takes most of a second to import.
        from dfdiag.charts.choose import plot
        from dfdiag.charts.layout import Wishes

        behind = None if individual is None else as_table(individual, "individual")
        return plot(as_table(self._frame), Wishes(color, facet, dash, title), behind, scale, points)
