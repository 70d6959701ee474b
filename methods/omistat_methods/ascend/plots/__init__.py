"""Plots of ASCEND runs."""

from omistat_methods.ascend.plots.matrix import ascend_matrix
from omistat_methods.ascend.plots.network import ascend_graph

__all__ = ["ascend_graph", "ascend_matrix"]
