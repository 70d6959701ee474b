"""Remove the covariates from columns of values: overall, or between and within subjects."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from omistat_containers.arrays import Floats, Ints
from omistat_methods.caft.detection.design import FEW_SUBJECTS, Subjects

_NEGLIGIBLE = 1e-8
_FILLING_ROUNDS = 30  # each shrinks a gap's residual by about the share of gaps


@dataclass(frozen=True)
class Adjusted:
    """Units × columns of residuals with unit length; all 0 where nothing is left."""

    values: Floats
    observed: Floats | None
    """1 or 0, if there are gaps."""

    def take(self, columns: Ints) -> "Adjusted":
        """Some of the columns."""
        observed = None if self.observed is None else self.observed[:, columns]
        return Adjusted(self.values[:, columns], observed)


@dataclass(frozen=True)
class Stratum:
    """One level of variation: among samples, among subjects' means, or within subjects."""

    basis: Floats
    between: Subjects | None = None
    within: Subjects | None = None

    @classmethod
    def build(
        cls, covariates: Floats, between: Subjects | None = None, within: Subjects | None = None
    ) -> Self:
        """From samples × covariates, without an intercept."""
        centred = covariates - covariates.mean(axis=0)
        columns = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
        columns = within.deviations(columns) if within else columns
        columns = between.means(columns) if between else columns
        intercept = np.full(len(columns), len(columns) ** -0.5)
        basis = scipy.linalg.orth(np.column_stack([intercept, columns]), _NEGLIGIBLE)
        return cls(basis, between, within)

    @property
    def rank(self) -> int:
        """The degrees of freedom that the adjustment takes."""
        return self.basis.shape[1] + (len(self.within.visits) - 1 if self.within else 0)

    @property
    def is_testable(self) -> bool:
        """Whether enough units are left for a p-value."""
        return len(self.basis) > max(FEW_SUBJECTS, self.rank + 2)

    def adjusted(self, values: Floats) -> Adjusted:
        """Adjust samples × columns, each on the samples in which it is not NaN."""
        gaps = np.isnan(values)
        values = np.where(gaps, 0, values - np.nanmean(values, axis=0))
        size = np.linalg.norm(values, axis=0)
        if self.between:
            seen = self.between.totals(1.0 - gaps)
            values, gaps = self.between.totals(values) / np.maximum(seen, 1), seen == 0
        if (partial := gaps.any(axis=0)).any():
            # A gap that holds its own fitted value has no say in the fit.
            filled, unknown = values[:, partial], gaps[:, partial]
            for _ in range(_FILLING_ROUNDS):
                filled -= self._residuals(filled) * unknown
            values[:, partial] = filled
        left = np.where(gaps, 0, self._residuals(values))
        length = np.linalg.norm(left, axis=0)
        left /= np.where(length > _NEGLIGIBLE * size, length, np.inf)
        return Adjusted(left, 1.0 - gaps if partial.any() else None)

    def _residuals(self, values: Floats) -> Floats:
        values = self.within.deviations(values) if self.within else values
        return values - self.basis @ (self.basis.T @ values)


def strata_of(covariates: Floats, subjects: Subjects | None) -> list[Stratum]:
    """The levels at which pairs are tested. Their evidence is independent."""
    if subjects is None:
        return [Stratum.build(covariates)]
    return [Stratum.build(covariates, between=subjects), Stratum.build(covariates, within=subjects)]
