"""Let zero intensities count as evidence, without letting them drown the measured values.

A feature with zeros is tested twice: on its measured values, and with the zeros below detection.
The first test suits values that drop out by chance, the second features that switch on and off.
"""

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats
from omistat_methods.famt.model.blocks import FeatureBlocks
from omistat_methods.famt.model.f_test import FTest, f_test
from omistat_methods.famt.model.linear import LinearModel, squares
from omistat_methods.famt.model.weighted import WeightedDesign
from omistat_methods.famt.model.weights import weigh_gaps

_SHARE = 0.3  # of the significance level, spent on the second test


def floored_test(table: FeatureBlocks, model: LinearModel, scores: Floats | None) -> FTest:
    """The test of values whose zeros are filled in, with `scores` as covariates.

    Such values are far from normal, so it is a score test, which like a permutation test cannot
    make much of a few samples. Its variance is at least that of the samples that decide the effect.
    """
    deciding = model.tested
    if scores is not None:
        others = np.hstack([model.basis[:, model.n_tested :], scores])
        deciding = np.linalg.qr(deciding - others @ np.linalg.lstsq(others, deciding)[0])[0]
    design = WeightedDesign.build(model, scores)
    tested, root, variance = table.gather(
        _fit_block, [], design, squares(deciding.T) / model.n_tested, label="Testing zeros"
    )
    return f_test(model, tested, variance, np.inf, root)


def either(measured: FTest, floored: FTest, has_zeros: Bools) -> FTest:
    """For the features with zeros, the stronger test, corrected for the choice (Bonferroni)."""

    def corrected(first: Floats, second: Floats) -> Floats:
        return np.minimum(np.fmin(first / (1 - _SHARE), second / _SHARE), 1)

    def merged(values: Floats, replacements: Floats, where: Bools) -> Floats:
        values = np.array(values)
        values[np.flatnonzero(has_zeros)[where]] = replacements[where]
        return values

    pvalue = corrected(measured.pvalue[has_zeros], floored.pvalue)
    each = corrected(measured.effect_pvalue[has_zeros], floored.effect_pvalue)
    stronger = ~(measured.pvalue[has_zeros] / (1 - _SHARE) <= floored.pvalue / _SHARE)
    stronger &= ~np.isnan(floored.pvalue)
    chosen = FTest(
        *(
            merged(mine, other, stronger)
            for mine, other in zip(vars(measured).values(), vars(floored).values(), strict=True)
        )
    )
    chosen.pvalue[has_zeros], chosen.effect_pvalue[has_zeros] = pvalue, each
    return chosen


def _fit_block(values: Floats, design: WeightedDesign, leverage: Floats) -> tuple[Array, ...]:
    weights = weigh_gaps(values)
    fit = design.fit(values, weights)
    explained = squares(np.einsum("ijm,im->jm", fit.root, fit.tested))
    pooled = (fit.rss + explained) / (fit.df + design.n_tested)
    deciding = leverage @ values**2 / np.maximum(leverage @ weights, 1e-12)
    deciding *= weights.sum(axis=0) / np.maximum(fit.df, 1)
    return fit.tested, fit.root, np.where(pooled > 1e-12, np.maximum(pooled, deciding), np.nan)
