"""Filter and transform."""

from omistat_methods.preprocessing.agglomeration import agglomerate
from omistat_methods.preprocessing.filters import filter_features, filter_samples, to_counts
from omistat_methods.preprocessing.imputation import impute_knn
from omistat_methods.preprocessing.linkage import prune_ld
from omistat_methods.preprocessing.transforms import clr, log_cpm
from omistat_methods.preprocessing.zeros import replace_zeros

__all__ = [
    "agglomerate",
    "clr",
    "filter_features",
    "filter_samples",
    "impute_knn",
    "log_cpm",
    "prune_ld",
    "replace_zeros",
    "to_counts",
]
