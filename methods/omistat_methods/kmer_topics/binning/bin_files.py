"""Append records to the files of their bins."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from omistat_containers.arrays import Ints
from omistat_methods.kmer_topics.binning.labels import UNBINNED
from omistat_methods.kmer_topics.binning.records import Records

BIN_FILE = re.compile(r"topic_\d+(_R[12])?\.fast[aq]\.gz")
_BUFFERED_BYTES = 2**24


class BinFiles:
    """Opens one file at a time, since hundreds of bins would pass the limit on open files."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        self._folder, self.names = folder, names
        self._waiting: dict[str, list[bytes]] = defaultdict(list)
        self._n_bytes = 0

    def add(self, mates: Sequence[Records], bins: Ints) -> None:
        """Pairs, single reads, FASTQ and FASTA each have files of their own."""
        order = np.argsort(bins, kind="stable")
        found, firsts = np.unique(bins[order], return_index=True)
        for number, members in zip(found, np.split(order, firsts[1:]), strict=True):
            if number == UNBINNED:
                continue
            for reads, mate in zip(mates, ("_R1", "_R2") if len(mates) > 1 else ("",), strict=True):
                text = b"".join(map(reads.texts.__getitem__, members.tolist()))
                kind = "fastq" if text.startswith(b"@") else "fasta"
                self._waiting[f"{self.names[number]}{mate}.{kind}.gz"].append(text)
                self._n_bytes += len(text)
        if self._n_bytes > _BUFFERED_BYTES:
            self.flush()

    def flush(self) -> None:
        """Write what is waiting, as a further gzip member of each file."""
        from xopen import xopen

        for name, texts in self._waiting.items():
            with xopen(self._folder / name, "ab", compresslevel=1, threads=0) as file:
                file.write(b"".join(texts))
        self._waiting.clear()
        self._n_bytes = 0
