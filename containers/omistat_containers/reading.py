"""Read users' tables into AnnData and MuData."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload

import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.arguments import checked
from omistat_containers.collapsing import collapse
from omistat_containers.errors import (
    InputError,
    blaming,
    check_number,
    counted,
    gather_warnings,
    listing,
    warn,
)
from omistat_containers.messages import Argument, Code, Function
from omistat_containers.notes import get_note, note_step, set_notes
from omistat_containers.readers.annotating import add_global_metadata, add_metadata, add_taxonomy
from omistat_containers.readers.formats import Format, read_file
from omistat_containers.readers.frames import read_frame
from omistat_containers.readers.grid import Grid
from omistat_containers.readers.humann import is_from_humann, totals_or_strata
from omistat_containers.readers.metadata import read_metadata
from omistat_containers.readers.newick import is_newick_text, read_tree
from omistat_containers.readers.orientation import (
    Axis,
    by_known_ids,
    matching_axis,
    refuse_swapped,
    sample_axis,
)
from omistat_containers.readers.ranks import by_rank_column, shorten_lineages
from omistat_containers.readers.source import Decimal, FilePath, opened
from omistat_containers.readers.stacking import stacked
from omistat_containers.readers.strays import plain_table
from omistat_containers.readers.tables import blanks_as_zeros, note_whole_percentages, with_reads
from omistat_containers.selection import Container, Missing, check_unique
from omistat_containers.taxonomy import check_one_rank, rank_name, with_ranks
from omistat_containers.units import note_units

Annotations: TypeAlias = FilePath | pd.DataFrame | None
Tables: TypeAlias = (
    Sequence[FilePath | pd.DataFrame | AnnData] | Mapping[str, FilePath] | pd.DataFrame | AnnData
)

_AS_SAVED = ("h5ad", "h5mu", "zarr")
_PLINK_SUFFIXES = {".bed", ".bim", ".fam"}


class _ReadOptions(TypedDict, total=False):
    metadata: Annotations
    taxonomy: Annotations
    tree: FilePath | None
    rank: str | None
    label: str | float | None
    strata: bool
    samples: Axis | None
    row_ids: bool
    missing: Missing
    min_reads: int
    blanks: Literal["missing", "zero"]
    sheet: str | None
    metadata_sheet: str | None
    taxonomy_sheet: str | None
    decimal: Decimal | None
    encoding: str | None


@overload
def read(path: FilePath, *, format: Literal["h5mu"], **options: Unpack[_ReadOptions]) -> MuData: ...  # type: ignore[overload-overlap, unused-ignore]
@overload
def read(
    path: FilePath | Tables, *, format: Format | None = None, **options: Unpack[_ReadOptions]
) -> AnnData: ...
@overload
def read(path: MuData, **options: Unpack[_ReadOptions]) -> MuData: ...  # type: ignore[overload-cannot-match, unused-ignore]
@checked
def read(
    path: FilePath | Tables | MuData,
    *,
    metadata: Annotations = None,
    taxonomy: Annotations = None,
    tree: FilePath | None = None,
    rank: str | None = None,
    label: str | float | None = None,
    strata: bool = False,
    format: Format | None = None,
    samples: Axis | None = None,
    row_ids: bool = True,
    missing: Missing = "raise",
    min_reads: int = 0,
    blanks: Literal["missing", "zero"] = "missing",
    sheet: str | None = None,
    metadata_sheet: str | None = None,
    taxonomy_sheet: str | None = None,
    decimal: Decimal | None = None,
    encoding: str | None = None,
) -> Container:
    """Read a table, with its metadata, taxonomy and tree, into an AnnData with samples in rows.

    Parameters
    ----------
    path
        A file: delimited text or xlsx (wide or long), BIOM, QIIME 2, MetaPhlAn, HUMAnN, Kraken,
        Bracken, mothur, featureCounts, salmon, kallisto, RSEM, a GEO series matrix, `.rds`, VCF,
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
    strata
        Whether to take HUMAnN's rows for each taxon, instead of the community's totals.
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
    min_reads
        Leave out samples with fewer reads. 1 leaves out the empty ones.
    blanks
        Whether empty cells and `NA` in the table are `"missing"` or `"zero"`.
    sheet
        The table's sheet, in a workbook with several. `"book.xlsx::Sheet"` says the same.
    metadata_sheet
        The metadata's sheet.
    taxonomy_sheet
        The taxonomy's sheet.
    decimal
        The decimal mark, for text in which `1,234` or `1.234` is ambiguous.
    encoding
        The encoding of text files that have no byte-order mark, if it is not UTF-8.

    Returns
    -------
    An AnnData: `X` (integers for counts; sparse for sparse formats), `obs`, `var` with a column
    per rank, `uns["tree"]` as Newick text, and the units and any warnings in `uns["omistat"]`.
    A MuData for h5mu and MultiAssayExperiment files; `format="h5mu"` tells a type checker so.

    Examples
    --------
    >>> import omistat as om, pandas as pd
    >>> counts = pd.DataFrame({"Blautia": [3, 0], "Dorea": [1, 8]}, index=["007", "012"])
    >>> sheet = pd.DataFrame({"sample": ["012", "007"], "diet": ["vegan", "mixed"]})
    >>> om.io.read(counts, metadata=sheet).obs["diet"].to_dict()
    {'007': 'mixed', '012': 'vegan'}
    """
    check_number("min_reads", min_reads, 0, whole=True)
    path = _single(path)
    is_file = isinstance(path, str | os.PathLike)
    if not row_ids and (samples == "columns" or not is_file):
        cause = Argument("row_ids", False), " is for one file with samples in rows."
        raise InputError(cause, "Leave it out.", argument="row_ids")
    samples = samples if row_ids else "rows"
    rank = None if rank is None else rank_name(rank)
    text = {"decimal": decimal, "encoding": encoding}
    choices = {"rank": rank, "label": None if label is None else str(label), "strata": strata}
    options = text | choices | {"row_ids": row_ids, "sheet": sheet, "sheet_argument": "sheet"}
    with gather_warnings() as messages, _blaming("path", path):
        kind, found = _load(path, format, samples, options)
        obs = _annotations("metadata", metadata, metadata_sheet, found, text)
        var = _annotations("taxonomy", taxonomy, taxonomy_sheet, found, text)
        if isinstance(found, MuData):
            changes = {"taxonomy": var, "tree": tree, "rank": rank, "min_reads": min_reads or None}
            for name in (name for name, value in changes.items() if value is not None):
                cause = Argument(name, bare=True), " needs one table, but this is a MuData."
                raise InputError(cause, "Leave it out.", argument=name)
            for table in found.mod.values() if is_file else ():
                note_step(table, _step(table, path, metadata, None, None, 0))
            with _blaming("metadata", metadata):
                return found if obs is None else add_global_metadata(found, obs, missing)
        adata = _oriented(found, obs, var, samples, in_memory=kind == "memory")
        if kind not in _AS_SAVED and is_from_humann(adata):
            adata = totals_or_strata(adata, strata)
        adata = blanks_as_zeros(adata) if blanks == "zero" else adata
        if kind == "table":
            note_whole_percentages(adata)
        adata = with_reads(adata, min_reads) if min_reads else adata
        with _blaming("metadata", metadata):
            adata = adata if obs is None else add_metadata(adata, obs, missing)
        adata = _with_taxa(adata, kind, rank, (taxonomy, var), tree)
    if kind not in _AS_SAVED and not isinstance(path, AnnData):
        note_units(adata, get_note(adata, "units"))  # under the ids as they now are
    if messages:
        set_notes(adata, warnings=list(map(str, messages)))
    if kind != "memory":
        note_step(adata, _step(adata, path, metadata, taxonomy, rank, min_reads))
    return adata


def _single(path: Any) -> Any:
    """A list that stands for one table, as PLINK's three files do, as that table's file."""
    if not isinstance(path, list | tuple) or not all(map(_file_of, path)):
        return path
    parts = {Path(file).suffix: file for file in path}
    is_plink = len(parts) == len(path) and parts.keys() <= _PLINK_SUFFIXES and ".bed" in parts
    return parts[".bed"] if is_plink else path[0] if len(path) == 1 else path


def _file_of(given: object) -> Path | None:
    is_file = isinstance(given, str | os.PathLike) and not is_newick_text(given)
    return Path(str(given).partition("::")[0]).expanduser() if is_file else None


def _blaming(argument: str, given: object) -> AbstractContextManager[None]:
    return blaming(argument=argument, file=_file_of(given))


def _load(
    path: Any, format: Format | None, axis: Axis | None, options: dict[str, Any]
) -> tuple[str, Container | Grid]:
    """The format and the content of a file, of several files or of an object."""
    if isinstance(path, pd.DataFrame):
        return "memory", read_frame(path)
    if isinstance(path, AnnData | MuData):
        return "memory", path.to_memory(copy=True) if isinstance(path, AnnData) else path.copy()
    if isinstance(path, str | os.PathLike):
        with opened(path, **options) as source:
            return read_file(source, format)
    names, files = (list(path), path.values()) if isinstance(path, Mapping) else (None, path)
    loaded = [_load(file, format, axis, options) for file in files]
    kinds = {kind for kind, _ in loaded}
    if len(kinds) != 1 or any(isinstance(found, MuData) for _, found in loaded):
        raise InputError(
            f"Several files must be tables of one format, but these are: {listing(kinds)}.",
            "Check the list.",
            (Function("io.combine"), " joins different kinds of data."),
        )
    (kind,) = kinds
    axis = axis or ("rows" if kind == "memory" else None)
    tables = [_part(found, axis) for _, found in loaded]
    return kind, stacked(tables, names, omits_zeros=kind == "humann")


def _part(found: Container | Grid, axis: Axis | None) -> AnnData:
    """One of several files. A lone column is a sample."""
    if not isinstance(found, Grid):
        return found
    axis = axis or ("columns" if len(found.columns) == 1 else sample_axis(found, None, None))
    return plain_table(found, axis == "rows", None)


def _annotations(
    argument: str,
    given: Annotations,
    sheet: str | None,
    found: Container | Grid,
    text: dict[str, Any],
) -> pd.DataFrame | None:
    """The metadata or the taxonomy, for the ids on either axis of the table."""
    if given is None:
        return None
    if isinstance(found, Grid):
        axes = found.rows.index, found.columns
    else:
        axes = found.obs_names, found.var_names
    with _blaming(argument, given):
        return read_metadata(
            given, ids=axes, sheet=sheet, sheet_argument=f"{argument}_sheet", **text
        )


def _oriented(
    found: AnnData | Grid,
    obs: pd.DataFrame | None,
    var: pd.DataFrame | None,
    axis: Axis | None,
    *,
    in_memory: bool,
) -> AnnData:
    """The table with samples in rows."""
    if isinstance(found, Grid):
        found = found if obs is None else by_known_ids(found, obs.index)
        if obs is not None and axis is None:
            refuse_swapped(found, obs)
        ids = [None if frame is None else frame.index for frame in (obs, var)]
        axis = axis or ("rows" if in_memory else sample_axis(found, *ids))
        found = plain_table(found, axis == "rows", obs)
        if not in_memory:
            return found
    check_unique(found.obs_names, "sample")
    check_unique(found.var_names, "feature")
    if obs is None or matching_axis(found.obs_names, found.var_names, obs.index) != "columns":
        return found
    if in_memory:
        raise InputError(
            "The table looks transposed: the metadata's ids match its features "
            f"({listing(found.var_names, 3)}), but samples must be rows.",
            ("Use its transpose, ", Code(".T"), "."),
        )
    warn("Transposed the table, since the metadata's ids match its features.")
    return found.T


def _with_taxa(
    adata: AnnData,
    kind: str,
    rank: str | None,
    taxonomy: tuple[Annotations, pd.DataFrame | None],
    tree: FilePath | None,
) -> AnnData:
    """The table at one rank, with its rank columns and its tree."""
    given, var = taxonomy
    has_rank = kind in ("kraken", "bracken") or not adata.n_vars
    if kind not in _AS_SAVED and (taxa := by_rank_column(adata, rank)) is not None:
        adata, has_rank = taxa, True
    if var is not None:
        with _blaming("taxonomy", given):
            add_taxonomy(adata, var)
    if kind not in _AS_SAVED:
        adata.var = with_ranks(adata.var)
    has_rank = has_rank or (kind == "metaphlan" and shorten_lineages(adata, rank))
    if tree is not None:
        with _blaming("tree", tree):
            adata.uns["tree"] = read_tree(tree, adata.var_names)
    if rank is None or has_rank:
        check_one_rank(adata.var_names)
        return adata
    return collapse(adata, rank)


def _step(
    adata: AnnData,
    path: Any,
    metadata: Annotations,
    taxonomy: Annotations,
    rank: str | None,
    min_reads: int,
) -> str:
    """What was read, for a methods section. Folders are no one else's business."""
    file = _file_of(path)
    origin = file.name if file else counted(len(path), "file")
    beside = {"metadata": _file_of(metadata), "taxonomy": _file_of(taxonomy)}
    parts = [f"{what} from {file.name}" for what, file in beside.items() if file]
    size = f"{counted(adata.n_obs, 'sample')} and {counted(adata.n_vars, 'feature')}"
    level = f" at the rank of {rank}" if rank else ""
    sentence = f"A table of {size}{level} was read from {origin}"
    if parts:
        sentence += f", with {' and '.join(parts)}"
    if min_reads:
        sentence += f", leaving out samples with fewer than {counted(min_reads, 'read')}"
    return f"{sentence}."
