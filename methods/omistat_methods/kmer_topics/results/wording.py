"""Runs of the topic model and of `io.quantify_genomes` in words."""

import numpy as np
import pandas as pd

from omistat_containers.errors import counted, listing
from omistat_containers.runs import Run
from omistat_methods.kmer_topics.results.topics import shares_table


def topic_findings(run: Run) -> list[str]:
    """What a run found."""
    noun = "genome" if run["model"] == "genomes" else "topic"
    number = counted(run["n_topics"], noun)
    if "projected_from" in run:
        lines = [f"Shares of {number} that were fitted to other samples."]
    elif run["chosen"]:
        by = "held-out likelihood" if "held_out" in run else "the spectrum"
        lines = [f"Found {number}, a number chosen by {by}."]
    else:
        lines = [f"Fitted {number}, as asked."]
    means = shares_table(run).mean().nlargest(5)
    largest = ", ".join(f"{topic} {share:.1%}" for topic, share in means.items())
    explained = pd.Series(run["coverage"][:, 1]).median()
    return [
        *lines,
        f"Largest mean shares: {largest}.",
        f"The {noun}s' features hold {explained:.1%} of the median sample's counts.",
    ]


def topic_procedure(run: Run) -> str:
    """What a run did."""
    number = counted(run["n_topics"], "topic")
    if "projected_from" in run:
        return f"The shares of {number}, held fixed, were estimated by maximum likelihood."
    features = f"{run['k']}-mers" if "k" in run else "features"
    if "scaled" in run and run["scaled"] > 1:
        features += f" (subsampled by hash to one in {run['scaled']:,})"
    used = f"{run['n_used']:,} {features} with a total count of at least {run['min_count']}"
    if run["model"] == "genomes":
        choice = " The number of topics was that of the eigenvalues above the sampling noise."
        fitting = (
            f"Latent Dirichlet allocation with {number} was fitted to {used}, by variational "
            "Bayes from an anchor-word start. Topics were rounded to whole copy numbers, and "
            "their shares refitted by maximum likelihood."
        )
    else:
        choice = (
            " The number of topics was the smallest within one standard error of the best "
            "likelihood of held-out features in held-out samples."
        )
        fitting = (
            f"A multinomial topic model with {number} was fitted to {used}, by accelerated EM "
            f"from the best of an anchor-word start and {run.params['n_starts']} random starts."
        )
    return fitting + (choice if run["chosen"] else "")


def quantify_findings(run: Run) -> list[str]:
    """What a run found."""
    adata = run.adata
    means = adata.to_df().mean().dropna().nlargest(5)
    if means.empty:
        return ["No read matches a reference genome."]
    top = "; ".join(f"{name} ({share:.1%})" for name, share in means.items())
    n_found = int((np.asarray(adata.layers["lower"]) > 0).any(axis=0).sum())
    lines = [
        f"Largest mean read shares: {top}.",
        f"{n_found:,} of {counted(adata.n_vars, 'genome')} had an interval above zero in a sample.",
        f"In the median sample {np.median(run['unmatched_fraction']):.1%} of k-mers match no "
        f"reference; {np.median(run['unexplained_fraction']):.1%} beyond what errors explain.",
    ]
    if run["ambiguous"].any():
        lines.append(f"Cannot be told apart: {listing(adata.var_names[run['ambiguous']])}.")
    return lines


def quantify_procedure(run: Run) -> str:
    """What a run did."""
    kept = "" if run["scaled"] == 1 else f", subsampled by hash to one in {run['scaled']:,},"
    return (
        f"Canonical {run.params['k']}-mers{kept} were matched to "
        f"{counted(len(run.features), 'reference genome')}. Depths were estimated by Poisson "
        "maximum likelihood on classes of k-mers with equal copy numbers, allowing for "
        f"substitution errors (median rate {np.median(run['error_rate']):.2g}). Wilson-type 95% "
        "intervals for the shares used a design effect for k-mers that share a read or a pair."
    )
