"""What the limits of agreement statistics rest on. Each array has a value for each panel of readers."""

from dataclasses import dataclass

import numpy as np

from dfdiag.kernels.arrays import Array, ratio
from dfdiag.metrics.without_truth import Intraclass


@dataclass(frozen=True)
class Summary:
    """An estimate, its standard error over cases, and the cases that it rests on."""

    estimate: Array
    se: Array
    n_cases: Array
    # (Σm)²/Σm², for cases of m units each. Unequal clusters count as fewer.
    effective_cases: Array
    clustered: Array


@dataclass(frozen=True)
class Coefficient(Summary):
    """A coefficient that is 1 for perfect agreement, and cannot be under `least`."""

    least: Array
    # How far one further case would move it, times the number of cases: one case on which two readers differ, and one
    # on which all agree. The second is a multiple of 1 less the coefficient.
    dissent: Array
    consensus: Array


@dataclass(frozen=True)
class Differences(Summary):
    """Two readers' mean difference plus `multiple` times the standard deviation `sd` of the differences."""

    multiple: float
    sd: Array
    # The mean's standard error, and the degrees of freedom of `sd`.
    se_of_mean: Array
    df_of_sd: Array


@dataclass(frozen=True)
class MeanSquares:
    """The two-way mean squares of n subjects (B), J readers (R) and the residual (E), and the ICC of one reader:

        ICC(3,1) = (B − E) / (B + (J − 1)E)
        ICC(2,1) = (B − E) / (B + (J − 1)E + J(R − E) / n)

    ICC(1,1) has the form of ICC(3,1), with the mean square within subjects as E, and a subject's ratings as J.

    Shrout and Fleiss (1979), Psychological Bulletin 86:420.
    """

    form: Intraclass
    n_subjects: Array
    n_readers: Array
    subjects: Array
    readers: Array
    residual: Array
    residual_df: Array

    def of_one_reader(self, f: Array | float = 1.0) -> Array:
        """Give the ICC of one reader, with B / f in place of B."""
        j, subjects, error = self.n_readers, ratio(self.subjects, f), self.residual
        readers = ratio(j * (self.readers - error), self.n_subjects) if self.form.absolute else 0.0
        return ratio(subjects - error, subjects + (j - 1) * error + readers)

    def in_form(self, rho: Array) -> Array:
        """Turn one reader's ρ into that of their mean, Jρ / (1 + (J − 1)ρ), if that is the form."""
        j = self.n_readers
        return np.where(1 + (j - 1) * rho < 0, -np.inf, ratio(j * rho, 1 + (j - 1) * rho)) if self.form.of_mean else rho


@dataclass(frozen=True)
class Icc(Summary):
    """An intraclass correlation. It reports no standard error."""

    squares: MeanSquares
    # One reader's ICC, with an error that does not assume normal ratings.
    coefficient: Coefficient
    # Whether one value holds half of the ratings or more, or the readers never differ.
    is_coarse: Array
