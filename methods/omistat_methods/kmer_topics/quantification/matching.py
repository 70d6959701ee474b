"""How often a sample's fragments hold each word of the references."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Array, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.kmer_topics.counting.extraction import batch_words
from omistat_methods.kmer_topics.counting.fragments import in_step, split_mates
from omistat_methods.kmer_topics.counting.mates import is_interleaved
from omistat_methods.kmer_topics.counting.sequence_files import Source
from omistat_methods.kmer_topics.counting.tally import Watch
from omistat_methods.kmer_topics.counting.words import Letters
from omistat_methods.kmer_topics.quantification.references import References

MOST_DISTINCT = 8
"""Distinct fragments of a word are counted up to this, where hardly a word goes unseen."""
_MARKED_BASES = 16  # fragments are duplicates if this many first bases of either mate agree
_MOST_DUPLICATES = 0.9  # keeps the design effect finite

# The columns of a seen word's row, which is as long as a cache line.
_WORD, _COUNT, _DISTINCT, _OTHERS, _OTHERS_MATCHED, _LAST_FRAGMENT, _MARKS = range(7)
_ROW = 16
_N_ROWS, _N_FRAGMENTS, _MATCHED, _SQUARES, _COMPARED, _DUPLICATES, _FETCHED = range(7)
_FETCHED_AT_ONCE = 128  # fragments


@dataclass(frozen=True)
class Matches:
    """The words that were seen, probes included, and what the sample's files held."""

    words: Ints
    counts: Ints
    distinct: Ints
    """Fragments that are not duplicates of one another, up to `MOST_DISTINCT`."""
    others: Ints
    """The other kept words of those fragments."""
    others_matched: Ints
    """How many of them are in some reference."""
    n_reads: list[list[int]]
    """By file, with mates together."""
    n_bases: int
    n_kept: int
    words_a_fragment: float
    """Σy² / Σy of the fragments' matched words: the design effect, were there no duplicates."""
    duplicate_fraction: float


@dataclass(frozen=True)
class _NumberedReads:
    """Reads whose words have the numbers `words[start:end]`."""

    words: Array
    starts: Ints
    ends: Ints
    marks: Ints
    """A 16-bit hash of each read's first bases."""

    def __getitem__(self, part: slice) -> "_NumberedReads":
        return _NumberedReads(self.words, self.starts[part], self.ends[part], self.marks[part])

    def __len__(self) -> int:
        return len(self.marks)


def match_sample(
    files: Sequence[Sequence[Source]], references: References, watch: Watch
) -> Matches:
    """Stream a sample's files, given with mates together."""
    rows = np.zeros(references.words.size, np.int32)
    table = np.zeros((len(rows) + 1, _ROW), np.int32)  # only the rows in use take memory
    sums, sizes = np.zeros(7, np.int64), np.zeros(2, np.int64)
    n_reads = [[0] * len(mates) for mates in files]

    def reads_of(group: int, mate: int) -> Iterator[_NumberedReads]:
        recipe, codes = references.recipe, np.empty(0, np.uint64)
        for batch in watch.batches(files[group][mate]):
            if len(codes) <= len(batch.letters):
                codes = np.empty(2 * len(batch.letters) + 1, np.uint64)
            bounds = batch_words(batch, recipe, recipe.scaled, codes)
            marks = np.empty(batch.n_records, np.int64)
            _mark(batch.letters, batch.starts, batch.ends, marks)
            n_reads[group][mate] += batch.n_records
            sizes[:] += batch.n_bases, bounds[-1]
            words = references.words.numbers(codes[: bounds[-1]])
            yield _NumberedReads(words, bounds[:-1], bounds[1:], marks)

    for group, mates in enumerate(files):
        streams = [reads_of(group, mate) for mate in range(len(mates))]
        if len(mates) == 1 and is_interleaved(mates[0]):
            streams = split_mates(streams[0])
        for fragments in map(_fragments, in_step(streams)):
            _add_fragments(*fragments, len(references.classes), rows, table, sums)
    words, counts, distinct, others, matched = table[1 : sums[_N_ROWS] + 1, :5].T.astype(np.int64)
    return Matches(
        words,
        counts,
        distinct,
        others,
        matched,
        n_reads,
        n_bases=int(sizes[0]),
        n_kept=int(sizes[1]),
        words_a_fragment=sums[_SQUARES] / max(1, sums[_MATCHED]),
        duplicate_fraction=min(sums[_DUPLICATES] / max(1, sums[_COMPARED]), _MOST_DUPLICATES),
    )


