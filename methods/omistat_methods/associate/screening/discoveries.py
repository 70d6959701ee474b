"""One Benjamini-Hochberg adjustment over all pairs, sorting only those that can matter."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_methods.common.multiple_testing import adjust_pvalues


@dataclass(frozen=True)
class LeadingPairs:
    """The pairs with the smallest weighted p-values."""

    partner: Ints
    feature: Ints
    qvalue: Floats
    """Exact up to the false discovery rate, and for all if no pair is left out; else a bound."""
    n_tested: int


def leading_pairs(pvalues: Floats, weights: Floats, fdr: float, at_least: int = 0) -> LeadingPairs:
    """Every pair that could be significant, and `at_least` so many. `weights` are by feature."""
    by_feature = np.count_nonzero(~np.isnan(pvalues), axis=0)
    n_tested = int(by_feature.sum())
    scaled = (pvalues * (by_feature @ weights / max(n_tested, 1) / weights)).ravel()
    limit = fdr
    if at_least >= n_tested:
        limit = np.inf
    elif np.count_nonzero(scaled <= fdr) < at_least:
        limit = np.partition(scaled, at_least - 1)[at_least - 1]
    places = np.flatnonzero(scaled <= limit)
    qvalue = np.minimum(adjust_pvalues(scaled[places]) * (n_tested / max(len(places), 1)), 1)
    partner, feature = np.divmod(places, pvalues.shape[1])
    return LeadingPairs(partner, feature, qvalue, n_tested)
