"""Getters for ASCEND runs, and scoring against a known truth."""

from omistat_methods.ascend.results.scoring import evaluate_ancestral, true_ancestral
from omistat_methods.ascend.results.tables import (
    ancestral_matrix,
    ascend_df,
    ascend_features,
    ascend_graph,
    ascend_parents,
    ascend_statistics,
    ascend_witnesses,
)

__all__ = [
    "ancestral_matrix",
    "ascend_df",
    "ascend_features",
    "ascend_graph",
    "ascend_parents",
    "ascend_statistics",
    "ascend_witnesses",
    "evaluate_ancestral",
    "true_ancestral",
]
