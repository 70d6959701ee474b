"""What runs did, as a paper's methods section would say it."""

from omistat_containers.runs import Run
from omistat_containers.selection import as_columns
from omistat_methods.community.sources import KERNEL_TITLES
from omistat_methods.preprocessing.zeros import replacement_words
from omistat_methods.survbal.results.findings import model_name, outcome_words
from omistat_methods.survbal.results.stored_model import has_signature
from omistat_methods.survbal.tool import variables as v

SURVBAL = (
    "Li Y, et al. SurvBal: compositional microbiome balances for survival outcomes. Bioinformatics."
)
MIRKATS = (
    "Plantinga A, et al. MiRKAT-S: a community-level test of association between the microbiota "
    "and survival times. Microbiome 2017;5:17."
)


def survbal_procedure(run: Run) -> str:
    """The signature, the balance and the community test, each credited to its own source."""
    zeros = replacement_words(run.params["zeros"])
    return " ".join(
        [
            f"{_filter(run)}, and logarithms were taken after {zeros}.",
            *(_signature_sentences(run) if has_signature(run) else []),
            *_balance_sentences(run),
            *([_community_sentence(run)] if v.KERNEL in run else []),
        ]
    )


def _signature_sentences(run: Run) -> list[str]:
    params, outcome = run.params, outcome_words(run)
    hazards = "Fine-Gray" if run[v.MODEL] == "fine_gray" else "Cox"
    depth = ", with sequencing depth as a further covariate" * run[v.DEPTH_ADJUSTED]
    sentences = [
        f"The taxa were related to {outcome} by a Bayesian log-contrast "
        f"{hazards} model{_risk_sets(run)}{depth}. This signature is omistat's own and has not "
        "been peer reviewed.",
        "Taxa were called by the posterior probability of their direction, at a false discovery "
        f"rate of {params['fdr']:g}.",
        "The hazard ratio and C-index of the risk score, and its predictions, come from "
        f"cross-fitting in {params['cv'] or 5} folds.",
    ]
    if run[v.DEPTH_ADJUSTED]:
        sentences.append("The score's weights allowed for depth only if it predicted the outcome.")
    if count := params["n_permutations"]:
        sentences.append(
            f"Any association was tested by omistat's score test, on {count:,} permutations of "
            f"the martingale residuals; taxa were called only if p ≤ {params['alpha']:g}."
        )
    return sentences


def _balance_sentences(run: Run) -> list[str]:
    params = run.params
    rule = {
        "min_decrement": "before the first taxon that lowered the Wald p-value by less than "
        f"{100 * params['selection_threshold']:g}%",
        "min_pvalue": "at the size with the lowest Wald p-value",
        "cv": "by omistat's rule, at the smallest size within one standard error of the best "
        "cross-validated likelihood",
    }[params["selection"]]
    sentences = [
        f"A balance for {outcome_words(run)} was selected by SurvBal's forward search with the "
        f"{model_name(run)}{_risk_sets(run)}, stopping {rule}."
    ]
    if params["max_size"]:
        sentences.append(f"It could hold at most {params['max_size']} taxa.")
    if params["sequential_test"]:
        level = params["sequential_alpha"]
        sentences.append(f"Each addition also had to pass a sequential test at level {level:g}.")
    if run.schema == 1 and v.NULL_STATISTIC in run:
        count = len(run[v.NULL_STATISTIC])
        sentences.append(f"Its p-value comes from repeating the search on {count:,} permutations.")
    if params["cv"]:
        sentences.append(f"Its C-index comes from repeating the search in {params['cv']} folds.")
    if params["n_subsamples"]:
        sentences.append(f"Selection frequencies come from {params['n_subsamples']} half-samples.")
    return sentences


def _filter(run: Run) -> str:
    prevalence, abundance = (100 * run.params[name] for name in ("min_prevalence", "min_abundance"))
    abundant = f", with a mean abundance of at least {abundance:g}%," if abundance else ""
    return f"Taxa present in at least {prevalence:g}% of the samples{abundant} were kept"


def _risk_sets(run: Run) -> str:
    strata = ", ".join(as_columns(run.params["strata"]))
    entry = ", with delayed entry" * bool(run.params["entry"])
    return f", stratified by {strata}" * bool(strata) + entry


def _community_sentence(run: Run) -> str:
    count = run[v.COMMUNITY_PERMUTATIONS]
    combined = f"the smallest p-value over {count:,} permutations" if count else "the Cauchy test"
    distances = " and ".join(KERNEL_TITLES.get(name, name) for name in run[v.KERNEL])
    return (
        f"The whole community was tested with MiRKAT-S on {distances} distances, "
        f"combined by {combined}."
    )


def community_procedure(run: Run) -> str:
    """Of `tl.mirkats`."""
    return (
        f"{_filter(run)}. " * bool(run[v.N_TAXA])
        + f"A Cox model{_risk_sets(run)} related the {run.question}. {_community_sentence(run)}"
    )


def score_procedure(run: Run) -> str:
    """Of `tl.score_balance`."""
    outcome = outcome_words(run)
    scores = "omistat's risk score and SurvBal's balance" if has_signature(run) else "the balance"
    text = (
        f"New samples were given {scores} for {outcome} using the "
        "training data's taxa, weights and zero replacement."
    )
    if v.N_TRAINED_ON not in run:
        return text
    has_covariates = v.COVARIATES in run and run[v.COVARIATES].size > 0
    beside = ["the covariates"] * has_covariates + ["sequencing depth"] * run[v.DEPTH_ADJUSTED]
    adjusted = f", adjusted for {' and '.join(beside)}" * bool(beside)
    return (
        f"{text} The {'risk score' if has_signature(run) else 'balance'} was tested in them by "
        f"Wald's test in a proportional hazards model{adjusted}."
    )
