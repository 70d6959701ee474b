"""Read tables and sequences into AnnData and MuData."""

from omistat_containers.combining import combine
from omistat_containers.reading import read
from omistat_methods.kmer_topics.tool.bin_reads import bin_reads
from omistat_methods.kmer_topics.tool.count_kmers import count_kmers
from omistat_methods.kmer_topics.tool.quantify_genomes import quantify_genomes

__all__ = ["bin_reads", "combine", "count_kmers", "quantify_genomes", "read"]
