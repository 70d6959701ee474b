"""Recognise paired reads, from the names of files and of reads."""

import re
from collections.abc import Sequence, Set
from pathlib import Path

from omistat_methods.kmer_topics.counting.genome_files import file_stem
from omistat_methods.kmer_topics.counting.sequence_files import Source, first_names

_MATE_IN_FILE = re.compile(r"(?P<sample>.+)[._-](?P<r>R?)(?P<mate>[12])(?P<rest>_\d{3}|[._-]\D+)?")
_MATE_IN_READ = re.compile(r"[/._:][12]$")


def mate_files(paths: Sequence[Path]) -> dict[Path, tuple[str, Path]]:
    """For each file of first mates: the name that it shares with that of second mates, and it."""
    others = set(paths)
    return {path: found for path in paths if (found := _mate_file(path, others))}


def _mate_file(path: Path, others: Set[Path]) -> tuple[str, Path] | None:
    """`_R1` and `_R2` are enough. `_1` and `_2` may number samples, so reads' names must agree.

    A third file shows that the numbers are those of samples or replicates.
    """
    match = _MATE_IN_FILE.fullmatch(file_stem(path))
    if not match or match["mate"] != "1":
        return None
    place = match.start("mate")
    second, third = (path.with_name(path.name[:place] + n + path.name[place + 1 :]) for n in "23")
    if second in others and third not in others and (match["r"] or _same_reads(path, second)):
        return match["sample"], second
    return None


def mate_groups(sources: Sequence[Source]) -> list[tuple[Source, ...]]:
    """A sample's sources, with mates together."""
    paths = [source for source in sources if isinstance(source, Path)]
    if pairs := {first: second for first, (_, second) in mate_files(paths).items()}:
        seconds = set(pairs.values())
        firsts = [path for path in paths if path not in seconds]
        arrays = [(source,) for source in sources if not isinstance(source, Path)]
        return [*((path, pairs[path]) if path in pairs else (path,) for path in firsts), *arrays]
    groups: list[tuple[Source, ...]] = []
    for source in sources:
        if groups and len(groups[-1]) == 1 and _same_reads(groups[-1][0], source):
            groups[-1] += (source,)
        else:
            groups.append((source,))
    return groups


def is_interleaved(source: Source) -> bool:
    """Whether a file starts with two pairs of mates."""
    names = fragment_names(first_names(source, 4))
    return len(names) == 4 and names[0] == names[1] and names[2] == names[3]


def _same_reads(first: Source, second: Source) -> bool:
    names, others = first_names(first, 3), first_names(second, 3)
    return bool(names) and fragment_names(names) == fragment_names(others)


def fragment_names(names: list[str]) -> list[str]:
    """Reads' names without the numbers of their mates."""
    return [_MATE_IN_READ.sub("", name) for name in names]
