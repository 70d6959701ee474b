"""`tl.caft`, and the same in two steps."""

from collections.abc import Sequence

import numpy as np

from omistat_containers.design import Reference
from omistat_containers.errors import warn
from omistat_containers.hypothesis import Contrast, build_hypothesis, contrast_columns
from omistat_containers.run_writer import write_run
from omistat_containers.runs import FEATURE, read_run
from omistat_containers.selection import Columns, Container, Mask, Missing, as_columns
from omistat_methods.caft.analysis import estimate
from omistat_methods.caft.score_test import Score
from omistat_methods.caft.tool.study import build_study, spread_over
from omistat_methods.caft.tool.testing import Options, hypothesis_variables
from omistat_methods.common.docstrings import parameters_of
from omistat_methods.common.multiple_testing import Correction
from omistat_methods.common.public import Mode, tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner

_MODEL_ARGUMENTS = (
    "reference", "formula", "library_size", "min_prevalence", "regularize", "mode", "layer",
)  # fmt: skip


@tool
def caft(
    data: Container,
    test: Columns = None,
    *,
    adjust: Columns = None,
    reference: Reference = None,
    formula: str | None = None,
    contrast: Contrast = None,
    null: float | Sequence[float] | None = None,
    subject: str | None = None,
    library_size: str | None = None,
    min_prevalence: float = 0.05,
    fdr: float = 0.05,
    correction: Correction = "bh",
    score: Score = "rank",
    intervals: bool = False,
    n_boot: int = 0,
    keep_replicates: bool = False,
    residuals: bool = False,
    regularize: bool = True,
    correct_depth: bool | None = None,
    correct_skew: bool | None = None,
    mode: Mode = "robust",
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
    """Find differentially abundant taxa in a table of read counts.

    Each taxon gets a rank regression in which a zero means "below one read", so there is no
    pseudocount. Its effect is tested against the median effect of all taxa.

    Parameters
    ----------
    test
        The metadata (`obs`) column to test, or several to test jointly.
    contrast
        `(column, level, other level)` to compare two levels, or a matrix Γ to test Γβ = b. Γ has
        a column for each coefficient of `test`, or of `test` and then `adjust`.
    null
        The null value b, on the scale of β (−log10 abundance). By default the median over taxa.
    subject
        The column that identifies individuals, if some were sampled more than once.
    library_size
        The column with each sample's total reads. By default the sum over all taxa, from before
        any filter. With it, the table may hold proportions or percentages.
    min_prevalence
        Test the taxa that are present in more than this share of samples.
    correction
        The adjustment for multiple testing.
    score
        How the variance of the score is estimated. The others are liberal in unbalanced groups.
    intervals
        Add 95% confidence intervals of the log2 fold changes.
    n_boot
        Bootstrap replicates, for further p-values that hold with few taxa.
    keep_replicates
        Store the bootstrap's replicates.
    residuals
        Store the martingale residuals, taxa × samples × coefficients.
    regularize
        Add the small ridge that makes every fit unique.
    correct_depth
        Even out sequencing depth if it goes with the tested variable. On in robust mode.
    correct_skew
        Allow for a skewed variable or unbalanced groups in the p-value. On in robust mode.

    Returns
    -------
    None, or a copy if `copy`. :func:`omistat.get.caft_df` gives the table. The slots are:

    - `varm[key]`: `log2fc`, `statistic`, `z`, `pvalue`, `qvalue`, `significant`, `status` and
      `n_present`; on request `lower`, `upper` and the bootstrap's p- and q-values.
    - `varm[key + "__coef"]`, `varm[key + "__coef_null"]`: unrestricted and restricted β.
    - `obsm[key]`: `library_size`, and `share_of_reads` under the depth correction.
    - `uns[key]`: `gamma`, `b`, `median`, `depth_pvalue`, `depth_corrected`, `skew_corrected`.

    References
    ----------
    Satten GA, Li M, Zhao N (2025). bioRxiv, doi:10.1101/2025.11.26.690468.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.microbiome(n_samples=100, n_taxa=60, fold_change=8)
    >>> table = adata.om.caft("group", adjust="sex").om.caft_df()
    >>> bool(adata.var.loc[table["pvalue"].idxmin(), "changed"])
    True
    """
    options = Options(
        null, score, correction, fdr, n_boot, keep_replicates, intervals, residuals, subject,
        correct_depth, correct_skew, rng,
    )  # fmt: skip
    runner = Runner(n_jobs, executor)
    variables, compared = [*as_columns(test), *as_columns(adjust)], contrast_columns(contrast)
    study = build_study(
        data,
        [*(name for name in compared if name not in variables), *variables],
        reference=reference,
        formula=formula,
        categorical=compared,
        subject=subject,
        library_size=library_size,
        min_prevalence=min_prevalence,
        regularize=regularize,
        mode=mode,
        mod=mod,
        layer=layer,
        mask_obs=mask_obs,
        mask_var=mask_var,
        missing=missing,
    )
    hypothesis = build_hypothesis(study.design, as_columns(test), contrast)
    return write_run(
        study.selection,
        hypothesis_variables(study, hypothesis, options, runner, known=None),
        method="caft",
        question=hypothesis.question,
        key=key_added,
        copy=copy,
    )


@tool
@parameters_of(caft)
def caft_estimate(
    data: Container,
    covariates: Columns = None,
    *,
    reference: Reference = None,
    formula: str | None = None,
    library_size: str | None = None,
    min_prevalence: float = 0.05,
    regularize: bool = True,
    mode: Mode = "robust",
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    mask_var: Mask = None,
    missing: Missing = "raise",
    key_added: str | None = None,
    copy: bool = False,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Fit CAFT's model once, for :func:`caft_test` to test many hypotheses on.

    Parameters
    ----------
    covariates
        All the metadata (`obs`) columns of the model.

    Returns
    -------
    None, or a copy if `copy`. `varm[key]` gets `status` and `n_present`, and
    `varm[key + "__coef"]` the coefficients β, which act on −log10 abundance.
    """
    runner = Runner(n_jobs, executor)
    study = build_study(
        data,
        as_columns(covariates),
        reference=reference,
        formula=formula,
        categorical=[],
        subject=None,
        library_size=library_size,
        min_prevalence=min_prevalence,
        regularize=regularize,
        mode=mode,
        mod=mod,
        layer=layer,
        mask_obs=mask_obs,
        mask_var=mask_var,
        missing=missing,
    )
    seen, status = study.survey()
    fitted = status == "tested"
    coef, _ = estimate(study.counts.take(fitted), study.model, study.least_present, runner)
    status[fitted] = np.where(np.isnan(coef[:, 0]), "not_converged", "fitted")
    variables = {
        "status": (FEATURE, status),
        **study.fit_variables(seen, spread_over(fitted, coef)),
        "fingerprint": study.fingerprint(),
    }
    question = ", ".join(term.name for term in study.design.terms)
    return write_run(
        study.selection,
        variables,
        method="caft_estimate",
        question=question,
        key=key_added,
        copy=copy,
    )


@tool
@parameters_of(caft)
def caft_test(
    data: Container,
    test: Columns = None,
    *,
    contrast: Contrast = None,
    null: float | Sequence[float] | None = None,
    subject: str | None = None,
    fdr: float = 0.05,
    correction: Correction = "bh",
    score: Score = "rank",
    intervals: bool = False,
    n_boot: int = 0,
    keep_replicates: bool = False,
    residuals: bool = False,
    correct_depth: bool | None = None,
    correct_skew: bool | None = None,
    key: str | None = None,
    mod: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    rng: Rng = 0,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Test a hypothesis on the fit of :func:`caft_estimate`, adjusting for its other covariates.

    The results equal :func:`caft`'s. A hypothesis that triggers the depth correction refits.

    Parameters
    ----------
    key
        The key of the fit. Needed only to choose among several.
    key_added
        The key to store the test under; "caft" by default.

    Returns
    -------
    None, or a copy if `copy`. The slots are those of :func:`caft`.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.microbiome(n_samples=60, n_taxa=40).om.caft_estimate(["group", "sex"])
    >>> om.tl.caft_test(adata, "group", key_added="by_group")
    >>> om.tl.caft_test(adata, "sex", key_added="by_sex")
    >>> list(om.get.runs(adata)["key"])
    ['by_group', 'by_sex', 'caft_estimate']
    """
    options = Options(
        null, score, correction, fdr, n_boot, keep_replicates, intervals, residuals, subject,
        correct_depth, correct_skew, rng,
    )  # fmt: skip
    runner = Runner(n_jobs, executor)
    fit = read_run(data, key, mod=mod, methods=["caft_estimate"])
    model_arguments = {name: fit.params[name] for name in _MODEL_ARGUMENTS}
    features = fit.adata.var_names.isin(fit.features)
    study = build_study(
        data,
        as_columns(fit.params["covariates"]),
        categorical=contrast_columns(contrast),
        subject=subject,
        mod=fit.mod,
        mask_obs=list(fit.samples[fit.samples.isin(fit.adata.obs_names)]),
        mask_var=features,
        **model_arguments,
    )
    hypothesis = build_hypothesis(study.design, as_columns(test), contrast)
    known = fit["coef"][features] if study.fingerprint() == fit["fingerprint"] else None
    if known is None:
        warn(f"The data or their coding differ from those of {fit.key!r}, so they were refitted.")
    return write_run(
        study.selection,
        hypothesis_variables(study, hypothesis, options, runner, known),
        method="caft",
        question=hypothesis.question,
        key=key_added,
        copy=copy,
        params=model_arguments,
    )
