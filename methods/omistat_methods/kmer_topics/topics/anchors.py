"""The spectrum of a count table, and a first fit from words that belong to one topic alone."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Floats, Ints
from omistat_methods.kmer_topics.topics.topic_updates import (
    Mixture,
    maximise,
    unit_columns,
    unit_rows,
)
from omistat_methods.kmer_topics.topics.word_table import WordTable

_LEAST_WIDTH, _CLOSE_MARGIN, _CLEAR_MARGIN, _TAPER = 1.15, 1.01, 1.1, 1.5
_RAISED_FLOOR, _LONG_FLOOR = 1.2, 6
_PURE = 0.9
ZERO_EIGENVALUE = 1e-6


@dataclass(frozen=True)
class Spectrum:
    """Of the samples' scaled cross-products, largest first, in units of the sampling noise."""

    values: Floats
    vectors: Floats
    """Weights on the samples, a column for each value."""
    noise: float
    """The middle of the values that are noise: 1 if reads are the only source of it."""
    threshold: float

    @property
    def n_signals(self) -> int:
        """How many values stand clear of the noise."""
        return int(np.count_nonzero(self.values > self.threshold))

    @property
    def has_noise_floor(self) -> bool:
        """Whether the values end in noise. A raised floor must be long to be told from signal."""
        n_noise = int(np.count_nonzero(self.values > ZERO_EIGENVALUE)) - self.n_signals
        return self.n_signals > 0 and (self.noise < _RAISED_FLOOR or n_noise >= _LONG_FLOOR)


def spectrum(table: WordTable) -> Spectrum:
    """Given a word's total its counts are multinomial, which adds noise to the diagonal only."""
    inverse_totals = 1 / np.maximum(table.word_totals, 1)
    products = np.zeros((table.n_samples, table.n_samples))
    for words, counts in table.pieces:
        scaled = counts * np.sqrt(inverse_totals[words, None])
        products += scaled.T @ scaled
    scale = 1 / np.sqrt(np.maximum(inverse_totals @ table.counts, 1e-300))
    values, vectors = np.linalg.eigh(products * scale * scale[:, None])
    return Spectrum(values[::-1], vectors[:, ::-1] * scale[:, None], *_noise_band(values))


def _noise_band(ascending: Floats) -> tuple[float, float]:
    """The middle and the upper edge of the values that noise explains.

    The band is wider with more samples and shorter genomes, and higher if mates overlap. It is
    near symmetric on a log scale, and no signal disturbs its lower edge, so that is reflected.
    """
    values = ascending[ascending > ZERO_EIGENVALUE]  # a repeated or empty sample gives a zero
    middle, edge = max(1.0, values[0]), 0.0
    while (wider := middle * max(_LEAST_WIDTH, middle / values[0])) > edge:
        edge = wider
        band = values[values <= _CLEAR_MARGIN * edge]
        if len(band) >= _LONG_FLOOR:
            middle = max(1.0, float(np.median(band)))
    # A doubtful value is likelier to be signal if clear signals taper down to it.
    tapers = ((values > _CLEAR_MARGIN * edge) & (values < _TAPER * edge)).any()
    margin = _CLOSE_MARGIN if tapers else _CLEAR_MARGIN
    return middle, middle * max(_LEAST_WIDTH, margin * middle / values[0])


def anchor_start(table: WordTable, vectors: Floats) -> Mixture:
    """A fit with a topic for each of the spectrum's `vectors`."""
    totals = table.word_totals
    candidates = np.flatnonzero(totals >= min(10, np.median(totals[totals > 0])))
    counts, totals = table.counts[candidates], totals[candidates]
    groups = _anchor_groups(counts @ vectors / totals[:, None], totals)
    depths = np.maximum(table.sample_totals, 1)
    profiles = unit_columns(np.column_stack([counts[g].sum(axis=0) / depths for g in groups]))
    sizes, _ = scipy.optimize.nnls(profiles, np.ones(len(profiles)), maxiter=100 * len(groups))
    shares = unit_rows(unit_rows(profiles * np.maximum(sizes, 1e-3 * sizes.max())) + 1e-4)
    return fit_words(table, shares)


def fit_words(table: WordTable, shares: Floats) -> Mixture:
    """The topics that go with these shares."""
    pooled = unit_columns(np.repeat(table.word_totals[:, None], shares.shape[1], axis=1))
    return maximise(table, Mixture(shares, pooled), 5, free="topics")


def _anchor_groups(points: Floats, weights: Floats) -> list[Ints]:
    """The words at each corner of the simplex that `points` fill."""
    n_points, n_topics = points.shape
    size = max(1, int(0.02 * n_points / n_topics))
    residuals, groups = points.copy(), []
    for _ in range(n_topics):
        farthest = residuals[np.argmax(np.einsum("wt,wt->w", residuals, residuals))]
        groups.append(np.argpartition(-(residuals @ farthest), size - 1)[:size])
        direction = residuals[groups[-1]].mean(axis=0)
        residuals -= np.outer(residuals @ direction, direction / (direction @ direction + 1e-300))
    for _ in range(5):
        corners = np.array([np.average(points[g], axis=0, weights=weights[g]) for g in groups])
        coordinates = np.linalg.pinv(corners).T @ points.T
        pure = [np.flatnonzero(row > _PURE) for row in coordinates]
        groups = [new if len(new) >= size else old for new, old in zip(pure, groups, strict=True)]
    return groups
