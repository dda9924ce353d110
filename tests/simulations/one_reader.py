"""Many studies of one reader's normal scores at once, for the simulations of cutoffs and plans."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

STUDIES = 2000


@dataclass(frozen=True)
class Model:
    """Normal scores of unit variance, called positive from 0 up. Each modality has a sensitivity and a specificity."""

    n_cases: int
    rates: tuple = ((0.8, 0.8), (0.8, 0.8))
    # The chance that a case is diseased or, as a whole number, how many are.
    diseased: float = 1.0
    # Above 1, a case's number of rows is geometric with this mean, and they correlate at 0.5 in each modality.
    mean_rows: float = 1
    # The correlation between modalities.
    alike: float = 0.5
    # The share of readings left out, or "apart" for modalities that share no case.
    unread: float | str = 0.0

    def draw(self, count=STUDIES):
        rng, total = np.random.default_rng(0), count * self.n_cases
        fixed = isinstance(self.diseased, int)
        diseased = np.arange(total) % self.n_cases < self.diseased if fixed else rng.random(total) < self.diseased
        case = np.repeat(np.arange(total), rng.geometric(1 / self.mean_rows, total))

        def noise():
            return (rng.normal(size=total)[case] + rng.normal(size=len(case))) / np.sqrt(2)

        shared, parts = noise(), []
        rows = pl.DataFrame({"study": case // self.n_cases, "case": case, "truth": diseased[case]})
        for modality, (sensitivity, specificity) in enumerate(self.rates):
            mean = np.where(diseased[case], ndtri(sensitivity), -ndtri(specificity))
            score = mean + np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * noise()
            apart = self.unread == "apart"
            read = case % len(self.rates) == modality if apart else (rng.random(total) >= self.unread)[case]
            parts.append(rows.with_row_index("unit").with_columns(modality=modality, score=score).filter(read))
        return pl.concat(parts)

    def truth(self, metric):
        p = self.diseased / self.n_cases if isinstance(self.diseased, int) else self.diseased
        se, sp = np.array(self.rates).T
        tp, fp, tn, fn = p * se, (1 - p) * (1 - sp), (1 - p) * sp, p * (1 - se)
        formulas = {
            "auc": lambda: ndtr((ndtri(se) + ndtri(sp)) / np.sqrt(2)),
            "sensitivity": lambda: se,
            "ppv": lambda: tp / (tp + fp),
            "npv": lambda: tn / (tn + fn),
            "accuracy": lambda: tp + tn,
            "lr_positive": lambda: se / (1 - sp),
            "lr_negative": lambda: (1 - se) / sp,
            "f1": lambda: 2 * tp / (2 * tp + fp + fn),
            "mcc": lambda: (tp * tn - fp * fn) / np.sqrt((tp + fp) * p * (1 - p) * (tn + fn)),
        }
        return formulas[metric]()


def areas(*values):
    return tuple((ndtr(ndtri(area) / np.sqrt(2)),) * 2 for area in values)
