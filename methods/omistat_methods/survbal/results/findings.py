"""What runs found, in plain sentences."""

import math
import re

import numpy as np

from omistat_containers.arrays import Array
from omistat_containers.errors import counted, listing
from omistat_containers.runs import Run
from omistat_containers.taxonomy import feature_labels
from omistat_methods.survbal.hazards.regression import LOG_TIME_MODELS
from omistat_methods.survbal.results.stored_model import StoredModel, has_signature
from omistat_methods.survbal.results.tables import lost_taxa
from omistat_methods.survbal.tool import variables as v

_MOST_NAMED = 8


def verdict(run: Run) -> str:
    """How far the run can be trusted, in a few words. A validation speaks for itself."""
    if v.N_TRAINED_ON in run:
        p = f"(p = {run[v.PVALUE]:.3g})"
        if run[v.N_TRAINED_ON]:
            return "not a validation: these samples also trained the score"
        return f"{'confirmed' if run[v.SIGNIFICANT] else 'not confirmed'} in new samples {p}"
    is_scored = v.TRAINING_PVALUE in run
    pvalue = run[v.TRAINING_PVALUE if is_scored else v.PVALUE]
    if not run[v.SIZE] and not has_signature(run):
        return "not significant: no balance was selected"
    if math.isnan(pvalue):
        return "not tested: it may be due to chance"
    significant = run[v.TRAINING_SIGNIFICANT if is_scored else v.SIGNIFICANT]
    where = " in the training data" if run.method == "score_balance" else ""
    test = "permutation" if has_signature(run) else "whole-search permutation"
    return f"{'' if significant else 'not '}significant{where} ({test} p = {pvalue:.3g})"


def outcome_words(run: Run) -> str:
    """The outcome from the run's question, ready for a sentence to go on after it."""
    words = re.sub(r"^(taxa and|scores for|(scores of the )?balance for) ", "", run.question)
    return words + "," * ("," in words)


def model_name(run: Run) -> str:
    """Such as "cause-specific Cox model"."""
    model = run[v.MODEL]
    if model == "fine_gray":
        return "Fine-Gray model"
    name = {"cox": "Cox", "weibull": "Weibull", "gaussian": "Gaussian"}.get(model, model)
    return f"{'cause-specific ' if run[v.N_COMPETING] else ''}{name} model"


def survbal_findings(run: Run) -> list[str]:
    """The signature first, and then the authors' balance."""
    outcome = outcome_words(run)
    size = f"{_events(run)}; {len(run[v.TAXON]):,} taxa tested; {model_name(run)}."
    if has_signature(run):
        lines = [f"The association of the taxa with {outcome} is {verdict(run)}."]
        lines += [*_taxon_lines(run), _effect_line(run, "Held-out"), size]
    elif run[v.SIZE]:
        lines = [f"The balance for {outcome} is {verdict(run)}.", size]
    else:
        lines = [f"For {outcome} no balance predicts held-out samples.", size]
    lines += _balance_lines(run)
    if v.KERNEL in run:
        lines.append(f"Community test (MiRKAT-S): p = {run[v.COMMUNITY_PVALUE]:.3g}.")
    return lines + [message for message in [lost_taxa(run)] if message]


def _events(run: Run) -> str:
    n_competing = v.N_COMPETING in run and run[v.N_COMPETING]
    competing = f" and {counted(n_competing, 'competing event')}" if n_competing else ""
    return f"{counted(run[v.N_EVENTS], 'event')}{competing} in {len(run.samples):,} samples"


def _taxon_lines(run: Run) -> list[str]:
    confidence, level = run[v.CONFIDENCE], f"at FDR {run.params['fdr']:g}"
    order = np.argsort(-confidence, kind="stable")
    found = order[run[v.SIGNIFICANT_TAXON][order]]
    if not len(found):
        if run[v.SIGNIFICANT]:
            return [f"The community predicts the outcome, but no taxon can be singled out {level}."]
        return [f"No taxon is significant {level}."]
    lines = [f"Significant {level}: {counted(len(found), 'taxon', 'taxa')}."]
    for sign, risk in ((1, "Higher"), (-1, "Lower")):
        if len(side := found[run[v.DIRECTION][found] == sign]):
            shown = side[:_MOST_NAMED]
            names = zip(feature_labels(run.adata, shown, run.label), confidence[shown], strict=True)
            text = "; ".join(f"{name} ({chance:.2f})" for name, chance in names)
            more = f"; and {len(side) - len(shown)} more" * (len(side) > len(shown))
            lines.append(f"{risk} risk (confidence): {text}{more}.")
    return lines


