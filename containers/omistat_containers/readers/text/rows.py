"""Stage 1, rows: the separator is the one that cuts the most lines alike."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from omistat_containers.errors import InputError
from omistat_containers.readers.cells import is_id_heading, tidy_all
from omistat_containers.readers.source import TableFile, lines

_SEPARATORS = "\t;,|"
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 200, 2**17

Row = tuple[int, list[str]]
"""The line on which a row ends, and its cells."""


def first_rows(source: TableFile) -> tuple[str, list[Row]]:
    """The separator, and enough rows to judge the file by."""
    sample: list[str] = []
    with source.text() as stream:
        n_rows = n_characters = 0
        for line in islice(lines(stream), 100_000):
            sample.append(line)
            n_rows += bool(line.strip()) and not line.startswith("#")
            n_characters += len(line)
            if n_rows >= _SAMPLED_LINES or (n_rows >= 12 and n_characters > _SAMPLED_CHARACTERS):
                break
    separator = _separator(sample)
    return separator, list(split(sample, separator))


def split(text: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are not blank."""
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    line = 0
    for cells in reader:
        if reader.line_num > line + 1 and any(_holds_rows(c, separator) for c in cells):
            raise InputError(f"A quote opened on line {line + 1} is not closed.", "Remove it.")
        line = reader.line_num
        if any(cells := tidy_all(cells)):
            yield line, cells


def is_comment(cells: list[str]) -> bool:
    """Whether a row starts with `#`, or is the fence around a pasted table."""
    return cells[0].startswith(("#", "```"))


def uneven_row(row: Row, width: int) -> InputError:
    """The error for a row that does not fit the header."""
    line, cells = row
    return InputError(
        f"Line {line} (starting {cells[0][:40]!r}) has {len(cells):,} cells, but the header has "
        f"{width:,}. The file may be truncated, or hold a note or a stray separator.",
        "Correct or delete the line.",
    )


def commonest(numbers: Iterable[int]) -> int:
    """The most frequent number; of several, the largest."""
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number), default=0)


def _separator(sample: list[str]) -> str:
    text = [line for line in sample if line.strip()]
    first_cell = re.compile(f"[{_SEPARATORS}].*", re.S)
    text = [t for t in text if t[0] != "#" or is_id_heading(first_cell.sub("", t))] or text
    if text and all(re.match(r'"[^"]*" +[^\s,;|]', line) for line in text[1:] or text):
        return " "  # R's write.table
    unquoted = [re.sub(r'"[^"]*"', "", line) if '"' in line else line for line in text]

    def evenness(separator: str) -> tuple[int, int]:
        counts = [n for line in unquoted if (n := line.count(separator))]
        return len(counts), counts.count(commonest(counts))

    best = max(_SEPARATORS, key=evenness)
    return best if 2 * evenness(best)[0] >= max(1, evenness(" ")[0]) else " "


def _holds_rows(cell: str, separator: str) -> bool:
    """Whether a cell has swallowed whole rows, as against a note on several lines."""
    later = cell.split("\n")[1:]
    return separator != " " and cell.endswith("\n") and all(separator in r for r in later[:-1])
