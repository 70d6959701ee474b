"""Read a topic model: shares, reads per topic, distinctive words, and what topics correspond to."""

import itertools
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Floats
from omistat_containers.counts import DEPTH_COLUMN
from omistat_containers.errors import InputError, check_choice, check_number
from omistat_containers.notes import set_notes
from omistat_containers.runs import SAMPLE, Run, read_run, stored_runs
from omistat_containers.selection import Container, annotations, as_columns, obs_column
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.public import public
from omistat_methods.kmer_topics.counting.genome_files import GenomeFiles, read_genomes
from omistat_methods.kmer_topics.counting.words import encode_words, sequence_words
from omistat_methods.kmer_topics.topics.vocabulary import Vocabulary

TOPIC = "topic"


def topics_run(data: Container, key: str | None, mod: str | None) -> Run:
    """A run of `tl.topics` or `tl.project_topics`."""
    return read_run(data, key, mod=mod, methods=["topics"])


def fitted_run(data: Container, key: str | None, mod: str | None) -> Run:
    """A run that holds the topics themselves."""
    run = topics_run(data, key, mod)
    if "projected_from" in run:
        raise InputError(
            f"The run {run.key!r} is a projection, which holds shares only. "
            "Use the object on which om.tl.topics was run."
        )
    return run


def stored_vocabulary(run: Run) -> Vocabulary | None:
    """How a fitted table's k-mers were counted, if it has k-mers."""
    return Vocabulary(run["k"], run["canonical"], run["scaled"]) if "k" in run else None


