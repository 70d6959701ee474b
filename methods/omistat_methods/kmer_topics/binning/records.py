"""Stream fragments: their words, and their records as the files have them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from omistat_containers.arrays import Ints
from omistat_containers.errors import InputError
from omistat_methods.kmer_topics.counting.extraction import Recipe, batch_words
from omistat_methods.kmer_topics.counting.fragments import in_step, split_mates
from omistat_methods.kmer_topics.counting.mates import fragment_names, is_interleaved
from omistat_methods.kmer_topics.counting.sequence_files import Batch, Source
from omistat_methods.kmer_topics.counting.tally import Watch
from omistat_methods.kmer_topics.counting.words import Codes

_NEWLINE = ord("\n")


@dataclass(frozen=True)
class Records:
    """Reads whose words are `words[start:end]`."""

    words: Codes
    starts: Ints
    ends: Ints
    texts: list[bytes]
    """Each read's lines, if they were asked for."""

    def __getitem__(self, part: slice) -> Self:
        return replace(self, starts=self.starts[part], ends=self.ends[part], texts=self.texts[part])

    def __len__(self) -> int:
        return len(self.starts)


def fragments(
    files: Sequence[Source], recipe: Recipe, watch: Watch, sample: str | None = None
) -> Iterator[list[Records]]:
    """Runs of fragments from one file or two, with the records of each mate.

    The texts are kept if there is a `sample`, after which reads from arrays are named.
    """
    streams = [_records(file, recipe, watch, sample) for file in files]
    if len(files) == 1 and is_interleaved(files[0]):
        streams = split_mates(streams[0])
    named_alike = None
    for mates in in_step(streams):
        if named_alike is None:
            named_alike = _are_named_alike(mates, 0)
        if len(mates) < len(streams) or (named_alike and not _are_named_alike(mates, -1)):
            names = " and ".join(str(f) if isinstance(f, Path) else "an array" for f in files)
            raise InputError(
                f"Some reads of {names} have no mate, so the pairs cannot be kept in step.",
                "Check that no file is truncated, and that mates were filtered together.",
            )
        yield mates


def _are_named_alike(mates: Sequence[Records], place: int) -> bool:
    headers = (reads.texts[place].split()[0] for reads in mates if reads.texts)
    return len(set(fragment_names([header.decode("latin-1") for header in headers]))) == 1


def fragment_words(mates: Sequence[Records]) -> tuple[Codes, Ints]:
    """The words of all mates, and the fragment that each is in."""
    words, owners = [], []
    for reads in mates:
        sizes = reads.ends - reads.starts
        owners.append(np.repeat(np.arange(len(reads)), sizes))
        shifts = reads.ends - np.cumsum(sizes)
        words.append(reads.words[np.arange(len(owners[-1])) + shifts[owners[-1]]])
    return np.concatenate(words), np.concatenate(owners)


def _records(file: Source, recipe: Recipe, watch: Watch, sample: str | None) -> Iterator[Records]:
    codes = np.empty(0, np.uint64)
    for batch in watch.batches(file):
        if len(codes) <= len(batch.letters):
            codes = np.empty(2 * len(batch.letters) + 1, np.uint64)
        bounds = batch_words(batch, recipe, recipe.scaled, codes)
        texts = [] if sample is None else _texts(batch, sample)
        yield Records(codes[: bounds[-1]].copy(), bounds[:-1], bounds[1:], texts)


def _texts(batch: Batch, sample: str) -> list[bytes]:
    if not len(batch.text):
        name = "_".join(sample.split()).encode()
        reads = zip(batch.headers + 1, batch.letters.reshape(len(batch.headers), -1), strict=True)
        return [b">%b_%d\n%b\n" % (name, number, read.tobytes()) for number, read in reads]
    text, starts = batch.text.tobytes(), batch.headers - 1
    if text.startswith(b">"):
        ends = np.append(starts[1:], len(text) - text.endswith(b"\n\n"))
    else:
        line_ends = np.flatnonzero(batch.text == _NEWLINE) + 1
        ends = line_ends[np.searchsorted(line_ends, starts, side="right") + 3]
    return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
