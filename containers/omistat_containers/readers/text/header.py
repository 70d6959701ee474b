"""Stage 2, header: the first row across the table, unless it stands apart above a row of names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from typing import Self

from omistat_containers.errors import InputError
from omistat_containers.readers.cells import (
    GAPS,
    SAMPLE_HEADING,
    is_id_heading,
    is_number,
    plain_name,
    shape,
)
from omistat_containers.readers.source import TableFile, lines
from omistat_containers.readers.text.rows import Row, commonest, first_rows, is_comment, split

_JUDGED_COLUMNS = 30
_NO_HEADING = re.compile(r"\d|[ACGT]{30}")
"""What ids have, and the heading above them has not."""


@dataclass(frozen=True)
class TextLayout:
    """How a delimited file is arranged."""

    source: TableFile
    separator: str
    header: list[str]
    """A name per column; the first is empty if the file's header is one cell short."""
    header_line: int
    first_rows: list[Row]

    def rows(self) -> Iterator[Row]:
        """Every row below the header."""
        with self.source.text() as stream:
            yield from (r for r in split(lines(stream), self.separator) if r[0] > self.header_line)

    def headless(self, names: list[str]) -> Self:
        """The layout if the supposed header is the first row of data."""
        rows = [(self.header_line, self.header), *self.first_rows]
        return replace(self, header=names, header_line=self.header_line - 1, first_rows=rows)


def find_layout(source: TableFile) -> TextLayout:
    """The layout that the file's first lines show."""
    separator, rows = first_rows(source)
    if len(rows) < 2:
        raise no_rows()
    data = [cells for _, cells in rows if not is_comment(cells)] or [rows[-1][1]]
    width = commonest(map(_reach, data[len(data) // 2 :]))
    across = [row for row in rows if _is_across(row[1], width)] or rows
    while len(across) > 1 and _is_title(across, width):
        across = across[1:]
    line, header = across[0]
    body = [row for row in rows if row[0] > line]
    if _lacks_corner(header, [cells for _, cells in body if not is_comment(cells)]):
        header = ["", *header]
    return TextLayout(source, separator, header, line, body)


def no_rows() -> InputError:
    """The error for a table that is only a header."""
    return InputError("The file has no rows of data below a header.", "Export it again.")


def no_header(layout: TextLayout) -> InputError:
    """The error for a table that starts with its data."""
    return InputError(
        f"Line {layout.header_line} (starting {layout.header[0][:40]!r}) looks like data, so the "
        "table has no header.",
        'Add a row of names, with "id" above the first column.',
    )


def _is_across(cells: list[str], width: int) -> bool:
    """Whether a row is mostly filled, and at most one cell short, as R writes a header."""
    n_filled = len(cells) - cells.count("")
    is_padded_title = n_filled == 1 and bool(cells[0]) and min(len(cells), width) > 1
    is_filled = _reach(cells) >= width - 1 and 2 * n_filled >= min(width, 6)
    return is_filled and not is_padded_title and not cells[0].startswith("#q2:")


def _is_title(rows: list[Row], width: int) -> bool:
    """Whether the first row stands apart (a comment, set off or short) above a row of names."""
    (line, cells), (next_line, below), *later = rows
    if _heads_ids(cells) and _reach(cells) >= _reach(below):
        return is_comment(cells) and not is_comment(below) and _heads_ids(below)
    spacing = min((b[0] - a[0] for a, b in pairwise(rows[1:])), default=1)
    is_marked = is_comment(cells) or next_line - line > spacing
    has_holes = cells[1:].count("") > below[1:].count("")
    is_short = has_holes or _reach(cells) < max(width, _reach(below))
    if not (is_marked or is_short):
        return False
    if _heads_ids(below) or (is_comment(below) and (is_short or is_comment(cells))):
        return True
    are_both_short = len(cells) == len(below) and max(_reach(cells), _reach(below)) < width
    if later and are_both_short and _is_title(rows[1:], width):
        return True  # a title of several lines
    data = [row[:_JUDGED_COLUMNS] for _, row in later if not is_comment(row)]
    if (are_names := _are_names(below, data, is_marked, is_short)) is None:
        raise InputError(
            f"The header may be line {line} (starting {cells[0][:40]!r}) or line {next_line} "
            f"(starting {below[0][:40]!r}).",
            'Head the column of ids "id", or delete the lines above the header.',
        )
    return are_names


def _are_names(
    row: list[str], data: list[list[str]], is_marked: bool, is_short: bool
) -> bool | None:
    """Whether a row breaks a pattern of the data below it (True), shares one (False), or neither.

    The further the row above stands apart, the less it takes to be names.
    """
    if not data:
        return False
    ids, *columns = (list(filter(None, column)) for column in zip_longest(*data))
    pairs = [(cell, column) for cell, column in zip(row[1:], columns, strict=False) if column]
    words = [(row[0], ids), *(pair for pair in pairs if not is_number(pair[0]))]
    if any(shape(c) in map(shape, column) for c, column in words) or any(
        c in GAPS for c, _ in pairs
    ):
        return False
    has_numbers = len(words) <= len(pairs)
    heads_numbers = any(all(map(is_number, column)) for _, column in pairs)
    heads_repeats = any(2 * len(set(map(shape, column))) <= len(column) for _, column in words)
    is_unlike = heads_numbers or (is_marked and (is_short or heads_repeats))
    if not row[0] or (is_unlike and not has_numbers):
        return True
    return False if _NO_HEADING.search(row[0]) or (has_numbers and is_marked != is_short) else None


def _lacks_corner(header: list[str], data: list[list[str]]) -> bool:
    """Whether rows are longer than the header by an id, rather than by a closing separator."""
    if commonest(map(len, data)) != len(header) + 1 or not (
        header[-1] and any(c[-1] for c in data)
    ):
        return False
    if SAMPLE_HEADING.fullmatch(name := plain_name(header[0])) or name in ("otuid", "featureid"):
        # R repeats the ids, or numbers the rows, when the data frame has a column of ids too.
        return all(len(c) > 1 and (c[0] == c[1] or c[0].isdigit()) for c in data)
    return True


def _heads_ids(cells: list[str]) -> bool:
    return is_id_heading(next(filter(None, cells)))


def _reach(cells: list[str]) -> int:
    """The position of a row's last filled cell, from 1."""
    return next(len(cells) - gaps for gaps, cell in enumerate(reversed(cells)) if cell)
