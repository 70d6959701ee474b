"""Tests that rest on the results of several columns."""

from collections.abc import Sequence

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_methods.caft.detection.column import ColumnResult
from omistat_methods.caft.detection.combining import cauchy, combine_scores
from omistat_methods.caft.detection.tails import normal_p


def joint_pvalues(results: Sequence[ColumnResult], tested: Floats) -> Floats:
    """Any effect along several columns of the same samples, whose adjusted values are `tested`.

    Half the weight goes to effects that are spread over the columns, and half to single ones.
    """
    z, single = np.array([r.z for r in results]), np.array([r.pvalue for r in results])
    known = ~np.isnan(single).any(axis=0)
    variances, axes = np.linalg.eigh(np.corrcoef(tested))
    used = variances > 1e-8 * variances.max()
    whitened = np.tensordot(axes[:, used] / np.sqrt(variances[used]), z[:, :, known], (0, 0))
    spread = np.full(len(known), np.nan)
    spread[known] = combine_scores(scipy.special.chdtrc(used.sum(), np.sum(whitened**2, axis=0)))
    weights = np.array([len(results), *np.ones(len(results))])
    return cauchy(np.vstack([spread, single]), weights[:, None])


def effect_difference(first: ColumnResult, second: ColumnResult) -> ColumnResult:
    """An interaction, from the effects within two levels.

    A product column would mistake the curvature of the scores for interaction.
    """
    log2fc, se = first.log2fc - second.log2fc, np.hypot(first.se, second.se)
    return ColumnResult(
        pvalue=normal_p(log2fc / se),
        z=np.full(first.z.shape, np.nan),
        weight=np.minimum(first.weight, second.weight),
        log2fc=log2fc,
        se=se,
        typical_log2fc=first.typical_log2fc - second.typical_log2fc,
    )
