"""Tables of annotations: sample metadata (QIIME 2's included), sample sheets and taxonomies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.errors import InputError, listing, warn
from omistat_containers.ids import as_ids, is_among, n_matches, without_affix
from omistat_containers.levels import respellings, warn_of_respellings
from omistat_containers.readers.cells import (
    SAMPLE_HEADING,
    is_id_heading,
    is_number,
    plain_name,
    tidy,
)
from omistat_containers.readers.column_types import typed_columns
from omistat_containers.readers.excel import as_text
from omistat_containers.readers.frames import refuse_multi_index
from omistat_containers.readers.qiime2 import unpacked
from omistat_containers.readers.r_values import parse_rds
from omistat_containers.readers.source import FilePath, TableFile, library_at_work, opened
from omistat_containers.readers.text.header import TextLayout, find_layout, no_rows
from omistat_containers.readers.text.rows import is_comment, uneven_row
from omistat_containers.selection import check_unique
from omistat_containers.taxonomy import are_lineages


def read_metadata(
    path: FilePath | pd.DataFrame, *, ids: Sequence[pd.Index] = (), **options: Any
) -> pd.DataFrame:
    """A table indexed by its column of ids, with numbers as numbers and gaps as NaN.

    The ids are in the column named like "sample id", or else the first. If that matches none of
    `ids`, the column that holds all of one of them is used. A file's other rows are then left
    out. `options` are those of `TableFile`.
    """
    if isinstance(path, pd.DataFrame):
        return _one_spelling(_from_frame(path, ids))
    with opened(path, **options) as source:
        if source.is_r_object:
            with library_at_work():
                frame = parse_rds(source).frame()
            return _one_spelling(_from_frame(frame, ids))
        if source.head.startswith((b"\x89HDF", b'{"')):
            raise InputError(
                "This is BIOM, h5ad or the like, which holds the table: the files look swapped.",
                "Swap the two files.",
            )
        layout = _layout(unpacked(source, "taxonomy"))
        text, directives = _cells(layout)
        text = _indexed(text, ids)
        if "" in text.columns:
            example = next(filter(None, text.loc[:, text.columns == ""].to_numpy().ravel()))
            raise InputError(f"The column that holds {example!r} has no name.", "Name it.")
        # Rows for other samples, such as blanks with "none" for an age, must not decide the types.
        if ids and (used := is_among(text.index, ids[0].append(list(ids[1:])))).any():
            text = text[used]
        declared = directives.get("q2types"), directives.get("q2missing")
        return _one_spelling(
            typed_columns(text, layout.source.decimal, layout.separator, *declared)
        )


def read_rows(path: FilePath, **options: Any) -> pd.DataFrame:
    """A table as text, with numbered rows: no ids are chosen, and no names need be distinct."""
    with opened(path, **options) as source:
        return _cells(_layout(source))[0]


def _one_spelling(metadata: pd.DataFrame) -> pd.DataFrame:
    """The metadata with `Case`, `case` and `case ` as one level, in columns that group samples."""
    merged = metadata.copy()
    for position, (name, column) in enumerate(metadata.items()):
        if pd.api.types.infer_dtype(column) == "string":
            changes = respellings(column.dropna())
            if changes and column.nunique() - len(changes) <= column.count() * 2 / 3:
                warn_of_respellings(str(name), changes)
                merged.isetitem(position, column.replace(changes))
    return merged


def _layout(source: TableFile) -> TextLayout:
    layout = find_layout(as_text(source))
    # QIIME 1's taxonomies have no header. A table of counts has lineages above numbers.
    has_counts = any(is_number(cell) for _, cells in layout.first_rows[:1] for cell in cells[1:2])
    if are_lineages(pd.Index(layout.header[1:2])) and not has_counts:
        more = (f"column {i + 1}" for i in range(2, len(layout.header)))
        return layout.headless(["id", "taxonomy", *more])
    return layout


def _cells(layout: TextLayout) -> tuple[pd.DataFrame, dict[str, dict[str, str]]]:
    """The rows that are no comments, and what QIIME 2's directives say of each column."""
    width, rows, directives = len(layout.header), [], {}
    for line, cells in layout.rows():
        if (name := plain_name(cells[0])) in ("q2types", "q2missing"):
            directives[name] = dict(zip(layout.header[1:], map(str.lower, cells[1:]), strict=False))
        elif is_comment(cells) or cells[:width] == layout.header:
            continue
        elif any(cells[width:]):
            raise uneven_row((line, cells), width)
        else:
            rows.append((cells + [""] * width)[:width])
    if not rows:
        raise no_rows()
    text = pd.DataFrame(rows, columns=layout.header, dtype=object)
    return text.loc[:, (text.columns != "") | (text != "").any().to_numpy()], directives


def _from_frame(frame: pd.DataFrame, ids: Sequence[pd.Index]) -> pd.DataFrame:
    refuse_multi_index(frame)
    name = frame.index.name
    is_count = name is None and frame.index.dtype.kind == "i"
    has_id_column = any(is_id_heading(column) for column in frame.columns)
    table = frame.set_axis([tidy(column) for column in frame.columns], axis=1)
    # Row numbers are ids only for a table that is numbered in the same way.
    is_default = isinstance(frame.index, pd.RangeIndex)
    is_shared = any(axis.equals(as_ids(frame.index)) for axis in ids)
    if is_count and (has_id_column or (is_default and not is_shared)):
        return _indexed(table, ids)
    table.insert(0, "" if name is None else str(name), frame.index, allow_duplicates=True)
    return _indexed(table, ids, position=0)


def _indexed(
    table: pd.DataFrame, ids: Sequence[pd.Index], position: int | None = None
) -> pd.DataFrame:
    """Move the column of ids to the index."""
    position = _usual_id_column(table) if position is None else position
    axes = [axis for axis in ids if len(axis)]
    repeats = not table.iloc[:, position].is_unique

    def share(column: int) -> float:
        cells = as_ids(table.iloc[:, column])
        if repeats and any(without_affix(axis, cells) for axis in axes):
            return 1
        return max(n_matches(axis, cells) / len(axis) for axis in axes)

    if axes and not share(position):
        for other in (other for other in range(table.shape[1]) if share(other) == 1):
            warn(f"Took the ids from column {table.columns[other]!r}, which matches the table.")
            position = other
            break
    index = as_ids(table.iloc[:, position]).rename(table.columns[position].lstrip("#") or None)
    is_row_names = (table.columns == "") & (np.arange(table.shape[1]) == 0)
    rest = table.loc[:, (np.arange(table.shape[1]) != position) & ~is_row_names].set_axis(index)
    if "" in index:
        cells = [cell for cell in rest[index == ""].iloc[0] if str(cell)]
        raise InputError(f"The row that holds {listing(cells, 3)} has no id.", "Add or delete it.")
    check_unique(index, "row")
    return rest


def _usual_id_column(table: pd.DataFrame) -> int:
    names = [plain_name(name) for name in table.columns]
    if not names:
        raise InputError("The table has no columns.", "Give it a column of ids.")
    named = [i for i, name in enumerate(names) if SAMPLE_HEADING.fullmatch(name) or name == "id"]
    counts_rows = as_ids(table.iloc[:, 0]).tolist() == [str(i + 1) for i in range(len(table))]
    if is_id_heading(names[0]) or not named or not (names[0] or counts_rows):
        return 0
    return named[0] if table.iloc[:, named[0]].is_unique else 0
