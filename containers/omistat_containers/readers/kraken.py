"""Kraken reports and Bracken tables, single or combined."""

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError, listing
from omistat_containers.readers.source import TableFile, library_at_work, lines, sample_names
from omistat_containers.readers.tables import new_table
from omistat_containers.readers.text.header import no_rows
from omistat_containers.readers.text.numbers import read_grid
from omistat_containers.readers.text.rows import uneven_row
from omistat_containers.taxonomy import RANKS, rank_name

_RANK_OF_CODE = dict(zip("DKPCOFGS", RANKS, strict=False)) | {"S1": "strain"}
_COLUMNS_WITH_MINIMIZERS = 8


def read_report(source: TableFile) -> AnnData:
    """Each clade's reads at exactly one rank, keyed by taxid."""
    with source.text() as stream:
        rows = [(n, line.rstrip().split("\t")) for n, line in enumerate(lines(stream), 1)]
    comments = {cells[0][1:]: cells for _, cells in rows if cells[0].startswith("#")}
    rows = [row for row in rows if any(row[1]) and not row[1][0].startswith("#")]
    if not rows:
        raise no_rows()
    header = comments.get("perc")
    width = len(header or rows[0][1])
    for row in rows:
        if len(row[1]) != width or width < 6:
            raise uneven_row(row, max(6, width))
    if header:
        columns = [i for i, name in enumerate(header) if name.endswith("_all") and i > 1]
        labels = [header[i].removesuffix("_all") for i in columns]
        are_numbered = labels == [f"S{i + 1}" for i in range(len(labels))]
        names = [comments.get(label, [label])[-1] for label in labels] if are_numbered else labels
    elif width > _COLUMNS_WITH_MINIMIZERS:
        raise InputError(
            "This combined report has no header, so its samples have no names.",
            "Combine the reports again without --no-headers, or give the single reports.",
        )
    else:
        columns, names = [1], [source.name]
    with library_at_work():
        reads = np.array([[cells[i] for i in columns] for _, cells in rows]).astype(np.int64)
    codes = np.array([cells[-3].strip() for _, cells in rows])
    rank = rank_name(source.rank or "species")
    chosen = np.array([_RANK_OF_CODE.get(code) == rank for code in codes])
    lineages = _lineages([cells for _, cells in rows], rank)
    var = pd.DataFrame(lineages, index=[rows[i][1][-2].strip() for i in np.flatnonzero(chosen)])
    var = var[[name for name in RANKS if name in var]].astype("category")
    obs = pd.DataFrame({"unclassified": reads[codes == "U"].sum(axis=0)}, sample_names(names))
    return new_table(reads[chosen].T, obs, var, units="counts")


def read_bracken(source: TableFile) -> AnnData:
    """Bracken's estimated reads, keyed by taxid."""
    grid = read_grid(source, "taxonomy_id")
    if "new_est_reads" in grid.columns:
        chosen, names = grid.columns == "new_est_reads", [source.name]
    else:
        chosen = grid.columns.str.endswith("_num")
        names = [name.removesuffix("_num") for name in grid.columns[chosen]]
    codes = grid.rows["taxonomy_lvl"].unique() if {"name", "taxonomy_lvl"} <= {*grid.rows} else []
    if len(codes) != 1 or codes[0] not in _RANK_OF_CODE or not names:
        raise InputError(f"Expected Bracken's reads at one rank, but found {listing(codes)}.")
    rank = _RANK_OF_CODE[codes[0]]
    if source.rank not in (None, rank):
        raise InputError(f"Bracken estimated {rank} reads.", f"Run it again for the {source.rank}.")
    var = grid.rows[["name"]].rename(columns={"name": rank})
    return new_table(grid.values[:, chosen].T, sample_names(names), var, units="counts")


def _lineages(rows: list[list[str]], rank: str) -> list[dict[str, str]]:
    """The ranks above each row of `rank`, which the report shows by indenting the names."""
    path: list[tuple[int, str | None, str]] = []
    lineages = []
    for *_, code, _, name in rows:
        depth = len(name) - len(name.lstrip())
        while path and path[-1][0] >= depth:
            path.pop()
        path.append((depth, _RANK_OF_CODE.get(code.strip()), name.strip()))
        if path[-1][1] == rank:
            lineages.append({level: taxon for _, level, taxon in path if level})
    return lineages
