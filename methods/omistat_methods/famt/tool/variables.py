"""Turn a fit into the variables of a run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.errors import warn
from omistat_containers.runs import FEATURE, SAMPLE
from omistat_methods.common.feature_tests import effect_variables, per_contrast
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.famt import null_share
from omistat_methods.famt.factors import NULL_PVALUE, FactorFit
from omistat_methods.famt.linear_model import LinearModel
from omistat_methods.famt.overlap import Reported
from omistat_methods.famt.robust import RobustFit

FACTOR = "factor"
_MOST_EIGENVALUES = 1000


def factor_names(count: int) -> tuple[str, Array]:
    """The coordinate of the factor dimension."""
    return FACTOR, np.array([f"factor{k + 1}" for k in range(count)], object)


def pi0_variables(fit: FactorFit, reported: Reported, method: str) -> dict[str, Any]:
    """The estimated share of null features, and the curve that it was read from.

    The larger of two p-values is far from uniform, so then the larger of two estimates is given.
    """
    tests = {"pvalue": reported.test}
    if reported.name == "both":
        tests = {"pvalue_raw": fit.raw, "pvalue_factor_adjusted": fit.adjusted}
    estimates = [_pi0_estimate(t.pvalue, method) | {"pi0_from": name} for name, t in tests.items()]
    return max(estimates, key=lambda estimate: estimate["pi0"])


def _pi0_estimate(pvalues: Floats, method: str) -> dict[str, Any]:
    if method == "density":
        density = null_share.convex_density(pvalues)
        curve = {"pvalue_grid": null_share.DENSITY_GRID.copy(), "pvalue_density": density}
        return {"pi0": density[-1]} | {name: ("pvalue_grid", y) for name, y in curve.items()}
    shares = null_share.tail_shares(pvalues)
    curve = {
        "cutoff": null_share.CUTOFFS.copy(),
        "pi0_at_cutoff": shares,
        "pi0_spline": null_share.smoothed_shares(shares),
    }
    return {"pi0": null_share.smoother_pi0(shares)} | {n: ("cutoff", y) for n, y in curve.items()}


def outcome_variables(
    fit: FactorFit,
    reported: Reported,
    *,
    contrasts: Sequence[str],
    pi0: float,
    fdr: float,
) -> dict[str, Any]:
    """The reported test, and beside it those with and without factors."""
    if pi0 == 0:
        warn("The estimated share of null features is 0, so every q-value is 0. Pass pi0=1.")
    chosen, interval = reported.test, (reported.lower, reported.upper)
    variables = effect_variables(
        "effect", chosen.effect, axis_label="Effect", contrasts=contrasts, interval=interval
    )
    variables["statistic"] = FEATURE, chosen.statistic
    for suffix, test in {"": chosen, "_raw": fit.raw, "_factor_adjusted": fit.adjusted}.items():
        variables[f"pvalue{suffix}"] = FEATURE, test.pvalue
        variables[f"qvalue{suffix}"] = FEATURE, pi0 * adjust_pvalues(test.pvalue)
        if suffix:
            variables[f"effect{suffix}"] = per_contrast(test.effect)
            variables[f"statistic{suffix}"] = FEATURE, test.statistic
    return variables | {"significant": (FEATURE, variables["qvalue"][1] <= fdr), "pi0_used": pi0}


def factor_variables(
    fit: FactorFit, model: LinearModel, means: Floats, controls: Bools | None
) -> dict[str, Any]:
    """The factor model, with what scoring new samples needs."""
    common = np.einsum("kj,kj->k", fit.loadings, fit.loadings)
    null = fit.adjusted.pvalue > NULL_PVALUE if controls is None else controls
    return {
        "n_factors": fit.n_factors,
        FACTOR: factor_names(fit.n_factors),
        "scores": ((SAMPLE, FACTOR), fit.scores),
        "loadings": ((FEATURE, FACTOR), fit.loadings.T),
        "uniqueness": (FEATURE, fit.uniqueness),
        "scale": (FEATURE, fit.scale),
        "centre": (FEATURE, means - fit.scores.mean(axis=0) @ fit.loadings * fit.scale),
        "scores_samples": (FEATURE, null),
        "variance_share": (FACTOR, common / (common.sum() + fit.uniqueness.sum())),
        "r2_with_test": (FACTOR, model.overlap(fit.scores)),
    }


def robust_variables(fit: RobustFit) -> dict[str, Any]:
    """What the robust procedure estimated on the way."""
    return {
        "eigenvalues": ("component", fit.eigenvalues[:_MOST_EIGENVALUES].copy()),
        "eigenvalue_threshold": fit.threshold,
        "prior_df": fit.prior_df,
        "overfit": fit.overfit,
        "association_pvalue": fit.association_pvalue,
        "pi0_factor_adjusted": fit.adjusted_pi0,
        "inflation": fit.inflation,
        "discovery_r2": fit.discovery_r2,
        "ambiguous": fit.ambiguous,
    }


def with_untested(variables: dict[str, Any], tested: Bools) -> dict[str, Any]:
    """Give the untested features NaN or False."""
    if tested.all():
        return variables
    widened = dict(variables)
    for name, variable in variables.items():
        if isinstance(variable, tuple) and np.atleast_1d(variable[0])[0] == FEATURE:
            dims, values = variable
            blank = values.dtype != bool and np.nan
            widened[name] = dims, np.full((len(tested), *values.shape[1:]), blank)
            widened[name][1][tested] = values
    return widened
