"""The linear model that every feature shares, as orthonormal directions among the samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.errors import InputError

_NO_DIRECTION = 1e-10  # a singular value of columns of about unit length


@dataclass(frozen=True)
class LinearModel:
    """A design with an intercept, and d combinations of its coefficients to test."""

    basis: Floats
    """Samples × rank: the d tested columns, the covariates, and last the intercepts."""
    to_effects: Floats
    """Effects × d: turns coordinates along the tested columns into effects."""
    n_intercepts: int
    """One, or one per subject, or none if the mean is what is tested."""

    @classmethod
    def build(cls, design: Floats, gamma: Floats | None, subjects: Ints | None = None) -> Self:
        """Test `gamma` times the coefficients or, without it, the mean.

        `subjects` are codes from 0. Covariates that they make redundant are dropped.
        """
        codes = np.zeros(len(design), int) if subjects is None else subjects
        intercepts = (codes[:, None] == np.arange(codes.max() + 1)) / np.sqrt(np.bincount(codes))
        centred = design - design.mean(axis=0)
        # The floor keeps a column that is constant but for rounding from being scaled up.
        lengths = np.sqrt(np.maximum(squares(centred), 1e-8 * squares(design) + 1e-300))
        within = (centred - intercepts @ (intercepts.T @ centred)) / lengths
        left, singular, right = np.linalg.svd(within, full_matrices=False)
        kept = singular > _NO_DIRECTION
        left, singular, right = left[:, kept], singular[kept], right[kept]
        if gamma is None:
            return cls(np.hstack([intercepts, left]), intercepts[:1, :1], 0)
        wanted = (gamma / lengths).T
        if (squares(wanted - right.T @ (right @ wanted)) > 1e-12 * squares(wanted)).any():
            raise InputError(
                "The tested effect cannot be estimated either within the subjects or from their "
                "averages.",
                "Test variables that change within a subject apart from those that do not, and "
                "leave out interactions between the two kinds unless you test them.",
                argument="subject",
            )
        rotation, weights = np.linalg.qr(right @ wanted / singular[:, None], mode="complete")
        basis = np.hstack([left @ rotation, intercepts])
        return cls(basis, weights[: len(gamma)].T, intercepts.shape[1])

    @property
    def n_tested(self) -> int:
        """The test's numerator degrees of freedom, d."""
        return self.to_effects.shape[1]

    @property
    def tests_mean(self) -> bool:
        """Whether the test is that the mean is 0."""
        return self.n_intercepts == 0

    @property
    def residual_df(self) -> int:
        """ν, the samples less the rank."""
        return self.basis.shape[0] - self.basis.shape[1]

    @property
    def tested(self) -> Floats:
        """Samples × d."""
        return self.basis[:, : self.n_tested]

    def subtract_fit(self, values: Floats, keep_tested: Bools | None = None) -> Floats:
        """Turn `values` into residuals in place, and return the tested coordinates removed."""
        coordinates = self.basis.T @ values
        if keep_tested is not None and keep_tested.any():
            coordinates[: self.n_tested] *= ~keep_tested
        values -= np.dot(self.basis, coordinates)
        return coordinates[: self.n_tested]

    def overlap(self, scores: Floats) -> Floats:
        """Each factor's R² with the tested variable, given the covariates."""
        residuals = scores.copy()
        along = squares(self.subtract_fit(residuals))
        return along / (along + squares(residuals))


def squares(values: Floats) -> Floats:
    """The sum of squares of each column."""
    return np.einsum("ij,ij->j", values, values)
