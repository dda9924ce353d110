"""Many studies of yes-or-no calls at once, under the key `study`."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtri

from tests.simulations.terms.scores import STUDIES

PREVALENCE, RISK = 0.1, 0.2


@dataclass(frozen=True)
class Calls:
    """A row is called rightly if a normal error is small enough. The modalities' errors correlate at `alike`."""

    n_diseased: int
    n_normal: int
    # Each modality's sensitivity and specificity.
    rates: tuple
    # Whether the number of diseased cases is random, with that mean.
    cohort: bool = False
    # A case's number of rows is geometric with mean 4, and their errors correlate at 0.5.
    # "mixed" ones hold both classes.
    clusters: str = ""
    # "apart" for modalities that share no case, or "partly paired" if each lacks a fifth of the cases.
    design: str = ""
    # Whether only one in four is kept, with weight 4, of the cases that the first modality calls negative.
    sampled: bool = False
    alike: float = 0.5

    def __str__(self):
        cases = f"{self.n_diseased} + {self.n_normal} {self.clusters}{' clusters' * bool(self.clusters)}".strip()
        rates = " and ".join(dict.fromkeys(f"{se}/{sp}" for se, sp in self.rates))
        notes = [
            "cohort" * self.cohort,
            self.design,
            "sampled" * self.sampled,
            f"r = {self.alike}" * (self.alike != 0.5),
        ]
        return ", ".join([cases, rates, *filter(None, notes)])

    @property
    def options(self):
        """The arguments that read these studies."""
        weights = {"weight": "w", "weight_type": "sampling"} if self.sampled else {}
        return {"by": "study", "threshold": RISK, **weights, **({"unit": "unit"} if self.clusters else {})}

    def draw(self, count=STUDIES, seed=0):
        """Give `study, case, truth, modality, score`, and `unit` or `w` if they are needed."""
        rng, size = np.random.default_rng(seed), self.n_diseased + self.n_normal
        total, share = count * size, self.n_diseased / size
        case = np.repeat(np.arange(total), rng.geometric(0.25, total) if self.clusters else 1)
        truth = (rng.random(total) < share)[case] if self.cohort else case % size < self.n_diseased
        truth = rng.random(len(case)) < share if self.clusters == "mixed" else truth

        def noise():
            return (rng.normal(size=total)[case] + rng.normal(size=len(case))) / np.sqrt(2)

        shared, parts = noise(), []
        rows = pl.DataFrame({"study": case // size, "case": case, "truth": truth})
        rows = rows.with_row_index("unit") if self.clusters else rows
        for modality, rates in enumerate(self.rates):
            error = np.sqrt(self.alike) * shared + np.sqrt(1 - self.alike) * noise()
            error = noise() if self.design == "apart" else error
            called = (error < np.where(truth, *ndtri(rates))) == truth
            if self.sampled and modality == 0:
                rows = rows.with_columns(w=np.where(called, 1, 4) * (called | (rng.random(total) < 0.25)))
            read = (rng.random(total) >= 0.2 * (self.design == "partly paired"))[case]
            ids = pl.col("case") + modality * total * (self.design == "apart")
            parts.append(rows.with_columns(ids, modality=modality, score=1.0 * called).filter(read))
        return pl.concat(parts).filter(pl.col("w") > 0) if self.sampled else pl.concat(parts)

    def truth(self, metric, prevalence=None):
        """Give each modality's value."""
        p, (se, sp) = prevalence or self.n_diseased / (self.n_diseased + self.n_normal), np.array(self.rates).T
        tp, fp, tn, fn = p * se, (1 - p) * (1 - sp), (1 - p) * sp, p * (1 - se)
        return {
            "sensitivity": se,
            "ppv": tp / (tp + fp),
            "npv": tn / (tn + fn),
            "accuracy": tp + tn,
            "youden": se + sp - 1,
            "lr_positive": se / (1 - sp),
            "lr_negative": (1 - se) / sp,
            "odds_ratio": tp * tn / (fp * fn),
            "f1": 2 * tp / (2 * tp + fp + fn),
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * p * (1 - p) * (tn + fn)),
            "net_benefit": tp - fp * RISK / (1 - RISK),
        }[metric]
