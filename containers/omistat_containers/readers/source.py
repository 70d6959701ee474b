"""A file to read, whatever its name or compression, within the limits on size."""

import codecs
import csv
import io
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal, Self, TypeAlias

import webencodings
from xopen import xopen

from omistat_containers.errors import InputError, unknown
from omistat_containers.messages import Argument

FilePath: TypeAlias = str | os.PathLike[str]
Decimal: TypeAlias = Literal[".", ","]

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_EXPANSION = 500
"""How many times its packed size a file may become, once it passes `ANY_EXPANSION_BYTES`."""
ANY_EXPANSION_BYTES = 2**29
MAX_LINE_CHARACTERS = 2**28

_BLOCK_BYTES = 2**18
_DOCUMENT = re.compile(r"\s*(%PDF-|%!PS|<!DOCTYPE|<html|<svg|<\?xml|\{\\rtf)", re.I)
_SUFFIXES = re.compile(
    r"(\.(gz|bz2|xz|zst|txt|tsv|csv|tab|biom|k?report2?|kraken2?|bracken|mpa|[bs]am|cram|sf"
    r"|(genes|isoforms)\.results))+$",
    re.I,
)


@dataclass(frozen=True)
class TableFile:
    """A file with the user's word on how to read it."""

    path: Path
    name: str
    """The file's name as the user knows it, which may name the sample."""
    scratch: Path
    """A temporary folder, the only place a reader writes to."""
    sheet: str | None = None
    sheet_argument: str | None = None
    """The argument with which the user can name the sheet."""
    encoding: str | None = None
    decimal: Decimal | None = None
    rank: str | None = None
    label: str | None = None
    strata: bool = False
    row_ids: bool = True

    @cached_property
    def head(self) -> bytes:
        """The first bytes, decompressed."""
        return next(self._blocks(), b"")

    @cached_property
    def opening(self) -> str:
        """The first text, good enough to recognise a format by."""
        return io.StringIO(next(self._decoded("replace"), ""), newline=None).read()

    @property
    def is_r_object(self) -> bool:
        """Whether R's `saveRDS` or `save` wrote the file, in binary or as text."""
        return bool(re.match(rb"X\n\0\0\0|A\r?\n[23]\r?\n\d{6}\r?\n|RD[XA][23]\n", self.head))

    @cached_property
    def plain(self) -> Path:
        """The file itself, or a decompressed copy."""
        with self.path.open("rb") as raw:
            if raw.read(len(self.head)) == self.head:
                return self.path
        with (self.scratch / "unpacked").open("wb") as copy:
            copy.writelines(self._blocks())
        return self.scratch / "unpacked"

    def text(self) -> IO[str]:
        """The file, opened as text."""
        return self._utf8.open(encoding="utf-8")

    @property
    def text_bytes(self) -> int:
        """The size of the text."""
        return self._utf8.stat().st_size

    def instead(self, path: Path) -> Self:
        """A file that a reader has unpacked or written, in UTF-8 if it is text."""
        return replace(self, path=path, encoding=None)

    @cached_property
    def _utf8(self) -> Path:
        """A copy of the text, so that each stage can open it without unpacking it again."""
        if _DOCUMENT.match(self.opening) or "\0" in self.opening:
            raise InputError(
                "This is not a table, but a document, a picture or other data with NUL bytes.",
                "Save the table as CSV or xlsx.",
            )
        with tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as copy:
            for piece in self._decoded("strict"):
                if "\0" in piece:
                    raise InputError("The text breaks off in binary data.", "Download it again.")
                copy.write(piece.encode())
        return Path(copy.name)

    def _decoded(self, errors: str) -> Iterator[str]:
        """The text, in pieces. A byte-order mark, as in Excel's "Unicode text", overrules."""
        name = self.encoding or "utf-8"
        try:
            b"a".decode(name, "ignore")  # also refuses codecs that are not for text
        except LookupError as error:
            subject = Argument("encoding", bare=True)
            raise unknown(subject, name, ["utf-8", "cp1252", "mac_roman"]) from error
        unmarked = webencodings.Encoding(name, codecs.lookup(name))
        return iter(webencodings.iter_decode(self._blocks(), unmarked, errors)[0])

    def _blocks(self) -> Iterator[bytes]:
        # xopen gets the file without its name, so that the content decides and not the extension.
        with self.path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as raw:
            stream, n_bytes = xopen(raw, "rb", threads=0), 0
            while True:
                with library_at_work():
                    block = stream.read(_BLOCK_BYTES)
                if not block:
                    return
                check_unpacked(n_bytes := n_bytes + len(block), raw.tell())
                yield block


