"""One tested column, what the adjustments leave of it, and how its samples group into subjects."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats, Ints

FEW_SUBJECTS = 4  # no rearrangement of so few reaches p < 0.05
_NEGLIGIBLE = 1e-8
_OUTLYING = 20  # one sample in so many at either end, which would otherwise thin all the others


class SubjectLayout(StrEnum):
    """Where the tested column mostly varies."""

    INDEPENDENT = "independent"
    BETWEEN = "between subjects"
    WITHIN = "within subjects"
    WITHIN_FEW = "within few subjects"


@dataclass(frozen=True)
class Subjects:
    """Which subject gave each sample. Arrays have samples or subjects along their first axis."""

    codes: Ints
    visits: Ints
    members: sparse.csr_array

    @classmethod
    def of(cls, labels: Ints) -> Self:
        """From a number per sample."""
        _, codes, visits = np.unique(labels, return_inverse=True, return_counts=True)
        members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
        return cls(codes, visits, members)

    def totals(self, values: Floats) -> Floats:
        """Sums by subject."""
        return self.members @ values

    def means(self, values: Floats) -> Floats:
        """Means by subject."""
        return (self.totals(values).T / self.visits).T

    def centred_means(self, values: Floats) -> Floats:
        """Means by subject, less their average."""
        means = self.means(values)
        return means - means.mean(axis=0)

    def deviations(self, values: Floats) -> Floats:
        """Values less their subject's mean."""
        return values - self.means(values)[self.codes]


@dataclass(frozen=True)
class ColumnDesign:
    """The design for testing one column."""

    x: Floats
    """The standardised column."""
    unit: float
    """Its standard deviation in the user's units."""
    basis: Floats
    """Orthonormal columns for the adjustments. Within subjects, their means are removed first."""
    layout: SubjectLayout
    subjects: Subjects | None

    @classmethod
    def build(cls, x: Floats, adjust: Floats | None = None, subject: Ints | None = None) -> Self:
        """From the column, samples × adjustments (without an intercept), and subjects' numbers."""
        unit, ones = float(x.std()) or 1.0, np.ones((len(x), 1))
        x = (x - x.mean()) / unit
        others = ones[:, :0] if adjust is None else adjust - adjust[:1]
        others = others / np.maximum(np.linalg.norm(others, axis=0), 1e-300)
        basis = _orthonormal(np.hstack([ones / np.sqrt(len(x)), others]))
        subjects = None if subject is None else Subjects.of(subject)
        if subjects is None or len(subjects.visits) == len(x):
            return cls(x, unit, basis, SubjectLayout.INDEPENDENT, None)
        left = x - basis @ (basis.T @ x)
        if np.sum(subjects.deviations(left) ** 2) < (0.5 - _NEGLIGIBLE) * (left @ left):
            return cls(x, unit, basis, SubjectLayout.BETWEEN, subjects)
        few = len(subjects.visits) <= FEW_SUBJECTS
        layout = SubjectLayout.WITHIN_FEW if few else SubjectLayout.WITHIN
        return cls(x, unit, _orthonormal(subjects.deviations(basis)), layout, subjects)

    @property
    def n(self) -> int:
        """The number of samples."""
        return len(self.x)

    @property
    def between(self) -> Subjects | None:
        """The subjects, if their means are what is tested."""
        return self.subjects if self.layout == SubjectLayout.BETWEEN else None

    @property
    def within(self) -> Subjects | None:
        """The subjects, if they are adjusted for."""
        return None if self.between else self.subjects

    def residual(self, values: Floats) -> Floats:
        """What the adjustments leave of a vector, or of samples × vectors."""
        values = self.within.deviations(values) if self.within else values
        return values - self.basis @ (self.basis.T @ values)

    @cached_property
    def tested(self) -> Floats:
        """What the adjustments leave of x."""
        return self.residual(self.x)

    @cached_property
    def ss(self) -> float:
        """The sum of squares of `tested`."""
        return float(self.tested @ self.tested)

    @cached_property
    def weights(self) -> Floats:
        """What sums a score into a statistic. Between subjects, each counts once."""
        if not (subjects := self.between):
            return self.tested
        shares = subjects.centred_means(self.tested) / subjects.visits
        return self.residual(shares[subjects.codes]) * subjects.visits.mean()

    @cached_property
    def free(self) -> Floats:
        """The share of each sample's noise that the adjustments leave."""
        own = 1 / self.within.visits[self.within.codes] if self.within else 0
        return 1 - own - np.sum(self.basis**2, axis=1)

    @property
    def df(self) -> int:
        """The degrees of freedom that the adjustments leave."""
        return self.n - self.basis.shape[1] - (len(self.within.visits) if self.within else 0)

    @property
    def is_estimable(self) -> bool:
        """Whether the adjustments leave anything of x, and anything to compare it with."""
        return self.df > 1 and self.ss > _NEGLIGIBLE * float(self.x @ self.x)

    @property
    def is_testable(self) -> bool:
        """Whether there are enough subjects for a p-value."""
        least = max(FEW_SUBJECTS, self.basis.shape[1] + 1)
        return not self.between or len(self.between.visits) > least

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The low and high values of x to which the other samples are thinned."""
        ordered, outliers = np.sort(self.x), self.n // _OUTLYING
        low, high = ordered[outliers], ordered[-1 - outliers]
        return (ordered[0], ordered[-1]) if low == high else (low, high)

    @property
    def span(self) -> float:
        """The distance between the ends."""
        return self.ends[1] - self.ends[0]

    def anchor(self, slope: Floats | float) -> Floats:
        """The end that a trend leaves lowest."""
        return np.where(slope > 0, *self.ends)

    def kept(self, slope: float) -> Floats:
        """The share of each sample's reads to keep, so that a log-linear trend in x vanishes."""
        return np.exp(np.minimum(0, slope * (self.anchor(slope) - self.x)))

    def slope(self, values: Floats) -> float:
        """The adjusted regression slope of a value per sample."""
        return float(values @ self.tested / self.ss)


def _orthonormal(columns: Floats) -> Floats:
    """A basis for columns that are at most 1 long."""
    directions, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return directions[:, lengths > _NEGLIGIBLE]
