"""Tables of numbers in delimited text or a workbook, as R, BIOM, DADA2 and people write them."""

import re
import warnings
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Array
from omistat_containers.errors import InputError, check_size, listing, warn
from omistat_containers.readers.cells import (
    GAPS,
    decimal_mark,
    is_number,
    plain_name,
    tidy,
    to_numbers,
)
from omistat_containers.readers.layout import (
    Layout,
    body_rows,
    find_layout,
    is_comment,
    is_id_heading,
    uneven_row,
)
from omistat_containers.readers.metadata import typed_columns
from omistat_containers.readers.source import Decimal, Source, sample_names
from omistat_containers.readers.tables import new_table
from omistat_containers.selection import check_unique
from omistat_containers.taxonomy import LINEAGE_HEADINGS, RANKS

ANNOTATIONS = frozenset(
    {*LINEAGE_HEADINGS, *RANKS, "ncbitaxid", "cladetaxid", "taxid", "taxonomyid", "taxonomylvl"}
    | {"confidence", "sequence", "name", "description", "additionalspecies", "coverage", "symbol"}
    | {"genename", "genesymbol", "entrezid", "length", "chr", "start", "end", "strand"}
)
"""Headings of columns that describe the rows, even when they hold numbers."""

_ALSO_SAMPLE_NAMES = ("start", "end")
_EXACT_BYTES = 2**22
"""Up to this size decimals are parsed to the last bit, which takes three times as long."""
_EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}  # since, the default
_CHUNK_CELLS = 2**23
_ROW_NUMBERS = -1
"""The position of the ids, when they are in none of the file's columns."""
_HTSEQ_TALLIES = (
    "__no_feature",
    "__ambiguous",
    "__too_low_aQual",
    "__not_aligned",
    "__alignment_not_unique",
)
_TOTALS = ("total", "totals", "sum", "grandtotal", "totalreads")


@dataclass(frozen=True)
class Grid:
    """A table as the file has it, before it is known which way the samples run."""

    values: Array
    rows: pd.DataFrame
    """The rows' annotations, indexed by id."""
    columns: pd.Index
    corner: str = ""
    """The heading above the rows' ids."""

    def take_rows(self, rows: Array) -> Self:
        """Some of the rows, by mask or position."""
        return replace(self, values=self.values[rows], rows=self.rows.iloc[rows])

    def table(self, *, samples_in_rows: bool = False, units: str | None = None) -> AnnData:
        """The AnnData."""
        if samples_in_rows:
            return new_table(self.values, self.rows, self.columns, units=units)
        if (tallies := self.rows.index.isin(_HTSEQ_TALLIES)).any():
            obs = pd.DataFrame(self.values[tallies].T, self.columns, self.rows.index[tallies])
            obs.columns = obs.columns.str.lstrip("_")
            return new_table(self.values[~tallies].T, obs, self.rows[~tallies], units=units)
        return new_table(self.values.T, self.columns, self.rows, units=units)


def read_grid(source: Source, ids: str | None = None) -> Grid:
    """The numbers of a delimited file, with the ids and annotations around them.

    `ids` names the column of ids, if that is not the first.
    """
    layout = _with_header(source, find_layout(source))
    data = [row for row in layout.first_rows if not _is_remark(row[1])]
    if not data:
        raise InputError("The file has no rows of data below its header. Export it again.")
    width = max(len(layout.header), *(len(cells) for _, cells in data))
    for row in data:
        if any(row[1][len(layout.header) :]):
            raise uneven_row(row, len(layout.header))
    header = layout.header + [""] * (width - len(layout.header))
    first = list(zip(*(cells + [""] * (width - len(cells)) for _, cells in data), strict=True))
    if source.row_ids:
        start = _id_position(header, first)
        key = header.index(ids) if ids else _named_ids(header, first, start)
    else:
        start, key = 0, _ROW_NUMBERS
    corner = header[key] if source.row_ids else "sample"
    words = [
        i for i in range(width) if i < start or i == key or _is_annotation(header[i], first[i])
    ]
    numeric = np.setdiff1d(np.arange(width), words)
    cells = (cell for i in numeric for cell in first[i])
    mark = source.decimal or decimal_mark(cells, layout.separator)
    text, values = _parse(source, layout, header, words, key, mark)
    # Spreadsheets leave empty rows and columns behind.
    named = np.array([bool(header[i]) for i in numeric], bool)
    for column in np.flatnonzero(~named):
        if not np.isnan(values[:, column]).all():
            raise InputError(
                f"Column {numeric[column] + 1} holds numbers but has no name in the header on "
                f"line {layout.header_line}. Name it, or delete it."
            )
    if not named.any():
        raise InputError(
            f"There are no columns of numbers, only {listing(filter(None, header))}. "
            "Pass annotations with metadata= or taxonomy=, beside a table of counts."
        )
    values = values if named.all() else values[:, named]
    if np.isnan(values[:, -1]).any() and _has_short_line(source, layout, numeric[named][-1]):
        _check_lengths(source, layout, numeric[named][-1] + 1)
    _check_ids(pd.Index(text[key]), corner, [header[i] for i in numeric])
    described = [i for i in words if i >= start and i != key and header[i]]
    if unknown := [header[i] for i in described if plain_name(header[i]) not in ANNOTATIONS]:
        warn(
            f"Kept {listing(unknown)} as annotation, since the cells hold text. All columns of "
            "numbers were read as data: pass any that are not with metadata=."
        )
    if not ids and (doubtful := [h for h in header if plain_name(h) in _ALSO_SAMPLE_NAMES]):
        warn(f"Kept {listing(doubtful)} as annotation. Rename any of them that is a sample.")
    rows = text[described].set_axis([header[i] for i in described], axis=1)
    rows = typed_columns(rows.set_axis(pd.Index(text[key], dtype=object)), mark, layout.separator)
    columns = pd.Index([header[i] for i in numeric[named]], dtype=object)
    check_unique(columns, "column")
    return _without_totals(_without_footnotes(Grid(values, rows, columns, corner)))


