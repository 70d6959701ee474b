"""MetaPhlAn profiles, single or merged, and Kraken's counts in the same layout."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.collapsing import rows_at_rank
from omistat_containers.readers.source import TableFile, sample_names
from omistat_containers.readers.text.numbers import read_grid
from omistat_containers.taxonomy import nested_ids, split_lineages

_UNKNOWN = ["UNKNOWN", "UNCLASSIFIED", "unclassified"]


def read_metaphlan(source: TableFile) -> AnnData:
    """The rows of one rank, under their whole lineages."""
    grid = read_grid(source)
    if (single := grid.columns.str.fullmatch("relative_abundance|Metaphlan2?_Analysis")).any():
        values = grid.values[:, single]
        name = sample_names([source.name])
        grid = replace(grid, values=values, columns=pd.Index(name))
    is_unknown = grid.rows.index.isin(_UNKNOWN)
    tops = grid.values[~grid.rows.index.str.contains("|", regex=False)].sum(axis=0)
    says_percent = grid.corner.lstrip("#") == "clade_name" and grid.values.max() <= 100.01
    is_percent = says_percent or np.allclose(tops, 100, atol=0.1)
    taxa = grid.take_rows(~is_unknown)
    if nested_ids(taxa.rows.index):
        taxa = taxa.take_rows(rows_at_rank(taxa.rows.index, source.rank or "species"))
    ranks = split_lineages(taxa.rows.index, taxa.rows.index)
    var = ranks.join(taxa.rows.drop(columns=[*ranks, "additional_species"], errors="ignore"))
    adata = replace(taxa, rows=var).table(units="percentages" if is_percent else None)
    if is_unknown.any():
        adata.obs["unclassified"] = grid.values[is_unknown].sum(axis=0)
    if depth := re.search(r"^#(\d+) reads processed", source.opening, re.M):
        adata.obs["reads_processed"] = int(depth[1])
    return adata
