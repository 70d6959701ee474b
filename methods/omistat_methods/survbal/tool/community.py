"""`tl.mirkats`, and the distances that it and `tl.survbal` test."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.design import Reference
from omistat_containers.errors import (
    InputError,
    check_number,
    check_size,
    listing,
    optional_import,
    unknown,
)
from omistat_containers.matrix import Matrix
from omistat_containers.run_writer import write_run
from omistat_containers.selection import Columns, Container, Mask, Missing, as_columns, check_unique
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, generator
from omistat_methods.preprocessing.zeros import Zeros
from omistat_methods.survbal import mirkat
from omistat_methods.survbal.regression import Regression
from omistat_methods.survbal.tool.cohort import MOST_REPLICATES, Cohort, outcome_words, prepare

Kernels: TypeAlias = Columns | Mapping[str, Any]

DEFAULT_KERNELS = ("bray_curtis", "jaccard")
_UNIFRAC = ("unweighted_unifrac", "weighted_unifrac")
_BUILT_IN = (*DEFAULT_KERNELS, "aitchison", *_UNIFRAC)
_SQUARE_WORK_ARRAYS = 6


@tool
def mirkats(
    data: Container,
    time: str,
    event: str,
    *,
    kernels: Kernels = DEFAULT_KERNELS,
    event_value: str | int | None = None,
    adjust: Columns = None,
    reference: Reference = None,
    formula: str | None = None,
    coefficients: Sequence[float] | None = None,
    strata: Columns = None,
    entry: str | None = None,
    zeros: Zeros = "gbm",
    min_prevalence: float = 0.1,
    min_abundance: float = 0.0,
    n_permutations: int = 999,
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
    """Test whether the community as a whole is associated with a time to event (MiRKAT-S).

    Parameters
    ----------
    time, event, event_value, strata, entry, min_prevalence, min_abundance
        As in `om.tl.survbal`. Competing events count as censored.
    kernels
        The distances to test: any of `"bray_curtis"`, `"jaccard"`, `"aitchison"`,
        `"unweighted_unifrac"` and `"weighted_unifrac"` (with a Newick tree in `uns["tree"]`), or
        keys of `obsp`. Or a mapping from names to these or to your own distances, as DataFrames
        or scikit-bio distance matrices labelled by sample.
    coefficients
        Log hazard ratios of the covariates, to use instead of estimating them.
    zeros
        The zero replacement for the Aitchison distance.
    n_permutations
        0 gives analytic p-values only.

    Returns
    -------
    None, or a copy if `copy`. `om.get.mirkats_df` has a row per kernel. `uns[key]` holds
    `pvalue`, the permutation omnibus over the kernels (the Cauchy one without permutations), and
    `community_pvalue_cauchy`.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.survival(60, 20)
    >>> om.tl.mirkats(adata, "time", "event", kernels=["bray_curtis", "aitchison"])
    >>> list(om.get.mirkats_df(adata).index)
    ['bray_curtis', 'aitchison']
    """
    check_number("n_permutations", n_permutations, 0, MOST_REPLICATES, whole=True)
    runner, random, sources = Runner(n_jobs, executor), generator(rng), kernel_sources(kernels)
    cohort = prepare(
        data,
        time,
        event,
        event_value=event_value,
        censor_value=None,
        entry=entry,
        strata=strata,
        competing=False,
        adjust=adjust,
        reference=reference,
        formula=formula,
        zeros=zeros,
        min_prevalence=min_prevalence,
        min_abundance=min_abundance,
        needs_counts=any(isinstance(s, str) and s in _BUILT_IN for s in sources.values()),
        mod=mod,
        layer=layer,
        mask_obs=mask_obs,
        mask_var=mask_var,
        missing=missing,
    )
    variables = community_variables(cohort, sources, n_permutations, random, runner, coefficients)
    variables |= {
        "pvalue": variables["community_pvalue"],
        "n_events": cohort.outcome.event.sum(),
        "n_taxa": len(cohort.columns),
    }
    question = f"community and {outcome_words(time, event, event_value, cohort.design)}"
    return write_run(
        cohort.selection, variables, method="mirkats", question=question, key=key_added, copy=copy
    )


def kernel_sources(kernels: Kernels) -> dict[str, Any]:
    """By name, a distance's name or the user's matrix."""
    if isinstance(kernels, Mapping):
        sources = {str(name): source for name, source in kernels.items()}
    elif hasattr(kernels, "shape") and len(getattr(kernels, "shape", ())) == 2:
        sources = {"distances": kernels}
    else:
        listed = enumerate(as_columns(kernels), 1)
        sources = {s if isinstance(s, str) else f"distances {k}": s for k, s in listed}
    if not sources:
        raise InputError(f"kernels is empty. Choose from: {listing(_BUILT_IN)}.")
    return sources


def community_variables(
    cohort: Cohort,
    sources: dict[str, Any],
    n_permutations: int,
    rng: Rng,
    runner: Runner,
    coefficients: Sequence[float] | None = None,
) -> dict[str, Any]:
    """Run MiRKAT-S, and name its results for storing."""
    n, labels = len(cohort.outcome), cohort.design.labels
    n_bytes = 8 * n * n * (2 * len(sources) + _SQUARE_WORK_ARRAYS)
    check_size(f"MiRKAT-S on {n:,} samples", n_bytes, "Use fewer samples or kernels.")
    cox = Regression("cox", cohort.outcome, cohort.design.matrix)
    if coefficients is None:
        theta = cox.null_theta
    elif np.shape(coefficients) != (len(labels),):
        raise InputError(f"coefficients needs a number for each of: {listing(labels, 30)}.")
    else:
        for coefficient in coefficients:
            check_number("Each of coefficients", coefficient)
        theta = cox.theta_of(np.append(0.0, coefficients))
    distances = [_distances(cohort, name, source) for name, source in sources.items()]
    test = mirkat.community_test(cox, theta, distances, n_permutations, rng, runner)
    columns = ("statistic", "pvalue", "pvalue_analytic", "pvalue_permutation")
    return {
        "community_pvalue": test.omnibus if n_permutations else test.cauchy,
        "community_pvalue_cauchy": test.cauchy,
        "community_permutations": n_permutations,
        "kernel": ("kernel", list(sources)),
        **{f"kernel_{name}": ("kernel", getattr(test, name)) for name in columns},
    }


def _distances(cohort: Cohort, name: str, source: Any) -> Floats:
    adata = cohort.selection.adata
    if not isinstance(source, str):
        return _checked(name, _aligned(cohort, name, source))
    if source in _UNIFRAC:
        return _unifrac(cohort, weighted=source == "weighted_unifrac")
    if source == "aitchison":
        return mirkat.aitchison(cohort.logs)
    if source in DEFAULT_KERNELS:
        return (mirkat.jaccard if source == "jaccard" else mirkat.bray_curtis)(cohort.counts)
    if source not in adata.obsp:
        raise unknown("kernel", source, [*_BUILT_IN, *adata.obsp])
    rows = cohort.selection.matrix.rows[cohort.rows]
    return _checked(name, Matrix(adata.obsp[source], rows, rows).dense())


def _aligned(cohort: Cohort, name: str, source: Any) -> Floats:
    frame = source.to_data_frame() if hasattr(source, "to_data_frame") else source
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"The distances {name!r} have no sample ids, so their order is unknown. "
            "Pass a DataFrame labelled by sample, or put the matrix in obsp and pass its key."
        )
    frame = frame.rename(index=str, columns=str)
    for ids in (frame.index, frame.columns):
        check_unique(ids, "sample")
        if len(absent := cohort.samples.difference(ids)):
            raise InputError(
                f"The distances {name!r} lack {listing(absent)}. "
                "Add these samples, or leave them out with mask_obs=."
            )
    chosen = frame.loc[cohort.samples, cohort.samples]
    return chosen.apply(pd.to_numeric, errors="coerce").to_numpy(float)


def _checked(name: str, distances: Floats) -> Floats:
    if not np.isfinite(distances).all():
        fault = "have missing or infinite values"
    elif distances.min() < -(slack := 1e-6 * np.abs(distances).max()):
        fault = "have negative values"
    elif np.diag(distances).max() > slack:
        fault = "are not zero on the diagonal, as if they were similarities"
    elif np.abs(distances - distances.T).max() > slack:
        fault = "are not symmetric"
    else:
        return distances
    raise InputError(f"The distances {name!r} {fault}. Pass a full matrix of distances.")


def _unifrac(cohort: Cohort, *, weighted: bool) -> Floats:
    newick = cohort.selection.adata.uns.get("tree")
    if not isinstance(newick, str):
        raise InputError('UniFrac needs a tree: pass tree= to om.io.read, or set uns["tree"].')
    skbio = optional_import("skbio", extra="trees", purpose="UniFrac")
    try:
        tree = skbio.TreeNode.read(io.StringIO(newick), "newick", convert_underscores=False)
    except (skbio.io.NewickFormatError, ValueError) as error:
        raise InputError(f'uns["tree"] is not a tree in Newick format: {error}') from error
    tips = pd.Index([tip.name for tip in tree.tips()])
    check_unique(tips[tips.isin(cohort.taxa)], "tree tip")
    if len(absent := cohort.taxa.difference(tips)):
        raise InputError(
            f"The tree lacks {listing(absent)}. Add them, or leave them out with mask_var=."
        )
    tree = tree.shear(list(cohort.taxa))
    lengths = [node.length for node in tree.traverse(include_self=False)]
    if None in lengths or min(lengths) < 0 or not any(lengths):
        raise InputError("UniFrac needs a length, not negative, on every branch of the tree.")
    tree.length = 0.0
    metric, options = ("weighted_unifrac", {"normalized": True}) if weighted else (_UNIFRAC[0], {})
    counts, taxa = cohort.counts.astype(np.int64), list(cohort.taxa)
    # scikit-bio's own validation would refuse a root with three children; the checks are above.
    return skbio.diversity.beta_diversity(
        metric, counts, taxa=taxa, tree=tree, validate=False, **options
    ).data
