"""Put runs into words."""

import math

from omistat_containers.errors import counted, listing
from omistat_containers.runs import Run
from omistat_containers.selection import as_columns
from omistat_methods.preprocessing.zeros import PSEUDOCOUNT
from omistat_methods.survbal.regression import LOG_TIME_MODELS
from omistat_methods.survbal.results.stored_model import StoredModel
from omistat_methods.survbal.results.tables import lost_taxa

SURVBAL = (
    "Li Y, et al. SurvBal: compositional microbiome balances for survival outcomes. Bioinformatics."
)
MIRKATS = (
    "Plantinga A, et al. MiRKAT-S: a community-level test of association between the microbiota "
    "and survival times. Microbiome 2017;5:17."
)
_DISTANCE_TITLES = {
    "bray_curtis": "Bray-Curtis",
    "jaccard": "Jaccard",
    "aitchison": "Aitchison",
    "weighted_unifrac": "weighted UniFrac",
    "unweighted_unifrac": "unweighted UniFrac",
}


def verdict(run: Run) -> str:
    """Whether the balance is significant, in a few words."""
    if not run["size"]:
        return "not significant: no balance was selected"
    if math.isnan(run["pvalue"]):
        return "not tested: it may be due to chance"
    judged = "significant" if run["significant"] else "not significant"
    return f"{judged} (whole-search permutation p = {run['pvalue']:.3g})"


def _events(run: Run) -> str:
    n_competing = int(run.record.get("n_competing", 0))
    competing = f" and {counted(n_competing, 'competing event')}" if n_competing else ""
    return f"{counted(run['n_events'], 'event')}{competing} in {len(run.samples):,} samples"


def _model_name(run: Run) -> str:
    model = run["model"]
    if model == "fine_gray":
        return "Fine-Gray model"
    name = {"cox": "Cox", "weibull": "Weibull", "gaussian": "Gaussian"}.get(model, model)
    return f"{'cause-specific ' if run['n_competing'] else ''}{name} model"


def _effect(run: Run) -> str:
    model, coef = run["model"], run["coef"]
    if model in ("gaussian", "logistic"):
        return f"change in time {coef:.3g}"
    ratio = "time" if model in LOG_TIME_MODELS else "hazard" if model == "cox" else "subhazard"
    return f"{ratio} ratio {math.exp(min(coef, 700)):.3g}"


def balance_findings(run: Run) -> list[str]:
    """What a run found."""
    if not run["size"]:
        lines = [f"There is no {run.question}: none predicts held-out samples better than no taxa."]
    else:
        lines = [f"The {run.question}{',' * (',' in run.question)} is {verdict(run)}."]
    lines.append(f"{_events(run)}; {len(run['taxon']):,} taxa searched; {_model_name(run)}.")
    if not math.isnan(run["cindex"]):
        with_covariates = (
            f"; {run['cindex_model']:.2f} with the covariates, which alone give "
            f"{run['cindex_covariates']:.2f}"
        )
        lines.append(
            f"Cross-validated C-index of the balance {run['cindex']:.2f} (0.5 is chance)"
            f"{with_covariates if len(run['centre']) > 1 else ''}."
        )
    if run["size"]:
        taxa = run["path_taxon"][: run["size"]]
        risk = run["path_side"][: run["size"]] * StoredModel(run).risk_direction
        lines += [
            f"Higher risk: {listing(taxa[risk > 0])}.",
            f"Lower risk: {listing(taxa[risk < 0])}.",
            f"Post-selection, and so too optimistic: {_effect(run)} per unit of the balance, "
            f"Wald p = {run['pvalue_post_selection']:.2g}, C-index {run['cindex_apparent']:.2f}.",
        ]
    if "kernel" in run:
        lines.append(f"Community test (MiRKAT-S): p = {run['community_pvalue']:.3g}.")
    return lines + [message for message in [lost_taxa(run)] if message]


