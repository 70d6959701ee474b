"""Statistical inference for microbiome and multi-omics data, on AnnData and MuData."""

from omistat import _accessor, datasets, get, io, pl, pp, sim, tl
from omistat.reporting import report
from omistat_containers.errors import AnalysisWarning, InputError
from omistat_containers.version import __version__

__all__ = [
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

_accessor.register()
