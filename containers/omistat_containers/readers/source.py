"""A file to read, whatever its name or compression, within the limits on size."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

from omistat_containers.errors import InputError, unknown

FilePath: TypeAlias = str | os.PathLike[str]
Decimal: TypeAlias = Literal[".", ","]

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_EXPANSION = 500
"""How many times its packed size a file may become, once it passes `ANY_EXPANSION_BYTES`."""
ANY_EXPANSION_BYTES = 2**29
MAX_LINE_CHARACTERS = 2**28

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_SUFFIXES = re.compile(
    r"(\.(gz|bz2|xz|txt|tsv|csv|tab|biom|k?report2?|kraken2?|bracken|mpa|[bs]am|cram))+$", re.I
)


@dataclass(frozen=True)
class Source:
    """A file with the user's word on how to read it."""

    path: Path
    name: str
    """The file's name as the user knows it, which may name the sample."""
    scratch: Path
    """A temporary folder, the only place a reader writes to."""
    sheet: str | None = None
    encoding: str | None = None
    decimal: Decimal | None = None
    rank: str | None = None
    label: str | None = None
    row_ids: bool = True

    @cached_property
    def head(self) -> bytes:
        """The first bytes, decompressed."""
        with self.path.open("rb") as raw:
            return _decompressed(raw).read(2**18)

    @cached_property
    def plain(self) -> Path:
        """The file itself, or a decompressed copy."""
        with self.path.open("rb") as raw:
            stream = _decompressed(raw)
            if stream is raw:
                return self.path
            with (self.scratch / "unpacked").open("wb") as copy:
                while block := stream.read(2**22):
                    check_unpacked(copy.tell() + len(block), raw.tell())
                    copy.write(block)
        return self.scratch / "unpacked"

    @property
    def codec(self) -> str:
        """UTF-8, unless the user or a byte-order mark says otherwise."""
        marked = json.detect_encoding(self.head)
        try:
            return codecs.lookup((self.encoding or marked) if marked == "utf-8" else marked).name
        except LookupError as error:
            raise unknown("encoding", self.encoding, ["utf-8", "cp1252", "mac_roman"]) from error

    @cached_property
    def opening(self) -> str:
        """The first text, good enough to recognise a format by."""
        return io.StringIO(self.head.decode(self.codec, "replace"), newline=None).read()

    @property
    def is_r_object(self) -> bool:
        """Whether R's `saveRDS` or `save` wrote the file."""
        return self.head.startswith((b"X\n\0\0\0", b"RDX2\n", b"RDX3\n"))

    def text(self) -> IO[str]:
        """The file, opened as text."""
        check_unpacked(size := self.plain.stat().st_size, size)
        return self.plain.open(encoding=self.codec)


@contextmanager
def opened(path: FilePath, **options: Any) -> Iterator[Source]:
    """A file to read. Whatever goes wrong in reading it becomes an InputError that names it."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not {type(path).__name__}.")
    name, _, sheet = os.fspath(path).partition("::")
    file = Path(name).expanduser()
    try:
        if not (file.is_file() or file.is_dir()):
            raise InputError(f"There is no such file (the current folder is {Path.cwd()}).")
        if file.is_file() and not file.stat().st_size:
            raise InputError("The file is empty. Export or download it again.")
        with tempfile.TemporaryDirectory(prefix="omistat-") as scratch:
            yield Source(file, file.name, Path(scratch), sheet or None, **options)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error.__cause__
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 12) : error.end + 12].decode("ascii", "replace")
        raise InputError(
            f"{file}: The text encoding is not {error.encoding}, near {near!r}. Save the file as "
            '"CSV UTF-8" or xlsx, or name its encoding (Excel on Windows: encoding="cp1252").'
        ) from error
    except Exception as error:  # the formats' libraries raise every kind of error on bad bytes
        raise InputError(
            f"{file}: The file cannot be read, and may be truncated or corrupted "
            f"({type(error).__name__}: {str(error).strip()[:200]}). Export or download it again."
        ) from error


def lines(stream: IO[str]) -> Iterator[str]:
    """The lines of a text file, none of them endless or binary."""
    while line := stream.readline(MAX_LINE_CHARACTERS):
        if "\0" in line:
            raise InputError("The file holds binary data: it is corrupted, or no known format.")
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(f"A line passes the limit of {MAX_LINE_CHARACTERS:,} characters.")
        yield line


def check_unpacked(n_bytes: int, packed_bytes: int) -> None:
    """Refuse a file that is, or unpacks to, more than the limit."""
    limit = min(MAX_UNPACKED_BYTES, max(ANY_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes))
    if n_bytes > limit:
        raise InputError(
            f"Uncompressed, the file passes the size limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB, "
            f"or {MAX_EXPANSION} times its compressed size. Split it, or save it as h5ad."
        )


def archive(source: Source) -> zipfile.ZipFile:
    """A zip file whose members are within the limit. zipfile holds them to their stated sizes."""
    members = zipfile.ZipFile(source.plain)
    check_unpacked(sum(m.file_size for m in members.infolist()), source.plain.stat().st_size)
    return members


def sample_names(paths: list[str]) -> list[str]:
    """File names without folders and extensions, unless that makes two of them alike."""
    stems = [_SUFFIXES.sub("", re.split(r"[/\\]", path)[-1]) for path in paths]
    return stems if len(set(stems)) == len(stems) else paths


def _decompressed(raw: IO[bytes]) -> IO[bytes]:
    magic = raw.read(8)
    raw.seek(0)
    openers = [opener for start, opener in _DECOMPRESSORS.items() if magic.startswith(start)]
    return openers[0](raw) if openers else raw
