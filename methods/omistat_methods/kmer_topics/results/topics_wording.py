"""Runs of the topic model in words."""

import pandas as pd

from omistat_containers.errors import counted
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
