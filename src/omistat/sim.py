"""Simulate data that carry their truth."""

from omistat_methods.ascend.simulate import two_tier
from omistat_methods.associate.simulate import multiomics
from omistat_methods.caft.simulate import microbiome
from omistat_methods.famt.simulate import factor_expression
from omistat_methods.kmer_topics.simulate import community, genomes, reads
from omistat_methods.survbal.simulate import survival

__all__ = [
    "community",
    "factor_expression",
    "genomes",
    "microbiome",
    "multiomics",
    "reads",
    "survival",
    "two_tier",
]
