"""`tl.mirkats`, whose test `tl.survbal` runs too."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from omistat_containers.design import Reference
from omistat_containers.errors import (
    InputError,
    check_number,
    listing,
)
from omistat_containers.run_writer import write_run
from omistat_containers.selection import Columns, Container, Mask, Missing
from omistat_methods.common.public import tool
from omistat_methods.common.shuffling import MOST_REPLICATES
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, generator
from omistat_methods.community.sources import (
    DEFAULT_KERNELS,
    Community,
    Kernels,
    kernel_sources,
    needs_abundances,
    sample_distances,
)
from omistat_methods.preprocessing.zeros import Zeros
from omistat_methods.survbal import mirkat
from omistat_methods.survbal.regression import Regression
from omistat_methods.survbal.tool.cohort import Cohort, outcome_words, prepare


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
        needs_counts=needs_abundances(sources),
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


def community_variables(
    cohort: Cohort,
    sources: dict[str, Any],
    n_permutations: int,
    rng: Rng,
    runner: Runner,
    coefficients: Sequence[float] | None = None,
) -> dict[str, Any]:
    """Run MiRKAT-S, and name its results for storing."""
    labels = cohort.design.labels
    selection = cohort.selection.take_samples(cohort.rows)
    community = Community(selection, cohort.taxa, cohort.counts, lambda: cohort.logs)
    distances = sample_distances(community, sources)
    cox = Regression("cox", cohort.outcome, cohort.design.matrix)
    if coefficients is None:
        theta = cox.null_theta
    elif np.shape(coefficients) != (len(labels),):
        raise InputError(f"coefficients needs a number for each of: {listing(labels, 30)}.")
    else:
        for coefficient in coefficients:
            check_number("Each of coefficients", coefficient)
        theta = cox.theta_of(np.append(0.0, coefficients))
    test = mirkat.community_test(cox, theta, distances, n_permutations, rng, runner)
    columns = ("statistic", "pvalue", "pvalue_analytic", "pvalue_permutation")
    return {
        "community_pvalue": test.omnibus if n_permutations else test.cauchy,
        "community_pvalue_cauchy": test.cauchy,
        "community_permutations": n_permutations,
        "kernel": ("kernel", list(sources)),
        **{f"kernel_{name}": ("kernel", getattr(test, name)) for name in columns},
    }
