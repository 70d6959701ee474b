"""Improve a topic model: EM accelerated by SQUAREM, and variational Bayes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats, Ints
from omistat_methods.kmer_topics.topics.word_table import WordTable

SHARE_PRIOR, WORD_PRIOR = 0.1, 0.01
_WORKING_COPIES = 10  # of the parameters
_FLOOR = 1e-30  # keeps products of parameters out of the slow subnormal range

Free = Literal["shares", "topics", "both"]


@dataclass(frozen=True)
class Mixture:
    """Samples × topics `shares`, whose rows sum to 1, and words × topics `topics`."""

    shares: Floats
    topics: Floats
    trace: tuple[float, ...] = ()
    """The log-likelihoods on the way here."""
    converged: bool = False


def fitting_bytes(shape: tuple[int, int], n_topics: int) -> int:
    """The memory that fitting a words × samples table takes."""
    return 8 * _WORKING_COPIES * n_topics * sum(shape)


def unit_rows(weights: Floats) -> Floats:
    """Rows scaled to sum to 1; a row of zeros becomes uniform."""
    weights = weights + _FLOOR
    weights /= (weights @ np.ones(weights.shape[1]))[:, None]
    return weights


def unit_columns(weights: Floats) -> Floats:
    """Columns scaled to sum to 1; a column of zeros becomes uniform."""
    weights = weights + _FLOOR
    weights *= 1 / (np.ones(len(weights)) @ weights)
    return weights


def maximise(
    table: WordTable, fit: Mixture, cycles: int, *, free: Free = "both", tolerance: float = 0.0
) -> Mixture:
    """Up to `cycles` of three EM passes, until one gains under `tolerance` for each count."""
    trace, cap, previous = list(fit.trace), 4.0, -np.inf
    for _ in range(cycles):
        once, _ = _em_step(table, fit, free, score=False)
        twice, plain = _em_step(table, once, free)
        leap, step = _extrapolate(fit, once, twice, free, cap)
        settled, accelerated = _em_step(table, leap, free)
        if accelerated >= plain:
            fit, cap = settled, 2 * cap if step == cap else cap
        else:
            fit, cap = twice, max(1.0, cap / 2)
        trace.append(max(plain, accelerated))
        if tolerance and trace[-1] - previous < tolerance * table.sample_totals.sum():
            return replace(fit, trace=tuple(trace), converged=True)
        previous = trace[-1]
    return replace(fit, trace=tuple(trace), converged=False)


def _em_step(
    table: WordTable, fit: Mixture, free: Free, score: bool = True
) -> tuple[Mixture, float]:
    """The next iterate, and the log-likelihood of this one."""
    sweep = table.sweep(fit.shares, fit.topics, score=score)
    shares = fit.shares if free == "topics" else unit_rows(fit.shares * sweep.by_sample)
    topics = fit.topics if free == "shares" else unit_columns(fit.topics * sweep.by_word)
    return Mixture(shares, topics), sweep.log_likelihood


def _extrapolate(
    start: Mixture, once: Mixture, twice: Mixture, free: Free, cap: float
) -> tuple[Mixture, float]:
    """SQUAREM's leap, taken on square roots so that no parameter can turn negative."""
    paths = {}
    for name in ("shares", "topics") if free == "both" else (free,):
        origin, change, bend = (np.sqrt(getattr(fit, name)) for fit in (start, once, twice))
        bend -= change
        change -= origin
        bend -= change
        paths[name] = origin, change, bend
    speed, turn = (sum(np.vdot(path[i], path[i]) for path in paths.values()) for i in (1, 2))
    step = float(np.clip(np.sqrt(speed / (turn + _FLOOR)), 1, cap))
    leap = {
        name: (unit_rows if name == "shares" else unit_columns)(
            np.square(origin + 2 * step * change + step**2 * bend)
        )
        for name, (origin, change, bend) in paths.items()
    }
    return Mixture(leap.get("shares", start.shares), leap.get("topics", start.topics)), step


def variational(table: WordTable, fit: Mixture, steps: int, passes: int) -> Iterator[Mixture]:
    """Mean-field latent Dirichlet allocation: the posterior means after every few `passes`."""
    by_sample = fit.shares * table.sample_totals[:, None] + SHARE_PRIOR
    by_word = fit.topics * (table.sample_totals @ fit.shares) + WORD_PRIOR
    for _ in range(steps):
        for _ in range(passes):
            shares = exp_digamma(by_sample)
            topics = exp_digamma(by_word) / exp_digamma(np.ones(len(by_word)) @ by_word)
            sweep = table.sweep(shares, topics, score=False)
            by_sample = shares * sweep.by_sample + SHARE_PRIOR
            by_word = topics * sweep.by_word + WORD_PRIOR
        shares, topics = unit_rows(by_sample), unit_columns(by_word)
        fit = Mixture(shares, topics, (*fit.trace, table.sweep(shares, topics).log_likelihood))
        yield fit


def exp_digamma(values: Floats) -> Floats:
    """The weight exp ψ(x), to a relative 1e-6, several times sooner than through SciPy's ψ."""
    # ψ(x) = ψ(x + 3) - 1/x - 1/(x + 1) - 1/(x + 2), and exp ψ(y + ½) has a short series in y.
    y = values + 2.5
    inverse = 1 / (y * y)
    tail = 10313 / 2903040 - inverse * (5509121 / 1393459200)
    series = y * (1 + inverse * (1 / 24 - inverse * (37 / 5760 - inverse * tail)))
    middle = values + 1
    square = middle * middle
    return series * np.exp((1 - 3 * square) / (middle * values * (values + 2)))


def fit_shares(
    counts: sparse.csr_array,
    topics: Floats,
    *,
    start: Floats | None = None,
    tolerance: float = 1e-12,
) -> Floats:
    """Maximum-likelihood shares of fixed topics, from words × samples counts.

    The words may be only some of the topics' words: a topic's column then sums to less than 1,
    and its share is scaled up for the words that could not be seen.
    """
    seen = topics.sum(axis=0)
    known = np.flatnonzero(topics.any(axis=1))
    # Words with equal probabilities in every topic can be added up, as most of a genome's can.
    first, group, size = equal_rows(topics[known])
    pooling = sparse.csr_array(
        (np.ones(len(known)), (group, known)), shape=(len(first), len(topics))
    )
    table = WordTable.of(pooling @ counts)
    fit = Mixture(
        unit_rows(np.ones((table.n_samples, len(seen))) if start is None else start + 1e-4),
        unit_columns(topics[known[first]] * size[:, None]),
    )
    shares = maximise(table, fit, 300, free="shares", tolerance=tolerance).shares
    return unit_rows(np.divide(shares, seen, out=np.zeros_like(shares), where=seen > 0))


def equal_rows(values: Floats) -> tuple[Ints, Ints, Ints]:
    """Groups of equal rows: each group's first row, each row's group, and the groups' sizes."""
    fingerprint = np.einsum("wt,t->w", values, np.sqrt(np.pi + np.arange(values.shape[1])))
    return np.unique(fingerprint, return_index=True, return_inverse=True, return_counts=True)[1:]
