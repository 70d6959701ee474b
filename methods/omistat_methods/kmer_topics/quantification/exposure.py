"""Exposure: the count that each class of words expects from a genome at a depth of one."""

import functools
from collections.abc import Sequence

import numpy as np

from omistat_containers.arrays import Floats
from omistat_methods.kmer_topics.counting.words import Codes, window_words
from omistat_methods.kmer_topics.expectation.misreading import (
    LONGEST_EXACT_WORD,
    NeighbourIndex,
    misread_words,
)
from omistat_methods.kmer_topics.expectation.moments import covering_reads
from omistat_methods.kmer_topics.quantification.reference_words import WordClasses


class Exposures:
    """Whole genomes are scanned once; each read length then corrects the ends alone."""

    def __init__(self, genomes: Sequence[Sequence[str]], classes: WordClasses, k: int) -> None:
        self._genomes, self._classes, self._k = genomes, classes, k
        self._n_classes = classes.copies.shape[1]

    def parts(self, read_length: int, error_rate: float) -> tuple[Floats, Floats, Floats]:
        """Genomes × classes for true words and for those one error away, and each genome's starts.

        For short words the first includes every error at `error_rate`, and the second is zero.
        """
        m = max(1, read_length - self._k + 1)
        ends = [self._ends(contigs, m) for contigs in self._genomes]
        starts = self._n_positions - [lost.sum() for _, lost in ends]
        if self._k > LONGEST_EXACT_WORD:
            totals = self._whole - [self._index.totals(*end) for end in ends]
            same, near = np.maximum(totals, 0).transpose(1, 0, 2)
            return same, near, starts
        same = np.zeros_like(self._classes.copies)
        for genome, (end, lost) in enumerate(ends):
            windows = self._windows(self._genomes[genome])
            weights = np.append(np.ones(len(windows)), -lost)
            codes, labels = self._classes.codes, self._classes.labels
            words = misread_words(
                np.append(windows, end), weights, codes, self._k, error_rate, True
            )
            same[genome] = np.bincount(labels, np.maximum(words, 0), self._n_classes)
        return same / (1 - error_rate) ** self._k, np.zeros_like(same), starts

    @functools.cached_property
    def _n_positions(self) -> Floats:
        sizes = [sum(max(0, len(c) - self._k + 1) for c in contigs) for contigs in self._genomes]
        return np.array(sizes, float)

    @functools.cached_property
    def _index(self) -> NeighbourIndex:
        classes = self._classes
        return NeighbourIndex.of(classes.codes, classes.labels, self._n_classes, self._k, True)

    @functools.cached_property
    def _whole(self) -> Floats:
        windows = map(self._windows, self._genomes)
        return np.array([self._index.totals(words, np.ones(len(words))) for words in windows])

    def _windows(self, contigs: Sequence[str]) -> Codes:
        return window_words("N".join(contigs), self._k, False)

    def _ends(self, contigs: Sequence[str], m: int) -> tuple[Codes, Floats]:
        """Windows near the ends of sequences, and the share of reads that each goes without."""
        windows, lost = [np.empty(0, np.uint64)], [np.empty(0)]
        reach = m + self._k - 1
        # Only reads that overhang can come from a sequence shorter than they are.
        for contig in (contig for contig in contigs if len(contig) >= reach and m > 1):
            if len(contig) > 2 * reach:
                contig = contig[:reach] + contig[-reach:]  # windows across the join lose nothing
            windows.append(window_words(contig, self._k, False))
            lost.append(1 - covering_reads(len(windows[-1]), m) / m)
        return np.concatenate(windows), np.concatenate(lost)
