"""Say which read files belong to which sample, from their names or from a sample sheet."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from omistat_containers.errors import InputError, listing
from omistat_containers.readers.metadata import read_metadata

Files = dict[str, list[Path]]

_EXTENSION = re.compile(r"\.(fastq|fq|fasta|fa|fna|fas)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_MARKED = re.compile(r"(?P<sample>.+?)(_S\d+)?(_L\d{3})?[._-]R(?P<number>\d+)(_001)?")
_NUMBERED = re.compile(r"(?P<sample>.+)[._-](?P<number>\d+)")


def stem(path: Path) -> str:
    """A sequence file's name without its extensions."""
    return _EXTENSION.sub("", path.name)


def from_names(paths: Sequence[Path], paired: bool | None) -> Files:
    """A sample per file, or per pair of mates and their lanes.

    `_R1` and `_R2` mark mates. `_1` and `_2` may as well number samples, so `paired` must say.
    """
    stems = pd.Index([stem(path) for path in paths])
    if not stems.is_unique:
        raise InputError(
            f"Several files are named {listing(stems[stems.duplicated()].unique())}. "
            "Give each once, or name the samples in a --sample-sheet."
        )
    marked, numbered = _mates(_MARKED, stems), _mates(_NUMBERED, stems)
    if paired is None:
        counts = Counter(sample for name, sample in numbered.items() if name not in marked)
        if doubtful := [sample for sample, count in counts.items() if count > 1]:
            raise InputError(
                f"The files 1 and 2 of {listing(doubtful)} may be mates or separate samples. "
                "Say which with --paired or --no-paired."
            )
    samples = {None: marked, True: numbered | marked, False: {}}[paired]
    files = defaultdict(list)
    for name, path in zip(stems, paths, strict=True):
        files[samples.get(name, name)].append(path)
    if paired and (odd := [sample for sample, found in files.items() if len(found) % 2]):
        raise InputError(f"Found no mate for {listing(odd)}. Add the files, or use --sample-sheet.")
    return {sample: sorted(found) for sample, found in files.items()}


def from_sheet(path: Path) -> tuple[Files, pd.DataFrame]:
    """The files in a sheet with a row per sample, and its other columns, as metadata."""
    sheet = read_metadata(path)
    columns = [
        name
        for name, cells in sheet.items()
        if any(_EXTENSION.search(str(cell)) for cell in cells.dropna())
    ]
    if not columns or any(map(_EXTENSION.search, columns)):
        raise InputError(
            f"Found no headed column of FASTQ or FASTA files in {path.name!r}. Give it a header, "
            "a first column of sample ids and a column for each file of a sample."
        )
    files = {
        str(sample): [path.parent / Path(cell).expanduser() for cell in cells if pd.notna(cell)]
        for sample, *cells in sheet[columns].itertuples(name=None)
    }
    if empty := [sample for sample, found in files.items() if not found]:
        raise InputError(f"{path.name!r} names no file for {listing(empty)}. Complete the sheet.")
    listed = pd.Index([file.resolve() for found in files.values() for file in found])
    if not listed.is_unique:
        repeated = (file.name for file in listed[listed.duplicated()].unique())
        raise InputError(f"{path.name!r} names {listing(repeated)} twice. Name each file once.")
    return files, sheet.drop(columns=columns)


def _mates(pattern: re.Pattern[str], stems: Iterable[str]) -> dict[str, str]:
    """The sample of each name that fits, unless its numbers go past 2, unlike mates'."""
    matches = list(filter(None, map(pattern.fullmatch, stems)))
    others = {match["sample"] for match in matches if match["number"] not in ("1", "2")}
    return {match[0]: match["sample"] for match in matches if match["sample"] not in others}
