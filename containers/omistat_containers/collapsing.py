"""Reduce a table to one taxonomic rank."""

from collections import Counter
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from omistat_containers.arrays import Floats
from omistat_containers.counts import COUNTS_LAYER
from omistat_containers.errors import InputError, listing
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument
from omistat_containers.notes import note_step
from omistat_containers.phylogeny import tree_of_tips
from omistat_containers.runs import stored_runs
from omistat_containers.selection import annotations
from omistat_containers.taxonomy import RANKS, last_rank, nested_ids, rank_name, with_ranks
from omistat_containers.units import check_additive, note_units


def collapse(adata: AnnData, rank: str) -> AnnData:
    """A new table with the sums of the features that share a lineage down to `rank`."""
    rank = rank_name(rank)
    units = None if adata.X is None else check_additive(adata)
    if nested_ids(adata.var_names):
        adata = adata[:, rows_at_rank(adata.var_names, rank)]
    var = with_ranks(annotations(adata.var))
    present = [name for name in RANKS if name in var]
    if rank not in present:
        if not present:
            add = "Add one with ", Argument("taxonomy", of="io.read"), "."
            raise InputError("The table has no taxonomy.", add, argument="rank")
        choices = f"Choose from: {listing(present, 9)}."
        raise InputError(f"The taxonomy has no rank {rank!r}.", choices, argument="rank")
    lineages = var[present[: present.index(rank) + 1]]
    groups = lineages.groupby(list(lineages), dropna=False, observed=True, sort=False).ngroup()
    _, first, codes, sizes = np.unique(groups, True, True, True)
    members = sparse.csr_matrix((np.ones(len(codes), np.int64), (np.arange(len(codes)), codes)))
    taxa = lineages.iloc[first].assign(n_features=sizes)
    result = AnnData(
        None if adata.X is None else _sums(adata.X, members),
        obs=annotations(adata.obs).copy(),
        var=taxa.set_axis(taxon_ids(lineages.iloc[first])),
        layers={k: _sums(v, members) for k, v in adata.layers.items() if k == COUNTS_LAYER},
        **_still_valid(adata),
    )
    note_units(result, units)
    note_step(result, f"Features were summed to the {rank} level, giving {result.n_vars:,} taxa.")
    if isinstance(tree := result.uns.get("tree"), str):
        # As in phyloseq: a rank's members need not form a clade, so no inner node stands for them.
        shares = pd.DataFrame({"share": _mean_shares(adata), "taxon": codes}, adata.var_names)
        largest = shares.sort_index().groupby("taxon")["share"].idxmax()
        tips = dict(zip(largest, result.var_names, strict=True))
        result.uns["tree"] = tree_of_tips(tree, tips)
    return result


def _still_valid(adata: AnnData) -> dict[str, dict[str, Any]]:
    """Copies of what is stored by sample or in `uns`, but for runs, which describe old features."""
    stale = {entry for run in stored_runs(adata) for entry in run.entries()}
    return {
        slot: {k: deepcopy(v) for k, v in getattr(adata, slot).items() if (slot, k) not in stale}
        for slot in ("obsm", "obsp", "uns")
    }


def _mean_shares(adata: AnnData) -> Floats:
    """Rounded, so that ties are ties in any units."""
    if adata.X is None:
        return np.zeros(adata.n_vars)
    values = Matrix.of(adata).csc()
    values.data[np.isnan(values.data)] = 0
    return np.round(1 / np.maximum(values.sum(axis=1), 1e-300) @ values / adata.n_obs, 12)


def rows_at_rank(lineages: pd.Index, rank: str) -> Any:
    """Which of the nested lineages end at a rank."""
    ranks = np.array([last_rank(lineage) for lineage in lineages], object)
    if len(ranks) and rank not in ranks:
        present = [name for name in RANKS if name in ranks]
        raise InputError(
            f"No row has the rank {rank!r}.",
            f"Choose from: {listing(present, 9)}.",
            argument="rank",
        )
    return ranks == rank


def taxon_ids(lineages: pd.DataFrame) -> pd.Index:
    """Each taxon's name, with as many of its parents as tell it from its namesakes."""
    paths = []
    for lineage in lineages.to_numpy(object, na_value=""):
        *parents, name = map(str, lineage)
        parents = [parent for parent in parents if parent]
        paths.append([*parents, name] if name else _unclassified(parents))
    ids = [path[-1] for path in paths]
    for depth in range(2, lineages.shape[1] + 1):
        counts = Counter(ids)
        ids = [
            ";".join(p[-depth:]) if counts[i] > 1 else i for i, p in zip(ids, paths, strict=True)
        ]
    counts = Counter(ids)  # lineages that differ only in which ranks they skip
    whole = (";".join(map(str, lineage)) for lineage in lineages.to_numpy(object, na_value=""))
    return pd.Index([w if counts[i] > 1 else i for i, w in zip(ids, whole, strict=True)], object)


def _unclassified(parents: list[str]) -> list[str]:
    return [*parents[:-1], " ".join(["unclassified", *parents[-1:]])]


def _sums(source: Any, members: sparse.csr_matrix) -> Any:
    values = Matrix.whole(source).stored()
    wide = values.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)
    sums = wide @ members
    return sparse.csr_matrix(sums) if sparse.issparse(sums) else np.ascontiguousarray(sums)
