"""The calls that users make: on read files, and on count tables."""

from omistat_methods.kmer_topics.tool.count_kmers import count_kmers
from omistat_methods.kmer_topics.tool.project_topics import project_topics
from omistat_methods.kmer_topics.tool.quantify_genomes import quantify_genomes
from omistat_methods.kmer_topics.tool.topics import topics

__all__ = ["count_kmers", "project_topics", "quantify_genomes", "topics"]
