"""Statistical inference for microbiome and multi-omics data, on AnnData and MuData."""

from omistat import datasets, get, io, pl, pp, sim, tl
from omistat._accessor import Accessor
from omistat.reporting import report
from omistat_containers.errors import AnalysisWarning, InputError
from omistat_containers.version import __version__

__all__ = [
    "Accessor",
    "AnalysisWarning",
    "InputError",
    "__version__",
    "datasets",
    "get",
    "io",
    "pl",
    "pp",
    "report",
    "sim",
    "tl",
]
