"""Stage 2, header: it is the first row across the table that is no title for the next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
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

_MOST_TITLE_LINES = 3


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
    while n_titles := _n_titles(across):
        across = across[n_titles:]
    line, header = across[0]
    body = [row for row in rows if row[0] > line]
    if _lacks_corner(header, [cells for _, cells in body if not is_comment(cells)]):
        header = ["", *header]
    return TextLayout(source, separator, header, line, body)


def no_rows() -> InputError:
    """The error for a table that is only a header."""
    return InputError("The file has no rows of data below a header.", "Export it again.")


def _is_across(cells: list[str], width: int) -> bool:
    """Whether a row is mostly filled, and at most one cell short, as R writes a header."""
    n_filled = sum(map(bool, cells))
    is_padded_title = n_filled == 1 and bool(cells[0]) and min(len(cells), width) > 1
    return _reach(cells) >= width - 1 and 2 * n_filled >= min(width, 6) and not is_padded_title


def _n_titles(rows: list[Row]) -> int:
    """How many first rows to pass over. A title of several lines is short and set off."""
    for n in range(1, min(_MOST_TITLE_LINES + 1, len(rows))):
        are_short = all(_reach(cells) < _reach(rows[n][1]) for _, cells in rows[: n - 1])
        if (
            are_short
            and _is_title(*rows[n - 1 : n + 2])
            and (n == 1 or rows[n][0] > rows[n - 1][0] + 1)
        ):
            return n
    return 0


def _is_title(row: Row, below: Row, after: Row | None = None) -> bool:
    """Whether a row stands apart (a comment, short or set off) above one that reads as a header."""
    (line, cells), (next_line, names) = row, below
    is_short = _reach(cells) < _reach(names)
    if _heads_ids(cells) and not is_short:
        return is_comment(cells) and not is_comment(names) and _heads_ids(names)
    if _heads_ids(names):
        return is_comment(cells) or is_short or next_line > line + 1 or not all(cells)
    if is_comment(names) and (is_comment(cells) or is_short):
        return True
    are_names = _are_names(names, after[1] if after else names)
    if is_comment(cells):
        return are_names or not (all(cells) and len(cells) == len(names))
    is_set_off = after is not None and next_line - line > after[0] - next_line
    heads_numbers = after is not None and any(map(is_number, after[1][1:]))
    return are_names and is_short + is_set_off + heads_numbers >= 2


def _are_names(cells: list[str], following: list[str]) -> bool:
    """Whether a row has no number or gap, and no id numbered like that of the following row."""
    is_numbered_alike = cells[0] != shape(cells[0]) == shape(following[0])
    above_cells = cells[1 : _reach(following)]
    return not (is_numbered_alike or any(is_number(c) or c in GAPS for c in above_cells))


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
