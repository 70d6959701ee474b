"""Centre, rank and adjust columns that may have gaps, and correlate them by BLAS."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.matrix import Matrix
from omistat_methods.common.kernels import kernel

MAX_CORRELATION = 1 - 1e-10
NO_VARIANCE = 1e-10
N_PROBES = 6

_LEAST_UNEXPLAINED = 1e-8  # below this share of its variance, covariates determine a column
_COPY_DISTANCE = 1e-4  # between unit vectors: 1 - |r| of about 5e-9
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

    def take(self, features: Array) -> Self:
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


def correlate(first: Centred, second: Centred) -> tuple[Array, Array | int]:
    """Pearson correlations, each on the samples that have both values, and the numbers of those.

    An undefined correlation is 0.
    """
    products = first.values.T @ second.values
    products *= first.scale[:, None]
    products *= second.scale
    if first.present is None and second.present is None:
        return products, len(first.values)
    sums, squares = _shared_moments(first, second)
    other_sums, other_squares = (moments.T for moments in _shared_moments(second, first))
    if first.present is None or second.present is None:
        counts = np.minimum(first.counts[:, None], second.counts)
    else:
        counts = first.present.T.astype(np.float32) @ second.present.astype(np.float32)
    weights = 1 / np.maximum(counts, 1).astype(products.dtype)
    spread, other_spread = squares - weights * sums**2, other_squares - weights * other_sums**2
    defined = np.minimum(spread, other_spread) > max(NO_VARIANCE, 10 * np.finfo(spread.dtype).eps)
    products -= weights * sums * other_sums
    return products / np.sqrt(np.where(defined, spread * other_spread, np.inf)), counts


def fisher_z(correlations: Array, freedom: Array | int) -> Array:
    """The absolute test statistics; 0 where no degree of freedom is left."""
    z = np.abs(correlations)
    np.minimum(z, min(MAX_CORRELATION, 1 - float(np.finfo(z.dtype).eps)), out=z)
    np.arctanh(z, out=z)
    z *= np.sqrt(np.maximum(freedom, 0), dtype=z.dtype)
    return z


def probes(n_samples: int) -> Floats:
    """Fixed random directions. Columns with equal projections on all of them are copies."""
    return np.random.default_rng(0).standard_normal((n_samples, N_PROBES))


def fingerprints(columns: Centred, directions: Floats) -> Floats:
    """Features × probes; the same for columns whose correlation is 1 or -1."""
    projections = columns.values.T @ directions.astype(columns.values.dtype)
    return np.abs(projections * columns.scale[:, None], dtype=np.float64)


def originals(prints: Floats) -> Ints:
    """For each column the first one with its fingerprint, or -1 if it is constant."""
    varying = np.flatnonzero(prints.any(axis=1))
    order = varying[np.argsort(prints[varying, 0])]
    groups = _group_neighbours(prints[order])
    first = np.full(len(order), len(prints))
    np.minimum.at(first, groups, order)
    result = np.full(len(prints), -1)
    result[order] = first[groups]
    return result


@kernel
def _group_neighbours(prints: Floats) -> Ints:
    """Give equal rows one label. They are sorted by their first entry."""
    groups = np.arange(len(prints))
    for row in range(len(prints)):
        earlier = row - 1
        while earlier >= 0 and prints[row, 0] - prints[earlier, 0] < _COPY_DISTANCE:
            probe = 1
            while probe < N_PROBES and (
                abs(prints[row, probe] - prints[earlier, probe]) < _COPY_DISTANCE
            ):
                probe += 1
            if probe == N_PROBES:
                groups[row] = groups[earlier]
                break
            earlier -= 1
    return groups


def _present(values: Array, missing_value: int | None) -> Bools | None:
    if values.dtype.kind != "f" and missing_value is None:
        return None
    present = np.isfinite(values) if missing_value is None else values != missing_value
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


def _shared_moments(own: Centred, other: Centred) -> tuple[Array, Array]:
    """Own × other: sums and squares of `own`, at unit length, where `other` is present."""
    scale = own.scale[:, None]
    if other.present is None:
        return np.zeros_like(scale), np.sign(scale)
    width = len(other.scale)
    samples, columns = np.divmod(np.flatnonzero(~other.present), width)
    values = np.ascontiguousarray(own.values, np.float64)
    sums, squares = _moments_in_gaps(values, samples, columns, width)
    return -sums.T.astype(scale.dtype) * scale, np.sign(scale) - squares.T.astype(
        scale.dtype
    ) * scale**2


@kernel
def _moments_in_gaps(
    values: Floats, samples: Ints, columns: Ints, width: int
) -> tuple[Floats, Floats]:
    """Gaps are few, so summing over them beats a matrix product with the mask."""
    sums, squares = np.zeros((width, values.shape[1])), np.zeros((width, values.shape[1]))
    for gap in range(len(samples)):
        row, own_sums, own_squares = values[samples[gap]], sums[columns[gap]], squares[columns[gap]]
        for feature in range(len(row)):
            own_sums[feature] += row[feature]
            own_squares[feature] += row[feature] ** 2
    return sums, squares
