"""Fit and test. Each call stores one run in its container."""

from omistat_methods.ascend.tool.ascend import ascend
from omistat_methods.associate.tool.associate import associate
from omistat_methods.caft.tool.caft import caft
from omistat_methods.caft.tool.caft_estimate import caft_estimate
from omistat_methods.caft.tool.caft_test import caft_test
from omistat_methods.famt.tool.famt import famt
from omistat_methods.famt.tool.remove_factors import remove_factors
from omistat_methods.kmer_topics.tool.project_topics import project_topics
from omistat_methods.kmer_topics.tool.topics import topics
from omistat_methods.mirkat.tool.mirkat import mirkat
from omistat_methods.survbal.tool.mirkats import mirkats
from omistat_methods.survbal.tool.score_balance import score_balance
from omistat_methods.survbal.tool.survbal import survbal

__all__ = [
    "ascend",
    "associate",
    "caft",
    "caft_estimate",
    "caft_test",
    "famt",
    "mirkat",
    "mirkats",
    "project_topics",
    "remove_factors",
    "score_balance",
    "survbal",
    "topics",
]