def _with_header(source: Source, layout: Layout) -> Layout:
    """Give the two bare columns of HTSeq or kreport2mpa a header; refuse other headless tables."""
    corner, *names = layout.header
    if not (corner and names and all(map(is_number, names))) or is_id_heading(corner):
        return layout
    if len(names) == 1:
        header = ["feature", *sample_names([source.name])]
        first = (layout.header_line, layout.header)
        return Layout(layout.separator, header, first[0] - 1, [first, *layout.first_rows])
    shapes = {_pattern(cells[0]) for _, cells in layout.first_rows}
    if _pattern(corner) in shapes or "0" in names:
        raise InputError(
            f"Line {layout.header_line} (starting {corner[:40]!r}) looks like data, so the table "
            'has no header. Add a row of names, with "id" above the first column.'
        )
    return layout


def _is_remark(cells: list[str]) -> bool:
    return is_comment(cells) and not any(map(is_number, cells[1:]))


def _id_position(header: list[str], columns: list[tuple[str, ...]]) -> int:
    """The first column, after any that are empty or only number the rows."""
    position = next(i for i, cells in enumerate(columns) if any(cells))
    numbering = [[str(i + start) for i in range(len(columns[0]))] for start in (0, 1)]
    if not header[position] and list(columns[position]) in numbering and position + 1 < len(header):
        following = position + 1
        if is_id_heading(header[following]) or not any(map(is_number, columns[following])):
            return following
    return position


def _named_ids(header: list[str], columns: list[tuple[str, ...]], start: int) -> int:
    """The column headed like ids, if the first holds lineages or measurements instead."""
    cells = columns[start]
    is_measured = all(map(is_number, cells)) and (
        len(set(cells)) < len(cells) or "0" in cells or not all(map(str.isdecimal, cells))
    )
    if is_measured or plain_name(header[start]) in LINEAGE_HEADINGS:
        for position, name in enumerate(header):
            if is_id_heading(name) and plain_name(name) not in ANNOTATIONS:
                return position
    return start


def _is_annotation(name: str, cells: tuple[str, ...]) -> bool:
    if plain_name(name) in ANNOTATIONS:
        return True
    return not any(map(is_number, cells)) and any(re.search(r"\w", c) for c in set(cells) - GAPS)


