"""Run either procedure on the inputs."""

from dataclasses import dataclass, replace

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_containers.errors import InputError
from omistat_methods.famt.factors.removal import FactorFit, subtract_factors
from omistat_methods.famt.model.scaled import on_scale
from omistat_methods.famt.model.weights import CountWeights, weigh_gaps
from omistat_methods.famt.published.procedure import fit_published
from omistat_methods.famt.testing.regressions import CompleteRegressions, WeightedRegressions
from omistat_methods.famt.testing.reported import Reading, Reported, choose_test
from omistat_methods.famt.testing.robust import RobustFit, fit_robust
from omistat_methods.famt.testing.undetected import either, floored_test
from omistat_methods.famt.tool.inputs import FamtInputs
from omistat_methods.famt.tool.options import FamtOptions

# Most of so many genes can be assumed not to change. A mask may pick a pathway, so it needs more.
_FEWEST_TO_CENTRE, _FEWEST_MASKED_TO_CENTRE = 50, 1000


@dataclass(frozen=True)
class FamtResult:
    """Of the candidate features."""

    fit: FactorFit
    reported: Reported
    controls: Bools | None = None


def analyse_robust(
    inputs: FamtInputs, options: FamtOptions, *, test_zeros: bool = True
) -> FamtResult:
    """The default procedure."""
    controls = inputs.named(options.control_genes, "control_genes")
    fit = fit_robust(_regressions(inputs), options.n_factors, controls, centred=_centres(inputs))
    raw, adjusted = fit.raw.beyond(options.min_effect), fit.adjusted.beyond(options.min_effect)
    fit = replace(fit, raw=raw, adjusted=adjusted)
    if test_zeros:
        fit = _with_zeros(inputs, fit, options.min_effect)
    if np.isnan(fit.raw.pvalue).all():
        raise InputError(
            "No feature has enough values in the groups compared to be tested.",
            "Check how missing values are written in the table.",
        )
    overlap = options.overlap if controls is None else "confounding"
    return FamtResult(fit, choose_test(fit, overlap, options.fdr), controls)


def analyse_published(
    inputs: FamtInputs, options: FamtOptions, rng: np.random.Generator
) -> FamtResult:
    """The authors' procedure."""
    fit = fit_published(
        inputs.table,
        inputs.question.model,
        inputs.plain,
        options.n_factors,
        max_factors=options.max_factors,
        tolerance=options.tolerance,
        criterion_features=inputs.named(options.criterion_genes, "criterion_genes"),
        rng=rng,
    )
    return FamtResult(fit, Reported.plain(Reading.ADJUSTED, fit.adjusted))


def sample_scores(inputs: FamtInputs, fit: FactorFit) -> Floats:
    """Samples × factors. Samples that were merged share their subject's scores."""
    rows = inputs.question.rows
    return fit.scores if rows is None else fit.scores[rows.codes]


def adjusted_values(inputs: FamtInputs, fit: FactorFit) -> Floats:
    """The selected features on their scale, less the factors."""
    m = len(inputs.candidates)
    scale, loadings = np.ones(m), np.zeros((fit.n_factors, m))
    scale[inputs.candidates], loadings[:, inputs.candidates] = fit.scale, fit.loadings
    table = on_scale(inputs.stored, inputs.scale)
    adjusted = subtract_factors(table, sample_scores(inputs, fit), np.nan_to_num(loadings * scale))
    if fit.n_factors and not isinstance(fit, RobustFit):  # as the authors do
        adjusted /= scale
    return adjusted


def _regressions(inputs: FamtInputs) -> CompleteRegressions | WeightedRegressions:
    table, model, plain = inputs.table, inputs.question.model, inputs.plain
    if inputs.sizes is not None:
        weights = CountWeights.fit(model, inputs.sizes, plain.mean, plain.rss / model.residual_df)
        return WeightedRegressions(table, model, plain, weights)
    if inputs.has_gaps:
        return WeightedRegressions(table, model, plain, weigh_gaps)
    return CompleteRegressions(table, model, plain)


def _centres(inputs: FamtInputs) -> bool:
    """Whether a change common to most genes is taken for composition bias."""
    masked = len(inputs.candidates) < inputs.selection.adata.n_vars
    enough = inputs.candidates.sum() >= (_FEWEST_MASKED_TO_CENTRE if masked else _FEWEST_TO_CENTRE)
    return bool(inputs.scale.name == "counts" and enough and not inputs.question.model.tests_mean)


def _with_zeros(inputs: FamtInputs, fit: RobustFit, min_effect: float) -> RobustFit:
    model, stored = inputs.question.model, inputs.stored.take(inputs.candidates)
    if inputs.scale.name != "log" or model.tests_mean:
        return fit
    has_zeros = stored.gather(_has_zeros, [], label="Finding zeros")[0]
    if not has_zeros.any():
        return fit
    table = on_scale(stored.take(has_zeros), inputs.scale, inputs.question.rows, zeros=True).held()
    raw, adjusted = (
        either(test, floored_test(table, model, scores).beyond(min_effect), has_zeros)
        for test, scores in [(fit.raw, None), (fit.adjusted, fit.scores)]
    )
    return replace(fit, raw=raw, adjusted=adjusted)


def _has_zeros(values: Floats) -> tuple[Bools]:
    return ((values == 0).any(axis=0),)
