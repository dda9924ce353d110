"""Shrout and Fleiss's intraclass correlations, and McGraw and Wong's limits for them."""

import numpy as np

from dfdiag.inference.agreement.panels import Panels
from dfdiag.kernels.arrays import Array, ratio, sum_by
from dfdiag.metrics.without_truth import Intraclass


class Icc:
    """The intraclass correlation of each panel, whose J readers all rated its n subjects.

    B, R and E are the two-way mean squares of subjects, readers and the residual. Then

        ICC(3,1) = (B − E) / (B + (J − 1)E)
        ICC(2,1) = (B − E) / (B + (J − 1)E + J(R − E) / n)
        ICC(2,k) = Jρ / (1 + (J − 1)ρ), where ρ is ICC(2,1)

    Shrout and Fleiss (1979), Psychological Bulletin 86:420.
    """

    def __init__(self, panels: Panels, scores: Array, form: Intraclass) -> None:
        n, j, (rater, panel) = panels.n_subjects, panels.n_readers, panels.raters
        scores = scores - ratio(panels.total(panels.by_subject(scores)), n * j)[panels.of_rating]
        of_subject = panels.by_subject(scores) / panels.n_ratings
        of_reader = sum_by(rater, scores * panels.frequency[panels.subject], len(panel)) / n[panel]
        residual = panels.by_subject((scores - of_subject[panels.subject] - of_reader[rater]) ** 2)
        self.form, self.n_subjects, self.n_readers = form, n, j
        self.ms_subject = ratio(j * panels.total(of_subject**2), n - 1)
        self.ms_reader = ratio(n * sum_by(panel, of_reader**2, panels.count), j - 1)
        self.ms_residual = ratio(panels.total(residual), (n - 1) * (j - 1))

    def _of_one_reader(self, f: Array | float) -> Array:
        """Give ICC(2,1) or ICC(3,1), with B / f in place of B."""
        j, subjects, error = self.n_readers, ratio(self.ms_subject, f), self.ms_residual
        readers = ratio(j * (self.ms_reader - error), self.n_subjects) if self.form.absolute else 0.0
        return ratio(subjects - error, subjects + (j - 1) * error + readers)

    def value(self, f: Array | float = 1.0) -> Array:
        """Give the estimate or, with B divided by a quantile `f` of the F distribution, a limit."""
        rho, j = self._of_one_reader(f), self.n_readers
        return np.where(1 + (j - 1) * rho < 0, -np.inf, ratio(j * rho, 1 + (j - 1) * rho)) if self.form.of_mean else rho

    @property
    def df(self) -> Array:
        """The degrees of freedom ν of the error: (n − 1)(J − 1) for consistency, and otherwise Satterthwaite's.

        Those are (aR + bE)² / ((aR)² / (J − 1) + (bE)² / ((n − 1)(J − 1))), with a = Jρ / (n(1 − ρ)), b = 1 + (n − 1)a.
        """
        n, j, rho = self.n_subjects, self.n_readers, self._of_one_reader(1.0)
        a, residual_df = ratio(j * rho, n * (1 - rho)), (n - 1) * (j - 1)
        readers, error = a * self.ms_reader, (1 + (n - 1) * a) * self.ms_residual
        mixed = ratio((readers + error) ** 2, ratio(readers**2, j - 1) + ratio(error**2, residual_df))
        return np.where((rho < 1) & self.form.absolute, mixed, residual_df)


def mcgraw_wong_limits(icc: Icc, tail: float) -> tuple[Array, Array]:
    """Return McGraw and Wong's (1996) limits: the ICC with B divided by the upper, and the lower, F(n − 1, ν)."""
    from scipy.special import fdtri

    low, high = (icc.value(fdtri(icc.n_subjects - 1, icc.df, p)) for p in (1 - tail, tail))
    return low, high