def _parse(
    source: Source,
    layout: Layout,
    header: list[str],
    words: list[int],
    ids: int,
    mark: Decimal | None,
) -> tuple[pd.DataFrame, Array]:
    """The text columns and the matrix, without blank rows, remarks and repeated headers."""
    texts, blocks, n_cells = [], [], 0
    with source.text() as stream, warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        list(islice(stream, layout.header_line))
        chunks = pd.read_csv(
            stream,
            sep=layout.separator,
            names=range(len(header)),
            index_col=False,
            converters=dict.fromkeys(words, " {}".format),  # padded, so that "NA" stays text
            na_values=GAPS,
            keep_default_na=False,
            decimal=mark or ".",
            skipinitialspace=True,
            low_memory=False,
            chunksize=max(2, _CHUNK_CELLS // len(header)),
            **(_EXACT if source.plain.stat().st_size < _EXACT_BYTES else {}),
        )
        try:
            for chunk in chunks:
                check_size("The table", 8 * (n_cells := n_cells + chunk.size), "Save it as h5ad.")
                text = chunk[words].map(tidy).astype(object)
                if ids == _ROW_NUMBERS:
                    text[ids] = [f"row{position + 1}" for position in chunk.index]
                kept, block = _numbers(chunk.drop(columns=words), text[ids], header, mark)
                texts.append(text[kept])
                blocks.append(block)
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            _check_lengths(source, layout, 0)
            raise
    return pd.concat(texts), blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def _numbers(
    chunk: pd.DataFrame, ids: pd.Series, header: list[str], mark: Decimal | None
) -> tuple[Array, Array]:
    """Which rows are data, and their values, including those that pandas left as text."""
    kinds = np.array([dtype.kind for dtype in chunk.dtypes], str)
    unparsed = ~np.isin(kinds, ["i", "f"])
    values = np.empty(chunk.shape) if unparsed.any() else chunk.to_numpy()
    faults = np.zeros((len(chunk), unparsed.sum()), bool)
    if unparsed.any():
        values[:, ~unparsed] = chunk.loc[:, ~unparsed].to_numpy(float)
        raw = chunk.loc[:, unparsed].to_numpy(object, na_value="")
        cells = np.array([tidy(cell) for cell in raw.ravel()], object)
        numbers = to_numbers(cells, mark or decimal_mark(cells, "\t"))
        values[:, unparsed] = numbers.reshape(raw.shape)
        faults = (np.isnan(numbers) & ~pd.Index(cells).isin(GAPS)).reshape(raw.shape)
    kept = np.ones(len(chunk), bool)
    for row, name in enumerate(ids):
        if not name or is_comment([name]):
            kept[row] = not np.isnan(values[row]).all()
    for row, column in np.argwhere(faults & kept[:, None])[:1]:
        raise InputError(
            f"The cell in row {ids.iloc[row]!r}, column {header[chunk.columns[unparsed][column]]!r}"
            f" is {str(raw[row, column])[:40]!r}, which is not a number"
            f"{f' with the decimal mark {mark!r}' if mark else ''}. Correct or empty it."
        )
    return kept, values if kept.all() else values[kept]


def _check_ids(ids: pd.Index, corner: str, names: list[str]) -> None:
    if "" in ids:
        raise InputError(f"Row {ids.tolist().index('') + 1:,} has no id. Name it, or delete it.")
    if corner and not is_id_heading(corner) and all(map(is_number, ids[:200])):
        is_like_the_rest = _pattern(corner) in map(_pattern, names)
        if is_like_the_rest or not ids.is_unique or ids.str.startswith("-").any():
            raise InputError(
                f"The first column, {corner!r}, looks like data ({listing(ids, 3)}), so the rows "
                'have no ids. Add a first column of distinct ids, headed "id". Or, if the rows '
                "are samples, in the same order in every table, number them with row_ids=False."
            )
    check_unique(ids, "row")


def _pattern(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _has_short_line(source: Source, layout: Layout, n_separators: int) -> bool:
    with source.text() as stream:
        body = islice(stream, layout.header_line, None)
        return any(line.count(layout.separator) < n_separators and line.strip() for line in body)


def _check_lengths(source: Source, layout: Layout, at_least: int) -> None:
    """Find a row that is too long or, since pandas fills those in silently, too short."""
    width = len(layout.header)
    for row in body_rows(source, layout):
        if (len(row[1]) < at_least or any(row[1][width:])) and not _is_remark(row[1]):
            raise uneven_row(row, width)


def _without_footnotes(grid: Grid) -> Grid:
    """Leave out last rows that hold a phrase and no values."""
    ids, end = grid.rows.index, len(grid.rows)
    while end > 1 and " " in ids[end - 1] and np.isnan(grid.values[end - 1]).all():
        end -= 1
    if end == len(ids):
        return grid
    warn(f"Left out the last rows, which have no values: {listing(ids[end:])}.")
    return grid.take_rows(np.arange(end))


def _without_totals(grid: Grid) -> Grid:
    """Leave out a row or column that is called the total of the others, and is."""

    def is_total(names: pd.Index, values: Array) -> Array:
        found = np.array([plain_name(name) in _TOTALS for name in names], bool)
        for i in np.flatnonzero(found):
            found[i] = np.allclose(2 * values[i], np.nansum(values, axis=0), 1e-3, equal_nan=False)
        if found.any():
            warn(f"Left out {listing(names[found])}, which is the sum of the others.")
        return found

    if (rows := is_total(grid.rows.index, grid.values)).any():
        grid = grid.take_rows(~rows)
    if (columns := is_total(grid.columns, grid.values.T)).any():
        grid = replace(grid, values=grid.values[:, ~columns], columns=grid.columns[~columns])
    return grid
