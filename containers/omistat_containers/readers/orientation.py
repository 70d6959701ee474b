"""Decide which way the samples run in a table whose format does not say."""

import re
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from omistat_containers.arrays import all_whole
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.ids import n_matches, without_affix
from omistat_containers.messages import Argument
from omistat_containers.readers.cells import (
    FEATURE_HEADING,
    SAMPLE_HEADING,
    SUBJECT_HEADING,
    is_id_heading,
    plain_name,
)
from omistat_containers.readers.grid import ANNOTATIONS, Grid
from omistat_containers.taxonomy import LINEAGE_HEADINGS, are_lineages

Axis: TypeAlias = Literal["rows", "columns"]

LINEAGE = re.compile(
    r"([dk]|sk|D_0)__|(Root|Bacteria|Archaea|Eukaryota|Fungi|Viruses|Animalia|Metazoa|Plantae)[;|]"
)

_FEATURE_ID = re.compile(r"[ACGTN]{30,}|[0-9a-f]{32}|(?i:z?otu|asv)[ _.-]?\d+|ENS[A-Z]+\d+[.\d]*")
COVARIATE = re.compile(
    r"(?i)([a-z]+[\W_])?(age|sex|gender|bmi|group|batch|time|event|status|dose|days?|weight"
    r"|treatment|condition|disease|smok[a-z]+)([\W_]+[a-z]{2,}\W?)*"
)
_FEWEST_READS = 100  # of a sample's commonest feature; scores and codes stay below
_FAR_WIDER = 5


def matching_axis(rows: pd.Index, columns: pd.Index, ids: pd.Index) -> Axis | None:
    """The axis that the ids name clearly more of, if there is one."""
    if len(rows) and rows.isin(ids).all() and not columns.isin(ids).all():
        return "rows"
    by_row, by_column = (n_matches(axis, ids) / max(1, len(axis)) for axis in (rows, columns))
    if not (by_row or by_column):
        # `OTU1` is no sample "1" with a prefix.
        by_row, by_column = (
            not _are_features(axis) and bool(without_affix(axis, ids)) for axis in (rows, columns)
        )
    if by_row == by_column:
        return None
    return "rows" if by_row > by_column else "columns"


def by_known_ids(grid: Grid, samples: pd.Index) -> Grid:
    """The grid with its ids from a later column, if that names the samples and the first counts."""
    ids = grid.rows.index
    if grid.annotation_places and not is_id_heading(grid.corner) and ids.str.isdecimal().all():
        for name, column in grid.rows.items():
            if column.is_unique and column.isin(samples).all() and grid.corner:
                return grid.with_ids_from(str(name))
    return grid


def sample_axis(grid: Grid, samples: pd.Index | None, features: pd.Index | None) -> Axis:
    """Where the samples are, going by known ids, the look of the ids, headings, then convention."""
    rows, columns = grid.rows.index, grid.columns
    if samples is not None and grid.corner in samples and columns.isin(samples).all():
        raise InputError(
            f"The first column is the sample {grid.corner!r}, so the features have no ids.",
            "Add a first column of ids.",
        )
    if samples is not None and (axis := matching_axis(rows, columns, samples)):
        return axis
    if features is not None and (axis := matching_axis(rows, columns, features)):
        return "columns" if axis == "rows" else "rows"
    headings = set(map(plain_name, grid.rows.columns))
    corner = plain_name(grid.corner)
    says_samples = SAMPLE_HEADING.fullmatch(corner) or SUBJECT_HEADING.fullmatch(corner)
    rows_are_features = _are_features(rows) or any(
        not says_samples or _are_features(pd.Index(values.astype(str)))
        for name, values in grid.rows.items()
        if plain_name(name) in LINEAGE_HEADINGS
    )
    if rows_are_features != _are_features(columns):
        return "columns" if rows_are_features else "rows"
    if not says_samples and (
        FEATURE_HEADING.fullmatch(corner) or headings & ANNOTATIONS - {"class", "strain"}
    ):
        return "columns"
    if samples is not None and n_matches(rows, samples):
        raise InputError(
            "The metadata's ids match both the rows and the columns.",
            ("If each row is a sample, use ", Argument("samples", "rows"), "."),
            ("If each column is, use ", Argument("samples", "columns"), "."),
        )
    in_rows = says_samples or _has_covariates(grid)
    axis, other, found = ("rows", "columns", rows) if in_rows else ("columns", "rows", columns)
    if samples is None:
        warn(
            f"Took the {axis} as samples: {counted(len(found), 'sample')} ({listing(found, 3)}).",
            ("If the table is transposed, use ", Argument("samples", other), "."),
        )
    return "rows" if in_rows else "columns"


def refuse_swapped(grid: Grid, metadata: pd.DataFrame) -> None:
    """Refuse a table that looks like metadata, beside metadata that looks like a larger table."""
    numbers, rows = metadata.select_dtypes("number").columns, grid.rows.index
    if len(numbers) < 0.8 * metadata.shape[1] or _are_features(grid.columns):
        return
    if rows.isin(metadata.index).any():
        is_wider = len(numbers) > len(grid.columns) and not any(map(COVARIATE.fullmatch, numbers))
        looks_swapped = is_wider and (
            _has_covariates(grid) or _are_features(numbers) or _holds_the_counts(metadata, grid)
        )
    else:
        looks_swapped = rows.isin(numbers).mean() > 0.5
    if looks_swapped:
        raise InputError(
            f"The table and the metadata look swapped: the table has {listing(grid.columns, 3)}, "
            f"and the metadata holds numbers under {listing(numbers, 3)}.",
            "Swap the two files.",
            ("If they are right, confirm it with ", Argument("samples", "rows"), "."),
        )


def _holds_the_counts(metadata: pd.DataFrame, grid: Grid) -> bool:
    """Whether the metadata is nothing but reads, while the table is not, or is far narrower."""
    if not all(dtype.kind == "i" for dtype in metadata.dtypes):
        return False
    reads = metadata.to_numpy(float, na_value=-1)
    are_reads = reads.min() >= 0 and np.median(reads.max(axis=1)) > _FEWEST_READS
    is_narrow = metadata.shape[1] > _FAR_WIDER * len(grid.columns)
    return bool(are_reads and (is_narrow or not all_whole(grid.values)))


def _has_covariates(grid: Grid) -> bool:
    return any(COVARIATE.fullmatch(str(name)) for name in (*grid.columns, *grid.rows.columns))


def _are_features(ids: pd.Index) -> bool:
    has_lineage = are_lineages(ids) or any(LINEAGE.match(name) for name in ids[:20])
    return has_lineage or all(_FEATURE_ID.fullmatch(name) for name in ids[:20])