def _fragments(mates: list[_NumberedReads]) -> tuple[Array, Ints, Ints]:
    """Words, their spans by fragment and mate, and both mates' marks in one number.

    A read without a mate gives its own mark twice.
    """
    spans, offset = np.zeros((len(mates[0]), 2, 2), np.int64), 0
    for mate, reads in enumerate(mates):
        spans[:, mate, 0], spans[:, mate, 1] = reads.starts + offset, reads.ends + offset
        offset += len(reads.words)
    marks = mates[0].marks << 16 | mates[-1].marks
    return np.concatenate([reads.words for reads in mates]), spans, marks


@kernel
def _mark(letters: Letters, starts: Ints, ends: Ints, marks: Ints) -> None:
    for read in range(len(marks)):
        code = 0
        if ends[read] - starts[read] >= _MARKED_BASES:
            for i in range(_MARKED_BASES):
                code |= (letters[np.uint64(starts[read] + i)] & 6) << 2 * i
        else:
            code = starts[read]  # too short to be called a duplicate
        marks[read] = code * 0x5851F42D4C957F2D >> 48 & 0xFFFF


@kernel
def _add_fragments(
    words: Array, spans: Ints, marks: Ints, n_words: int, rows: Array, table: Array, sums: Ints
) -> None:
    """Words numbered from `n_words` on are probes."""
    for fragment in range(len(marks)):
        if fragment % _FETCHED_AT_ONCE == 0:
            # Read without branches, rows come from memory side by side, not one after another.
            last, fetched = min(fragment + _FETCHED_AT_ONCE, len(marks)) - 1, 0
            for mate in range(2):
                for i in range(spans[fragment, mate, 0], spans[last, mate, 1]):
                    row = np.uint64(rows[np.uint64(max(words[np.uint64(i)], 0))])
                    fetched += table[row, 0] + table[row, _ROW - 1]
            sums[_FETCHED] = fetched
        n_kept = n_matched = 0
        for mate in range(2):
            for i in range(spans[fragment, mate, 0], spans[fragment, mate, 1]):
                n_kept += 1
                n_matched += 0 <= words[np.uint64(i)] < n_words
        sums[_N_FRAGMENTS] += 1
        sums[_MATCHED] += n_matched
        sums[_SQUARES] += n_matched * n_matched
        number = np.int32(sums[_N_FRAGMENTS])
        for mate in range(2):
            for i in range(spans[fragment, mate, 0], spans[fragment, mate, 1]):
                word = words[np.uint64(i)]
                if word < 0:
                    continue
                if not rows[word]:
                    sums[_N_ROWS] += 1
                    rows[word], table[sums[_N_ROWS], _WORD] = sums[_N_ROWS], word
                row = np.uint64(rows[word])
                table[row, _COUNT] += 1
                distinct = table[row, _DISTINCT]
                if distinct == MOST_DISTINCT or table[row, _LAST_FRAGMENT] == number:
                    continue
                table[row, _LAST_FRAGMENT] = number
                is_duplicate = False
                for earlier in range(MOST_DISTINCT):
                    difference = table[row, _MARKS + earlier] ^ marks[fragment]
                    is_same = (difference & 0xFFFF == 0) | (difference & 0xFFFF0000 == 0)
                    is_duplicate |= is_same & (earlier < distinct)
                sums[_COMPARED] += 1
                sums[_DUPLICATES] += is_duplicate
                if not is_duplicate:
                    table[row, _MARKS + distinct] = marks[fragment]
                    table[row, _DISTINCT] += 1
                    table[row, _OTHERS] += n_kept - 1
                    table[row, _OTHERS_MATCHED] += n_matched - 1
