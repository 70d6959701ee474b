"""Plots of k-mer frequencies and of topic models."""

from omistat_methods.kmer_topics.plots.shares import quantify_shares
from omistat_methods.kmer_topics.plots.simulated import genome_tree, kmer_frequencies
from omistat_methods.kmer_topics.plots.topics import (
    topics_alignment,
    topics_spectrum,
    topics_structure,
    topics_trace,
    topics_words,
)

__all__ = [
    "genome_tree",
    "kmer_frequencies",
    "quantify_shares",
    "topics_alignment",
    "topics_spectrum",
    "topics_structure",
    "topics_trace",
    "topics_words",
]