def _effect_line(run: Run, kind: str) -> str:
    ratio, lower, upper = (run[variable] for variable in v.HAZARD_RATIOS)
    model = StoredModel.chosen(run)
    if math.isnan(ratio):
        return "There are too few events to estimate the hazard ratio."
    return (
        f"{kind} {'subhazard' if run[v.MODEL] == 'fine_gray' else 'hazard'} ratio {ratio:.2f} per "
        f"standard deviation of the {'risk score' if model.is_signature else 'balance'} (95% "
        f"interval {lower:.2f} to {upper:.2f}); C-index {run[model.of.cindex]:.2f} (0.5 is chance)."
    )


def _balance_lines(run: Run) -> list[str]:
    size = run[v.SIZE]
    if not size:
        return ["The authors' selection found no balance."] * has_signature(run)
    taxa = _labels(run, run[v.PATH_TAXON][:size])
    risk = run[v.PATH_SIDE][:size] * StoredModel(run, v.OF_BALANCE).risk_direction
    if has_signature(run):
        lines = [f"The authors' selection is a balance of {size} taxa, which may hold bystanders."]
    else:
        lines = [
            f"The authors' selection, with higher risk: {listing(taxa[risk > 0])}.",
            f"With lower risk: {listing(taxa[risk < 0])}.",
        ]
    if not math.isnan(cindex := run[v.CINDEX]):
        with_covariates = (
            f"; {run[v.CINDEX_MODEL]:.2f} with the covariates, which alone give "
            f"{run[v.CINDEX_COVARIATES]:.2f}"
        )
        ending = with_covariates if len(run[v.OF_BALANCE.centre]) > 1 else ""
        lines.append(f"Cross-validated C-index of the balance {cindex:.2f}{ending}.")
    lines.append(
        f"Post-selection, and so too optimistic: {_balance_effect(run)} per unit of the balance, "
        f"Wald p = {run[v.PVALUE_POST_SELECTION]:.2g}, C-index {run[v.CINDEX_APPARENT]:.2f}."
    )
    return lines


def _labels(run: Run, taxa: Array) -> Array:
    """A taxon that was sliced away keeps its id."""
    labels, positions = taxa.copy(), run.adata.var_names.get_indexer(taxa)
    labels[positions >= 0] = feature_labels(run.adata, positions[positions >= 0], run.label)
    return labels


def _balance_effect(run: Run) -> str:
    model, coef = run[v.MODEL], run[v.COEF]
    if model in ("gaussian", "logistic"):
        return f"change in time {coef:.3g}"
    ratio = "time" if model in LOG_TIME_MODELS else "hazard" if model == "cox" else "subhazard"
    return f"{ratio} ratio {math.exp(min(coef, 700)):.3g}"


def score_findings(run: Run) -> list[str]:
    """The validation first, if there was one."""
    score = "risk score" if has_signature(run) else f"balance of {run[v.SIZE]} taxa"
    scored = f"Scored {counted(len(run.samples), 'sample')} on the {score}"
    if v.N_TRAINED_ON not in run:
        lines = [f"{scored}, which is {verdict(run)}."]
        if v.CINDEX in run:  # all that a validation gave in schema 1
            lines.append(f"C-index {run[v.CINDEX]:.2f} (0.5 is chance), from {_events(run)}.")
        return lines
    lines = [f"{scored}, which is {verdict(run)}.", _effect_line(run, "External")]
    if run[v.N_TRAINED_ON]:
        lines[0] = f"{scored}. This is {verdict(run)}."
    if not math.isnan(slope := run[v.CALIBRATION_SLOPE]):
        lines.append(f"Calibration slope {slope:.2f} (below 1, predictions are too extreme).")
    if has_signature(run) and run[v.SIZE]:
        lines.append(f"C-index of the authors' balance {run[v.CINDEX]:.2f}.")
    return [*lines, f"{_events(run)}."]


def community_findings(run: Run) -> list[str]:
    """The omnibus, and each kernel."""
    kernels = zip(run[v.KERNEL], run[v.KERNEL_PVALUE], strict=True)
    return [
        f"Association of the {run.question}: p = {run[v.PVALUE]:.3g} over all kernels.",
        f"By kernel: {'; '.join(f'{name} p = {pvalue:.3g}' for name, pvalue in kernels)}.",
        f"{_events(run)}.",
    ]
