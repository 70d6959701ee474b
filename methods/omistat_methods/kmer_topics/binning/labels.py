"""Words vote for the bin of their fragment, and learn their own bin from it.

A table's words are a thin sample of a genome, and lack what only some strains have. So their
labels are first spread to a denser set of words, along the fragments that they share.
"""

import numpy as np
import scipy
from scipy import sparse

from omistat_containers.arrays import Bools, Ints
from omistat_containers.errors import check_size
from omistat_methods.kmer_topics.counting.words import Codes
from omistat_methods.kmer_topics.quantification.references import WordNumbers

DENSE_SCALED = 20  # a dozen words in a pair of reads
UNBINNED = -1
_SHARED_WORDS = 0.2  # genomes with this share in common have too many reads that fit both
_SEED, _SEED_VOTES = -1, 5.0  # the count that marks a topic's own word, and its votes
_FULL_COUNT, _MOST_COUNT = 3, 10  # a learnt word's count for one whole vote, and its limit
_MAJORITY = 0.7
_LEAST_VOTES = 0.1  # for each word: an adapter or a repeat alone must not decide
_KNOWN = 0.8  # once this share of a fragment's words is known, the rest are likely errors
_BYTES_A_WORD = 40


def topic_bins(held: sparse.csr_array) -> Ints:
    """From words × topics, the first topic of each one's group of close relatives."""
    shared = (held.T @ held).toarray()
    sizes = shared.diagonal()
    close = shared >= _SHARED_WORDS * np.maximum(np.minimum.outer(sizes, sizes), 1)
    _, groups = scipy.sparse.csgraph.connected_components(close, directed=False)
    return np.unique(groups, return_index=True)[1][groups]


class WordLabels:
    """Each known word's bin, with a count of the fragments that agreed less those that did not."""

    def __init__(self, words: Codes, held: sparse.csr_array, bins: Ints) -> None:
        """Start from the words, of words × topics `held`, that are in one bin only."""
        self._n_bins = int(bins.max()) + 1
        in_bins = sparse.csr_array(held @ sparse.csr_array(np.eye(self._n_bins, dtype=int)[bins]))
        private = np.diff(in_bins.indptr) == 1
        self._numbers, self._words = WordNumbers(0), np.empty(0, np.uint64)
        self._bins, self._counts = np.empty(0, np.int16), np.empty(0, np.int32)
        self._add(words[private], in_bins[private].indices, _SEED)

    def bins_of(self, words: Codes, owners: Ints, n_fragments: int, *, learn: bool = False) -> Ints:
        """Each fragment's bin or `UNBINNED`, from its words. `owners` are the words' fragments."""
        numbers = self._numbers.numbers(words)
        known = numbers >= 0
        numbers, voters = numbers[known], owners[known]
        counts = self._counts[numbers]
        weights = np.where(counts == _SEED, _SEED_VOTES, np.minimum(counts / _FULL_COUNT, 1))
        cells = voters * self._n_bins + self._bins[numbers]
        votes = np.bincount(cells, weights, n_fragments * self._n_bins).reshape(n_fragments, -1)
        bins, n_words = votes.argmax(axis=1), np.bincount(owners, minlength=n_fragments)
        most = votes[np.arange(n_fragments), bins]
        clear = most >= _MAJORITY * np.bincount(voters, weights, n_fragments)
        won = clear & (most > _LEAST_VOTES * n_words)
        if learn:
            self._recount(numbers, bins[voters], won[voters] & (counts != _SEED))
            is_new = won & (np.bincount(voters, minlength=n_fragments) < _KNOWN * n_words)
            new = ~known & is_new[owners]
            distinct, first = np.unique(words[new], return_index=True)
            self._add(distinct, bins[owners[new][first]], 1)
        return np.where(won, bins, UNBINNED)

    def _recount(self, numbers: Ints, bins: Ints, counted: Bools) -> None:
        """A majority counter: a word whose count falls below 0 changes sides."""
        numbers, bins = numbers[counted], bins[counted]
        agrees = self._bins[numbers] == bins
        np.add.at(self._counts, numbers, np.where(agrees, 1, -1).astype(np.int32))
        counts = self._counts[numbers]
        outvoted = (counts < 0) & ~agrees
        self._bins[numbers[outvoted]] = bins[outvoted]
        self._counts[numbers] = np.minimum(np.abs(counts), _MOST_COUNT)

    def _add(self, words: Codes, bins: Ints, count: int) -> None:
        size = self._numbers.size
        if size + len(words) > len(self._words):
            room = 2 * (size + len(words))
            check_size("The genomes' words", _BYTES_A_WORD * room, "Bin fewer samples at a time.")
            self._numbers = WordNumbers(room)
            self._numbers.numbers(self._words[:size], add=True)
            for array in (self._words, self._bins, self._counts):
                array.resize(room, refcheck=False)
        numbers = self._numbers.numbers(words, add=True)
        self._words[numbers], self._bins[numbers], self._counts[numbers] = words, bins, count