@contextmanager
def opened(path: FilePath, **options: Any) -> Iterator[TableFile]:
    """A file to read, with the options of `TableFile`. Errors in reading it name it."""
    name, _, sheet = os.fspath(path).partition("::")
    file = Path(name).expanduser()
    options["sheet"] = sheet or options.get("sheet")
    try:
        with _failures_explained(), tempfile.TemporaryDirectory(prefix="omistat-") as scratch:
            if not (file.is_file() or file.is_dir()):
                raise InputError(f"There is no such file in {file.absolute().parent}.")
            if file.is_file() and not file.stat().st_size:
                raise InputError("The file is empty.", "Export or download it again.")
            yield TableFile(file, file.name, Path(scratch), **options)
    except InputError as error:
        cause, start = error.message.cause, f"{file.name}: "
        named = start + cause if isinstance(cause, str) else (start, *cause)
        error.message = replace(error.message, cause=named, file=file)
        raise


@contextmanager
def library_at_work() -> Iterator[None]:
    """Around a format's own library, which may raise any kind of error on damaged bytes."""
    try:
        yield
    except (InputError, MemoryError, UnicodeDecodeError):
        raise
    except Exception as error:
        raise _damaged(error) from error


def lines(stream: IO[str]) -> Iterator[str]:
    """The lines of a text file, none of them endless."""
    while line := stream.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(f"A line passes the limit of {MAX_LINE_CHARACTERS:,} characters.")
        yield line


def check_unpacked(n_bytes: int, packed_bytes: int) -> None:
    """Refuse a file that is, or unpacks to, more than the limit."""
    limit = min(MAX_UNPACKED_BYTES, max(ANY_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes))
    if n_bytes > limit:
        raise InputError(
            f"Uncompressed, the file passes the size limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB, "
            f"or {MAX_EXPANSION} times its compressed size.",
            "Split it, or save it as h5ad.",
        )


def archive(source: TableFile) -> zipfile.ZipFile:
    """A zip file whose members are within the limit. zipfile holds them to their stated sizes."""
    with library_at_work():
        members = zipfile.ZipFile(source.plain)
    check_unpacked(sum(m.file_size for m in members.infolist()), source.plain.stat().st_size)
    return members


def sample_names(paths: list[str]) -> list[str]:
    """File names without folders and extensions, unless that makes two of them alike."""
    stems = [_SUFFIXES.sub("", re.split(r"[/\\]", path)[-1]) for path in paths]
    return stems if len(set(stems)) == len(stems) else paths


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 12) : error.end + 12].decode("ascii", "replace")
        raise InputError(
            f"The text encoding is not {error.encoding}, near {near!r}.",
            ("If Excel on Windows saved it, use ", Argument("encoding", "cp1252"), "."),
            'Saving the file as "CSV UTF-8" or xlsx avoids the question.',
        ) from error
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror or error}.") from error
    except (csv.Error, UnicodeError) as error:
        raise _damaged(error) from error


def _damaged(error: Exception) -> InputError:
    return InputError(
        "The file cannot be read, and may be truncated or corrupted "
        f"({type(error).__name__}: {str(error).strip()[:200]}).",
        "Export or download it again.",
    )
