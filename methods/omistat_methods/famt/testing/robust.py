"""The calibrated procedure: factors from the residuals alone, and a test that pays for them."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_containers.errors import InputError
from omistat_containers.messages import Argument
from omistat_methods.famt.factors.overfit import overfit_factor
from omistat_methods.famt.factors.removal import FactorFit
from omistat_methods.famt.factors.rotation import signs
from omistat_methods.famt.factors.spectrum import ResidualSpectrum, decompose
from omistat_methods.famt.factors.values import factor_values, undo_attenuation
from omistat_methods.famt.model.f_test import FTest, f_test, whitening_weights
from omistat_methods.famt.model.linear import squares
from omistat_methods.famt.model.moderation import Moderated, moderate
from omistat_methods.famt.model.weighted import WeightedFit
from omistat_methods.famt.testing.diagnostics import (
    MIRRORED,
    Overlap,
    diagnose,
    discoveries,
    discovery_r2,
    rival_share,
)
from omistat_methods.famt.testing.regressions import CompleteRegressions, WeightedRegressions

_CONTROLS_PER_FACTOR = 5
# Features that follow their loadings with a slope of their own may be the unchanged ones. The
# fewer they are, the more the majority is believed.
_PLAUSIBLE_NULLS, _POSSIBLE_NULLS = 0.3, 0.15
_MOSTLY_AGREED = 0.5  # real effects often follow the loadings, but then the raw test finds them too
_ABOVE_NOISE = 1.05  # times the Marchenko-Pastur edge, which noise passes by a little


@dataclass(frozen=True)
class RobustFit(FactorFit):
    """The fit, with the evidence on whether its factors overlap the tested variable."""

    eigenvalues: Floats
    threshold: float
    prior_df: float
    overfit: float
    n_tested: int
    overlap: Overlap
    discovery_r2: float
    rival: FTest | None
    """A further test for discoveries that may be the unchanged features, if they may."""
    centred: bool


def fit_robust(
    regressions: CompleteRegressions | WeightedRegressions,
    n_factors: int | None,
    controls: Bools | None,
    *,
    centred: bool,
) -> RobustFit:
    """Test with and without factors, whose number is chosen unless given.

    With `centred`, an effect common to most features is taken for bias and subtracted.
    """
    model, informative = regressions.model, regressions.informative
    df, first = model.residual_df, regressions.raw
    spectrum = decompose(regressions.residuals)
    eigenvalues = spectrum.values[:df]
    threshold = _ABOVE_NOISE * (1 + np.sqrt(informative.sum() / df)) ** 2
    q = _number_of_factors(spectrum, threshold, n_factors)
    anchors = informative if controls is None else _enough(controls & informative, q)

    noise = moderate(first.rss, first.df, regressions.trend)
    raw_tested = first.tested - _factor_values(first, noise, anchors, centred)[1]
    raw = f_test(model, raw_tested, noise.variance, noise.df, first.root)

    axes, values, overfit = spectrum.axes(q), np.empty((model.n_tested, 0)), 1.0
    fit, tested, adjusted = first, raw_tested, raw

    def test_at(fit: WeightedFit, values: Floats, bias: Floats) -> tuple[WeightedFit, FTest]:
        fit = regressions.with_factors(fit, axes, values)
        return fit, f_test(model, fit.tested - bias, overfit * noise.variance, noise.df, fit.root)

    if q:
        fit = regressions.with_axes(axes)
        flips = signs(fit.loadings / np.sqrt(np.where(informative, first.rss, np.inf)))
        axes, unplaced = axes * flips, fit._replace(loadings=fit.loadings * flips[:, None])
        noise = moderate(fit.rss, fit.df, regressions.trend)
        values, bias = _factor_values(unplaced, noise, anchors & (fit.df > 0), centred)
        overfit = overfit_factor(eigenvalues, df, q)
        fit, adjusted = test_at(unplaced, values, bias)
        tested = fit.tested - bias

    effects = (tested / np.sqrt(_tested_variance(fit))).compress(informative, axis=1)
    effects /= np.sqrt(first.rss[informative] / first.df[informative])
    null = np.where(anchors, adjusted.pvalue, np.nan)  # controls, if given, measure the inflation
    overlap = diagnose(spectrum, axes, values, effects, null[informative])
    loadings, uniqueness, scale = _standardised(fit, noise, informative, df)
    found, rival = discoveries(null), None
    r2 = discovery_r2(found[informative], effects, loadings.compress(informative, axis=1))
    if r2 > MIRRORED and controls is None:
        rival = test_at(unplaced, *_factor_values(unplaced, noise, found, centred))[1]
        share, agreed = rival_share(adjusted, rival), np.mean(discoveries(raw.pvalue)[found])
        if share <= _PLAUSIBLE_NULLS or agreed > _MOSTLY_AGREED:
            rival = raw if share > _POSSIBLE_NULLS else None
    return RobustFit(
        raw,
        adjusted,
        scores=(model.tested @ values + axes) * np.sqrt(df),
        loadings=loadings,
        uniqueness=uniqueness,
        scale=scale,
        informative=informative,
        eigenvalues=eigenvalues,
        threshold=threshold,
        prior_df=noise.prior_df,
        overfit=overfit,
        n_tested=model.n_tested,
        overlap=overlap,
        discovery_r2=r2,
        rival=rival,
        centred=centred,
    )


def _number_of_factors(spectrum: ResidualSpectrum, threshold: float, asked: int | None) -> int:
    df, m = spectrum.residuals.model.residual_df, spectrum.residuals.table.shape[1]
    most = max(0, min(df - 2, m // 2, spectrum.rank - 2))
    if asked is None:
        return min(int(np.sum(spectrum.values > threshold)), df // 2, most)
    if asked > most:
        raise InputError(
            ("These data can support at most ", Argument("n_factors", most), f", not {asked}."),
            argument="n_factors",
        )
    return asked


def _factor_values(
    fit: WeightedFit, noise: Moderated, anchors: Bools, centred: bool
) -> tuple[Floats, Floats]:
    """The factors' d × q values along the tested directions, and the d × 1 common bias."""
    d, q = len(fit.tested), len(fit.loadings)
    if not (q or centred) or not anchors.any():
        return np.zeros((d, q)), np.zeros((d, 1))
    weights = 1 / np.sqrt(noise.variance * _tested_variance(fit))
    anchors = anchors & np.isfinite(weights)
    weights = weights[anchors]
    effects = fit.tested.compress(anchors, axis=1) * weights
    loadings = fit.loadings.compress(anchors, axis=1) * weights
    error = float((fit.rss * fit.loading_variance)[anchors] / fit.df[anchors] @ weights**2)
    if not centred:
        return undo_attenuation(factor_values(effects, loadings), loadings, error), np.zeros((d, 1))
    values, bias = np.split(factor_values(effects, np.vstack([loadings, weights])), [q], axis=1)
    if not q:
        return values, bias
    mean = (loadings @ weights / (weights @ weights))[:, None]
    restored = undo_attenuation(values, loadings - mean * weights, error)
    return restored, bias - (restored - values) @ mean


