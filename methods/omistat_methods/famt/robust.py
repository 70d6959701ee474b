"""The calibrated procedure: factors from the residuals alone, and a test that pays for them."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats
from omistat_containers.errors import InputError
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.famt.blocks import Table
from omistat_methods.famt.factor_values import factor_values, undo_attenuation
from omistat_methods.famt.factors import FactorFit
from omistat_methods.famt.linear_model import LinearModel, Projection, f_test, squares
from omistat_methods.famt.moderation import moderate
from omistat_methods.famt.overfit import overfit_factor
from omistat_methods.famt.rotation import signs
from omistat_methods.famt.spectrum import Residuals, decompose
from omistat_methods.famt.weak_factors import weak_inflation

_ASSOCIATION_LEVEL, _FEWEST_NULLS, _MOST_DISCOVERY_R2 = 0.01, 0.7, 0.6
_DISCOVERY_FDR, _FEWEST_DISCOVERIES = 0.05, 20
_CONTROLS_PER_FACTOR = 5


@dataclass(frozen=True)
class RobustFit(FactorFit):
    """The fit, with the evidence on whether its factors overlap the tested variable."""

    eigenvalues: Floats
    threshold: float
    prior_df: float
    overfit: float
    association_pvalue: float
    inflation: float
    """Of the adjusted statistics, by a confounder too weak to count as a factor."""
    discovery_r2: float
    """How well the loadings predict the adjusted effects of the significant features."""
    agree: Bools
    """Whether a feature's raw and adjusted effects point the same way."""

    @property
    def adjusted_pi0(self) -> float:
        """A rough share of null features by the adjusted test."""
        return min(1.0, 2 * float(np.mean(self.adjusted.pvalue > 0.5)))

    @property
    def ambiguous(self) -> bool:
        """Whether the data leave it open if the factors are confounders or part of the effect."""
        return self.n_factors > 0 and (
            self.association_pvalue < _ASSOCIATION_LEVEL
            or self.adjusted_pi0 < _FEWEST_NULLS
            or self.discovery_r2 > _MOST_DISCOVERY_R2
        )


def fit_robust(
    table: Table, model: LinearModel, fit: Projection, n_factors: int | None, controls: Bools | None
) -> RobustFit:
    """Test with and without factors, whose number is chosen unless given."""
    (n, m), df, d = table.shape, model.residual_df, model.n_tested
    scale = np.sqrt(fit.rss / df)
    variance, prior_df = moderate(scale**2, df)
    raw = f_test(model, fit.tested, variance, df + prior_df)
    residuals = Residuals(table, model, np.zeros(m, bool))
    spectrum = decompose(residuals)
    eigenvalues = spectrum.values[:df]
    threshold = 1.05 * (1 + np.sqrt(m / df)) ** 2
    most = max(0, min(df - 2, m // 2, spectrum.rank - 2))
    if n_factors is None:
        n_factors = min(int(np.sum(eigenvalues > threshold)), df // 2, most)
    elif n_factors > most:
        raise InputError(f"These data can support at most n_factors={most}, not {n_factors}.")
    q = n_factors
    if q == 0:
        scores, agree = np.empty((n, 0)), np.ones(m, bool)
        inflation = weak_inflation(spectrum, scores, fit.tested / scale, raw.statistic, raw.df)
        no_factors = scores, np.empty((0, m)), variance / scale**2, scale
        return RobustFit(
            raw, raw, *no_factors, eigenvalues, threshold, prior_df, 1.0, 1.0, inflation, 0.0, agree
        )

    axes = spectrum.axes(q)
    loadings = residuals.inner_products(axes)
    flips = signs(loadings)
    axes, length = axes * flips, np.sqrt(fit.rss)
    loadings *= flips[:, None]
    noise = fit.rss * np.maximum(1 - squares(loadings), 1e-12) / (df - q)
    variance, prior_df = moderate(noise, df - q)

    used = slice(None) if controls is None else _enough(controls, q)
    weights = 1 / np.sqrt(variance[used])
    predictors = loadings[:, used] * (length[used] * weights)
    values = factor_values(fit.tested[:, used] * weights, predictors)
    values = undo_attenuation(values, predictors, float(noise[used] @ weights**2))

    overfit = overfit_factor(eigenvalues, df, q)
    spread = np.eye(d) + values @ values.T
    remainder = fit.tested - np.dot(values, loadings) * length
    adjusted = f_test(model, remainder, overfit * variance, df - q + prior_df, spread)
    bartlett = (df - (q - d + 1) / 2) * np.linalg.slogdet(spread)[1]
    association, inflation = scipy.special.chdtrc(d * q, bartlett), 1.0
    if association >= _ASSOCIATION_LEVEL:  # otherwise the default is cautious already
        effects = remainder / scale
        inflation = weak_inflation(spectrum, axes, effects, adjusted.statistic, adjusted.df)
    return RobustFit(
        raw,
        adjusted,
        scores=(model.tested @ values + axes) * np.sqrt(df),
        loadings=loadings,
        uniqueness=variance / scale**2,
        scale=scale,
        eigenvalues=eigenvalues,
        threshold=threshold,
        prior_df=prior_df,
        overfit=overfit,
        association_pvalue=association,
        inflation=inflation,
        discovery_r2=_discovery_r2(adjusted.pvalue, remainder / length, loadings),
        agree=np.einsum("ij,ij->j", remainder, fit.tested) > 0,
    )


def _discovery_r2(pvalues: Floats, effects: Floats, loadings: Floats) -> float:
    """Adjusted R². It is near 1 if the features that the fit took for null are the changed ones."""
    found = adjust_pvalues(pvalues) <= _DISCOVERY_FDR
    count, q = int(found.sum()), len(loadings)
    if count < _FEWEST_DISCOVERIES + q:
        return 0.0
    x, y = (part - part.mean(axis=0) for part in (loadings[:, found].T, effects[:, found].T))
    left = y - x @ np.linalg.lstsq(x.T @ x, x.T @ y)[0]
    total = np.sum(y**2) / (count - 1)
    return max(0.0, 1 - np.sum(left**2) / (count - 1 - q) / total) if total else 0.0


def _enough(controls: Bools, n_factors: int) -> Bools:
    if controls.sum() < (needed := _CONTROLS_PER_FACTOR * n_factors):
        raise InputError(
            f"control_genes names {controls.sum()} testable features, but {n_factors} factors "
            f"need at least {needed}. Give more (200 do well), or lower n_factors."
        )
    return controls
