"""The two declarations of this package."""

from omistat_methods.kmer_topics.method.quantify import QUANTIFY
from omistat_methods.kmer_topics.method.topics import TOPICS

__all__ = ["QUANTIFY", "TOPICS"]