def balance_procedure(run: Run) -> str:
    """What a run did."""
    params = run.params
    zeros = {"gbm": "geometric Bayesian multiplicative replacement"}.get(
        params["zeros"], f"adding {PSEUDOCOUNT} to every count"
    )
    rule = {
        "min_decrement": "before the first taxon that lowered the Wald p-value by less than "
        f"{100 * params['selection_threshold']:g}%",
        "min_pvalue": "at the size with the lowest Wald p-value",
        "cv": "at the smallest size within one standard error of the best cross-validated "
        "likelihood",
    }[params["selection"]]
    sentences = [
        f"{_filter(run)} and zeros were handled by {zeros}.",
        f"A {run.question} was selected by forward search (SurvBal) with the {_model_name(run)}"
        f"{_risk_sets(run)}, stopping {rule}.",
    ]
    if params["max_size"]:
        sentences.append(f"It could hold at most {params['max_size']} taxa.")
    if params["sequential_test"]:
        level = params["sequential_alpha"]
        sentences.append(f"Each addition also had to pass a sequential test at level {level:g}.")
    if "null_statistic" in run:
        count = len(run["null_statistic"])
        early = ", ended by Besag and Clifford's rule" if count < params["n_permutations"] else ""
        permuted = (
            "abundances' residuals on the covariates" if len(run["centre"]) > 1 else "samples"
        )
        sentences.append(
            f"Its p-value comes from repeating the search on {count:,} permutations of the "
            f"{permuted}{early}."
        )
    if params["cv"]:
        sentences.append(f"Its C-index comes from repeating the search in {params['cv']} folds.")
    if params["n_subsamples"]:
        sentences.append(f"Selection frequencies come from {params['n_subsamples']} half-samples.")
    return " ".join([*sentences, _community_sentence(run)] if "kernel" in run else sentences)


def _filter(run: Run) -> str:
    prevalence, abundance = (100 * run.params[name] for name in ("min_prevalence", "min_abundance"))
    abundant = f", with a mean abundance of at least {abundance:g}%," if abundance else ""
    return f"Taxa present in at least {prevalence:g}% of the samples{abundant} were kept"


def _risk_sets(run: Run) -> str:
    strata = ", ".join(as_columns(run.params["strata"]))
    return f", stratified by {strata}" * bool(strata) + ", with delayed entry" * bool(
        run.params["entry"]
    )


def _community_sentence(run: Run) -> str:
    count = run["community_permutations"]
    combined = f"the smallest p-value over {count:,} permutations" if count else "the Cauchy test"
    distances = " and ".join(_DISTANCE_TITLES.get(name, name) for name in run["kernel"])
    return (
        f"The whole community was tested with MiRKAT-S on {distances} distances, "
        f"combined by {combined}."
    )


def community_findings(run: Run) -> list[str]:
    """What a run found."""
    kernels = zip(run["kernel"], run["kernel_pvalue"], strict=True)
    return [
        f"Association of the {run.question}: p = {run['pvalue']:.3g} over all kernels.",
        f"By kernel: {'; '.join(f'{name} p = {pvalue:.3g}' for name, pvalue in kernels)}.",
        f"{_events(run)}.",
    ]


def community_procedure(run: Run) -> str:
    """What a run did."""
    return (
        f"{_filter(run)}. " * bool(run["n_taxa"])
        + f"A Cox model{_risk_sets(run)} related the {run.question}. {_community_sentence(run)}"
    )


def score_findings(run: Run) -> list[str]:
    """What a run found."""
    lines = [
        f"Scored {counted(len(run.samples), 'sample')} on a balance of {run['size']} taxa.",
        f"In the training data the balance is {verdict(run)}.",
    ]
    if "cindex" in run:
        lines.insert(1, f"C-index {run['cindex']:.2f} (0.5 is chance), from {_events(run)}.")
    return lines


def score_procedure(run: Run) -> str:
    """What a run did."""
    return f"The {run.question} were computed with the training data's taxa and zero replacement."
