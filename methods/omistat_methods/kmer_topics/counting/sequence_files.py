"""Stream FASTA and FASTQ files, plain or compressed, as validated batches of records."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from omistat_containers.arrays import Ints
from omistat_containers.errors import InputError
from omistat_methods.common.kernels import kernel
from omistat_methods.kmer_topics.counting.words import Letters

Source: TypeAlias = Path | Letters
"""A file, or reads × bases of ASCII codes."""

BLOCK_BYTES = 2**19  # stays in the processor's cache between reading and counting
LONGEST_RECORD = 2**31

_NEWLINE, _RETURN, _SPACE, _TAB, _AT, _PLUS, _GREATER, _TILDE = b"\n\r \t@+>~"
_SHORTEST_RECORD = len(b"@\n\n+\n\n")
_SCANNED_AT_ONCE = 192  # more than a usual line, and less than a byte can count
_FASTQ_FAULTS = (
    "",
    "its first line does not start with '@'",
    "its third line does not start with '+' (a record must have exactly four lines)",
    "its sequence and its qualities differ in length",
)


@dataclass(frozen=True)
class Batch:
    """Records whose sequences are `letters[start:end]`. Valid until the next batch is read."""

    letters: Letters
    starts: Ints
    ends: Ints
    text: Letters
    headers: Ints
    """Where each record's name starts in `text`."""
    repeated: int | None = None
    """If the first record continues the last batch's: how many of its letters come again."""

    @property
    def n_records(self) -> int:
        """Records that begin in this batch."""
        return len(self.starts) - (self.repeated is not None)

    @property
    def n_bases(self) -> int:
        """Bases that no earlier batch had."""
        return int((self.ends - self.starts).sum()) - (self.repeated or 0)

    def names(self, most: int | None = None) -> list[str]:
        """The first word of each header."""
        if not len(self.text):
            return [str(number) for number in self.headers[:most]]
        text = self.text.tobytes() + b"\n"
        lines = (text[start : text.index(b"\n", start)] for start in self.headers[:most].tolist())
        return [(line.split() or [b""])[0].decode(errors="replace") for line in lines]


def read_batches(source: Source, overlap: int | None = None) -> Generator[Batch]:
    """The records of a source. With `overlap`, long FASTA records come in overlapping pieces."""
    if isinstance(source, np.ndarray):
        yield from _array_batches(source)
        return
    with _Window(source) as window:
        window.fill()
        start = window.buffer[: window.size].removeprefix(b"\xef\xbb\xbf").lstrip()
        window.drop(window.size - len(start))
        if start.startswith(b"@"):
            yield from _fastq_batches(window)
        elif start.startswith(b">"):
            yield from _fasta_batches(window, overlap)
        elif start or not window.finished:
            raise window.malformed("it starts with neither '>' (FASTA) nor '@' (FASTQ)")


def first_names(source: Source, most: int) -> list[str]:
    """The names of the first few records."""
    names: list[str] = []
    for batch in read_batches(source):
        names += batch.names(most - len(names))
        if len(names) == most:
            break
    return names


