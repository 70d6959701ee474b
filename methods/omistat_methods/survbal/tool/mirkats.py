"""`tl.mirkats`."""

from collections.abc import Sequence

from omistat_containers.design import Reference
from omistat_containers.errors import check_number
from omistat_containers.run_writer import write_run
from omistat_containers.selection import Columns, Container, Mask, Missing
from omistat_methods.common.docstrings import parameters_of
from omistat_methods.common.public import tool
from omistat_methods.common.shuffling import MOST_REPLICATES
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, generator
from omistat_methods.community.sources import (
    DEFAULT_KERNELS,
    Kernels,
    kernel_sources,
    needs_abundances,
)
from omistat_methods.preprocessing.zeros import Zeros
from omistat_methods.survbal.results import findings, procedure
from omistat_methods.survbal.tool import variables as v
from omistat_methods.survbal.tool.abundances import read_taxa
from omistat_methods.survbal.tool.inputs import keep_taxa, read_patients, select_samples
from omistat_methods.survbal.tool.options import SurvivalModel, TaxonFilter
from omistat_methods.survbal.tool.stages import community_stage
from omistat_methods.survbal.tool.survbal import survbal


@tool
@parameters_of(survbal)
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
    event_value
        The value of `event` that is the event. Needed unless the column is 0/1 or boolean.
        Competing events count as censored.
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
    survival = SurvivalModel(
        time, event, event_value, None, "cox", adjust, reference, formula, strata, entry
    )
    rule = TaxonFilter(min_prevalence, min_abundance, zeros)

    samples = select_samples(
        data, survival, mod=mod, layer=layer, mask_obs=mask_obs, mask_var=mask_var, missing=missing
    )
    table = read_taxa(samples) if needs_abundances(sources) else None
    patients = read_patients(table.selection if table else samples, survival)
    taxa = keep_taxa(table, rule) if table else None

    found = community_stage(patients, taxa, sources, n_permutations, random, runner, coefficients)
    found |= {
        v.PVALUE: found[v.COMMUNITY_PVALUE],
        v.N_EVENTS: patients.outcome.event.sum(),
        v.N_TAXA: 0 if taxa is None else len(taxa.columns),
    }
    return write_run(
        patients.selection,
        found,
        method="mirkats",
        question=f"community and {patients.words}",
        key=key_added,
        copy=copy,
        findings=findings.community_findings,
        procedure=procedure.community_procedure,
    )
