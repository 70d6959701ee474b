"""Fit and test. Each call stores one run in its container."""

from omistat_methods.ascend.tool import *
from omistat_methods.caft.tool import *
from omistat_methods.famt.tool import *
from omistat_methods.kmer_topics.tool.topics import *
from omistat_methods.survbal.tool import *