class _Window:
    """The part of a file that has been read but not yet parsed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.buffer = bytearray(BLOCK_BYTES)
        self.size = self.records = 0
        self.finished = False

    def __enter__(self) -> "_Window":
        from xopen import xopen

        try:
            self._file: Any = xopen(self.path, "rb", threads=0)
        except OSError as error:
            raise InputError(
                f"Cannot open {self.path}: {error.strerror or error}.", file=self.path
            ) from error
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def fill(self) -> Letters:
        """Read on, into a larger buffer if this one is full. A last line gets its line feed."""
        if self.size >= len(self.buffer) - 1:
            if self.size > LONGEST_RECORD:
                raise self.malformed(f"it is longer than {LONGEST_RECORD // 2**30} GiB")
            self.buffer = self.buffer + bytes(len(self.buffer))
        while not self.finished and self.size < len(self.buffer) - 1:
            try:
                n_bytes = self._file.readinto(memoryview(self.buffer)[self.size : -1])
            except Exception as error:  # each decompressor has error classes of its own
                raise InputError(
                    f"{self.path} is truncated or corrupt at or after record "
                    f"{self.records + 1:,} ({error}).",
                    "Copy or download the file again.",
                    file=self.path,
                ) from error
            self.size += n_bytes
            self.finished = n_bytes == 0
            if self.finished and self.size:
                self.buffer[self.size] = _NEWLINE
                self.size += 1
        return np.frombuffer(self.buffer, np.uint8, self.size)

    def drop(self, n_bytes: int, replacement: bytes = b"") -> None:
        """Forget the start of the window, or put shorter text in its place."""
        rest = replacement + self.buffer[n_bytes : self.size]
        self.size = len(rest)
        self.buffer[: self.size] = rest

    def malformed(self, cause: str, record: int = 0) -> InputError:
        """The error for a record, counted from the start of the window."""
        return InputError(
            f"Record {self.records + record + 1:,} of {self.path} is malformed: {cause}.",
            "Check that the file is complete FASTA or FASTQ.",
            file=self.path,
        )


def _array_batches(reads: Letters) -> Iterator[Batch]:
    length = reads.shape[1]
    step = max(1, BLOCK_BYTES // max(1, length))
    for first in range(0, len(reads), step):
        block = reads[first : first + step]
        numbers = np.arange(len(block))
        starts = numbers * length
        yield Batch(
            block.flatten(), starts, starts + length, np.empty(0, np.uint8), numbers + first
        )


def _fastq_batches(window: _Window) -> Iterator[Batch]:
    while window.size or not window.finished:
        text = window.fill()
        headers, starts, ends = np.empty((3, len(text) // _SHORTEST_RECORD), np.int64)
        n_records, used, fault = _locate_fastq(text, headers, starts, ends)
        if fault:
            raise window.malformed(_FASTQ_FAULTS[fault], n_records)
        if n_records:
            yield Batch(text, starts[:n_records], ends[:n_records], text, headers[:n_records])
        window.records += n_records
        window.drop(used)
        if window.finished and window.size:
            raise window.malformed("the file is truncated inside it")


def _fasta_batches(window: _Window, overlap: int | None) -> Iterator[Batch]:
    repeated = None
    while window.size or not window.finished:
        text = window.fill()
        used = window.size if window.finished else window.buffer.rfind(b"\n>", 0, window.size) + 1
        cut_short = not used
        if cut_short:
            if overlap is None or not 0 <= window.buffer.find(b"\n") < window.size // 2:
                continue
            used = window.size - 1  # the last byte may be the line feed before a header
        text = text[:used]
        letters = np.empty(used, np.uint8)
        headers, starts, ends = np.empty((3, np.count_nonzero(text == _GREATER)), np.int64)
        n, sound = _strip_fasta(text, letters, headers, starts, ends)
        if not sound:
            cause = "it holds a character that FASTA cannot have there"
            raise window.malformed(cause, n - 1)
        yield Batch(letters, starts[:n], ends[:n], text, headers[:n], repeated)
        if cut_short:
            tail = letters[max(0, ends[0] - (overlap or 0)) : ends[0]].tobytes()
            repeated = len(tail)
            window.drop(used, b">\n" + tail)
        else:
            repeated = None
            window.records += n
            window.drop(used)


@kernel
def _line_end(text: Letters, place: int) -> int:
    """The first line feed from `place` on; if there is none, the end or beyond."""
    while place + _SCANNED_AT_ONCE <= len(text):
        first = none = np.uint8(_SCANNED_AT_ONCE)
        for offset in range(_SCANNED_AT_ONCE):  # with no early exit, this is vectorised
            is_end = text[np.uint64(place + offset)] == _NEWLINE
            first = min(first, np.uint8(offset) if is_end else none)
        place += int(first)
        if first < none:
            return place
    while place < len(text) and text[place] != _NEWLINE:
        place += 1
    return place


@kernel
def _locate_fastq(text: Letters, headers: Ints, starts: Ints, ends: Ints) -> tuple[int, int, int]:
    """The number of whole records, the bytes that they take and the fault that follows them."""
    record, place = 0, int(np.int64(0))  # a literal would have _line_end compiled twice
    while True:
        header = _line_end(text, place)
        if header >= len(text):
            break
        if header - place <= (text[place] == _RETURN):  # a blank line between records
            place = header + 1
            continue
        if text[place] != _AT:
            return record, place, 1
        sequence = _line_end(text, header + 1)
        plus = _line_end(text, sequence + 1)
        quality = _line_end(text, plus + 1)
        if quality >= len(text):
            break
        end = sequence - (text[sequence - 1] == _RETURN)
        if text[sequence + 1] != _PLUS:
            return record, place, 2
        if end - header != quality - (text[quality - 1] == _RETURN) - plus:
            return record, place, 3
        headers[record], starts[record], ends[record] = place + 1, header + 1, end
        record, place = record + 1, quality + 1
    return record, place, 0


@kernel
def _strip_fasta(
    text: Letters, letters: Letters, headers: Ints, starts: Ints, ends: Ints
) -> tuple[int, bool]:
    """Join each record's lines. Returns the records begun, and whether the last is sound."""
    n_records = size = place = 0
    while place < len(text):
        headers[n_records], starts[n_records] = place + 1, size
        n_records += 1
        while place < len(text) and text[place] != _NEWLINE:
            if place and text[place - 1] == _RETURN and text[place] != _RETURN:
                return n_records, False
            place += 1
        while place < len(text):
            letter = text[np.uint64(place)]
            if _AT < letter <= _TILDE:
                letters[np.uint64(size)] = letter
                size += 1
            elif letter == _GREATER and text[place - 1] == _NEWLINE:
                break
            elif _SPACE < letter < _GREATER and letter != _PLUS:  # gaps and stops void words
                letters[size] = letter
                size += 1
            elif letter not in (_NEWLINE, _RETURN, _SPACE, _TAB):
                return n_records, False
            place += 1
        ends[n_records - 1] = size
    return n_records, True
