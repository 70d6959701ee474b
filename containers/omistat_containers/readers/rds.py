"""R objects: matrices, data frames, phyloseq, SummarizedExperiment and MultiAssayExperiment."""

from collections import defaultdict

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.errors import InputError, listing, warn
from omistat_containers.ids import as_ids
from omistat_containers.messages import Argument
from omistat_containers.mudata_notices import quiet_mudata
from omistat_containers.readers.frames import read_frame
from omistat_containers.readers.grid import Grid
from omistat_containers.readers.newick import newick_text
from omistat_containers.readers.r_values import RValue, parse_rds
from omistat_containers.readers.source import TableFile, library_at_work
from omistat_containers.readers.tables import new_table, storable
from omistat_containers.selection import Container, check_unique
from omistat_containers.taxonomy import with_ranks


@library_at_work()
def read_rds(source: TableFile) -> Container | Grid:
    """The table or tables in an `.rds` file."""
    value = parse_rds(source)
    if "otu_table" in value.slots or "taxa_are_rows" in value.slots:
        return _phyloseq(value)
    if "ExperimentList" in value.slots:
        return _multi_assay(value)
    if "assays" in value.slots and "colData" in value.slots:
        return _experiment(value)
    if "data.frame" in value.classes or "listData" in value.slots:
        return read_frame(value.frame())
    return _grid(value)


def _grid(value: RValue) -> Grid:
    values, (rows, columns) = value.matrix(), value.dimnames()
    if values.dtype == object:
        raise InputError(
            "The matrix holds text.",
            ("If it is a taxonomy, give it as ", Argument("taxonomy"), "."),
        )
    if rows is None or columns is None:
        raise InputError("The matrix lacks row or column names.", "In R, set its dimnames.")
    return Grid(values, pd.DataFrame(index=rows), columns)


def _phyloseq(value: RValue) -> AnnData:
    counts = value.slots.get("otu_table", value)
    adata = _grid(counts).table(samples_in_rows=not counts.slots["taxa_are_rows"].vector()[0])
    if "sam_data" in value.slots:
        adata.obs = storable(value.slots["sam_data"].frame()).loc[adata.obs_names]
    if "tax_table" in value.slots:
        adata.var = storable(value.slots["tax_table"].frame()).reindex(adata.var_names)
    if "phy_tree" in value.slots:
        adata.uns["tree"] = _newick(value.slots["phy_tree"])
    return adata


def _experiment(value: RValue) -> AnnData:
    """`X` is the assay called counts, or else the first; the others become layers."""
    assays = value.slots["assays"].slots["data"].items()
    main = "counts" if "counts" in assays else next(iter(assays))
    rows = value.slots.get("rowRanges", value)
    holder = rows.slots.get("ranges") or rows.slots.get("partitioning") or rows
    values = assays[main].matrix()
    var = (
        rows.slots["elementMetadata"].frame() if "elementMetadata" in rows.slots else pd.DataFrame()
    )
    var = var.reindex(range(values.shape[0]))
    if "NAMES" in holder.slots:
        var.index = as_ids(holder.slots["NAMES"].vector())
    adata = new_table(values.T, value.slots["colData"].frame(), with_ranks(var))
    for name in assays.keys() - {main}:
        adata.layers[name.replace("/", "_")] = assays[name].matrix().T
    trees = list(value.slots["rowTree"].items().values()) if "rowTree" in value.slots else []
    if trees and adata.var_names.isin(trees[0].items()["tip.label"].vector()).all():
        adata.uns["tree"] = _newick(trees[0])
    return adata


def _multi_assay(value: RValue) -> MuData:
    """A modality per experiment, with its columns renamed to the patients that they map to."""
    links, tables = value.slots["sampleMap"].frame().astype(object), {}
    for name, experiment in value.slots["ExperimentList"].items().items():
        if "assays" in experiment.slots:
            table = _experiment(experiment)
        elif {"dim", "Dim"} & experiment.slots.keys():
            table = _grid(experiment).table()
        else:
            warn(f"Left out the experiment {name!r}: {listing(experiment.classes)} is no table.")
            continue
        primary = links[links["assay"] == name].set_index("colname")["primary"]
        table.obs["colname"] = table.obs_names
        table.obs_names = as_ids(primary[table.obs_names])
        check_unique(table.obs_names, f"{name!r} sample (replicate)")
        tables[name.replace("/", "_")] = table
    with quiet_mudata():
        mdata = MuData(tables)
    mdata.obs = storable(value.slots["colData"].frame()).loc[mdata.obs_names]
    return mdata


def _newick(phylo: RValue) -> str:
    parts = phylo.items()
    edges, tips = parts["edge"].matrix().astype(int), parts["tip.label"].vector()
    if len(set(edges[:, 1])) < len(edges):
        raise InputError("The tree is corrupted: a node has two parents.")
    children = defaultdict(list)
    for parent, child in edges.tolist():
        children[parent].append(child)
    sizes = parts["edge.length"].vector() if "edge.length" in parts else np.empty(0)
    lengths = {child: x for child, x in zip(edges[:, 1], sizes, strict=False) if np.isfinite(x)}
    root = int(np.setdiff1d(edges[:, 0], edges[:, 1])[0])
    return newick_text(root, children.__getitem__, lambda tip: tips[tip - 1], lengths.get)
