"""Retrieve stored results."""

from omistat._summaries import dataset, findings, methods_text, runs, summary
from omistat_methods.ascend.results import (
    ancestral_matrix,
    ascend_df,
    ascend_features,
    ascend_graph,
    ascend_parents,
    ascend_statistics,
    ascend_witnesses,
    evaluate_ancestral,
    true_ancestral,
)
from omistat_methods.associate.results.tables import associate_df
from omistat_methods.caft.results.table import caft_df
from omistat_methods.famt.results import (
    famt_associations,
    famt_df,
    famt_factors,
    famt_rejections,
    famt_top_loadings,
)
from omistat_methods.kmer_topics.results import (
    expected_kmers,
    quantify_df,
    topic_alignment,
    topic_counts,
    topic_matches,
    topic_words,
    topics_df,
)
from omistat_methods.mirkat.results.tables import mirkat_df
from omistat_methods.survbal.results.tables import (
    mirkats_df,
    survbal_curves,
    survbal_df,
    survbal_model,
    survbal_path,
    survbal_predictions,
)

__all__ = [
    "ancestral_matrix",
    "ascend_df",
    "ascend_features",
    "ascend_graph",
    "ascend_parents",
    "ascend_statistics",
    "ascend_witnesses",
    "associate_df",
    "caft_df",
    "dataset",
    "evaluate_ancestral",
    "expected_kmers",
    "famt_associations",
    "famt_df",
    "famt_factors",
    "famt_rejections",
    "famt_top_loadings",
    "findings",
    "methods_text",
    "mirkat_df",
    "mirkats_df",
    "quantify_df",
    "runs",
    "summary",
    "survbal_curves",
    "survbal_df",
    "survbal_model",
    "survbal_path",
    "survbal_predictions",
    "topic_alignment",
    "topic_counts",
    "topic_matches",
    "topic_words",
    "topics_df",
    "true_ancestral",
]