@public
def topics_df(
    data: Container,
    *,
    share: Literal["read", "cell"] = "read",
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """The topics' shares: a row per sample, which sums to 1, and a column per topic.

    Samples that were left out have NaN.

    Parameters
    ----------
    share
        The share of reads, or for genomes the share of cells, which allows for genome length.
    """
    check_choice("share", share, ("read", "cell"))
    run = topics_run(data, key, mod)
    if share == "cell" and "cell_share" not in run:
        raise InputError('Only topics fitted with model="genomes" have cell shares.')
    return shares_table(run, "cell_share" if share == "cell" else "share")


def shares_table(run: Run, name: str = "share") -> pd.DataFrame:
    """A samples × topics variable with its labels."""
    return pd.DataFrame(run[name], run.labels(SAMPLE), list(run[TOPIC]), copy=True)


@public
def topic_counts(data: Container, *, key: str | None = None, mod: str | None = None) -> AnnData:
    """Whole reads per topic as a new table with the samples' metadata, to test like any taxa.

    A sample's reads are divided by its shares, after setting aside the fraction of its counts
    that no topic has; `obs["explained"]` is the rest. Samples without shares are left out.
    """
    run = topics_run(data, key, mod)
    kept = ~np.isnan(run["share"][:, 0])
    reads, explained = run["coverage"][kept].T
    obs = annotations(run.adata.obs).drop(columns=DEPTH_COLUMN, errors="ignore")
    if run.mod is not None:
        obs = obs.assign(**{name: obs_column(data, run.mod, name) for name in data.obs})
    table = AnnData(
        _apportioned(run["share"][kept], np.maximum(np.rint(reads * explained), 1)),
        obs=obs[kept].assign(explained=explained),
        var=pd.DataFrame(index=list(run[TOPIC])),
    )
    set_notes(table, units="counts")
    return table


def _apportioned(shares: Floats, totals: Floats) -> Any:
    """Whole numbers that keep each total, by largest remainder."""
    remainders, counts = np.modf(shares * totals[:, None])
    ranks = np.argsort(np.argsort(-remainders, axis=1, kind="stable"), axis=1)
    return (counts + (ranks < (totals - counts.sum(axis=1))[:, None])).astype(np.int64)


@public
def topic_words(
    data: Container, n_features: int = 10, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """The features that most set each topic apart from all the others.

    Parameters
    ----------
    n_features
        The most features to give for a topic.

    Returns
    -------
    A row per topic and feature: `topic`, `feature`, `label` (with the taxon, if known), its
    `probability` p there, its highest `probability_elsewhere` q, and the `score` that orders
    them, p log(p / q) - p + q. Only features with p > q are listed.
    """
    check_number("n_features", n_features, 1, whole=True)
    return distinctive_words(fitted_run(data, key, mod), n_features)


def distinctive_words(run: Run, n_features: int) -> pd.DataFrame:
    """The table of `topic_words`."""
    used = np.flatnonzero(run["probability"].sum(axis=1) > 0)
    probabilities = run["probability"][used]
    owner = probabilities.argmax(axis=1)
    others, own = np.sort(np.pad(probabilities, ((0, 0), (1, 0))), axis=1)[:, -2:].T
    floor = 0.01 / run["n_used"]  # or features seen in one topic alone would all score infinity
    score = (own + floor) * np.log((own + floor) / (others + floor)) - own + others
    ranked = np.lexsort((-score, owner))
    ranked = ranked[own[ranked] > others[ranked]]
    place = np.arange(len(ranked)) - np.searchsorted(owner[ranked], owner[ranked])
    top = ranked[place < n_features]
    return pd.DataFrame(
        {
            "topic": run[TOPIC][owner[top]],
            "feature": run.adata.var_names[used[top]].to_numpy(object),
            "label": feature_labels(run.adata, used[top]),
            "probability": own[top],
            "probability_elsewhere": others[top],
            "score": score[top],
        }
    )


@public
def topic_matches(
    data: Container,
    genomes: GenomeFiles | AnnData,
    *,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """The reference genome that each topic of a genome model is most like.

    Parameters
    ----------
    genomes
        One FASTA file with a record for each genome, or `{name: path}`.

    Returns
    -------
    A row per topic: the `genome` (missing if none shares a word), the `jaccard` index of their
    sets of words, the fraction of the genome's words in the topic (`completeness`) and of the
    topic's in the genome (`purity`), then `next_genome` and `next_jaccard` for the runner-up.
    """
    run = fitted_run(data, key, mod)
    vocabulary = stored_vocabulary(run)
    if vocabulary is None or "copy_number" not in run:
        raise InputError('Matching needs topics fitted to k-mers with model="genomes".')
    used = np.flatnonzero(run["copy_number"].any(axis=1))
    held, codes = run["copy_number"][used] > 0, pd.Index(encode_words(run.adata.var_names[used]))
    references = read_genomes(genomes)
    # A last reference without words stands in where there is no match or no runner-up.
    shared, sizes = np.zeros((len(references) + 1, held.shape[1])), np.ones(len(references) + 1)
    for row, sequences in enumerate(references.values()):
        words, _ = sequence_words("N".join(sequences), *astuple(vocabulary))
        places = codes.get_indexer(words)
        shared[row], sizes[row] = held[places[places >= 0]].sum(axis=0), max(len(words), 1)
    n_words, topic = np.maximum(held.sum(axis=0), 1), np.arange(held.shape[1])
    jaccard = shared / (sizes[:, None] + n_words - shared)
    ranked = np.argsort(-jaccard, axis=0, kind="stable")[:2]
    best, second = np.where(jaccard[ranked, topic] > 0, ranked, len(references))
    names = np.array([*references, None], object)
    columns = {
        "genome": names[best],
        "jaccard": jaccard[best, topic],
        "completeness": shared[best, topic] / sizes[best],
        "purity": shared[best, topic] / n_words,
        "next_genome": names[second],
        "next_jaccard": jaccard[second, topic],
    }
    return pd.DataFrame(columns, index=run.labels(TOPIC))


@public
def topic_alignment(
    data: Container, keys: Sequence[str] | None = None, *, mod: str | None = None
) -> pd.DataFrame:
    """How the topics of one run pass into those of the next, as their number grows.

    Parameters
    ----------
    keys
        The runs to compare, in order. By default every topic run, by its number of topics.

    Returns
    -------
    A row per pair of topics in consecutive runs: `source_key`, `source`, `target_key`, `target`
    and `weight`, the mean over samples of the product of their shares. `forward` is the weight
    as a fraction of the source's, and `backward` as a fraction of the target's.
    """
    if keys is None:
        found = [run for run in stored_runs(data, mod) if run.method == "topics"]
        keys = [run.key for run in sorted(found, key=lambda run: run["n_topics"])]
    runs = [topics_run(data, key, mod) for key in dict.fromkeys(as_columns(keys))]
    if len(runs) < 2:
        raise InputError(
            "Aligning takes two topic runs or more. Run om.tl.topics with several n_topics, "
            "giving each a key_added."
        )
    shares = pd.concat({run.key: shares_table(run) for run in runs}, axis=1).dropna()
    if shares.empty:
        raise InputError("These runs have no sample in common. Fit them on the same samples.")
    links = []
    for source, target in itertools.pairwise(run.key for run in runs):
        weights = shares[source].T @ shares[target] / len(shares)
        pairs = weights.rename_axis(index="source", columns="target").stack(future_stack=True)
        link = pairs.reset_index(name="weight").assign(source_key=source, target_key=target)
        for name, end in (("forward", "source"), ("backward", "target")):
            link[name] = link["weight"] / link.groupby(end)["weight"].transform("sum")
        links.append(link)
    columns = ["source_key", "source", "target_key", "target", "weight", "forward", "backward"]
    return pd.concat(links, ignore_index=True)[columns]
