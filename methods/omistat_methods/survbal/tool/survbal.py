"""`tl.survbal`."""

from omistat_containers.design import Reference
from omistat_containers.run_writer import write_run
from omistat_containers.selection import Columns, Container, Mask, Missing
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner
from omistat_methods.community.sources import DEFAULT_KERNELS, Kernels, kernel_sources
from omistat_methods.preprocessing.zeros import Zeros
from omistat_methods.survbal.balance.procedure import SearchRules, SizeRule
from omistat_methods.survbal.hazards.regression import Model
from omistat_methods.survbal.results import findings, procedure
from omistat_methods.survbal.tool import stages
from omistat_methods.survbal.tool import variables as v
from omistat_methods.survbal.tool.abundances import read_taxa
from omistat_methods.survbal.tool.inputs import (
    MOST_TAXA,
    deal_folds,
    keep_taxa,
    read_patients,
    select_samples,
)
from omistat_methods.survbal.tool.options import DEFAULT_FDR, Inference, SurvivalModel, TaxonFilter

_COMMUNITY_PERMUTATIONS = 999


@tool
def survbal(
    data: Container,
    time: str,
    event: str,
    *,
    event_value: str | int | None = None,
    censor_value: str | int | None = None,
    model: Model = "cox",
    adjust: Columns = None,
    reference: Reference = None,
    formula: str | None = None,
    strata: Columns = None,
    entry: str | None = None,
    zeros: Zeros = "gbm",
    min_prevalence: float = 0.1,
    min_abundance: float = 0.0,
    fdr: float = DEFAULT_FDR,
    adjust_depth: bool = True,
    stopping_pvalue: float = 0.15,
    selection: SizeRule = "min_decrement",
    selection_threshold: float = 0.15,
    max_size: int | None = None,
    sequential_test: bool = False,
    sequential_alpha: float = 0.25,
    n_permutations: int = 999,
    cv: int = 5,
    n_subsamples: int = 0,
    community_test: bool = True,
    kernels: Kernels = DEFAULT_KERNELS,
    alpha: float = 0.05,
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
    """Find the taxa that go with a time to event, test them, and fit a risk score (SurvBal).

    The *signature* gives each taxon a confidence and each sample a score, whose hazard ratio and
    predictions come from held-out samples. It is what to report. The authors' *balance*, the mean
    log abundance of one set of taxa minus that of another, is selected too, exactly as published;
    its search finds an impressive one even in noise.

    Parameters
    ----------
    time
        The `obs` column of follow-up times.
    event
        The `obs` column that says how follow-up ended.
    event_value
        The value of `event` that is the event. Needed unless the column is 0/1 or boolean.
    censor_value
        The value that means censored; any others are then competing events. By default 0 or
        "censored" if present, and otherwise everything but the event.
    model
        `"cox"` (Efron's ties; cause-specific if events compete), `"fine_gray"`, or the
        distribution of an accelerated failure time model.
    strata
        Columns whose groups each get their own baseline hazard (Cox and Fine-Gray).
    entry
        The column of times at which samples came under observation (Cox).
    zeros
        The zero replacement, as in `om.pp.replace_zeros`.
    min_prevalence
        Keep taxa present in at least this share of the samples.
    min_abundance
        Keep taxa with at least this mean relative abundance.
    fdr
        The expected share of wrong taxa among the significant ones.
    adjust_depth
        Adjust the test, the confidences and the hazard ratio for sequencing depth, which decides
        what is seen; and the score's weights too, if depth clearly predicts the outcome.
    stopping_pvalue
        Stop adding taxa to the balance once the Wald p-value reaches this.
    selection
        The balance's size rule. `"min_decrement"` stops before the first taxon that lowers the Wald
        p-value by less than `selection_threshold`. `"min_pvalue"` takes the lowest on the whole
        path. `"cv"` takes the smallest size, possibly 0, within a standard error of the best
        cross-validated likelihood.
    selection_threshold
        The relative fall in the p-value that `"min_decrement"` asks of each taxon.
    max_size
        The most taxa in a balance.
    sequential_test
        Also stop when a taxon does not change the fit significantly: by Fine's test, or for
        parametric models by a bootstrap interval of the difference in AIC.
    sequential_alpha
        The level of that test.
    n_permutations
        Permutations for the test of any association; 0 turns the test off.
    cv
        Folds for the hazard ratio and the C-indices. 0 leaves out the balance's C-index, and with
        no permutations either, the signature.
    n_subsamples
        Half-samples on which to count how often the balance takes each taxon.
    community_test
        Also run MiRKAT-S, as `om.tl.mirkats` does.
    kernels
        Its distances, as in `om.tl.mirkats`.
    alpha
        The association is significant if `pvalue` is at most this. No taxon is otherwise.

    Returns
    -------
    None, or a copy if `copy`. The run is stored in:

    `varm[key]`
        The columns of `om.get.survbal_df`, with `significant` as `significant_taxon`.
    `obsm[key]`
        `risk_score`, `balance`, the outcome, and each sample's `fold`, `heldout_risk_score` and
        `heldout_score` (of the balance).
    `uns[key]`
        `pvalue` and `significant` (any association), `hazard_ratio` (per standard deviation of the
        score) with `hazard_ratio_lower` and `hazard_ratio_upper`, `cindex_score`,
        `community_pvalue` and `n_events`. Of the balance: `coef`, `cindex` (cross-validated),
        `cindex_model` (with covariates) and `cindex_covariates`; `pvalue_post_selection` and
        `cindex_apparent` ignore the search, and are far too optimistic. What was turned off is NaN.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.survival(200, 20, effect=1.5)
    >>> om.tl.survbal(adata, "time", "event", adjust=["age"])
    >>> adata.uns["survbal"]["pvalue"]
    0.001
    >>> int(om.get.survbal_df(adata)["significant"].sum())
    6
    """
    inference = Inference(fdr, alpha, adjust_depth, n_permutations, cv, n_subsamples)
    search = SearchRules(
        stopping_pvalue, selection, selection_threshold, max_size, sequential_test, sequential_alpha
    )
    survival = SurvivalModel(
        time, event, event_value, censor_value, model, adjust, reference, formula, strata, entry
    )
    rule, runner = TaxonFilter(min_prevalence, min_abundance, zeros), Runner(n_jobs, executor)
    sources, streams = kernel_sources(kernels), stages.Streams.of(rng)

    samples = select_samples(
        data, survival, mod=mod, layer=layer, mask_obs=mask_obs, mask_var=mask_var, missing=missing
    )
    table = read_taxa(samples, keep_shallow=not inference.has_signature)
    patients = read_patients(table.selection, survival)
    fold = deal_folds(patients, cv, streams.folds)
    taxa = keep_taxa(table, rule, MOST_TAXA)

    variables = v.UNLESS_COMPUTED | stages.cohort_variables(patients, taxa)
    if community_test and stages.suits_community_test(patients):
        count = max(n_permutations, _COMMUNITY_PERMUTATIONS)
        variables |= stages.community_stage(
            patients, taxa, sources, count, streams.community, runner
        )
    variables |= stages.balance_stage(patients, taxa, search, inference, fold, streams, runner)
    if inference.has_signature:
        variables |= stages.signature_stage(patients, taxa, inference, fold, streams, runner)
    return write_run(
        patients.selection,
        variables,
        method="survbal",
        question=f"taxa and {patients.words}",
        key=key_added,
        copy=copy,
        tested=taxa.tested,
        findings=findings.survbal_findings,
        procedure=procedure.survbal_procedure,
    )
