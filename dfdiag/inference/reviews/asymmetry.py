"""The result of `asymmetry`: Deeks' test in each review."""

import numpy as np
import polars as pl

from dfdiag.errors import InterpretationWarning, UndefinedWarning, WithheldWarning
from dfdiag.inference.core.distributions import upper_tail
from dfdiag.inference.core.settings import Settings
from dfdiag.inference.reviews.bivariate import fit
from dfdiag.inference.reviews.deeks import Funnel, simulated_p
from dfdiag.inference.reviews.pooling import as_reviews
from dfdiag.schema.ratings.studies import Studies

LEAST_STUDIES, FEW_STUDIES = 3, 10


def asymmetry(studies: Studies, settings: Settings) -> pl.DataFrame:
    """Test each group's studies that have both classes."""
    reviews, groups = as_reviews(studies), studies.groups
    fits, has_both = fit(reviews, penalized=True), reviews.size.min(axis=1) > 0
    n_studies, (slope, se, p_value) = reviews.total(has_both.astype(np.int64)), np.full((3, groups.count), np.nan)
    with settings.bar(groups.count, "asymmetry") as advance:
        for group in np.flatnonzero(n_studies >= LEAST_STUDIES):
            rows = np.arange(*reviews.offsets[group : group + 2])
            rows = rows[has_both[rows]]
            funnel = Funnel.of(reviews.correct[rows], reviews.size[rows])
            if np.ptp(funnel.weight) > 1e-9 * funnel.weight[0]:
                slope[group], se[group] = funnel.slope()
            if se[group] > 1e-12 and not np.isnan(fits.theta[group, 0]):
                p_value[group] = simulated_p(slope[group] / se[group], reviews.size[rows], fits.theta[group], settings)
            advance(1)
    groups.warn(
        np.isnan(slope),
        f"a funnel needs {LEAST_STUDIES} studies that have both classes, not all of one size.",
        UndefinedWarning,
    )
    no_test = ~np.isnan(slope) & np.isnan(p_value)
    groups.warn(no_test, "the studies lie on one line, or their model did not converge: no test.", WithheldWarning)
    few = ~np.isnan(p_value) & (n_studies < FEW_STUDIES)
    groups.warn(few, f"with under {FEW_STUDIES} studies, the test seldom finds an asymmetry.", InterpretationWarning)
    statistic, df = slope / np.where(se > 1e-12, se, np.nan), np.where(np.isnan(slope), np.nan, n_studies - 2)
    columns = {"metric": "deeks_slope", "estimate": slope, "se": se, "df": df, "statistic": statistic}
    tests = {"p_value": p_value, "p_deeks": 2 * upper_tail(np.abs(statistic), df), "n_studies": n_studies}
    return groups.frame(np.arange(groups.count), columns | tests)
