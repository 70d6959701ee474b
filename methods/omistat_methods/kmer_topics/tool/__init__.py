"""The calls that users make: on read files, and on count tables."""

from omistat_methods.kmer_topics.tool.counts import count_kmers
from omistat_methods.kmer_topics.tool.fitting import topics
from omistat_methods.kmer_topics.tool.projection import project_topics
from omistat_methods.kmer_topics.tool.quantify import quantify_genomes

__all__ = ["count_kmers", "project_topics", "quantify_genomes", "topics"]
