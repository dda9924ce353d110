"""Who rated what, for agreement: all of a modality's readers together, or every two of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfdiag.errors import InputError
from dfdiag.inference.core.design import Design
from dfdiag.inference.variance.influence import inflation
from dfdiag.kernels import codes, segments
from dfdiag.kernels.arrays import Array, ratio, root, sum_by, value_at
from dfdiag.schema.columns import labels
from dfdiag.schema.ratings.ratings import Ratings

MOST_PAIRED_RATINGS = 50_000_000


@dataclass(frozen=True)
class Panels:
    """The ratings of several panels, sorted by panel, subject and reader.

    A panel is a set of readers whose agreement is measured. A subject is a case, or a unit of one such as an eye, that
    at least two of them rated.
    """

    count: int
    # For each rating: its row of the data, its subject, and its reader's code.
    row: Array
    subject: Array
    reader: Array
    # For each subject: its panel, its case, and how many cases it stands for.
    panel: Array
    case: Array
    frequency: Array

    @classmethod
    def of(cls, design: Design, data: Ratings, panel_of_group: Array, count: int) -> "Panels":
        """Sort the data's rows into `count` panels, given the panel of each reading."""
        case = design.case[data.owner].astype(np.int64)
        unit = labels.encode(data.column(data.unit))[0] if data.unit else data.row if data.rows_are_units else 0 * case
        assert unit is not None
        entry, panel, of_entry = codes.combine(panel_of_group[data.group], case, len(design.frequency))
        subject, entry, _ = codes.combine(entry, unit, int(unit.max(initial=0)) + 1)
        reader, case = design.reader[data.group], of_entry[entry]
        n_readers = len(design.readers)
        row = codes.stable_order(subject.astype(np.int64) * n_readers + reader, len(entry) * n_readers)
        panels = cls(count, row, subject[row].astype(np.int64), reader[row], panel[entry], case, design.frequency[case])
        return panels.where(panels.n_ratings > 1)

    def where(self, keep: Array) -> "Panels":
        """Keep some subjects."""
        if keep.all():
            return self
        rated = keep[self.subject]
        subject = (np.cumsum(keep) - 1)[self.subject[rated]]
        of_subjects = self.panel[keep], self.case[keep], self.frequency[keep]
        return Panels(self.count, self.row[rated], subject, self.reader[rated], *of_subjects)

    def in_pairs(self) -> tuple["Panels", Array]:
        """Make a panel of every two readers who share a subject. Also give each one's old panel, and its readers."""
        # How many ratings of its subject follow each rating.
        later = np.cumsum(self.n_ratings)[self.subject] - np.arange(len(self.row)) - 1
        if 2 * later.sum() > MOST_PAIRED_RATINGS:
            raise InputError(f"The pairs would have more than {MOST_PAIRED_RATINGS:,} ratings. Keep fewer readers.")
        first, second = np.repeat(np.arange(len(later)), later), segments.ranges(np.arange(len(later)) + 1, later)
        width = int(self.reader.max(initial=0)) + 1
        rater = self.of_rating[first] * width + self.reader[first]
        pair, outer, versus = codes.combine(rater, self.reader[second], width)
        order = codes.stable_order(pair, len(outer))
        both, old = np.column_stack([first[order], second[order]]).ravel(), self.subject[first[order]]
        of_subjects = pair[order].astype(np.int64), self.case[old], self.frequency[old]
        pairs = Panels(len(outer), self.row[both], np.repeat(np.arange(len(old)), 2), self.reader[both], *of_subjects)
        return pairs, np.array([*np.divmod(outer, width), versus])

    @cached_property
    def n_ratings(self) -> Array:
        """Each subject's number of ratings."""
        return sum_by(self.subject, None, len(self.panel))

    @cached_property
    def of_rating(self) -> Array:
        """Each rating's panel."""
        return self.panel[self.subject]

    @cached_property
    def n_subjects(self) -> Array:
        """Each panel's number of subjects."""
        return sum_by(self.panel, self.frequency, self.count)

    @cached_property
    def raters(self) -> tuple[Array, Array]:
        """A rater is one reader in one panel. Give each rating's rater, and each rater's panel."""
        return codes.combine(self.of_rating, self.reader, int(self.reader.max(initial=0)) + 1)[:2]

    @cached_property
    def n_readers(self) -> Array:
        """Each panel's number of readers."""
        return sum_by(self.raters[1], None, self.count)

    @cached_property
    def clusters(self) -> tuple[Array, Array, Array]:
        """A cluster is one case in one panel. Give each subject's cluster, and each cluster's panel and frequency."""
        cluster, panel, _ = codes.combine(self.panel, self.case, int(self.case.max(initial=0)) + 1)
        return cluster, panel, value_at(cluster, self.frequency, len(panel))

    @cached_property
    def n_cases(self) -> Array:
        """Each panel's number of cases."""
        return sum_by(self.clusters[1], self.clusters[2], self.count)

    @cached_property
    def effective_cases(self) -> Array:
        """Each panel's (Σm)²/Σm², for cases of m subjects each."""
        cluster, panel, frequency = self.clusters
        return ratio(
            self.n_subjects**2.0, sum_by(panel, frequency * sum_by(cluster, None, len(panel)) ** 2, self.count)
        )

    @property
    def clustered(self) -> Array:
        """Flag the panels in which some case has several subjects."""
        return self.n_cases < self.n_subjects

    @property
    def sizes(self) -> tuple[Array, Array, Array]:
        """What every `Summary` says of the cases."""
        return self.n_cases, self.effective_cases, self.clustered

    def total(self, of_subjects: Array) -> Array:
        """Add up a value over each panel's subjects."""
        return sum_by(self.panel, of_subjects * self.frequency, self.count)

    def mean(self, of_subjects: Array) -> Array:
        """Average a value over each panel's subjects."""
        return ratio(self.total(of_subjects), self.n_subjects)

    def mean_of_ratings(self, of_ratings: Array) -> Array:
        """Average a value over each panel's ratings."""
        return ratio(self.total(self.by_subject(of_ratings)), self.total(self.n_ratings))

    def se_of_mean(self, centred: Array) -> Array:
        """Give √(K / (K − 1) · Σu²) / n for each panel's K cases and n subjects; u is a case's sum of the values."""
        cluster, panel, frequency = self.clusters
        squares = sum_by(panel, frequency * sum_by(cluster, centred, len(panel)) ** 2, self.count)
        return ratio(root(squares * inflation(self.n_cases)), self.n_subjects)

    def by_subject(self, of_ratings: Array) -> Array:
        """Add up a value over each subject's ratings."""
        return sum_by(self.subject, of_ratings, len(self.panel))
