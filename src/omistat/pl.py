"""Draw stored results."""

from omistat_methods.ascend.plots import ascend_graph, ascend_matrix
from omistat_methods.associate.plots.heatmap import associate_heatmap
from omistat_methods.associate.plots.scatter import associate_scatter
from omistat_methods.caft.plots.abundance import abundance
from omistat_methods.common.plots import effects, pvalues, volcano
from omistat_methods.common.pooling.forest import forest
from omistat_methods.famt.plots import (
    famt_comparison,
    famt_criterion,
    famt_feature,
    famt_heatmap,
    famt_loadings,
    famt_pi0,
    famt_rejections,
    famt_scores,
)
from omistat_methods.kmer_topics.plots import (
    genome_tree,
    kmer_frequencies,
    quantify_shares,
    topics_alignment,
    topics_spectrum,
    topics_structure,
    topics_trace,
    topics_words,
)
from omistat_methods.mirkat.plots.shares import mirkat_shares
from omistat_methods.survbal.plots.outcomes import survbal_calibration, survbal_curves, survbal_km
from omistat_methods.survbal.plots.selection import survbal_null, survbal_path, survbal_taxa

__all__ = [
    "abundance",
    "ascend_graph",
    "ascend_matrix",
    "associate_heatmap",
    "associate_scatter",
    "effects",
    "famt_comparison",
    "famt_criterion",
    "famt_feature",
    "famt_heatmap",
    "famt_loadings",
    "famt_pi0",
    "famt_rejections",
    "famt_scores",
    "forest",
    "genome_tree",
    "kmer_frequencies",
    "mirkat_shares",
    "pvalues",
    "quantify_shares",
    "survbal_calibration",
    "survbal_curves",
    "survbal_km",
    "survbal_null",
    "survbal_path",
    "survbal_taxa",
    "topics_alignment",
    "topics_spectrum",
    "topics_structure",
    "topics_trace",
    "topics_words",
    "volcano",
]
