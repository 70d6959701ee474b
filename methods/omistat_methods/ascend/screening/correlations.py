"""Correlate columns by BLAS, and test the correlations by Fisher's z."""

import numpy as np
import scipy

from omistat_containers.arrays import Array, Floats, Ints
from omistat_methods.ascend.screening.columns import Centred
from omistat_methods.common.kernels import kernel

MAX_CORRELATION = 1 - 1e-10
NO_VARIANCE = 1e-10
UNDERFLOW_Z = 37.5193
"""From here on R's normal tail, and so the published p-value, is exactly 0."""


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


def z_pvalues(z: Floats) -> Floats:
    """Two-sided p-values of absolute statistics."""
    return np.where(z >= UNDERFLOW_Z, 0, 2 * scipy.special.ndtr(-z))


def critical_z(alpha: float) -> float:
    """The statistic from which a p-value is at most `alpha`."""
    return -float(scipy.special.ndtri(alpha / 2))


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
