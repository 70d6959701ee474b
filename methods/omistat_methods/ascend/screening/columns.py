"""Centre, rank and adjust columns that may have gaps."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.matrix import Matrix
from omistat_methods.common.kernels import kernel

_LEAST_UNEXPLAINED = 1e-8  # below this share of its variance, covariates determine a column
_DOSAGE_LEVELS = 3


@dataclass(frozen=True)
class Transform:
    """What is done to every column before any test."""

    ranks: bool = False
    basis: Floats | None = None
    """Orthonormal columns that span the intercept and the covariates."""

    @classmethod
    def of(cls, covariates: Floats, *, ranks: bool) -> Self:
        """Adjustment for samples × covariates, of which there may be none."""
        if not covariates.shape[1]:
            return cls(ranks)
        design = np.column_stack([np.ones(len(covariates)), covariates - covariates.mean(axis=0)])
        return cls(ranks, np.asarray(np.linalg.qr(design)[0], np.float64))

    @property
    def n_covariates(self) -> int:
        """The degrees of freedom that adjustment costs."""
        return 0 if self.basis is None else self.basis.shape[1] - 1


@dataclass(frozen=True)
class Centred:
    """Samples × features with mean 0, and 0 in the gaps."""

    values: Array
    scale: Array
    """What gives each column unit length; 0 for a constant one."""
    present: Bools | None = None

    @property
    def counts(self) -> Array:
        """The number of values in each column, in a shape that broadcasts."""
        if self.present is None:
            return np.array([len(self.values)], np.int32)
        return self.present.sum(axis=0, dtype=np.int32)

    def filled(self) -> Self:
        """The columns as if their gaps held the mean."""
        return type(self)(self.values, self.scale)

    def take(self, features: Array | slice) -> Self:
        """Some of the columns."""
        present = None if self.present is None else self.present[:, features]
        return type(self)(self.values[:, features], self.scale[features], present)


def centre(matrix: Matrix, transform: Transform, *, rough: bool = False) -> Centred:
    """Read and transform a matrix. `rough` allows single precision for one-byte dosages."""
    stored = matrix.stored()
    stored = stored.toarray() if scipy.sparse.issparse(stored) else stored
    if stored.dtype.itemsize == 1:
        stored = np.ascontiguousarray(stored.view(np.uint8) if stored.dtype == bool else stored)
    present = _present(stored, matrix.missing_value)
    if present is not None:  # fill the gaps with a value that leaves the range as it is
        filler = stored[present.argmax(axis=0), np.arange(stored.shape[1])]
        stored = stored.copy(order="K")
        np.copyto(stored, np.nan_to_num(filler, posinf=0, neginf=0), where=~present)
    low = stored.min(axis=0).astype(float)
    width = stored.max(axis=0) - low
    if rough and stored.dtype.itemsize == 1:
        values = stored.astype(np.float32)
    else:  # squares can then neither overflow nor vanish
        values = stored - low
        values /= np.where(width > 0, width, 1)
    if transform.ranks:
        ranked = np.flatnonzero(width >= (_DOSAGE_LEVELS if stored.dtype.kind in "iu" else 0))
        _to_normal_scores(values, present, ranked)
    _subtract_means(values, present)
    squares = np.einsum("ij,ij->j", values, values)
    varies = width > 0
    if transform.basis is not None:
        _subtract_fit(values, present, transform.basis.astype(values.dtype))
        total, squares = squares, np.einsum("ij,ij->j", values, values)
        varies &= squares > _LEAST_UNEXPLAINED * total
    return Centred(values, varies / np.sqrt(np.where(varies, squares, 1)), present)


def _present(values: Array, missing_value: int | None) -> Bools | None:
    if values.dtype.kind != "f" and missing_value is None:
        return None
    present = np.isfinite(values) if missing_value is None else values != missing_value
    if values.dtype.kind == "f" and missing_value is not None:
        present &= np.isfinite(values)
    return None if present.all() else present


def _to_normal_scores(values: Array, present: Bools | None, features: Ints) -> None:
    """Replace values by the normal quantiles of their mid-ranks. Dosages stay additive."""
    for feature in features:
        rows = slice(None) if present is None else present[:, feature]
        _, level, ties = np.unique(values[rows, feature], return_inverse=True, return_counts=True)
        if len(ties) > _DOSAGE_LEVELS:
            quantiles = (np.cumsum(ties) - ties / 2) / len(level)
            values[rows, feature] = scipy.special.ndtri(quantiles)[level]


def _subtract_means(values: Array, present: Bools | None) -> None:
    ones = np.ones(len(values), values.dtype)
    if present is None:
        values -= ones @ values / len(values)
        return
    values *= present
    values -= ones @ values / np.maximum(present.sum(axis=0, dtype=np.int32), 1).astype(ones.dtype)
    values *= present


def _subtract_fit(values: Array, present: Bools | None, basis: Array) -> None:
    """Leave the residuals of each column's regression on the samples that it has."""
    coefficients = basis.T @ values
    if present is not None:
        ridge = 100 * float(np.finfo(basis.dtype).eps)  # a column may lack a whole batch
        features, samples = np.divmod(np.flatnonzero(~present.T), len(values))
        corrected = np.ascontiguousarray(coefficients.T, np.float64)
        _refit(np.ascontiguousarray(basis, np.float64), features, samples, ridge, corrected)
        coefficients = corrected.T.astype(basis.dtype)
    values -= basis @ coefficients
    if present is not None:
        values *= present


@kernel
def _refit(basis: Floats, features: Ints, samples: Ints, ridge: float, products: Floats) -> None:
    """Turn products with the basis into coefficients, for the features with gaps, in order."""
    size = basis.shape[1]
    gram = np.empty((size, size))
    gap = 0
    while gap < len(features):
        feature = features[gap]
        solution = products[feature]
        for a in range(size):
            for b in range(size):
                gram[a, b] = (a == b) * (1 + ridge)
        while gap < len(features) and features[gap] == feature:
            lost = basis[samples[gap]]
            for a in range(size):
                for b in range(size):
                    gram[a, b] -= lost[a] * lost[b]
            gap += 1
        for k in range(size):
            for a in range(size):
                weight = (a != k) * gram[a, k] / gram[k, k]
                solution[a] -= weight * solution[k]
                for b in range(k, size):
                    gram[a, b] -= weight * gram[k, b]
        for k in range(size):
            solution[k] /= gram[k, k]
