"""Runs of the topic model in words."""

import pandas as pd

from omistat_containers.errors import counted
from omistat_containers.runs import Run
from omistat_methods.kmer_topics.results.topics import shares_table
from omistat_methods.kmer_topics.tool import topic_variables as v


def findings(run: Run) -> list[str]:
    """What a run found."""
    noun = "genome" if run[v.MODEL] == v.TopicModel.GENOMES else "topic"
    number = counted(run[v.N_TOPICS], noun)
    if v.PROJECTED_FROM in run:
        first = f"Shares of {number} that were fitted to other samples."
    elif not run[v.CHOSEN]:
        first = f"Fitted {number}, as asked."
    elif v.PRESENCE in run:
        first = f"Found {number}, allowing for other strains and uneven coverage in each sample."
    else:
        by = "held-out likelihood" if v.HELD_OUT in run else "the spectrum"
        first = f"Found {number}, a number chosen by {by}."
    means = shares_table(run).mean().nlargest(5)
    largest = ", ".join(f"{topic} {share:.1%}" for topic, share in means.items())
    explained = pd.Series(run[v.COVERAGE][:, 1]).median()
    return [
        first,
        f"Largest mean shares: {largest}.",
        f"The {noun}s explain {explained:.1%} of the median sample's counts.",
    ]


def procedure(run: Run) -> str:
    """What a run did."""
    number = counted(run[v.N_TOPICS], "topic")
    if v.PROJECTED_FROM in run:
        return f"The shares of {number}, held fixed, were estimated by maximum likelihood."
    features = f"{run[v.K]}-mers" if v.K in run else "features"
    if v.SCALED in run and run[v.SCALED] > 1:
        features += f" (subsampled by hash to one in {run[v.SCALED]:,})"
    used = f"{run[v.N_USED]:,} {features} with a total count of at least {run[v.MIN_COUNT]}"
    if v.PRESENCE in run:
        fitting = (
            f"Of {used}, those seen in three samples or more were clustered by their depths "
            "across the samples, in a mixture of negative binomial distributions that lets a "
            "sample's strain lack any of them. Clusters that were proportional to each other, "
            f"variants of one another or sums of others were joined, giving {number}. Read shares "
            "are proportional to depth times genome size. This procedure is omistat's own, and "
            "has not been peer reviewed."
        )
    elif run[v.MODEL] == v.TopicModel.GENOMES:
        fitting = (
            f"Latent Dirichlet allocation with {number} was fitted to {used}, by variational "
            "Bayes from an anchor-word start. In omistat's own, unreviewed extension, topics were "
            "rounded to whole copy numbers, and their shares refitted by maximum likelihood."
        )
    else:
        fitting = (
            f"A multinomial topic model with {number} was fitted to {used}, by accelerated EM "
            f"from the best of an anchor-word start and {run.params['n_starts']} random starts."
        )
    return fitting + _number(run) + _comparison(run)


def _number(run: Run) -> str:
    if v.HELD_OUT in run:
        return (
            " The number of topics was the smallest within one standard error of the best "
            "likelihood of held-out features in held-out samples."
        )
    if not run[v.CHOSEN] or v.THRESHOLD not in run:
        return ""
    n_biases = int((run[v.SPECTRUM] > run[v.THRESHOLD]).sum()) - run[v.N_TOPICS]
    less = f", less {n_biases} that coverage bias explained" if n_biases > 0 else ""
    return f" The number of topics was that of the eigenvalues above the sampling noise{less}."


def _comparison(run: Run) -> str:
    if v.STRAINS_GAIN not in run:
        return ""
    gain, other = -run[v.STRAINS_GAIN], "other strains in each sample"
    if v.PRESENCE in run:
        gain, other = -gain, "the same genomes in every sample"
    return (
        f" Its log-likelihood for held-out k-mers was {abs(gain):.2g} a k-mer "
        f"{'above' if gain >= 0 else 'below'} that of a model with {other}."
    )
