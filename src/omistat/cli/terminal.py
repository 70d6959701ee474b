"""What a command prints."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable

from omistat.reporting.document import cell_text
from omistat.reporting.sections import Section

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 8, 60, 36


def show(section: Section, *, with_table: bool = True) -> None:
    """Print the findings, and the top of the table as far as it fits."""
    width = min(shutil.get_terminal_size((100, 24)).columns, 120)
    print(one_line(f"{section.title}: {section.question}"))
    for sentence in section.findings:
        print(textwrap.fill(one_line(sentence), width, initial_indent="  ", subsequent_indent="  "))
    if with_table and len(section.table):
        print("", *_table_lines(section, width), sep="\n")
    print(flush=True)


def show_warnings(messages: Iterable[str]) -> None:
    """Print each warning on a line of standard error."""
    for message in messages:
        print(f"warning: {one_line(message)}", file=sys.stderr)


def one_line(text: str) -> str:
    """Text without line breaks or the control characters that would steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def _table_lines(section: Section, width: int) -> list[str]:
    top = section.arranged(_MOST_ROWS, _MOST_COLUMNS)
    lines = [""] * (len(top) + 1)
    for name, values in top.items():
        cells = [_shortened(one_line(text)) for text in [str(name), *map(cell_text, values)]]
        size = max(map(len, cells))
        if lines[0] and len(lines[0]) + 2 + size > width:
            break
        pad = str.rjust if values.dtype.kind in "iuf" else str.ljust
        lines = [f"{line}  {pad(cell, size)}" for line, cell in zip(lines, cells, strict=True)]
    more = len(section.table) - len(top)
    return [*map(str.rstrip, lines), *([f"  ... and {more:,} more"] if more else [])]


def _shortened(text: str) -> str:
    half = _MOST_CHARACTERS // 2
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: half - 3]}...{text[-half:]}"
