"""`get.associate_df`, and the names of a run's features and partners."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from omistat_containers.runs import Run, read_run
from omistat_containers.selection import Container
from omistat_containers.taxonomy import feature_labels
from omistat_methods.associate.tool import variables as v
from omistat_methods.common.feature_tests import is_significant
from omistat_methods.common.public import public


@public
def associate_df(
    data: Container, *, key: str | None = None, mod: str | None = None
) -> pd.DataFrame:
    """A row per stored pair, the smallest p-value first.

    `feature` is of the first modality and `partner` of the second. `effect` is their partial
    correlation; for a taxon, that of its detection score with the partner's ranks. With subjects,
    it is that between or within them, whichever is the clearer. `qvalue` is adjusted
    over all the pairs that were tested.
    """
    return pair_table(read_run(data, key, mod=mod, methods=[v.METHOD]))


def pair_table(run: Run, *, only_significant: bool = False) -> pd.DataFrame:
    """The stored pairs of the features that are left."""
    stored = sparse.coo_array(run[v.PAIR_LOG_P])
    at = stored.row, stored.col
    effect, log_q = (sparse.csr_array(run[name]) for name in (v.PAIR_EFFECT, v.PAIR_LOG_Q))
    qvalue = 10 ** -log_q[at] if stored.nnz else np.empty(0)
    significant = is_significant(qvalue, run.params["fdr"])
    order = np.flatnonzero(significant | (not only_significant))
    order = order[np.argsort(-stored.data[order], kind="stable")]
    rows, columns = stored.row[order], stored.col[order]
    return pd.DataFrame(
        {
            "feature": run.adata.var_names.to_numpy(object)[rows],
            "partner": run[v.PARTNER][columns],
            "effect": effect[rows, columns] if len(order) else np.empty(0),
            "pvalue": 10 ** -stored.data[order],
            "qvalue": qvalue[order],
            "significant": significant[order],
        }
    )


def partner_table(run: Run) -> AnnData | None:
    """The second modality, if the run is still beside it."""
    return None if run.mdata is None else run.mdata.mod.get(run.params["second"])


def pair_labels(
    run: Run, features: Sequence[str], partners: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Names for people. The run's `label` serves whichever of the tables has that column."""
    other = partner_table(run)
    other_label = run.label if other is not None and run.label in other.var.columns else None
    if other_label is not None and run.label not in run.adata.var.columns:
        run = replace(run, label=None)
    own = feature_labels(run.adata, run.adata.var_names.get_indexer(features), run.label)
    if other is None or ((at := other.var_names.get_indexer(partners)) < 0).any():
        return own, list(partners)
    return own, feature_labels(other, at, other_label)
