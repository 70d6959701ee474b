"""Guard against a confounder that is too weak to count as a factor.

Such a confounder widens the bulk of the test statistics, but so do many small true effects. Only
the confounder also makes the effects line up with the residual structure that the factors leave.
"""

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_methods.famt.spectrum import Spectrum

_TAIL = 0.05
_LEAST_INFLATION, _ALIGNMENT_LEVEL = 1.1, 0.05
_CHANCE_INFLATION = 5.5  # over √m, about two standard errors of the estimate


def weak_inflation(
    spectrum: Spectrum, axes: Floats, effects: Floats, statistics: Floats, df: float
) -> float:
    """How much a weak confounder inflates the F statistics: 1 without evidence of one.

    `effects` (d × features) are on the scale of the unit residuals.
    """
    inflation, cut = _bulk_inflation(statistics, len(effects), df)
    if inflation < max(_LEAST_INFLATION, 1 + _CHANCE_INFLATION / np.sqrt(len(statistics))):
        return 1.0
    clipped = effects * np.sqrt(cut / np.maximum(statistics, cut))  # so true effects weigh little
    return inflation if _alignment_pvalue(spectrum, axes, clipped) < _ALIGNMENT_LEVEL else 1.0


def _bulk_inflation(statistics: Floats, d: int, df: float) -> tuple[float, float]:
    """The scale of the statistics' median, without the tail that holds the true effects."""
    middle, tail = scipy.special.fdtri(d, df, [(1 - _TAIL) / 2, 1 - _TAIL])
    ordered = np.sort(statistics)
    inflation, size = np.inf, len(ordered) + 1
    while (kept := int(np.searchsorted(ordered, inflation * tail, side="right"))) < size:
        inflation, size = ordered[(kept - 1) // 2] / middle, kept
    return inflation, inflation * tail


def _alignment_pvalue(spectrum: Spectrum, axes: Floats, effects: Floats) -> float:
    """Test whether effects follow the residuals beyond `axes` more than a sham contrast's would.

    A sham u has alignment Σ u²(γ − γ̄)²/γ̄ over the eigenvalues left: a weighted sum of χ² terms.
    """
    d, q, df = len(effects), axes.shape[1], spectrum.residuals.model.residual_df
    image = spectrum.residuals.combine(effects)
    image -= axes @ (axes.T @ image)
    alignment = np.sum(image**2) / np.sum(effects**2)
    left = np.pad(spectrum.values, (0, df))[q:df]
    if np.ptp(left) <= 1e-9 * left[0]:
        return 1.0
    weights = (left - left.mean()) ** 2 / (left.sum() * d)
    first, second, third = (d * np.sum(weights**power) for power in (1, 2, 3))
    shape = second**3 / third**2  # Pearson's approximation matches three moments
    return scipy.special.chdtrc(
        shape, max(0, shape + (alignment - first) * np.sqrt(shape / second))
    )
