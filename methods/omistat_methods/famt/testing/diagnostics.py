"""Signs that hidden factors, found or too weak to find, overlap the tested variable.

A weak confounder widens the bulk of the test statistics, but so do many small true effects. Only
the confounder also makes the effects line up with the residual structure that the factors leave.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.famt.factors.spectrum import ResidualSpectrum
from omistat_methods.famt.model.f_test import FTest

SMALLEST_PVALUE = 1e-300
_TAIL = 0.05  # of the null statistics: beyond it lie the true effects
_DISCOVERY_FDR, _FEWEST_DISCOVERIES = 0.05, 20
_LEAST_INFLATION = 1.1
MIRRORED = 0.6  # an R² that true discoveries, unrelated to the factors, do not reach
_TELLING = 0.25  # the share of features in which two fits differ most
_CHANCE_INFLATION = 5.5  # over √m, about two standard errors of the estimate


@dataclass(frozen=True)
class Overlap:
    """The evidence."""

    association_pvalue: float
    """Of the factors with the tested variable."""
    inflation: float
    """λ, of the bulk of the adjusted statistics. It is 1 unless beyond chance."""
    alignment_pvalue: float
    """Of the adjusted effects with the residuals that the factors leave. NaN without inflation."""


def diagnose(
    spectrum: ResidualSpectrum, axes: Floats, values: Floats, effects: Floats, pvalues: Floats
) -> Overlap:
    """From the factors' d × q `values`, and the adjusted test of the spectrum's features.

    `effects` (d × features) are on the scale of the unit residuals.
    """
    (d, q), df = values.shape, spectrum.residuals.model.residual_df
    bartlett = (df - (q - d + 1) / 2) * np.linalg.slogdet(np.eye(d) + values @ values.T)[1]
    association = scipy.special.chdtrc(d * q, bartlett) if q else 1.0
    known = np.maximum(pvalues[~np.isnan(pvalues)], SMALLEST_PVALUE)
    if not len(known):
        return Overlap(association, 1.0, np.nan)
    inflation, cut = _bulk_inflation(known, d)
    if inflation <= max(_LEAST_INFLATION, 1 + _CHANCE_INFLATION / np.sqrt(len(known))):
        return Overlap(association, 1.0, np.nan)
    clipped, far = np.nan_to_num(effects), pvalues < scipy.special.chdtrc(d, cut)
    clipped[:, far] *= np.sqrt(cut / chi_squared(pvalues[far], d))  # so true effects weigh little
    return Overlap(association, inflation, _alignment_pvalue(spectrum, axes, clipped))


def discoveries(pvalues: Floats) -> Bools:
    """What the diagnostics count as found, whatever the user's false discovery rate."""
    return adjust_pvalues(pvalues) <= _DISCOVERY_FDR


def rival_share(test: FTest, other: FTest) -> float:
    """Of the features that tell two fits of the factors apart, the share that `other` suits."""
    own, others = (np.nan_to_num(fit.effect / test.se) for fit in (test, other))
    gap = np.sum((own - others) ** 2, axis=1)
    telling = gap >= np.quantile(gap[gap > 0], 1 - _TELLING) if gap.any() else slice(None)
    return float(np.mean(np.sum(others**2 - own**2, axis=1)[telling] < 0))


def discovery_r2(found: Bools, effects: Floats, loadings: Floats) -> float:
    """How well the loadings predict the adjusted effects of the discoveries (adjusted R²).

    It is near 1 if the features that the fit took for null are the changed ones.
    """
    count, q = int(found.sum()), len(loadings)
    if not q or count < _FEWEST_DISCOVERIES + q:
        return 0.0
    x, y = (part - part.mean(axis=0) for part in (loadings[:, found].T, effects[:, found].T))
    left = y - x @ np.linalg.lstsq(x.T @ x, x.T @ y)[0]
    total = np.sum(y**2) / (count - 1)
    return max(0.0, 1 - np.sum(left**2) / (count - 1 - q) / total) if total else 0.0


def chi_squared(pvalues: Floats, df: int) -> Floats:
    """The χ² statistics that have these p-values."""
    pvalues = np.maximum(pvalues, SMALLEST_PVALUE)
    return scipy.special.ndtri(pvalues / 2) ** 2 if df == 1 else scipy.special.chdtri(df, pvalues)


def _bulk_inflation(pvalues: Floats, d: int) -> tuple[float, float]:
    """The scale of the median χ², without the tail that holds the true effects; and that tail."""
    middle, tail = scipy.special.chdtri(d, [(1 + _TAIL) / 2, _TAIL])
    ordered = np.sort(-pvalues)
    inflation, size, kept = 1.0, len(ordered) + 1, len(ordered)
    while 0 < kept < size:
        inflation, size = scipy.special.chdtri(d, -ordered[(kept - 1) // 2]) / middle, kept
        kept = int(np.searchsorted(ordered, -scipy.special.chdtrc(d, inflation * tail), "right"))
    return inflation, inflation * tail


def _alignment_pvalue(spectrum: ResidualSpectrum, axes: Floats, effects: Floats) -> float:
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
