"""Read tables and sequences into AnnData and MuData."""

from omistat_containers.reading import *
from omistat_methods.kmer_topics.tool.reads import *
