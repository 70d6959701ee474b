"""Taxonomic ranks as `var` columns, and the readable feature names they give."""

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Array
from omistat_containers.selection import annotations

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")


def rank_columns(adata: AnnData) -> pd.DataFrame:
    """The taxonomy in `var`, from the highest rank down; no columns if there is none."""
    var = annotations(adata.var)
    present = {str(column).lower(): column for column in var.columns}
    return var[[present[rank] for rank in RANKS if rank in present]]


def feature_labels(adata: AnnData, positions: Array) -> list[str]:
    """Names for plots: the lowest known rank beside the id, or the id alone."""
    ranks = rank_columns(adata).iloc[positions].to_numpy(object)
    labels = []
    for feature, lineage in zip(adata.var_names[positions], ranks, strict=True):
        known = [str(name) for name in lineage[np.asarray(pd.notna(lineage))] if str(name)]
        if known and known[-1] not in feature:
            labels.append(f"{known[-1]} ({feature if len(feature) <= 12 else feature[:8] + '…'})")
        else:
            labels.append(feature)
    return labels
