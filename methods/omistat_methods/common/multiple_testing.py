"""Adjust p-values for multiplicity."""

from typing import Literal, get_args

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.errors import check_choice

Correction = Literal["bh", "by", "holm", "hochberg", "hommel", "bonferroni", "none"]

CORRECTION_TITLES = {
    "bh": "the Benjamini-Hochberg adjustment",
    "by": "the Benjamini-Yekutieli adjustment",
    "holm": "Holm's adjustment",
    "hochberg": "Hochberg's adjustment",
    "hommel": "Hommel's adjustment",
    "bonferroni": "Bonferroni's adjustment",
    "none": "no adjustment",
}
WEIGHTED = ("bh", "by", "bonferroni")


def correction_name(correction: str) -> str:
    """The correction in lower case, so that R's "BH" and "BY" work too."""
    name = str(correction).lower()
    check_choice("correction", name, get_args(Correction))
    return name


def adjust_pvalues(
    pvalues: Floats, correction: str = "bh", weights: Floats | None = None
) -> Floats:
    """Adjusted p-values of a vector. NaN stays NaN and does not count as a test.

    `weights`, chosen blind to the p-values, share out the error rate among the tests. Only the
    corrections for which that is valid use them.
    """
    adjusted, known = np.full(len(pvalues), np.nan), ~np.isnan(pvalues)
    if weights is not None and correction_name(correction) in WEIGHTED and known.any():
        pvalues = pvalues * weights[known].mean() / np.maximum(weights, 1e-300)
    order = np.argsort(pvalues)[: np.count_nonzero(known)]
    adjusted[order] = np.minimum(_adjust_sorted(pvalues[order], correction_name(correction)), 1)
    return adjusted


def _adjust_sorted(p: Floats, correction: str) -> Floats:
    m = len(p)
    rank = np.arange(1, m + 1)
    match correction:
        case "bh":
            return _step_up(p * m / rank)
        case "by":
            return _step_up(p * m / rank * np.sum(1 / rank))
        case "hochberg":
            return _step_up(p * (m - rank + 1))
        case "holm":
            return np.maximum.accumulate(p * (m - rank + 1))
        case "hommel":
            return _hommel(p)
        case "bonferroni":
            return p * m
    return p


def _step_up(bounds: Floats) -> Floats:
    return np.minimum.accumulate(bounds[::-1])[::-1]


def _hommel(p: Floats) -> Floats:
    """Closed Simes tests. Of the sets of one size, the hardest holds the largest p-values."""
    adjusted = p.copy()
    for size in range(2, len(p) + 1):
        simes = size * np.min(p[-size:] / np.arange(1, size + 1))
        np.maximum(adjusted, np.minimum(size * p, simes), out=adjusted)
    return adjusted
