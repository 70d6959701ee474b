"""An ASCEND run in words."""

import numpy as np

from omistat_containers.errors import counted, listing
from omistat_containers.runs import Run
from omistat_containers.selection import as_columns
from omistat_methods.ascend.results.nodes import RELATIONS, Nodes

_STABLE = 0.8


def findings(run: Run) -> list[str]:
    """What a run found."""
    nodes = Nodes.of(run)
    pairs = nodes.pairs(RELATIONS)
    n_ancestor, n_weak, n_unrelated, n_open = ((pairs["relation"] == r).sum() for r in RELATIONS)
    sentences = [
        f"{counted(n_ancestor + n_weak, 'causal claim')} among {counted(len(pairs), 'pair')}: "
        f"{n_ancestor:,} ancestor and {n_weak:,} non-descendant. "
        f"Unrelated: {n_unrelated:,}. Unresolved: {n_open:,}."
    ]
    if n_ancestor + n_weak:
        below = (nodes.matrix("ancestral") > 0).sum(axis=1)
        top = np.argsort(-below, kind="stable")[: min(3, np.count_nonzero(below))]
        leaders = ", ".join(f"{nodes.names[node]} ({below[node]:,})" for node in top)
        sentences.append(f"Most features downstream: {leaders}.")
        if "stability" in pairs:
            sentences.append(
                f"Claims that recur in at least {_STABLE:.0%} of {run.params['n_boot']:,} "
                f"bootstrap resamples: {(pairs['stability'] >= _STABLE).sum():,}."
            )
    outcome = "settled" if run["converged"] else "stopped, unsettled,"
    sentences.append(
        f"The search {outcome} after {counted(run['n_sweeps'], 'sweep')} and "
        f"{counted(run['n_tests'], 'test')}, given "
        f"{counted(run['n_background'], 'background feature')}."
    )
    if n_ancestor + n_weak:
        sentences.append(
            "Claims are hypotheses: their error rate is not controlled, and unmeasured common "
            "causes or nonlinear effects produce false ones."
        )
    return sentences


def procedure(run: Run) -> str:
    """What a run did."""
    params = run.params
    covariates = [*as_columns(params["adjust"]), *as_columns(params["formula"])]
    sentences = [
        f"Ancestral relations among {counted(len(run.features), 'feature')} of "
        f"{params['foreground']!r} were inferred with ASCEND ({params['mode']} mode) from "
        f"{counted(len(run.samples), 'sample')}, with "
        f"{counted(run['n_background'], 'feature')} of {params['background']!r} as background.",
        "Values were replaced by the normal scores of their ranks."
        if params["correlation"] == "rank"
        else "",
        f"Both tiers were adjusted for {listing(covariates, 30)}." if covariates else "",
        f"Background features were prescreened at a false discovery rate of {params['prescreen']}, "
        f"and Markov blankets were found by IAMB at level {params['alpha_blanket']}"
        + (", divided by their number." if params["correct_blankets"] else "."),
        f"Partial correlations were tested by Fisher's z at level {params['alpha']}"
        + (", with Benjamini-Hochberg adjustment over pairs" if params["correct_pairs"] else "")
        + f", and a claim needed {counted(params['min_votes'], 'witness', 'witnesses')}.",
        f"As {run['n_confounded_pairs']:,} pairs showed signs of hidden common causes, claims on "
        f"{counted(run['n_guarded_features'], 'feature')} were made by rule R1 only, with a fall "
        "of at least 3 in the witness's z."
        if run["n_guarded_features"]
        else "",
        f"Stability was estimated from {counted(params['n_boot'], 'bootstrap resample')}, "
        "with repeated samples counted once."
        if params["n_boot"]
        else "",
    ]
    return " ".join(filter(None, sentences))
