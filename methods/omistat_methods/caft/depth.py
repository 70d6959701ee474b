"""Detect sequencing depth that goes with the tested variable, and find how to even it out.

Deeper samples see more rare taxa, which the rank test reads as an effect. A taxon that blooms
does the same at equal library sizes, so depth is measured by the reads of the typical taxon.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_containers.matrix import Matrix
from omistat_methods.caft.model import Model, Split

_LEVEL = 0.01


@dataclass(frozen=True)
class DepthCheck:
    """The F-test of log effective depth on the tested columns."""

    pvalue: float
    share: Floats | None
    """The share of reads each sample should keep, if the test rejects."""


def check_depth(counts: Matrix, model: Model, split: Split) -> DepthCheck:
    """Test the effective depth of samples × kept taxa against the hypothesis's columns."""
    log_depth = np.log10(_effective_depth(counts, model.depth))
    log_depth -= log_depth.mean()
    (n, p), d = model.x.shape, len(split.gamma)
    lengths = np.linalg.norm(model.x, axis=0)
    coef = np.linalg.lstsq(model.x / lengths, log_depth)[0] / lengths
    effect = split.gamma @ coef
    explained = np.sum((split.x_tested @ effect) ** 2)
    unexplained = np.sum((log_depth - model.x @ coef) ** 2) + 1e-20
    pvalue = float(scipy.special.fdtrc(d, n - p - 1, explained / d / (unexplained / (n - p - 1))))
    if pvalue >= _LEVEL:
        return DepthCheck(pvalue, None)
    fitted = model.x @ split.tested @ effect
    floor = np.sort(fitted)[n // 20]  # not the minimum, which one outlier would set
    return DepthCheck(pvalue, np.minimum(1.0, 10 ** (floor - fitted)))


def _effective_depth(counts: Matrix, depth: Floats) -> Floats:
    for _ in range(3):
        total = np.zeros(len(depth))
        for _, block in counts.blocks():
            reads = np.asfortranarray(block.dense())  # one layout, so one order of summing
            total += reads @ (len(depth) / (reads.T @ (1 / depth)))
        depth = np.maximum(total / counts.shape[1], depth / 1000)
    return depth
