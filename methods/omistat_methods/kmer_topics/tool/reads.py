"""The calls that take sequence files."""

from omistat_methods.kmer_topics.tool.counts import count_kmers
from omistat_methods.kmer_topics.tool.quantify import quantify_genomes

__all__ = ["count_kmers", "quantify_genomes"]
