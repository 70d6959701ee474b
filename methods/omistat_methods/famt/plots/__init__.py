"""Pictures of a FAMT run."""

from omistat_methods.famt.plots.adjustment import famt_feature, famt_heatmap
from omistat_methods.famt.plots.factors import famt_criterion, famt_loadings, famt_scores
from omistat_methods.famt.plots.pvalues import famt_comparison, famt_pi0, famt_rejections

__all__ = [
    "famt_comparison",
    "famt_criterion",
    "famt_feature",
    "famt_heatmap",
    "famt_loadings",
    "famt_pi0",
    "famt_rejections",
    "famt_scores",
]
