"""Turn a result into the values of the variables."""

from typing import Any

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.errors import warn
from omistat_containers.messages import Argument
from omistat_containers.runs import Variable
from omistat_methods.common.contrasts import contrast_variables
from omistat_methods.common.feature_tests import PI0, SIGNIFICANT, STATUS, is_significant
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.famt.factors.removal import NULL_PVALUE, FactorFit
from omistat_methods.famt.published.procedure import PublishedFit
from omistat_methods.famt.testing import null_share
from omistat_methods.famt.testing.reported import Reading, is_ambiguous, is_confounded
from omistat_methods.famt.testing.robust import RobustFit
from omistat_methods.famt.tool import variables as v
from omistat_methods.famt.tool.analysis import FamtResult, sample_scores
from omistat_methods.famt.tool.inputs import FamtInputs
from omistat_methods.famt.tool.options import FamtOptions
from omistat_methods.preprocessing.scale import SCALE_USED

_Values = dict[Variable[Any], Any]

_MOST_EIGENVALUES = 1000


def run_variables(inputs: FamtInputs, result: FamtResult, options: FamtOptions) -> _Values:
    """Everything but the adjusted layer. Most cover the candidate features only."""
    estimate = _pi0(result, options.pi0_method)
    assumed = options.pi0 or (1.0 if isinstance(result.fit, RobustFit) else estimate[PI0])
    return {
        **_tests(inputs, result, assumed, options.fdr),
        **_factors(inputs, result),
        **_diagnostics(result.fit),
        **_preparation(inputs),
        **estimate,
        STATUS: inputs.status(result.reported.test.pvalue),
        v.REPORTED_TEST: str(result.reported.reading),
    }


def _pi0(result: FamtResult, method: str) -> _Values:
    """The estimated share of null features, and the curve that it was read from.

    Confirmed p-values are far from uniform, so then the larger of two estimates is given.
    """
    tests = {v.REPORTED: result.reported.test}
    if result.reported.reading == Reading.CONFIRMED:
        tests = {v.RAW: result.fit.raw, v.FACTOR_ADJUSTED: result.fit.adjusted}
    estimates = [
        _pi0_estimate(test.pvalue[~np.isnan(test.pvalue)], method) | {v.PI0_FROM: at.pvalue.name}
        for at, test in tests.items()
    ]
    return max(estimates, key=lambda estimate: estimate[PI0])


def _pi0_estimate(pvalues: Floats, method: str) -> _Values:
    if method == "density":
        density = null_share.convex_density(pvalues)
        grid = null_share.DENSITY_GRID.copy()
        return {PI0: density[-1], v.PVALUE_GRID: grid, v.PVALUE_DENSITY: density}
    shares = null_share.tail_shares(pvalues)
    return {
        PI0: null_share.smoother_pi0(shares),
        v.CUTOFF: null_share.CUTOFFS.copy(),
        v.PI0_AT_CUTOFF: shares,
        v.PI0_SPLINE: null_share.smoothed_shares(shares),
    }


def _tests(inputs: FamtInputs, result: FamtResult, pi0: float, fdr: float) -> _Values:
    """The reported test, and beside it those with and without factors."""
    if pi0 == 0:
        warn(
            "The estimated share of null features is 0, so every q-value is 0.",
            ("Choose ", Argument("pi0", 1), "."),
        )
    chosen, fit, labels = result.reported.test, result.fit, inputs.question.labels
    own = None
    if len(labels) > 1:
        each = chosen.effect_pvalue
        own = each, pi0 * np.column_stack([adjust_pvalues(column) for column in each.T])
    variables = contrast_variables(
        v.REPORTED.effect,
        chosen.effect,
        axis_label="Effect" if inputs.scale.name == "as_is" else "log₂ fold change",
        labels=labels,
        limits=result.reported.limits,
        tests=own,
        n_main=inputs.question.n_main,
    )
    for at, test in {v.REPORTED: chosen, v.RAW: fit.raw, v.FACTOR_ADJUSTED: fit.adjusted}.items():
        variables[at.effect], variables[at.statistic] = test.effect, test.statistic
        variables[at.pvalue], variables[at.qvalue] = test.pvalue, pi0 * adjust_pvalues(test.pvalue)
    significant = is_significant(variables[v.REPORTED.qvalue], fdr)
    return variables | {SIGNIFICANT: significant, v.PI0_USED: pi0}


def _factors(inputs: FamtInputs, result: FamtResult) -> _Values:
    """The factor model, with what scoring new samples needs."""
    fit, steady = result.fit, result.fit.informative
    common = fit.loadings**2 @ steady
    null = fit.adjusted.pvalue > NULL_PVALUE if result.controls is None else result.controls
    return {
        v.N_FACTORS: fit.n_factors,
        v.FACTOR: v.factor_names(fit.n_factors),
        v.SCORES: sample_scores(inputs, fit),
        v.LOADINGS: fit.loadings.T,
        v.UNIQUENESS: fit.uniqueness,
        v.FEATURE_SCALE: fit.scale,
        v.CENTRE: inputs.plain.mean - fit.scores.mean(axis=0) @ fit.loadings * fit.scale,
        v.SCORES_SAMPLES: null & steady,
        v.VARIANCE_SHARE: common / (common.sum() + fit.uniqueness[steady].sum()),
        v.R2_WITH_TEST: inputs.question.model.overlap(fit.scores),
    }


def _diagnostics(fit: FactorFit) -> _Values:
    """What the procedure estimated on the way."""
    if isinstance(fit, PublishedFit):
        return {v.CRITERION: fit.criterion}
    assert isinstance(fit, RobustFit)
    return {
        v.EIGENVALUES: fit.eigenvalues[:_MOST_EIGENVALUES].copy(),
        v.EIGENVALUE_THRESHOLD: fit.threshold,
        v.PRIOR_DF: fit.prior_df,
        v.OVERFIT: fit.overfit,
        v.ASSOCIATION_PVALUE: fit.overlap.association_pvalue,
        v.ALIGNMENT_PVALUE: fit.overlap.alignment_pvalue,
        v.BULK_INFLATION: fit.overlap.inflation,
        v.INFLATION: fit.overlap.inflation if is_confounded(fit) else 1.0,
        v.DISCOVERY_R2: fit.discovery_r2,
        v.AMBIGUOUS: is_ambiguous(fit),
        v.CENTRED: fit.centred,
    }


def _preparation(inputs: FamtInputs) -> _Values:
    """What was done to the values before the fit."""
    variables: _Values = {
        SCALE_USED: inputs.scale.name,
        v.N_SUBJECTS: inputs.question.n_subjects,
        v.MERGED_SUBJECTS: inputs.question.rows is not None,
        v.HAS_GAPS: inputs.has_gaps,
    }
    if inputs.scale.size_factors is not None:
        variables[v.SIZE_FACTOR] = inputs.scale.size_factors
    if inputs.absent.any():
        variables[v.ABSENT_FROM] = inputs.absent_from()
    return variables
