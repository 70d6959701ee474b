"""`tl.famt`."""

from typing import Literal

import numpy as np

from omistat_containers.design import Reference
from omistat_containers.errors import check_size
from omistat_containers.hypothesis import Contrast
from omistat_containers.messages import Argument
from omistat_containers.run_writer import write_run
from omistat_containers.selection import Columns, Container, Mask, Missing, as_columns, select
from omistat_methods.common.public import Mode, only_in, tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, generator
from omistat_methods.famt.results import methods_text, wording
from omistat_methods.famt.tool import variables as v
from omistat_methods.famt.tool.analysis import adjusted_values, analyse_published, analyse_robust
from omistat_methods.famt.tool.cohorts import pool_cohorts
from omistat_methods.famt.tool.inputs import check_for_published, read_inputs
from omistat_methods.famt.tool.options import FamtOptions, named_scale, refuse_with_cohort
from omistat_methods.famt.tool.question import ModelTerms, build_question
from omistat_methods.famt.tool.storing import run_variables
from omistat_methods.preprocessing.scale import Scale, ScaleName, choose_scale

_ROBUST_ONLY = ["subject", "cohort", "scale", "counts", "min_effect", "overlap", "control_genes"]


@tool
@only_in("robust", _ROBUST_ONLY)
@only_in("published", ["max_factors", "tolerance", "criterion_genes"])
def famt(
    data: Container,
    test: Columns = None,
    *,
    adjust: Columns = None,
    contrast: Contrast = None,
    reference: Reference = None,
    formula: str | None = None,
    subject: str | None = None,
    cohort: str | None = None,
    scale: ScaleName | None = None,
    counts: bool | None = None,
    min_effect: float = 0.0,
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

    For read counts, raw intensities or log values, with or without gaps. Hidden factors correlate
    the tests, which costs power and makes the share of false discoveries erratic.

    Parameters
    ----------
    test
        The metadata column or columns to test. Without one, the test is that the mean is 0, as
        for paired differences or log ratios.
    contrast
        `(column, level, level)` to compare the first level with the second, or a matrix with a
        row for each combination of coefficients to test.
    subject
        The metadata column that says which samples come from one subject. Samples are compared
        within subjects if the tested variable changes within them; otherwise subjects are compared.
    scale
        What the values are. By default it is recognised: `"counts"` (also estimated ones), `"log"`
        to take logs of raw intensities, or `"as_is"`. The summary says what was done.
    counts
        Short for the scale `"counts"` if true, or `"as_is"` if false.
    min_effect
        Test whether the effect is larger than this, as limma's `treat` does. For counts and
        intensities it is a log₂ fold change: 1 means twofold.
    n_factors
        The number of factors. By default it is chosen from the data.
    overlap
        How to read factors that overlap the tested variable, which the data cannot decide.
        `"confounding"` (batches) reports the factor-adjusted test; `"biology"` (randomised
        designs, tumour against normal) the raw one. By default only differences that the factors
        cannot explain are significant.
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
        Also store the data with the factors removed, as a layer, on the scale of the analysis.
        Published mode divides each feature by its residual standard deviation, as the authors do.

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
    options = FamtOptions(
        n_factors=n_factors,
        overlap=overlap,
        control_genes=control_genes,
        min_effect=min_effect,
        fdr=fdr,
        pi0=pi0,
        pi0_method=pi0_method,
        max_factors=max_factors,
        tolerance=tolerance,
        criterion_genes=criterion_genes,
    )
    scale, runner = named_scale(scale, counts), Runner(n_jobs, executor)
    terms = ModelTerms(as_columns(test), as_columns(adjust), contrast, reference, formula, subject)
    selection = select(
        data,
        mod=mod,
        layer=layer,
        mask_obs=mask_obs,
        mask_var=mask_var,
        columns=terms.columns(cohort),
        missing=missing,
    )
    if cohort is not None:
        refuse_with_cohort(
            min_effect=min_effect,
            pi0=pi0,
            pi0_method=pi0_method != "smoother",
            store_adjusted=store_adjusted,
        )
        return pool_cohorts(
            selection, cohort, terms, scale, options, runner, key=key_added, copy=copy
        )
    if store_adjusted:
        without = "Leave out ", Argument("store_adjusted", bare=True), "."
        check_size("The adjusted layer", 8 * np.prod(selection.adata.shape), without)

    question = build_question(selection.obs, terms)
    if mode == "robust":
        inputs = read_inputs(selection, question, choose_scale(selection, scale), runner)
        result = analyse_robust(inputs, options)
    else:
        inputs = read_inputs(selection, question, Scale("as_is"), runner)
        check_for_published(inputs)
        result = analyse_published(inputs, options, generator(rng))

    variables = run_variables(inputs, result, options)
    variables[v.TESTED_COLUMN] = np.array(terms.compared, object)
    variables[v.MODEL_COLUMN] = np.array(selection.obs.columns, object)
    if store_adjusted:
        variables[v.ADJUSTED] = adjusted_values(inputs, result.fit)
    return write_run(
        selection,
        variables,
        method="famt",
        question=question.text,
        key=key_added,
        copy=copy,
        tested=inputs.candidates,
        findings=wording.findings,
        procedure=methods_text.procedure,
    )
