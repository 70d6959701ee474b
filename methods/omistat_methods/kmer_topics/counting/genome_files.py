"""Reference genomes, however the user names them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from omistat_containers.errors import InputError, listing
from omistat_methods.kmer_topics.counting.sequence_files import read_batches

GenomeFiles: TypeAlias = str | Path | Sequence[str | Path] | Mapping[Any, Any]
GenomeParts: TypeAlias = tuple[str, Sequence[str | Path]]
"""A genome's name, and its sequences or FASTA files."""

SEQUENCE_SUFFIX = re.compile(r"\.(fastq|fq|fasta|fa|fna|fas|ffn)(\.(gz|bgz|bz2|xz|zst))?$", re.I)
CONTIG_BREAK = "|"
"""Joins a genome's sequences in a community's `var`."""
_SEQUENCE = re.compile(r"[ACGTURYSWKMBDHVNacgturyswkmbdhvn-]+")


def file_stem(path: Path) -> str:
    """A file's name without its format and compression."""
    return SEQUENCE_SUFFIX.sub("", path.name)


def existing_file(path: object) -> Path:
    """An absolute path, which workers in other folders can use too."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a FASTA or FASTQ file, not {type(path).__name__}.")
    file = Path(path).expanduser().absolute()
    if not os.path.isfile(file):  # noqa: PTH113  Path.is_file raises on very long names
        raise InputError(f"There is no file {str(path)[:300]!r}.", "Check the path.", file=file)
    return file


def sequence_files_in(folder: Path) -> list[Path]:
    """The FASTA and FASTQ files of a folder, by name."""
    return sorted(path for path in folder.glob("[!.]*") if SEQUENCE_SUFFIX.search(path.name))


def read_genomes(genomes: GenomeFiles) -> dict[str, list[str]]:
    """Each genome's sequences, all in memory."""
    named = {name: read_contigs(parts) for name, parts in genome_parts(genomes)}
    check_lengths({name: sum(map(len, contigs)) for name, contigs in named.items()})
    return named


def genome_parts(genomes: GenomeFiles) -> Iterator[GenomeParts]:
    """Each genome in turn, with its files still unread where it has its own.

    `genomes` is one FASTA file with a record each, a list or folder of files with a genome each,
    a mapping from names to files or sequences, or a simulated community.
    """
    named: Iterable[GenomeParts]
    if isinstance(genomes, str | os.PathLike) and os.path.isdir(genomes):  # noqa: PTH112
        genomes = sequence_files_in(Path(genomes))
    if "sequence" in getattr(genomes, "var", ()):
        joined = genomes.var["sequence"]  # type: ignore[union-attr]
        named = ((name, sequence.split(CONTIG_BREAK)) for name, sequence in joined.items())
    elif isinstance(genomes, Mapping):
        named = [(str(name), _parts(value)) for name, value in genomes.items()]
    elif isinstance(genomes, Iterable) and not isinstance(genomes, str):
        named = [(file_stem(path), [path]) for path in map(existing_file, genomes)]
    else:
        named = ((name, [sequence]) for name, sequence in _records(existing_file(genomes)))
    names = set()
    for name, parts in named:
        if name in names:
            cause = f"Several genomes are named {name!r}."
            raise InputError(cause, "Give each its own name.", argument="genomes")
        names.add(name)
        yield name, parts
    if not names:
        remedy = "Give a FASTA file with a record for each, or a file for each."
        raise InputError("There are no genomes.", remedy, argument="genomes")


def read_contigs(parts: Sequence[str | Path]) -> list[str]:
    """A genome's sequences."""
    records = ([("", part)] if isinstance(part, str) else _records(part) for part in parts)
    return [sequence for some in records for _, sequence in some]


def check_lengths(lengths: Mapping[str, int]) -> None:
    """Refuse genomes without a base."""
    if empty := [name for name, length in lengths.items() if not length]:
        cause = f"These genomes have no sequence: {listing(empty)}."
        raise InputError(cause, "Leave them out.", argument="genomes")


def _parts(genome: object) -> list[str | Path]:
    if isinstance(genome, list | tuple):
        return [part for some in genome for part in _parts(some)]
    if isinstance(genome, str) and _SEQUENCE.fullmatch(genome) and not os.path.isfile(genome):  # noqa: PTH113
        return [genome]
    return [existing_file(genome)]


def _records(path: Path) -> Iterable[tuple[str, str]]:
    for batch in read_batches(path):
        for name, start, end in zip(batch.names(), batch.starts, batch.ends, strict=True):
            yield name, batch.letters[start:end].tobytes().decode("ascii", "replace")