def _standardised(
    fit: WeightedFit, noise: Moderated, informative: Bools, df: int
) -> tuple[Floats, Floats, Floats]:
    """Loadings of at most unit length, the noise variance in the same unit, and that unit."""
    loadings, left = fit.loadings / np.sqrt(df), np.where(informative, fit.rss / df, noise.variance)
    if len(loadings) and not informative.all():  # loadings from few values are mostly error
        typical = np.mean(fit.loadings[:, informative] ** 2)
        reliability = typical / (typical + noise.variance * fit.loading_variance)
        loadings *= np.where(informative, 1, reliability)
    variance = squares(loadings) + left / fit.mean_weight
    scale = np.sqrt(variance)
    return loadings / scale, noise.variance / fit.mean_weight / variance, scale


def _tested_variance(fit: WeightedFit) -> Floats:
    """The mean variance of a feature's tested coordinates, over that of its noise."""
    weights = whitening_weights(fit.root, np.eye(len(fit.root)))
    return np.einsum("ijm,ijm->m", weights, weights) / len(fit.root)


def _enough(controls: Bools, n_factors: int) -> Bools:
    if controls.sum() < (needed := _CONTROLS_PER_FACTOR * max(n_factors, 1)):
        raise InputError(
            (
                Argument("control_genes", bare=True),
                f" names {controls.sum()} testable features, but at least {needed} are needed.",
            ),
            "Give more: 200 do well.",
            ("Lower ", Argument("n_factors", bare=True), "."),
            argument="control_genes",
        )
    return controls
