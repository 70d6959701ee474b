"""Reference genomes, however the user names them."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from omistat_containers.errors import InputError, listing
from omistat_methods.kmer_topics.counting.sequence_files import read_batches

GenomeFiles: TypeAlias = str | Path | Sequence[str | Path] | Mapping[Any, Any]

SEQUENCE_SUFFIX = re.compile(r"\.(fastq|fq|fasta|fa|fna|fas|ffn)(\.(gz|bgz|bz2|xz|zst))?$", re.I)
CONTIG_BREAK = "|"
"""Joins a genome's sequences in a community's `var`."""
_SEQUENCE = re.compile(r"[ACGTURYSWKMBDHVN-]+", re.I)


def file_stem(path: Path) -> str:
    """A file's name without its format and compression."""
    return SEQUENCE_SUFFIX.sub("", path.name)


def existing_file(path: object) -> Path:
    """An absolute path, which workers in other folders can use too."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a FASTA or FASTQ file, not {type(path).__name__}.")
    file = Path(path).expanduser().absolute()
    if not os.path.isfile(file):  # noqa: PTH113  Path.is_file raises on very long names
        raise InputError(f"There is no file {str(path)[:300]!r}. Check the path.")
    return file


def sequence_files_in(folder: Path) -> list[Path]:
    """The FASTA and FASTQ files of a folder, by name."""
    return sorted(path for path in folder.glob("[!.]*") if SEQUENCE_SUFFIX.search(path.name))


def read_genomes(genomes: GenomeFiles) -> dict[str, list[str]]:
    """Each genome's sequences.

    `genomes` is one FASTA file with a record each, a list or folder of files with a genome each,
    a mapping from names to files or sequences, or a simulated community.
    """
    named: list[tuple[str, list[str]]]
    if "sequence" in getattr(genomes, "var", ()):
        joined = genomes.var["sequence"]  # type: ignore[union-attr]
        return {name: sequence.split(CONTIG_BREAK) for name, sequence in joined.items()}
    if isinstance(genomes, str | os.PathLike) and os.path.isdir(genomes):  # noqa: PTH112
        genomes = sequence_files_in(Path(genomes))
    if isinstance(genomes, Mapping):
        named = [(str(name), _sequences(value)) for name, value in genomes.items()]
    elif isinstance(genomes, list | tuple):
        named = [(file_stem(path), _sequences(path)) for path in map(existing_file, genomes)]
    else:
        named = [(name, [sequence]) for name, sequence in _records(existing_file(genomes))]
    if not named:
        raise InputError("There are no genomes. Give a FASTA file, or {name: file}.")
    if repeated := [name for name, n in Counter(name for name, _ in named).items() if n > 1]:
        raise InputError(f"Several genomes are named {listing(repeated)}. Give each its own name.")
    if empty := [name for name, sequences in named if not any(sequences)]:
        raise InputError(f"These genomes have no sequence: {listing(empty)}. Leave them out.")
    return dict(named)


def _sequences(genome: object) -> list[str]:
    if isinstance(genome, list | tuple):
        return [sequence for part in genome for sequence in _sequences(part)]
    if isinstance(genome, str) and _SEQUENCE.fullmatch(genome) and not os.path.isfile(genome):  # noqa: PTH113
        return [genome]
    return [sequence for _, sequence in _records(existing_file(genome))]


def _records(path: Path) -> Iterable[tuple[str, str]]:
    for batch in read_batches(path):
        for name, start, end in zip(batch.names(), batch.starts, batch.ends, strict=True):
            yield name, batch.letters[start:end].tobytes().decode("ascii", "replace")
