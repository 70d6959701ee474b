"""Read users' tables into AnnData and MuData."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.annotating import add_global_metadata, add_metadata, add_taxonomy
from omistat_containers.arguments import checked
from omistat_containers.collapsing import collapse, taxon_ids
from omistat_containers.errors import InputError, check_choice, gather_warnings, listing, warn
from omistat_containers.notes import set_notes
from omistat_containers.readers.delimited import Grid
from omistat_containers.readers.formats import READERS, Format, read_file
from omistat_containers.readers.frames import frame_grid
from omistat_containers.readers.metadata import parse_metadata, read_metadata
from omistat_containers.readers.newick import read_tree
from omistat_containers.readers.orientation import Axis, matching_axis, sample_axis
from omistat_containers.readers.qiime2 import unpacked
from omistat_containers.readers.source import Decimal, FilePath, opened
from omistat_containers.readers.stacking import stacked
from omistat_containers.selection import Container, Missing, check_unique
from omistat_containers.taxonomy import (
    check_one_rank,
    last_rank,
    rank_columns,
    rank_name,
    with_ranks,
)

Annotations: TypeAlias = FilePath | pd.DataFrame | None


@dataclass(frozen=True)
class _Request:
    """What the user said beside the table."""

    metadata: Annotations
    taxonomy: Annotations
    rank: str | None
    label: str | None
    format: Format | None
    samples: Axis | None
    row_ids: bool
    text: dict[str, Any]


@checked
def read(
    path: FilePath | Sequence[FilePath] | Mapping[str, FilePath] | pd.DataFrame | Container,
    *,
    metadata: Annotations = None,
    taxonomy: Annotations = None,
    tree: FilePath | None = None,
    rank: str | None = None,
    label: str | None = None,
    format: Format | None = None,
    samples: Axis | None = None,
    row_ids: bool = True,
    missing: Missing = "raise",
    decimal: Decimal | None = None,
    encoding: str | None = None,
) -> Any:
    """Read a table, with its metadata, taxonomy and tree, into an AnnData with samples in rows.

    Parameters
    ----------
    path
        A file: delimited text, xlsx (`"book.xlsx::Sheet"` names a sheet), BIOM, QIIME 2,
        MetaPhlAn, Kraken, Bracken, mothur, featureCounts, a GEO series matrix, `.rds`, VCF,
        PLINK, h5ad, h5mu or zarr. Or several files, as a list or as `{sample: path}`. Or a
        DataFrame or AnnData with samples in rows, which is copied.
    metadata
        A file or DataFrame with a row per sample, in any order. Extra rows are ignored.
    taxonomy
        A file or DataFrame with a row per feature, and a lineage or a column per rank.
    tree
        A Newick or `.qza` file, or Newick text. Tips that are no features are pruned.
    rank
        The rank to take from a profile (by default species), or to collapse other tables to.
    label
        The label to take from a mothur file that has several.
    format
        The file's format. By default it is recognised by the content, whatever the extension.
    samples
        Whether the samples are the `"rows"` or the `"columns"` of a plain table. By default the
        ids tell; failing that, a warning says what was assumed.
    row_ids
        Whether a plain table has a column of ids. If not, its rows are samples, named row1, row2
        and so on, which pairs them with another such table by position.
    missing
        Whether samples without metadata `"raise"` an error or `"drop"` out.
    decimal
        The decimal mark, for text in which `1,234` or `1.234` is ambiguous.
    encoding
        The encoding of text files that have no byte-order mark, if it is not UTF-8.

    Returns
    -------
    An AnnData: `X` (integers for counts; sparse for sparse formats), `obs`, `var` with a column
    per rank, `uns["tree"]` as Newick text, and the units and any warnings in `uns["omistat"]`.
    A MuData for h5mu and MultiAssayExperiment files.

    Examples
    --------
    >>> import omistat as om, pandas as pd
    >>> counts = pd.DataFrame({"Blautia": [3, 0], "Dorea": [1, 8]}, index=["007", "012"])
    >>> sheet = pd.DataFrame({"sample": ["012", "007"], "diet": ["vegan", "mixed"]})
    >>> om.io.read(counts, metadata=sheet).obs["diet"].to_dict()
    {'007': 'mixed', '012': 'vegan'}
    """
    check_choice("missing", missing, ("raise", "drop"))
    check_choice("format", format, (None, *READERS))
    check_choice("samples", samples, (None, "rows", "columns"))
    check_choice("decimal", decimal, (None, ".", ","))
    if not row_ids:
        if samples == "columns" or not isinstance(path, str | os.PathLike):
            raise InputError("row_ids=False is for one file with samples in rows. Leave it out.")
        samples = "rows"
    rank = None if rank is None else rank_name(rank)
    label = None if label is None else str(label)
    text = {"decimal": decimal, "encoding": encoding}
    request = _Request(metadata, taxonomy, rank, label, format, samples, row_ids, text)
    with gather_warnings() as messages:
        name, found = _load(path, request)
        data, obs, var = _oriented(found, request, in_memory=name == "memory")
        if isinstance(data, MuData):
            if taxonomy is not None or tree is not None or rank is not None:
                raise InputError("taxonomy=, tree= and rank= need one table, not a MuData.")
            return data if obs is None else add_global_metadata(data, obs, missing)
        if obs is not None:
            data = add_metadata(data, obs, missing)
        if var is not None:
            add_taxonomy(data, var)
        data, whole = _at_one_rank(data, name, rank), data
        if data is not whole and (tree is not None or "tree" in whole.uns):
            warn(f"Left out the tree: rank={rank!r} merges the features that are its tips.")
        elif tree is not None:
            data.uns["tree"] = read_tree(tree, data.var_names)
    if messages:
        set_notes(data, warnings=list(map(str, messages)))
    return data


def _load(path: Any, request: _Request) -> tuple[str, Container | Grid]:
    """The format and the content of a file, of several files or of an object."""
    if isinstance(path, pd.DataFrame):
        return "memory", frame_grid(path)
    if isinstance(path, AnnData | MuData):
        return "memory", path.to_memory(copy=True) if isinstance(path, AnnData) else path.copy()
    if isinstance(path, str | os.PathLike) or not isinstance(path, Iterable):
        choices = {"rank": request.rank, "label": request.label, "row_ids": request.row_ids}
        with opened(path, **choices, **request.text) as source:
            return read_file(source, request.format)
    names = [str(name) for name in path] if isinstance(path, Mapping) else None
    files = path.values() if isinstance(path, Mapping) else path
    loaded = [_load(file, request) for file in files]
    formats = {name for name, _ in loaded}
    if len(formats) != 1 or any(isinstance(found, MuData) for _, found in loaded):
        raise InputError(
            f"Several files must be tables of one format, but these are: {listing(formats)}. "
            "Check the list; om.io.combine joins different kinds of data."
        )
    name = formats.pop()
    axis = request.samples or ("rows" if name == "memory" else None)
    return name, stacked([_part(found, axis) for _, found in loaded], names)


def _part(found: Container | Grid, axis: Axis | None) -> AnnData:
    """One of several files. A lone column is a sample."""
    if not isinstance(found, Grid):
        return found
    axis = axis or ("columns" if len(found.columns) == 1 else sample_axis(found, None, None))
    return found.table(samples_in_rows=axis == "rows")


def _oriented(
    found: Container | Grid, request: _Request, in_memory: bool
) -> tuple[Container, pd.DataFrame | None, pd.DataFrame | None]:
    """The table with samples in rows, its metadata and its taxonomy."""
    if isinstance(found, Grid):
        axes = found.rows.index, found.columns
    else:
        axes = found.obs_names, found.var_names
    obs = _annotations(request.metadata, axes, request)
    var = _annotations(request.taxonomy, axes, request)
    if isinstance(found, Grid):
        ids = [None if frame is None else frame.index for frame in (obs, var)]
        axis = request.samples or ("rows" if in_memory else sample_axis(found, *ids))
        found = found.table(samples_in_rows=axis == "rows")
        if not in_memory:
            return found, obs, var
    if isinstance(found, AnnData):
        check_unique(found.obs_names, "sample")
        check_unique(found.var_names, "feature")
        if (
            obs is not None
            and matching_axis(found.obs_names, found.var_names, obs.index) == "columns"
        ):
            if in_memory:
                raise InputError(
                    "The table looks transposed: the metadata's ids match its features "
                    f"({listing(found.var_names, 3)}). Samples must be rows: transpose it with .T."
                )
            warn("Transposed the table, since the metadata's ids match its features.")
            found = found.T
    return found, obs, var


def _annotations(
    table: Annotations, axes: Sequence[pd.Index], request: _Request
) -> pd.DataFrame | None:
    if table is None or isinstance(table, pd.DataFrame):
        return None if table is None else read_metadata(table, ids=axes)
    with opened(table, **request.text) as source:
        return parse_metadata(unpacked(source, "taxonomy"), axes)


def _at_one_rank(adata: AnnData, format_name: str, rank: str | None) -> AnnData:
    """The table with rank columns. A profile's lineages become short names."""
    adata.var = with_ranks(adata.var)
    if format_name == "metaphlan" and adata.n_vars:
        own = last_rank(adata.var_names[0])
        if own and rank in (None, own) and adata.var[own].notna().all():
            adata.var_names = taxon_ids(rank_columns(adata).loc[:, :own])
            return adata
    if rank is None or format_name in ("kraken", "bracken") or not adata.n_vars:
        check_one_rank(adata.var_names)
        return adata
    return collapse(adata, rank)
