"""How much each value weighs: nothing if missing, and by its precision if it is a count."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.famt.model.linear import LinearModel, squares
from omistat_methods.famt.model.survey import fill_gaps
from omistat_methods.preprocessing.scale import ENOUGH_READS, PRIOR_COUNT

_MOST_BINS, _SMALLEST_BIN = 20, 50
_LARGE_GROUP, _SHARE_OF_LARGE = 10, 0.7  # as in edgeR's filterByExpr


def weigh_gaps(values: Floats) -> Floats:
    """Weights of 1, or 0 for a gap, which is overwritten with 0."""
    gaps = np.isnan(values)
    values[gaps] = 0
    return 1.0 - gaps


@dataclass(frozen=True)
class CountWeights:
    """The precision of a log count, read at its fitted value from a trend (Law et al. 2014)."""

    model: LinearModel
    log_sizes: Floats
    levels: Floats
    spreads: Floats
    """The fourth root of the variance at each level."""

    @classmethod
    def fit(cls, model: LinearModel, sizes: Floats, means: Floats, variances: Floats) -> Self:
        """From the features' mean log counts and residual variances, in bins of equal size."""
        n_bins = int(np.clip(len(means) // _SMALLEST_BIN, 1, _MOST_BINS))
        bins = np.array_split(np.lexsort([variances, means]), n_bins)
        levels = np.array([means[members].mean() for members in bins])
        spreads = np.array([np.mean(variances[members] ** 0.25) for members in bins])
        return cls(model, np.log2(sizes) - np.log2(sizes).mean(), levels, spreads)

    def __call__(self, values: Floats) -> Floats:
        """The weights of a block of log counts, whose gaps are overwritten."""
        if not (observed := ~np.isnan(values)).all():
            fill_gaps(values, observed)
        fitted = self.model.basis @ (self.model.basis.T @ values) + self.log_sizes[:, None]
        squared = np.interp(fitted, self.levels, self.spreads) ** 2
        return observed / (squared * squared)


def enough_reads(sizes: Floats) -> Floats:
    """For each sample, the log count that stands for enough reads at the median depth."""
    return np.log2(ENOUGH_READS / np.median(sizes) + PRIOR_COUNT / sizes) - 1e-12


def smallest_group(tested_columns: Floats) -> float:
    """In how many samples a gene needs enough reads: about the smallest group that is compared."""
    size = 1 / squares(LinearModel.build(tested_columns, None).basis.T).max()
    return min(size, _LARGE_GROUP + _SHARE_OF_LARGE * (size - _LARGE_GROUP)) - 1e-9
