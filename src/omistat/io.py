"""Read tables and sequences into AnnData and MuData."""

from omistat_containers.combining import combine
from omistat_containers.reading import read
from omistat_methods.kmer_topics.tool import count_kmers, quantify_genomes

__all__ = ["combine", "count_kmers", "quantify_genomes", "read"]
