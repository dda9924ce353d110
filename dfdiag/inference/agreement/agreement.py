"""Agreement among the readers of each modality."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dfdiag.errors import InputError, as_list, check_choice, counted, listing
from dfdiag.inference.agreement.kappas import Kappas
from dfdiag.inference.agreement.panels import Panels
from dfdiag.inference.core.design import Design
from dfdiag.inference.core.distributions import quantile
from dfdiag.inference.core.settings import Settings
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, any_at, ratio, root, sum_by
from dfdiag.metrics.measures import Measure, Rows, assemble
from dfdiag.metrics.registry import folded
from dfdiag.metrics.without_truth import LEVELS, measured
from dfdiag.schema.columns import labels
from dfdiag.schema.columns.classes import as_labels, class_codes
from dfdiag.schema.columns.groups import Groups, as_counts
from dfdiag.schema.columns.scores import common_type
from dfdiag.schema.ratings.ratings import Ratings

OF_DIFFERENCES = {"bias": 0.0, "limit_low": -1.0, "limit_high": 1.0}
PAIR, FEW_CASES = " pair", 15


def agreement(
    design: Design, measures: Sequence[Measure], pairs: bool, categories: object, settings: Settings
) -> pl.DataFrame:
    data = design.data
    assert isinstance(data, Ratings)
    if len(design.readers) < 2:
        raise InputError(
            "Agreement needs two readers or more. Name their column with reader=, or pass a list of scores."
        )
    study, studies = data.groups.without([design.reader_name])
    panels, owner, groups = Panels.of(design, data, study, studies.count), np.arange(studies.count), studies
    named: dict[str, object] = {}
    if check_choice("pairs", pairs, [True, False]):
        panels, (owner, *readers) = panels.in_pairs()
        keys = [design.readers.gather(own).alias(name) for name, own in zip(("reader", "versus"), readers, strict=True)]
        groups = Groups((*studies.take(owner).keys, *keys))
        named = {PAIR: np.arange(panels.count), "reader": keys[0], "versus": keys[1]}
    parts = [
        Rows(m, owner, named | _Coefficient(data, groups, m, settings).columns(panels, categories)) for m in measures
    ]
    found = assemble(data, studies, parts)
    if not pairs:
        return found
    found, names = (
        found.sort(PAIR, maintain_order=True).drop(PAIR),
        [*studies.names, "reader", "versus", *found.columns],
    )
    return pl.DataFrame([found[name] for name in dict.fromkeys(names) if name != PAIR])


class _Coefficient:
    def __init__(self, data: Ratings, groups: Groups, measure: Measure, settings: Settings) -> None:
        self.data, self.groups, self.measure, self.settings = data, groups, measure, settings
        self.name, threshold = folded(measure.name), measure.options.get("threshold")
        self.calls = None if threshold is None else data.called(threshold)

    def columns(self, panels: Panels, categories: object) -> dict[str, object]:
        if self.name in ("cohen_kappa", *OF_DIFFERENCES) and (panels.n_readers > 2).any():
            instead = ", or metric='conger_kappa' for them all" * (self.name == "cohen_kappa")
            raise InputError(f"{self.name} is for two readers, and there are more. Pass pairs=True{instead}.")
        if self.name.startswith("icc"):
            panels = self._complete(panels)
        if self.name.startswith("icc") or self.name in OF_DIFFERENCES:
            scores = (measured(self.data) if self.calls is None else self.calls)[panels.row].astype(np.float64)
            numbers = (self._of_differences if self.name in OF_DIFFERENCES else self._icc)(panels, scores)
            clustered = panels.n_cases < panels.n_subjects
            self.groups.warn(
                clustered, f"{self.name} has no interval where a case has several units. Use interval alpha."
            )
            numbers[1:, clustered] = np.nan
        else:
            numbers = self._kappa(panels, categories)
        numbers[1:, np.isnan(numbers[0]) | (not self.data.whole)] = np.nan
        self.groups.warn(
            np.isnan(numbers[0]), f"{self.name} is undefined: too few cases were rated twice, or all alike."
        )
        self.groups.warn(
            numbers[3] - numbers[2] <= 1e-12,
            f"the variance of {self.name} is 0, so its interval is degenerate and does not show the real uncertainty.",
        )
        sizes = {"n_readers": panels.n_readers, "n_cases": as_counts(panels.n_cases, True)}
        return {**dict(zip(("estimate", "se", "ci_low", "ci_high"), numbers, strict=True)), **sizes}

    def _with_t_limits(self, estimate: Array, se: Array, n_cases: Array) -> Array:
        reach = se * quantile(self.settings.tail, np.where(n_cases > 1, n_cases - 1, np.nan))
        return np.array([estimate, se, estimate - reach, estimate + reach])

    def _kappa(self, panels: Panels, categories: object) -> Array:
        weights: str = self.measure.options.get("weights", "none")
        weights = LEVELS.get(weights, weights)
        if self.calls is None:
            category, values = _categories(self.data, categories, needs_order=weights != "none")
        else:
            category, values = self.calls.view(np.uint8), np.arange(2.0)
        found = Kappas(panels, category[panels.row], values, weights).coefficient(self.name)
        if self.name.endswith(("kappa", "alpha")):
            self._warn_of_one_category(panels, category[panels.row], len(values))
        numbers = self._with_t_limits(*found, panels.n_cases)
        numbers[3] = np.minimum(numbers[3], 1)
        return numbers

    def _warn_of_one_category(self, panels: Panels, category: Array, count: int) -> None:
        cell, panel, _ = codes.combine(panels.of_rating, category, count)
        sizes, offsets = (
            sum_by(cell, panels.frequency[panels.subject], len(panel)),
            segments.from_owners(panel, panels.count),
        )
        rest = 1 - ratio(segments.reduce(np.maximum, sizes, offsets), segments.total(sizes, offsets))
        self.groups.warn(
            (rest > 0) & (rest < 0.25) & (rest * panels.n_cases < FEW_CASES),
            f"all but a few cases are in one category, where the interval of {self.name} covers too seldom. Report "
            "percent_agreement or gwet_ac1 beside it.",
        )

    def _complete(self, panels: Panels) -> Panels:
        complete = panels.n_ratings == panels.n_readers[panels.panel]
        self.groups.warn(
            any_at(panels.panel[~complete], panels.count),
            f"{self.name} leaves out {counted(panels.frequency[~complete].sum(), 'case')} that some reader did not "
            "rate. metric='krippendorff_alpha' with weights='interval' keeps them, and is close to it.",
        )
        return panels.where(complete)

    def _icc(self, panels: Panels, scores: Array) -> Array:
        """Shrout and Fleiss (1979), with the limits of McGraw and Wong (1996)."""
        from scipy.special import fdtri

        n, j, (seat, panel) = panels.n_subjects, panels.n_readers, panels.seats
        scores = scores - ratio(panels.total(panels.by_subject(scores)), n * j)[panels.of_rating]
        of_case = panels.by_subject(scores) / panels.n_ratings
        of_reader = sum_by(seat, scores * panels.frequency[panels.subject], len(panel)) / n[panel]
        residual = panels.by_subject((scores - of_case[panels.subject] - of_reader[seat]) ** 2)
        cases, error = ratio(j * panels.total(of_case**2), n - 1), ratio(panels.total(residual), (n - 1) * (j - 1))
        readers, df = ratio(n * sum_by(panel, of_reader**2, panels.count), j - 1), (n - 1) * (j - 1)

        def at(f: Array | float) -> Array:
            between = 0.0 if self.name == "icc_3_1" else ratio(j * (readers - error), n)
            return ratio(ratio(cases, f) - error, ratio(cases, f) + (j - 1) * error + between)

        with np.errstate(invalid="ignore"):
            if self.name != "icc_3_1":
                a = ratio(j * at(1.0), n * (1 - at(1.0)))
                one, other = a * readers, (1 + (n - 1) * a) * error
                df = np.where(at(1.0) < 1, ratio((one + other) ** 2, ratio(one**2, j - 1) + ratio(other**2, df)), df)
                self.groups.warn(
                    df < n / 10,
                    f"the error of {self.name} comes mostly from the biases of a few readers, where its interval is a "
                    "little too narrow. More readers help, and more cases do not.",
                )
            found = np.array(
                [at(1.0), *(at(fdtri(n - 1, df, p)) for p in (1 - self.settings.tail, self.settings.tail))]
            )
        if self.name == "icc_2_k":
            found = np.where(1 + (j - 1) * found < 0, -np.inf, ratio(j * found, 1 + (j - 1) * found))
        return np.insert(found, 1, np.nan, axis=0)

    def _of_differences(self, panels: Panels, scores: Array) -> Array:
        """Bland and Altman (1999). The limits of agreement hold 95% of the differences, whatever the level."""
        gaps, n, z = scores[::2] - scores[1::2], panels.n_subjects, OF_DIFFERENCES[self.name] * Settings().z
        mean = ratio(panels.total(gaps), n)
        spread = root(ratio(panels.total((gaps - mean[panels.panel]) ** 2), n - 1))
        return self._with_t_limits(
            mean + z * spread if z else mean, spread * root(ratio(1, n) + ratio(z * z, 2 * (n - 1))), n
        )


def _categories(data: Ratings, declared: object, *, needs_order: bool) -> tuple[Array, Array]:
    """Give each rating's category, and the value of every category: those declared, or else the whole study's."""
    columns = [scores.values for scores in data.scores]
    values = pl.concat(common_type([column.alias(columns[0].name) for column in columns]))
    if declared is not None:
        levels = as_labels(as_list(declared), "categories=")
        levels = levels.sort() if levels.dtype.is_numeric() else levels
        if ((category := class_codes(values, levels)) < 0).any():
            raise InputError(
                f"The scores hold {listing(values.filter(category < 0).unique())}. Add that to categories=."
            )
    elif isinstance(values.dtype, pl.Enum) and (data.scores[0].ordered or not needs_order):
        category, levels = values.to_physical().to_numpy(), values.dtype.categories
    else:
        category, levels = labels.encode_labels(values)
        if needs_order and not (levels.dtype.is_numeric() or levels.dtype == pl.Boolean):
            raise InputError(
                f"Weights need an order, and column {values.name!r} holds {listing(levels, len(levels))}. List them in "
                "order as categories=, or make the column ordered categories."
            )
    numbers = levels.cast(pl.Float64).to_numpy() if levels.dtype.is_numeric() else np.arange(float(len(levels)))
    if needs_order and np.isinf(numbers).any():
        raise InputError(f"Column {values.name!r} holds infinite scores, which no weight can span. Pass their ranks.")
    return category, numbers
