"""Simulate genomes, communities of them and their reads."""

from omistat_methods.kmer_topics.simulate.communities import community
from omistat_methods.kmer_topics.simulate.phylogeny import genomes
from omistat_methods.kmer_topics.simulate.read_sets import reads

__all__ = ["community", "genomes", "reads"]
