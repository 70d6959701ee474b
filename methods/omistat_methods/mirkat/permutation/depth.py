"""Keep unequal sequencing depth from passing for a difference between communities."""

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.common.tasks import Runner
from omistat_methods.mirkat.permutation.schemes import Relabelling
from omistat_methods.mirkat.permutation.statistics import permutation_test
from omistat_methods.preprocessing.composition import STEEPNESS, Composition

_TREND_PVALUE, _PERMUTATIONS = 0.05, 199
_SPARED_SHARE = 0.05  # of samples, or one outlier in the tested column would thin all the rest
_DENSE = 0.75  # in a fuller profile the smallest values are rare parts, not a detection limit
_SMALLEST_TREND = 0.05  # in log depth; rarefied tables differ by rounding alone


def excess_depth(
    table: Composition, tested: Floats, scheme: Relabelling, rng: np.random.Generator
) -> Floats | None:
    """The factor by which the tested variable deepens each sample, or None if it does not.

    `tested` is its orthonormal basis over the samples, for a scheme whose units are subjects.
    """
    table = table.from_floor()
    if table.kind == "profiles" and table.values.nnz > _DENSE * np.prod(table.values.shape):
        return None
    depth = np.log(table.totals if table.kind == "counts" else 1 / table.limits)
    depth -= depth.mean()
    basis = scheme.tested if scheme.averaging is None else tested
    trend = basis @ (basis.T @ depth)
    if np.ptp(trend) < _SMALLEST_TREND:
        return None
    _, pvalue = permutation_test([np.outer(depth, depth)], scheme, _PERMUTATIONS, rng, Runner(1))
    if pvalue > _TREND_PVALUE:
        return None
    return np.exp(np.maximum(trend - np.quantile(trend, _SPARED_SHARE), 0))


def thinned(table: Composition, excess: Floats, rng: np.random.Generator) -> Floats:
    """Samples × taxa, as if sequenced less deeply by those factors. No sample is emptied."""
    reads = table.from_floor()
    cells = reads.values.copy()
    factor = excess[cells.indices]
    if reads.kind == "counts":
        cells.data = rng.binomial(cells.data.astype(np.int64), 1 / factor).astype(float)
        cells.data *= cells.data >= reads.floor
    else:
        # Profiles have no reads. A value survives with the ratio of its chances of being reported.
        height = (cells.data / table.lowest_limits()[cells.indices]) ** STEEPNESS
        cells.data *= rng.random(cells.nnz) < (1 + height) / (factor**STEEPNESS + height)
    values = cells.toarray()
    emptied = ~values.any(axis=1)
    values[emptied] = table.values[emptied].toarray()
    return values
