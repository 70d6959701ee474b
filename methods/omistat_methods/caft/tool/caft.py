"""`tl.caft`."""

import functools
from collections.abc import Sequence

from omistat_containers.design import Reference
from omistat_containers.hypothesis import Contrast, contrast_columns
from omistat_containers.selection import Columns, Container, Mask, Missing, as_columns
from omistat_methods.caft.gehan.score_test import Score
from omistat_methods.caft.results import wording
from omistat_methods.caft.tool.inputs import select_samples
from omistat_methods.caft.tool.options import CaftModel, CaftQuestion, PublishedOptions
from omistat_methods.caft.tool.running import cohort_estimate, store_test
from omistat_methods.caft.tool.variables import EFFECT_AXIS, LOG2FC
from omistat_methods.common.multiple_testing import Correction
from omistat_methods.common.pooling.run import write_pooled
from omistat_methods.common.public import Mode, only_in, tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner


@tool
@only_in("published", ["regularize"])
@only_in("robust", ["cohort"])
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
    cohort: str | None = None,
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
    """Find differentially abundant taxa, in counts or relative abundances.

    A zero means "below detection", so there is no pseudocount, and each taxon is compared with the
    typical taxon. That model is CAFT's. The default test is omistat's own: it thins the samples,
    on paper, until the typical taxon is equally easy to see in all of them, and asks which taxa
    are still easier to see in some. `mode="published"` is the authors' rank regression.

    Parameters
    ----------
    test
        The metadata (`obs`) column to test, or several to test jointly. Each pair of a column's
        levels gets its own test too.
    contrast
        `(column, level, other level)` to compare two levels, or a matrix Γ to test Γβ = b. Γ has
        a column for each coefficient of `test`, or of `test` and then `adjust`.
    null
        The null value b, on the scale of β (−log10 abundance). By default the typical taxon's.
    subject
        The column that identifies individuals, if some were sampled more than once.
    library_size
        The column with each sample's total reads, to turn proportions into counts. Only the
        published mode needs that.
    min_prevalence
        Test the taxa that are present in more than this share of samples.
    correction
        The adjustment for multiple testing.
    score
        Published mode: how the score's variance is estimated. The others are liberal in
        unbalanced groups.
    intervals
        Published mode: add 95% confidence intervals. The default mode always gives them.
    n_boot
        Published mode: bootstrap replicates, for further p-values that hold with few taxa.
    keep_replicates
        Published mode: store the bootstrap's replicates.
    residuals
        Published mode: store the martingale residuals, taxa × samples × coefficients.
    regularize
        Published mode: add the small ridge that makes every fit unique.
    rng
        The bootstrap's seed or NumPy Generator. Nothing else is random.

    Returns
    -------
    None, or a copy if `copy`. :func:`omistat.get.caft_df` gives the table. The slots are:

    - `varm[key]`: `log2fc`, `se`, `lower`, `upper`, `pvalue`, `qvalue`, `significant`, `status`,
      `n_present`, `statistic`, `weight` and each score's `z`. With several contrasts, what
      belongs to each is in `varm[key + "__log2fc"]`, `varm[key + "__contrast_pvalue"]` and so on.
    - `uns[key]`: `table_kind`, and `b`, the change that unchanged taxa were taken to have.
    - In published mode, `varm[key + "__coef"]` and `varm[key + "__coef_null"]` hold the
      unrestricted and restricted β, and `uns[key]` also `gamma` and `median`.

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
    tested, covariates, compared = as_columns(test), as_columns(adjust), contrast_columns(contrast)
    unnamed = [name for name in compared if name not in (*tested, *covariates)]
    variables = [*unnamed, *tested, *covariates]
    model = CaftModel(variables, reference, formula, library_size, min_prevalence, regularize, mode)
    question = CaftQuestion(tested, contrast, null, subject, fdr, correction)
    options = PublishedOptions(score, intervals, n_boot, keep_replicates, residuals, rng)
    options.check(mode, question)
    runner = Runner(n_jobs, executor)
    selection = select_samples(
        data,
        model,
        subject,
        cohort,
        mod=mod,
        layer=layer,
        mask_obs=mask_obs,
        mask_var=mask_var,
        missing=missing,
    )
    if cohort is None:
        return store_test(selection, model, question, options, runner, key=key_added, copy=copy)
    return write_pooled(
        selection,
        cohort,
        functools.partial(cohort_estimate, model, question, covariates, runner),
        test=tested,
        adjust=covariates,
        reference=reference,
        contrast=contrast,
        fdr=fdr,
        correction=correction,
        effect_name=LOG2FC.name,
        axis_label=EFFECT_AXIS,
        method="caft",
        procedure=wording.procedure,
        key=key_added,
        copy=copy,
    )
