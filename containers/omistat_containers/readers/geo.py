"""GEO's series matrix files."""

from collections import defaultdict
from dataclasses import replace

import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError
from omistat_containers.readers.cells import tidy
from omistat_containers.readers.column_types import typed_columns
from omistat_containers.readers.source import TableFile, lines
from omistat_containers.readers.tables import storable
from omistat_containers.readers.text.numbers import read_grid


def read_series(source: TableFile) -> AnnData:
    """The expression values, with the samples' titles and characteristics in `obs`."""
    table, described, n_rows, ended = source.scratch / "series.tsv", [], 0, False
    with source.text() as stream, table.open("w", encoding="utf-8") as copy:
        for line in lines(stream):
            if line.startswith("!Sample_"):
                # GEO wraps each cell in quotes, and does not escape those inside it.
                cells = line.rstrip("\n").split("\t")
                described.append([tidy(c.removeprefix('"').removesuffix('"')) for c in cells])
            elif line.startswith("!series_matrix_table_begin"):
                break
        for line in lines(stream):
            if ended := line.startswith("!series_matrix_table_end"):
                break
            n_rows += bool(line.strip())
            copy.write(line)
    if not ended:
        raise InputError(
            "The series matrix is truncated: its table has no end.", "Download it again."
        )
    if n_rows < 2:
        raise InputError(
            "The series matrix has an empty table, as is usual for sequencing studies.",
            "Take the counts from the series' supplementary files on GEO.",
        )
    adata = read_grid(replace(source.instead(table), decimal=".")).table()
    obs = _samples(described, adata.obs_names)
    adata.obs = storable(obs.reindex(adata.obs_names))
    return adata


def _samples(rows: list[list[str]], table_ids: pd.Index) -> pd.DataFrame:
    ids = next((row[1:] for row in rows if row[0] == "!Sample_geo_accession"), list(table_ids))
    columns: dict[str, list[str]] = defaultdict(lambda: [""] * len(ids))
    for heading, *cells in rows:
        field = heading.removeprefix("!Sample_")
        is_characteristic = field.startswith("characteristics")
        if not (is_characteristic or field.startswith(("title", "source_name", "platform_id"))):
            continue
        for sample, cell in enumerate(cells[: len(ids)]):
            key, colon, value = (part.strip() for part in cell.partition(":"))
            if not (is_characteristic and colon):
                key, value = field, cell
            elif field.endswith("ch2"):
                key += " (ch2)"
            if value:
                columns[key][sample] = "; ".join(filter(None, [columns[key][sample], value]))
    return typed_columns(pd.DataFrame(columns, index=ids, dtype=object), ".")
