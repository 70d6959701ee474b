"""Retrieve stored results."""

from omistat_methods.ascend.results import *
from omistat_methods.caft.results import *
from omistat_methods.common.results import *
from omistat_methods.famt.results import *
from omistat_methods.kmer_topics.results.reads import *
from omistat_methods.kmer_topics.results.topics import *
from omistat_methods.survbal.results import *
