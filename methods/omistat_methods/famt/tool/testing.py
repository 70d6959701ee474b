"""`tl.famt`."""

from typing import Any, Literal

import numpy as np

from omistat_containers.design import Reference, build_design, design_columns
from omistat_containers.errors import InputError, check_choice, check_number, check_size
from omistat_containers.hypothesis import Contrast, build_hypothesis, contrast_columns
from omistat_containers.run_writer import write_run
from omistat_containers.runs import FEATURE, SAMPLE
from omistat_containers.selection import Columns, Container, Mask, Missing, as_columns, select
from omistat_methods.common.public import Mode, tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, generator
from omistat_methods.famt.blocks import Table
from omistat_methods.famt.factors import FactorFit, subtract_factors
from omistat_methods.famt.linear_model import LinearModel, survey
from omistat_methods.famt.overlap import Reported, choose_test
from omistat_methods.famt.published import fit_published
from omistat_methods.famt.robust import fit_robust
from omistat_methods.famt.tool import variables as stored
from omistat_methods.famt.tool.inputs import feature_status, named_features

_MOST_CANDIDATES = 100


@tool
def famt(
    data: Container,
    test: Columns = None,
    *,
    adjust: Columns = None,
    contrast: Contrast = None,
    reference: Reference = None,
    formula: str | None = None,
    n_factors: int | None = None,
    overlap: Literal["confounding", "biology"] | None = None,
    control_genes: Mask = None,
    mode: Mode = "robust",
    fdr: float = 0.05,
    pi0: float | None = None,
    pi0_method: Literal["smoother", "density"] = "smoother",
    max_factors: int = 8,
    tolerance: float = 1e-3,
    criterion_genes: Mask = None,
    store_adjusted: bool = False,
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    mask_var: Mask = None,
    missing: Missing = "raise",
    key_added: str | None = None,
    copy: bool = False,
    rng: Rng = 0,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Test every feature against a variable, after removing hidden factors (FAMT).

    For roughly normal values, such as log expression, in independent samples. Hidden factors
    correlate the tests, which costs power and makes the share of false discoveries erratic.

    Parameters
    ----------
    test
        The metadata column or columns to test. Without one, the test is that the mean is 0, as
        for paired differences or log ratios.
    contrast
        `(column, level, level)` to compare the first level with the second, or a matrix with a
        row for each combination of coefficients to test.
    n_factors
        The number of factors. By default it is chosen from the data.
    overlap
        How to read factors that overlap the tested variable, which the data cannot decide.
        `"confounding"` (batches) reports the factor-adjusted test; `"biology"` (randomised
        designs, tumour against normal) the raw one. By default a feature must pass both, and
        statistics that a confounder too weak to remove has inflated are rescaled.
    control_genes
        Features known to be unaffected, given like `mask_var`. They settle the overlap, and the
        factor-adjusted test is reported.
    pi0
        The share of null features that q-values assume. By default 1 (Benjamini-Hochberg), or
        in published mode the estimate.
    pi0_method
        How the share of null features is estimated.
    max_factors
        Published mode: the largest number of factors to consider.
    tolerance
        Published mode: the mean squared change in uniqueness at which the EM fit stops.
    criterion_genes
        Published mode: the features on which the number of factors is chosen, given like
        `mask_var`. By default a random 1,000 of those that look null.
    store_adjusted
        Also store the data with the factors removed, as a layer. Published mode divides each
        feature by its residual standard deviation, as the authors do.

    Returns
    -------
    None, or a copy if `copy`. `om.get.famt_df` gives the table. Sets:

    `varm[key]`
        Effects, 95% limits, p-values, q-values and `status`.
    `obsm[key]`, `varm[key + "__loadings"]`
        Factor scores (samples × factors) and standardised loadings (features × factors).
    `layers[key]`
        The adjusted data, with `store_adjusted=True`.
    `uns[key]`
        `n_factors`, `pi0` (the estimate), `reported_test` and the diagnostics.

    References
    ----------
    Friguet, Kloareg and Causeur (2009), JASA 104:1406-1415.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.factor_expression(n_samples=40, n_features=500, n_factors=2)
    >>> om.tl.famt(adata, "group")
    >>> adata.uns["famt"]["n_factors"]
    2
    >>> hits = om.get.famt_df(adata).query("significant")
    """
    _check_options(mode, overlap, control_genes, criterion_genes)
    check_choice("pi0_method", pi0_method, ("smoother", "density"))
    check_number("fdr", fdr, 0, 1, exclusive=True)
    check_number("pi0", 1 if pi0 is None else pi0, 0.001, 1)
    check_number("n_factors", 0 if n_factors is None else n_factors, 0, whole=True)
    check_number("max_factors", max_factors, 1, _MOST_CANDIDATES, whole=True)
    check_number("tolerance", tolerance, 0, exclusive=True)
    runner, random = Runner(n_jobs, executor), generator(rng)
    tests, covariates, compared = as_columns(test), as_columns(adjust), contrast_columns(contrast)
    terms = [*tests, *covariates]
    terms += [name for name in compared if name not in terms]
    selection = select(
        data,
        mod=mod,
        layer=layer,
        mask_obs=mask_obs,
        mask_var=mask_var,
        columns=design_columns(terms, formula),
        missing=missing,
    )
    n, m = selection.matrix.shape
    if n < 2:
        raise InputError("Too few samples: a test needs at least 2. Check the table and mask_obs.")
    if store_adjusted:
        check_size("The adjusted layer", 8 * n * selection.adata.n_vars, "Drop store_adjusted.")
    design = build_design(
        selection.obs, terms, reference=reference, formula=formula, categorical=compared
    )
    if tests or contrast is not None:
        hypothesis = build_hypothesis(design, tests, contrast)
        gamma, contrasts, question = hypothesis.gamma, hypothesis.labels, hypothesis.question
    else:
        others = ", ".join(term.name for term in design.terms)
        gamma, contrasts = None, ("mean vs 0",)
        question = contrasts[0] + (others and f", adjusted for {others}")
    model = LinearModel.build(design.matrix, gamma)

    table = Table(selection.matrix, runner)
    found = survey(table, model)
    status = feature_status(selection, found)
    tested = np.asarray(status == "tested")
    controls = named_features(selection, control_genes, "control_genes", tested)
    sampled = named_features(selection, criterion_genes, "criterion_genes", tested)
    problem = table.take(tested), model, found.projection.take(tested), n_factors
    fit: FactorFit
    variables: dict[str, Any]
    if mode == "robust":
        fit = fit_robust(*problem, controls)
        variables = stored.robust_variables(fit)
        reported = choose_test(fit, "confounding" if controls is not None else overlap)
    else:
        fit = fit_published(
            *problem,
            max_factors=max_factors,
            tolerance=tolerance,
            criterion_features=sampled,
            rng=random,
        )
        variables = {"criterion": ("candidate", fit.criterion)}
        reported = Reported.plain("factor_adjusted", fit.adjusted)

    variables |= stored.pi0_variables(fit, reported, pi0_method)
    assumed = pi0 or (1.0 if mode == "robust" else variables["pi0"])
    variables |= stored.outcome_variables(fit, reported, contrasts=contrasts, pi0=assumed, fdr=fdr)
    variables |= stored.factor_variables(fit, model, found.projection.mean[tested], controls)
    variables = stored.with_untested(variables, tested)
    variables |= {
        "status": (FEATURE, status),
        "reported_test": reported.name,
        "tested_column": ("tested_column", np.array(compared or tests, object)),
        "model_column": ("model_column", np.array(selection.obs.columns, object)),
    }
    if store_adjusted:
        scale, loadings = np.ones(m), np.zeros((fit.n_factors, m))
        scale[tested], loadings[:, tested] = fit.scale, fit.loadings
        adjusted = subtract_factors(table, fit.scores, loadings * scale)
        if mode == "published" and fit.n_factors:
            adjusted /= scale
        variables["adjusted"] = (SAMPLE, FEATURE), adjusted
    return write_run(
        selection, variables, method="famt", question=question, key=key_added, copy=copy
    )


def _check_options(mode: str, overlap: str | None, controls: Mask, criterion_genes: Mask) -> None:
    check_choice("overlap", overlap, (None, "confounding", "biology"))
    if mode == "published" and (overlap is not None or controls is not None):
        raise InputError('overlap and control_genes need mode="robust". Leave them or mode out.')
    if mode == "robust" and criterion_genes is not None:
        raise InputError('criterion_genes needs mode="published". Leave it out, or set the mode.')
    if overlap == "biology" and controls is not None:
        raise InputError('control_genes settle the overlap. Leave them or overlap="biology" out.')
