"""Getters for k-mer tables and topic models."""

from omistat_methods.kmer_topics.results.expected_kmers import expected_kmers
from omistat_methods.kmer_topics.results.shares import quantify_df
from omistat_methods.kmer_topics.results.topics import (
    topic_alignment,
    topic_counts,
    topic_matches,
    topic_words,
    topics_df,
)

__all__ = [
    "expected_kmers",
    "quantify_df",
    "topic_alignment",
    "topic_counts",
    "topic_matches",
    "topic_words",
    "topics_df",
]
