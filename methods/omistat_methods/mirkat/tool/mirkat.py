"""`tl.mirkat`."""

from typing import Any

import numpy as np

from omistat_containers.design import design_columns
from omistat_containers.errors import check_number
from omistat_containers.run_writer import write_run
from omistat_containers.runs import Variable
from omistat_containers.selection import Columns, Container, Mask, Missing, as_columns, select
from omistat_methods.common.public import tool
from omistat_methods.common.shuffling import MOST_REPLICATES
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, seeds
from omistat_methods.community.sources import (
    DEFAULT_KERNELS,
    Kernels,
    kernel_sources,
    needs_abundances,
)
from omistat_methods.mirkat.permutation.depth import excess_depth, thinned
from omistat_methods.mirkat.permutation.statistics import permutation_test, variance_shares
from omistat_methods.mirkat.results import wording
from omistat_methods.mirkat.tool import variables as v
from omistat_methods.mirkat.tool.inputs import centred_kernels, community_model
from omistat_methods.preprocessing.composition import read_composition


@tool
def mirkat(
    data: Container,
    test: str,
    *,
    adjust: Columns = None,
    formula: str | None = None,
    subject: str | None = None,
    kernels: Kernels = DEFAULT_KERNELS,
    n_permutations: int = 999,
    equalise_depth: bool = True,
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
    """Test whether the community as a whole is associated with a variable (MiRKAT, PERMANOVA).

    The table may hold counts or relative abundances.

    Parameters
    ----------
    test
        The metadata column to test: two or more groups, or numbers.
    subject
        The metadata column that names who was sampled, for repeated measures.
    kernels
        The distances to test: any of `"bray_curtis"`, `"jaccard"`, `"aitchison"`,
        `"unweighted_unifrac"` and `"weighted_unifrac"` (with a tree), or keys of `obsp`. Or a
        mapping from names to these or to your own distances, as DataFrames or scikit-bio distance
        matrices labelled by sample.
    n_permutations
        The number of permutations. No p-value is below 1 / (this + 1).
    equalise_depth
        If sequencing depth goes with the tested variable, take the p-values from a table in which
        the deeper samples are thinned.

    Returns
    -------
    None, or a copy if `copy`. `uns[key]["pvalue"]` is the omnibus p-value over the kernels, and
    `om.get.mirkat_df` has a row for each.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.microbiome(60, 40, n_changed=10)
    >>> om.tl.mirkat(adata, "group", adjust="age")
    >>> adata.uns["mirkat"]["pvalue"] < 0.05
    True
    """
    check_number("n_permutations", n_permutations, 1, MOST_REPLICATES, whole=True)
    runner, sources = Runner(n_jobs, executor), kernel_sources(kernels)
    thinning, shuffling = map(np.random.default_rng, seeds(rng, 2))

    columns = [*design_columns([test, *as_columns(adjust)], formula), *as_columns(subject)]
    selection = select(
        data,
        mod=mod,
        layer=layer,
        mask_obs=mask_obs,
        mask_var=mask_var,
        columns=columns,
        missing=missing,
    )
    # Sorted by id, so that the samples' order changes no permutation.
    selection = selection.take_samples(np.argsort(selection.samples.to_numpy(object)))
    model = community_model(selection.obs, test, as_columns(adjust), formula, subject)
    table = read_composition(selection) if needs_abundances(sources) else None

    matrices = centred_kernels(selection, sources, table)
    shares, pseudo_f = variance_shares(matrices, model.tested, model.covariates)

    excess = None
    if table is not None and equalise_depth:
        excess = excess_depth(table, model.tested, model.scheme, thinning)
        if excess is not None:
            matrices = centred_kernels(selection, sources, table, thinned(table, excess, thinning))
    pvalues, omnibus = permutation_test(matrices, model.scheme, n_permutations, shuffling, runner)

    variables: dict[Variable[Any], Any] = {
        v.OMNIBUS: omnibus,
        v.EXCHANGE: str(model.scheme.exchange),
        v.N_SUBJECTS: model.n_subjects,
        v.DEPTH_RATIO: 1.0 if excess is None else excess.max(),
        v.KERNEL: list(sources),
        v.KERNEL_SHARE: shares,
        v.KERNEL_PSEUDO_F: pseudo_f,
        v.KERNEL_PVALUE: pvalues,
    }
    return write_run(
        selection,
        variables,
        method=v.METHOD,
        question=model.question,
        key=key_added,
        copy=copy,
        findings=wording.findings,
        procedure=wording.procedure,
    )
