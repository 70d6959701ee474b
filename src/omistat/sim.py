"""Simulate data that carry their truth."""

from omistat_methods.ascend.simulate import *
from omistat_methods.caft.simulate import *
from omistat_methods.famt.simulate import *
from omistat_methods.kmer_topics.simulate import *
from omistat_methods.survbal.simulate import *
