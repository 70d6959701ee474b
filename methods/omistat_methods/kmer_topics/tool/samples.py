"""Turn a mapping, a list of files, a folder or a sample sheet into samples and their files."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from omistat_containers.errors import InputError, blaming, listing, warn
from omistat_containers.messages import Code
from omistat_containers.readers.metadata import read_metadata
from omistat_methods.kmer_topics.counting.genome_files import (
    SEQUENCE_SUFFIX,
    existing_file,
    file_stem,
    sequence_files_in,
)
from omistat_methods.kmer_topics.counting.mates import mate_files, mate_groups
from omistat_methods.kmer_topics.counting.sequence_files import Source

ReadFiles: TypeAlias = str | Path | Sequence[str | Path] | Mapping[Any, Any]
Metadata: TypeAlias = str | Path | pd.DataFrame | None

_SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_NAME_THEM = (
    "Name the samples in a sample sheet.",
    ("Name the samples with ", Code("{sample: files}"), "."),
)
_ILLUMINA_LANE = re.compile(r"(_S\d+)_L\d{3}$")
_ILLUMINA_NUMBER = re.compile(r"_S\d+$")


@dataclass(frozen=True)
class ReadSamples:
    """Each sample's metadata, and its files with mates together."""

    obs: pd.DataFrame
    files: list[list[tuple[Source, ...]]]

    def described(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """The metadata, then what was measured. A column of the user's is never lost."""
        clashes = {name: f"{name}_metadata" for name in columns if name in self.obs}
        return self.obs.rename(columns=clashes).assign(**columns)


def find_samples(reads: ReadFiles, metadata: Metadata) -> ReadSamples:
    """Check that every file exists and every sample has its metadata, before any is counted."""
    tables = []
    if isinstance(reads, str | os.PathLike):
        path = Path(reads).expanduser()
        if path.suffix.lower() in _SHEET_SUFFIXES:
            reads, sheet = _read_sheet(existing_file(path))
            tables.append(sheet)
        else:
            reads = sequence_files_in(path) if path.is_dir() else [path]
    if isinstance(reads, Mapping):
        sources = {str(name): _sources(name, value) for name, value in reads.items()}
        if len(sources) < len(reads):
            raise InputError(
                "Two samples have the same name.", "Give each its own.", argument="reads"
            )
    else:
        sources = _name_files([existing_file(path) for path in reads])
    if not sources:
        cause = "There are no FASTA or FASTQ files to read."
        raise InputError(cause, "Check the path or pattern.", argument="reads")
    if metadata is not None:
        with blaming(argument="metadata"):
            tables.append(read_metadata(metadata, ids=[pd.Index(list(sources))]))
    obs = pd.DataFrame(index=pd.Index(list(sources), dtype=object))
    for table in tables:
        if len(lacking := obs.index.difference(table.index)):
            raise InputError(
                f"The metadata has no row for {listing(lacking)}. Its ids are "
                f"{listing(table.index)}.",
                "Add the rows.",
                *_NAME_THEM,
                argument="metadata",
            )
        obs[table.columns] = table.loc[obs.index]
    return ReadSamples(obs, [mate_groups(files) for files in sources.values()])


def warn_of_uneven_mates(files: Sequence[Source], n_reads: Sequence[int]) -> None:
    """A file cut between two records is still valid; only its mate can show the loss."""
    if len(set(n_reads)) > 1 and isinstance(files[0], Path):
        warn(
            f"{files[0]} and {files[1]} look like mates but hold {n_reads[0]:,} and "
            f"{n_reads[1]:,} reads.",
            "Check that neither is truncated.",
        )


def _sources(sample: object, value: Any) -> list[Source]:
    parts = value if isinstance(value, list | tuple) else [value]
    sources = [part if _is_read_array(part) else existing_file(part) for part in parts]
    paths = Counter(source.resolve() for source in sources if isinstance(source, Path))
    if not sources:
        raise InputError(f"The sample {sample!r} has no files.", "Give its files, or leave it out.")
    if twice := [path for path, times in paths.items() if times > 1]:
        raise InputError(f"The sample {sample!r} lists {listing(twice)} twice.", "List it once.")
    return sources


def _is_read_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype == np.uint8


def _name_files(paths: list[Path]) -> dict[str, list[Source]]:
    """A sample for each file or pair of mates; Illumina's lanes are joined."""
    pairs = mate_files(paths)
    seconds = {second for _, second in pairs.values()}
    samples: dict[str, list[Source]] = {}
    seen: dict[str, Path] = {}
    for path in paths:
        if path in seconds:
            continue
        stem, *second = pairs.get(path, (file_stem(path),))
        if stem in seen:
            raise InputError(
                f"{seen[stem]} and {path} would both be the sample {stem!r}.",
                *_NAME_THEM,
                argument="reads",
            )
        seen[stem] = path
        name = _ILLUMINA_LANE.sub(r"\1", stem.removesuffix("_R1_001"))
        samples.setdefault(name, []).extend([path, *map(Path, second)])
    # The sample number is dropped only where it is not all that tells two samples apart.
    short = {name: _ILLUMINA_NUMBER.sub("", name) for name in samples}
    uses = Counter(short.values())
    return {short[name] if uses[short[name]] == 1 else name: samples[name] for name in samples}


def _read_sheet(path: Path) -> tuple[dict[str, list[Path]], pd.DataFrame]:
    """The files that a sheet names, relative to its own folder, and its other columns."""
    sheet = read_metadata(path)
    cells = {name: column.dropna().astype(str) for name, column in sheet.items()}
    columns = [name for name, text in cells.items() if any(map(SEQUENCE_SUFFIX.search, text))]
    if not columns:
        raise InputError(
            f"No column of {path} names FASTA or FASTQ files.",
            "A sample sheet has sample ids in its first column, and files such as a_R1.fastq.gz in "
            "one or more of the others.",
            file=path,
        )
    files: dict[str, list[Path]] = {sample: [] for sample in sheet.index}
    for name in columns:
        for sample, file in cells[name].items():
            files[sample].append(path.parent / Path(file).expanduser())
    return files, sheet.drop(columns=columns).dropna(axis="columns", how="all")
