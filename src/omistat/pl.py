"""Draw stored results."""

from omistat_methods.ascend.plots import *
from omistat_methods.caft.plots import *
from omistat_methods.common.plots import *
from omistat_methods.famt.plots import *
from omistat_methods.kmer_topics.plots.reads import *
from omistat_methods.kmer_topics.plots.topics import *
from omistat_methods.survbal.plots import *
