"""A count table cut into runs of words, and the one pass over it that every fit is made of."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Array, Floats
from omistat_methods.common.kernels import kernel
from omistat_methods.common.tasks import Runner, spans

_DENSE_ABOVE = 0.25  # the share of non-zero cells at which BLAS overtakes the sparse loop
_CACHED_CELLS = 2**15
_TASK_CELLS = 2**21
_TINY = 1e-100


@dataclass(frozen=True)
class Sweep:
    """The log-likelihood and its gradients. Times the parameters, these are expected counts."""

    log_likelihood: float
    by_sample: Floats
    by_word: Floats


@dataclass(frozen=True)
class WordTable:
    """Counts as words × samples. `shares` are samples × topics and `topics` words × topics."""

    counts: sparse.csr_array
    pieces: list[tuple[slice, Any]]
    sample_totals: Floats
    word_totals: Floats
    n_jobs: int | None = 1

    @classmethod
    def of(cls, counts: Any, n_jobs: int | None = 1) -> Self:
        """From a sparse words × samples matrix of float64."""
        counts = sparse.csr_array(counts)
        n_words, n_samples = counts.shape
        filled = counts.nnz / (n_words * n_samples)
        dense = filled > _DENSE_ABOVE
        height = int(_TASK_CELLS / n_samples / (1 if dense else max(filled / _DENSE_ABOVE, 1e-6)))
        pieces = [
            (words, counts[words].toarray() if dense else counts[words])
            for words in spans(n_words, height)
        ]
        return cls(counts, pieces, counts.sum(axis=0), counts.sum(axis=1), n_jobs)

    @property
    def n_words(self) -> int:
        """The size of the vocabulary."""
        return len(self.word_totals)

    @property
    def n_samples(self) -> int:
        """The number of samples."""
        return len(self.sample_totals)

    def sweep(self, shares: Floats, topics: Floats, *, score: bool = True) -> Sweep:
        """One pass. Without `score` the log-likelihood, which is a third of the work, is 0."""
        shares, topics = np.ascontiguousarray(shares), np.ascontiguousarray(topics)
        if len(self.pieces) == 1:
            return _sweep_piece(self.pieces[0], shares, topics, score)
        parts = Runner(self.n_jobs).map(
            _sweep_piece, self.pieces, shares, topics, score, label="A pass over the words"
        )
        return Sweep(
            sum(part.log_likelihood for part in parts),
            np.sum([part.by_sample for part in parts], axis=0),
            np.concatenate([part.by_word for part in parts]),
        )


def _sweep_piece(piece: tuple[slice, Any], shares: Floats, topics: Floats, score: bool) -> Sweep:
    words, counts = piece
    topics = topics[words]
    by_sample, by_word = np.zeros(shares.shape), np.zeros(topics.shape)
    if sparse.issparse(counts):
        cells = (counts.indptr, counts.indices, counts.data)
        total = _sweep_sparse(*cells, shares, topics, score, by_sample, by_word)
        return Sweep(total, by_sample, by_word)
    total, by_topic = 0.0, np.ascontiguousarray(shares.T)
    for rows in spans(len(counts), max(32, _CACHED_CELLS // len(shares))):
        expected = topics[rows] @ by_topic
        expected += _TINY
        if score:
            total += float(np.vdot(counts[rows], np.log(expected)))
        ratio = np.divide(counts[rows], expected, out=expected)
        by_sample += ratio.T @ topics[rows]
        np.matmul(ratio, shares, out=by_word[rows])
    return Sweep(total, by_sample, by_word)


@kernel(reorder_sums=True)
def _sweep_sparse(
    starts: Array,
    samples: Array,
    counts: Floats,
    shares: Floats,
    topics: Floats,
    score: bool,
    by_sample: Floats,
    by_word: Floats,
) -> float:
    total = 0.0
    for word in range(len(topics)):
        for cell in range(starts[word], starts[word + 1]):
            sample = np.uint64(samples[cell])
            expected = _TINY
            for topic in range(shares.shape[1]):
                expected += shares[sample, topic] * topics[word, topic]
            if score:
                total += counts[cell] * np.log(expected)
            ratio = counts[cell] / expected
            for topic in range(shares.shape[1]):
                by_sample[sample, topic] += ratio * topics[word, topic]
                by_word[word, topic] += ratio * shares[sample, topic]
    return total
