"""The procedure of Friguet, Kloareg and Causeur (2009), as the R package FAMT 2.6 runs it."""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_containers.errors import InputError, check_size, warn
from omistat_containers.messages import Argument
from omistat_methods.famt.factors.removal import NULL_PVALUE, FactorFit
from omistat_methods.famt.factors.rotation import signs, varimax
from omistat_methods.famt.factors.spectrum import Residuals, decompose
from omistat_methods.famt.model.blocks import FeatureBlocks
from omistat_methods.famt.model.f_test import FTest, f_test
from omistat_methods.famt.model.linear import LinearModel, squares
from omistat_methods.famt.model.survey import PlainFit
from omistat_methods.famt.published.criterion import choose_factors, mean_dependence
from omistat_methods.famt.published.em import FactorModel, fit_em

_CRITERION_FEATURES = 1000


@dataclass(frozen=True)
class PublishedFit(FactorFit):
    """The fit, with the criterion for 0, 1, … factors if it chose their number."""

    criterion: Floats


def fit_published(
    table: FeatureBlocks,
    model: LinearModel,
    fit: PlainFit,
    n_factors: int | None,
    *,
    max_factors: int,
    tolerance: float,
    criterion_features: Bools | None,
    rng: np.random.Generator,
) -> PublishedFit:
    """Two passes, each of which fits factors on the features that the last test left null."""
    (n, m), df = table.shape, model.residual_df
    raw, everything = f_test(model, fit.tested, fit.rss / df, df), np.ones(m, bool)
    residuals, null = _working_residuals(table, model, raw)
    scale = np.sqrt((fit.rss + residuals.keep_tested * squares(fit.tested)) / (n - 1))
    spectrum = decompose(residuals, (max_factors if n_factors is None else n_factors) + 1)
    most = max(0, min(df, spectrum.rank, int(null.sum())) - 1)
    if n_factors is not None and n_factors > most:
        raise InputError(
            (
                "These data can support at most ",
                Argument("n_factors", most),
                f", not {n_factors}: they have {df} residual degrees of freedom and "
                f"{null.sum():,} features that look null.",
            ),
            argument="n_factors",
        )
    sizes = list(range(1, most + 1)) if n_factors is None else [n_factors]
    models, criterion = {}, np.empty(0)
    if most:
        models = fit_em(residuals, null, spectrum.axes(sizes[-1]), sizes, tolerance)
    if n_factors is None and most:
        if criterion_features is None:
            criterion_features = _draw(null, raw.statistic, rng)
        criterion = (null.sum() - 1) * _dependence(residuals.take(criterion_features), models)
        n_factors = choose_factors(criterion)
    elif n_factors is None:
        warn("There are too few samples or null features to fit factors, so none were removed.")
    if not n_factors:
        no_factors = np.empty((n, 0)), np.empty((0, m)), np.ones(m), scale, everything
        return PublishedFit(raw, raw, *no_factors, criterion)

    first, _ = _adjusted_test(residuals, models[n_factors], scale)
    if np.count_nonzero(first.pvalue > NULL_PVALUE) > n_factors:  # else nothing is left to score on
        residuals, null = _working_residuals(table, model, first)
    axes = decompose(residuals, n_factors).axes(n_factors)
    factors = fit_em(residuals, null, axes, [n_factors], tolerance)[n_factors]
    adjusted, loadings = _adjusted_test(residuals, factors, scale)
    rotation = varimax(loadings)
    rotation *= signs(rotation.T @ loadings)
    uniqueness = factors.uniqueness * n / _residual_dimension(model, factors)
    scores, loadings = factors.scores @ rotation, rotation.T @ loadings
    return PublishedFit(raw, adjusted, scores, loadings, uniqueness, scale, everything, criterion)


def _working_residuals(
    table: FeatureBlocks, model: LinearModel, test: FTest
) -> tuple[Residuals, Bools]:
    null = test.pvalue > NULL_PVALUE
    # The authors centre all residuals, which removes the tested direction if that is the mean.
    return Residuals(table, model, null & (not model.tests_mean)), null


def _draw(null: Bools, statistic: Floats, rng: np.random.Generator) -> Bools:
    """A sample of the null features that does not depend on their order."""
    ranked = np.flatnonzero(null)[np.argsort(statistic[null])]
    drawn = np.zeros_like(null)
    drawn[rng.choice(ranked, min(len(ranked), _CRITERION_FEATURES), replace=False)] = True
    return drawn


def _dependence(sample: Residuals, models: dict[int, FactorModel]) -> Floats:
    named = Argument("criterion_genes", bare=True)
    if (size := sample.table.shape[1]) < 2:
        raise InputError((named, " must name at least two testable features."))
    check_size("The criterion's correlations", 8 * size**2, ("Give fewer ", named, "."))
    correlations = sample.correlations()
    loadings = sample.inner_products(np.hstack([fit.weights for fit in models.values()]))
    by_model = np.split(loadings, np.cumsum([0, *models])[:-1])
    return np.array([mean_dependence(correlations, part) for part in by_model])


def _adjusted_test(
    residuals: Residuals, factors: FactorModel, scale: Floats
) -> tuple[FTest, Floats]:
    """The plain test of the adjusted data, in the data's units, and the loadings."""
    model = residuals.model
    loadings = residuals.inner_products(factors.weights)
    arguments = [loadings, scale], model, factors.scores
    tested, rss = residuals.table.gather(_fit_adjusted, *arguments, label="Testing")
    return f_test(model, tested, rss / model.residual_df, model.residual_df), loadings


def _fit_adjusted(
    values: Floats, loadings: Floats, scale: Floats, model: LinearModel, scores: Floats
) -> tuple[Floats, Floats]:
    values -= np.dot(scores, loadings * scale)
    return model.subtract_fit(values), squares(values)


def _residual_dimension(model: LinearModel, factors: FactorModel) -> float:
    """‖I − Z* H⁻¹ Zᵀ P₁‖², without forming a samples × samples array."""
    scores, n = factors.scores, len(factors.scores)
    smoother = factors.weights / np.sqrt(n - 1)
    model.subtract_fit(smoother)
    return n - 2 * np.sum(scores * smoother) + np.sum((scores.T @ scores) * (smoother.T @ smoother))
