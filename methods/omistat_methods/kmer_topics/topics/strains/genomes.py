"""The words and shares of genomes whose strains differ between samples."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Bools, Floats
from omistat_methods.kmer_topics.topics.strains.clustering import WordClusters
from omistat_methods.kmer_topics.topics.strains.linking import link_clusters
from omistat_methods.kmer_topics.topics.strains.word_model import (
    BinnedCounts,
    improved_depths,
    log_negative_binomial,
    without_foreign_counts,
)

_STEPS = 4
_FEWEST_SAMPLES = 3  # a word in fewer has no profile to follow
_LEAST_SURVIVING = 0.2  # a larger correction would rest on the tail of the distribution alone


@dataclass(frozen=True)
class StrainGenomes:
    """Sparse words × genomes copy numbers, and samples × genomes depths."""

    copies: sparse.csr_array
    depths: Floats
    presence: Floats
    """The share of a genome's words that a sample's strain has."""
    sizes: Floats
    """A strain's number of words, with those too rare to be in the table."""
    least_separation: float
    trace: tuple[float, ...]


def is_widespread(counts: sparse.csr_array) -> Bools:
    """Which words are in enough samples to be clustered."""
    return np.diff(counts.indptr) >= _FEWEST_SAMPLES


def strain_genomes(
    counts: sparse.csr_array, clusters: WordClusters, min_count: int
) -> StrainGenomes | None:
    """Give every word to a cluster, and the clusters to genomes, if any is large enough."""
    words = np.flatnonzero(is_widespread(counts))
    table = BinnedCounts.of(counts[words])
    labels, is_core, _ = clusters.assign(table)
    histograms = table.histograms(np.where(is_core, labels, -1), len(clusters.depths))
    n_words = histograms[:, 0].sum(axis=1)
    histograms = without_foreign_counts(histograms, table.levels)
    depths, presence = clusters.depths, clusters.presence
    for _ in range(_STEPS):
        depths, presence = improved_depths(histograms, table.levels, depths, presence)
    links = link_clusters(depths, n_words)
    if not links.copies.size:
        return None
    cells = np.ones(is_core.sum()), (words[is_core], labels[is_core])
    copies = sparse.csr_array(cells, (counts.shape[0], len(depths))) @ sparse.csr_array(
        links.copies
    )
    sizes = n_words @ links.copies
    presence = (n_words * presence) @ links.copies / sizes
    depths = genome_depths(counts, copies, presence)
    # Where strains differ widely, few words are in most of them, and the counts tell more.
    claims = links.belongs * depths.sum(axis=0)
    claims /= np.maximum(claims.sum(axis=1, keepdims=True), 1e-9)
    totals = np.bincount(labels, table.counts.sum(axis=1), len(n_words)) @ claims
    sizes = np.maximum(sizes, totals / np.maximum(depths.sum(axis=0), 1e-9))
    surviving = _surviving(depths.sum(axis=0) * presence, min_count)
    return StrainGenomes(copies, depths, presence, sizes / surviving, links.limit, clusters.trace)


def genome_depths(counts: sparse.csr_array, copies: sparse.csr_array, presence: Floats) -> Floats:
    """Samples × genomes depths, from the words that occur once, in one genome."""
    private = np.flatnonzero(copies.sum(axis=1) == 1)
    table = BinnedCounts.of(counts[private])
    histograms = table.histograms(copies[private].indices.astype(np.int64), len(presence))
    n_seen = np.maximum(histograms[:, :, 1:].sum(axis=2), 1)
    depths = histograms @ table.levels / n_seen
    for _ in range(_STEPS):
        depths, _ = improved_depths(histograms, table.levels, depths, presence)
    return depths.T


def read_shares(depths: Floats, sizes: Floats) -> Floats:
    """Samples × genomes. A sample without any of the genomes has only zeros."""
    return depths * sizes / np.maximum(depths @ sizes, 1e-300)[:, None]


def _surviving(mean_totals: Floats, min_count: int) -> Floats:
    """The share of a genome's counts that is on words reaching `min_count`, from their mean."""
    means, low = min_count * np.geomspace(0.05, 20, 200), np.arange(min_count, dtype=float)
    chances = np.exp(log_negative_binomial(low, means[:, None]))
    kept = means - chances @ low
    seen_means = kept / np.maximum(1 - chances.sum(axis=1), 1e-9)
    usable = kept / means >= _LEAST_SURVIVING
    return np.interp(mean_totals, seen_means[usable], (kept / means)[usable])
