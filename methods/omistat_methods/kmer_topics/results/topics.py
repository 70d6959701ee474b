"""Read a topic model: shares, reads per topic, distinctive words, and what topics correspond to."""

import itertools
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from omistat_containers.arrays import Floats
from omistat_containers.counts import DEPTH_COLUMN, KEPT_COLUMN
from omistat_containers.errors import InputError, check_number
from omistat_containers.messages import Argument, Function
from omistat_containers.notes import set_notes
from omistat_containers.runs import SAMPLE, Run, Variable, read_run, stored_runs
from omistat_containers.selection import Container, annotations, as_columns, obs_column
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.public import public
from omistat_methods.kmer_topics.counting.genome_files import GenomeFiles, read_genomes
from omistat_methods.kmer_topics.counting.words import Codes, encode_words, sequence_words
from omistat_methods.kmer_topics.tool import topic_variables as v
from omistat_methods.kmer_topics.topics.vocabulary import Vocabulary


def topics_run(data: Container, key: str | None, mod: str | None, label: str | None = None) -> Run:
    """A run of `tl.topics` or `tl.project_topics`."""
    return read_run(data, key, mod=mod, methods=["topics"], label=label)


def fitted_run(data: Container, key: str | None, mod: str | None, label: str | None = None) -> Run:
    """A run that holds the topics themselves."""
    run = topics_run(data, key, mod, label)
    if v.PROJECTED_FROM in run:
        raise InputError(
            f"The run {run.key!r} is a projection, which holds shares only.",
            ("Use the object on which ", Function("tl.topics"), " was run."),
        )
    return run


def stored_vocabulary(run: Run) -> Vocabulary | None:
    """How a fitted table's k-mers were counted, if it has k-mers."""
    return Vocabulary(run[v.K], run[v.CANONICAL], run[v.SCALED]) if v.K in run else None


def genome_words(run: Run) -> tuple[Codes, sparse.csr_array, Vocabulary]:
    """The words of a run's genomes, words × topics 1 where held, and how they were counted."""
    vocabulary = stored_vocabulary(run)
    if vocabulary is None or v.COPY_NUMBER not in run:
        raise InputError(
            f"The topics of the run {run.key!r} are not genomes.",
            ("Fit them to long k-mers, with ", Argument("model", "genomes", of="tl.topics"), "."),
        )
    used = np.flatnonzero(run[v.COPY_NUMBER].sum(axis=1))
    held = sparse.csr_array(run[v.COPY_NUMBER][used] > 0).astype(np.int32)
    return encode_words(run.adata.var_names[used]), held, vocabulary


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
    run = topics_run(data, key, mod)
    if share == "cell" and v.CELL_SHARE not in run:
        raise InputError("Only topics that are genomes have cell shares.", argument="share")
    return shares_table(run, v.CELL_SHARE if share == "cell" else v.SHARE)


def shares_table(run: Run, name: Variable[Floats] = v.SHARE) -> pd.DataFrame:
    """A samples × topics variable with its labels."""
    return pd.DataFrame(run[name], run.labels(SAMPLE), list(run[v.TOPIC]), copy=True)


@public
def topic_counts(data: Container, *, key: str | None = None, mod: str | None = None) -> AnnData:
    """Whole reads per topic as a new table with the samples' metadata, to test like any taxa.

    A sample's reads are divided by its shares, after setting aside the fraction of its counts
    that no topic has; `obs["explained"]` is the rest. Samples without shares are left out.
    """
    run = topics_run(data, key, mod)
    kept = ~np.isnan(run[v.SHARE][:, 0])
    reads, explained = run[v.COVERAGE][kept].T
    obs = annotations(run.adata.obs).drop(columns=[DEPTH_COLUMN, KEPT_COLUMN], errors="ignore")
    if run.mod is not None:
        obs = obs.assign(**{name: obs_column(data, run.mod, name) for name in data.obs})
    table = AnnData(
        _apportioned(run[v.SHARE][kept], np.maximum(np.rint(reads * explained), 1)),
        obs=obs[kept].assign(explained=explained),
        var=pd.DataFrame(index=list(run[v.TOPIC])),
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
    used = np.flatnonzero(run[v.PROBABILITY].sum(axis=1))
    cells = sparse.csr_array(run[v.PROBABILITY][used])
    rows = np.repeat(np.arange(len(used)), np.diff(cells.indptr))
    ascending, last = np.lexsort((cells.data, rows)), cells.indptr[1:] - 1
    owner, own = cells.indices[ascending[last]], cells.data[ascending[last]]
    others = np.where(np.diff(cells.indptr) > 1, cells.data[ascending[last - 1]], 0)
    floor = 0.01 / run[v.N_USED]  # or features seen in one topic alone would all score infinity
    score = (own + floor) * np.log((own + floor) / (others + floor)) - own + others
    ranked = np.lexsort((-score, owner))
    ranked = ranked[own[ranked] > others[ranked]]
    place = np.arange(len(ranked)) - np.searchsorted(owner[ranked], owner[ranked])
    top = ranked[place < n_features]
    return pd.DataFrame(
        {
            "topic": run[v.TOPIC][owner[top]],
            "feature": run.adata.var_names[used[top]].to_numpy(object),
            "label": feature_labels(run.adata, used[top], run.label),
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
    words, held, vocabulary = genome_words(run)
    codes = pd.Index(words)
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
    return pd.DataFrame(columns, index=run.labels(v.TOPIC.name))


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
        keys = [run.key for run in sorted(found, key=lambda run: run[v.N_TOPICS])]
    runs = [topics_run(data, key, mod) for key in dict.fromkeys(as_columns(keys))]
    if len(runs) < 2:
        raise InputError(
            "Aligning takes two topic runs or more.",
            (
                "Fit several numbers of topics, each under its own key: ",
                Argument("key_added", of="tl.topics"),
                ".",
            ),
        )
    shares = pd.concat({run.key: shares_table(run) for run in runs}, axis=1).dropna()
    if shares.empty:
        raise InputError("These runs have no sample in common.", "Fit them on the same samples.")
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
