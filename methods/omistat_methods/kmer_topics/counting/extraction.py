"""The kept words of a batch of records.

A rolling code depends on the one before it, which keeps a processor from working on many at once.
Here codes are put together from those of 4 and of 16 bases, in loops that are vectorised.
"""

from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Array, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.kmer_topics.counting.sequence_files import Batch
from omistat_methods.kmer_topics.counting.words import Codes, Letters, hash_limit, splitmix

_GROUP = 8  # positions whose flags are read as one number
_CHUNK = 1024  # positions whose codes stay in the first cache
_MARGIN = 64  # letters that a chunk reads past its last position
_VOID = 4


@dataclass(frozen=True)
class Recipe:
    """Which words to count."""

    k: int
    canonical: bool
    scaled: int
    max_words: int | None = None
    """Raise `scaled` until no more distinct words than this are left."""


def batch_words(batch: Batch, recipe: Recipe, scaled: int, out: Codes) -> Ints:
    """Write a batch's kept words to `out`, and return where each record's words start and end.

    `out` needs room for one word more than the batch has letters.
    """
    room = len(batch.letters) + _GROUP * len(batch.starts) + _CHUNK + _MARGIN
    joined, firsts = np.empty(room, np.uint8), np.empty(len(batch.starts) + 1, np.int64)
    size = _join(batch.letters, batch.starts, batch.ends, joined, firsts)
    joined[size : size + _CHUNK + _MARGIN] = 0
    before = np.empty((size + _CHUNK) // _GROUP + 1, np.int64)
    bases, quads, void, kept = np.empty((4, _CHUNK + _MARGIN), np.uint8)
    forward, reverse = np.empty((2, _CHUNK + _MARGIN), np.uint32)
    scratch = bases, quads, void, kept, kept.view(np.uint64), forward, reverse
    words, groups = np.empty((2, _CHUNK), np.uint64)
    strand = np.uint64(0 if recipe.canonical else 2**63)
    limit = hash_limit(scaled)
    _emit(joined, size, recipe.k, strand, limit, out, before, words, groups, *scratch)
    return before[firsts]


# Indices are unsigned in these kernels, which spares numba's test for negative ones.


@kernel
def _join(letters: Letters, starts: Ints, ends: Ints, joined: Letters, firsts: Ints) -> int:
    """Copy the sequences, each to the start of a group and with a gap after it."""
    size = 0
    for record in range(len(starts)):
        start, length = starts[record], ends[record] - starts[record]
        firsts[record] = size // _GROUP
        for i in range(length):
            joined[np.uint64(size + i)] = letters[np.uint64(start + i)]
        for i in range(_GROUP):
            joined[np.uint64(size + length + i)] = 0
        size += (length // _GROUP + 1) * _GROUP
    firsts[len(starts)] = size // _GROUP
    return size


@kernel
def _emit(
    joined: Letters,
    n_letters: int,
    k: int,
    strand: np.uint64,
    limit: np.uint64,
    out: Codes,
    before: Ints,
    words: Codes,
    groups: Codes,
    bases: Letters,
    quads: Letters,
    void: Letters,
    kept: Letters,
    kept_by_group: Codes,
    forward: Array,
    reverse: Array,
) -> None:
    """`before` gets the number of words ahead of each group. The arrays after it are scratch.

    `strand` is added to reverse codes: if it is large, they are never chosen.
    """
    u = np.uint64
    spare, size = u(64 - 2 * k), 0
    for first in range(0, n_letters + 1, _CHUNK):
        for i in range(_CHUNK + _MARGIN):
            letter = joined[u(first + i)] & 0xDF  # in upper case
            is_base = (letter == 65) | (letter == 67) | (letter == 71) | (letter == 84)
            bases[i] = (letter >> 1 ^ letter >> 2) & 3
            void[i], kept[i] = not is_base, 1
        for offset in range(0, k, 3):  # three at a time, which saves stores
            second, third = min(offset + 1, k - 1), min(offset + 2, k - 1)
            for i in range(_CHUNK):
                kept[i] &= ~(void[u(i + offset)] | void[u(i + second)] | void[u(i + third)])
        for i in range(_CHUNK + 32):
            quads[i] = bases[i] << 6 | bases[i + 1] << 4 | bases[i + 2] << 2 | bases[i + 3]
            void[i] = ~(bases[i + 3] << 6 | bases[i + 2] << 4 | bases[i + 1] << 2 | bases[i])
        for i in range(_CHUNK + 16):
            forward[i] = quads[i] << 24 | quads[i + 4] << 16 | quads[i + 8] << 8 | quads[i + 12]
            reverse[i] = void[i + 12] << 24 | void[i + 8] << 16 | void[i + 4] << 8 | void[i]
        for i in range(_CHUNK):
            ahead = (u(forward[i]) << u(32) | u(forward[i + 16])) >> spare
            back = (u(reverse[i + 16]) << u(32) | u(reverse[i])) << spare >> spare | strand
            words[i] = ahead if ahead < back else back
            kept[i] &= splitmix(words[i]) <= limit
        n_groups, total = 0, np.int64(size)
        for group in range(_CHUNK // _GROUP):
            before[u(first // _GROUP + group)], groups[u(n_groups)] = total, group * _GROUP
            n_groups += kept_by_group[group] != 0
            total += np.int64(kept_by_group[group] * u(0x0101010101010101) >> u(56))  # byte sum
        for group in range(n_groups):
            for i in range(_GROUP):
                out[u(size)] = words[groups[group] + u(i)]
                size += kept[groups[group] + u(i)]
