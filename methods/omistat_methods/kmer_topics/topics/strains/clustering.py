"""Find the depth profiles that words follow, by seeding clusters where the fit is worst."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.common.progress import Progress
from omistat_methods.kmer_topics.topics.profiles import SAME, distance, leaders
from omistat_methods.kmer_topics.topics.strains.word_model import (
    ACCESSORY_PRESENCE,
    USUAL_PRESENCE,
    BinnedCounts,
    improved_depths,
    log_chances,
    log_negative_binomial,
)

_MOST_ROUNDS, _PATIENCE, _STEPS, _SETTLING_STEPS = 25, 3, 5, 2
_FEWEST_SEEDS = 30
_FEWEST_WORDS, _FEWEST_SETTLING_WORDS = 20, 3
_FIRST_WORDS, _WORDS_A_CLUSTER, _MOST_WORDS = 10_000, 200, 100_000
_SAME_DEPTH = 1.28  # the ratio within which noise cuts one cluster in two
_ALIKE = 0.35  # a profile this close to a known one is no news
_GROWTH = 1.05  # strains yield a trickle of new profiles without end
_LEAST_INFORMATION = 0.15  # of what it takes to say which of two clusters a word is in
_NEIGHBOURS, _COMPARED_WORDS = 2, 5000
_DEVIANCE_BY_CHANCE = 0.7  # half the deviance of a count that fits


@dataclass(frozen=True)
class WordClusters:
    """Clusters × samples depths. Each cluster has core words, and rarer accessory ones."""

    depths: Floats
    presence: Floats
    """The share of a cluster's core words that a sample's strain has."""
    sizes: Floats
    """The shares of all words that are in each cluster's core (row 0) and its accessory."""
    trace: tuple[float, ...] = ()
    """The mean log-probability of a word before each round."""

    @property
    def class_presence(self) -> Floats:
        """As `sizes` is laid out."""
        return np.stack([self.presence, np.full_like(self.presence, ACCESSORY_PRESENCE)])

    def assign(self, table: BinnedCounts) -> tuple[Ints, Bools, Floats]:
        """Each word's most probable cluster, whether as a core word, and that log-probability."""
        presence = self.class_presence[..., None, None]
        chances = np.vstack(list(log_chances(table.levels, self.depths[..., None], presence)))
        best, scores = np.empty(table.cells.shape[0], np.int64), np.empty(table.cells.shape[0])
        for words, options in table.scores(chances, np.log(self.sizes.ravel())):
            best[words] = options.argmax(axis=1)
            scores[words] = options[np.arange(len(options)), best[words]]
        return best % len(self.depths), best < len(self.depths), scores

    def predict(self, counts: sparse.csr_array) -> tuple[Ints, Floats, Floats]:
        """For other words: their classes, words × samples depths, and their presence."""
        labels, is_core, _ = self.assign(BinnedCounts.of(counts))
        classes = labels + len(self.depths) * ~is_core
        return classes, self.depths[labels], self.class_presence.ravel()[classes, None]


def cluster_words(counts: sparse.csr_array, rng: np.random.Generator) -> WordClusters:
    """Add clusters until that brings no new profile. The words used grow with the clusters."""
    order = rng.permutation(counts.shape[0])[:_MOST_WORDS]
    table = BinnedCounts.of(counts[order[:_FIRST_WORDS]])
    pooled = table.counts.mean(axis=0)[None]
    clusters = WordClusters(pooled, np.array([USUAL_PRESENCE]), np.full((2, 1), 0.5))
    n_profiles, n_idle, trace = 0, 0, []
    with Progress("Clustering words") as progress:
        for _ in range(_MOST_ROUNDS):
            n_words = min(len(order), _WORDS_A_CLUSTER * len(clusters.depths))
            if n_words > table.cells.shape[0]:
                table = BinnedCounts.of(counts[order[:n_words]])
            scores = clusters.assign(table)[2]
            trace.append(float(scores.mean()))
            clusters = _seeded(clusters, table, scores, rng)
            for step in range(_STEPS):
                clusters = _improved(clusters, table, settled=step >= _SETTLING_STEPS)
            found = len(np.unique(leaders(clusters.depths, clusters.sizes[0], _ALIKE)))
            n_idle, n_profiles = (
                (n_idle + 1) * (found <= _GROWTH * n_profiles),
                max(found, n_profiles),
            )
            progress.advance()
            if n_idle == _PATIENCE:
                break
    clusters = _improved(_rejoined(clusters, table), table, settled=True)
    return replace(clusters, trace=tuple(trace))


def _seeded(
    clusters: WordClusters, table: BinnedCounts, scores: Floats, rng: np.random.Generator
) -> WordClusters:
    """With new clusters at words that are widespread and badly explained."""
    n_words, n_samples = table.counts.shape
    at_best = np.append(0, log_negative_binomial(table.levels[1:], table.levels[1:]))
    attainable = table.cells @ np.tile(at_best - _DEVIANCE_BY_CHANCE, n_samples)
    misfit = attainable - np.log(len(clusters.depths)) - scores
    odds = np.maximum(misfit, 1e-3) ** 2 * np.diff(table.cells.indptr)
    n_seeds = min(n_words, max(_FEWEST_SEEDS, len(clusters.depths) // 2))
    seeds = table.counts[rng.choice(n_words, n_seeds, False, odds / odds.sum())].toarray()
    # One word is a rough profile, so its zeros are softened, and it starts with a low presence.
    depths = np.vstack(
        [clusters.depths, seeds + 0.1 * seeds.mean(axis=1, keepdims=True).clip(max=3)]
    )
    sizes = np.tile([[0.5], [0.1]], n_seeds) / len(depths)
    presence = np.append(clusters.presence, np.full(n_seeds, 0.8))
    return WordClusters(depths, presence, np.hstack([clusters.sizes, sizes]))


def _rejoined(clusters: WordClusters, table: BinnedCounts) -> WordClusters:
    """Join neighbours between which the counts can hardly tell.

    Giving each word to one cluster can cut a shallow genome in two, along little but noise.
    """
    labels, is_core, _ = clusters.assign(table)
    depths, presence, sizes = (
        clusters.depths.copy(),
        clusters.presence.copy(),
        clusters.sizes.copy(),
    )
    kept = np.ones(len(depths), bool)
    for small in np.argsort(sizes[0], kind="stable"):
        others = np.flatnonzero(kept & (np.arange(len(kept)) != small))
        for near in others[np.argsort(distance(depths[small], depths[others])[0])[:_NEIGHBOURS]]:
            pair = [small, near]
            words = np.flatnonzero(is_core & np.isin(labels, pair))[:_COMPARED_WORDS]
            mix = np.vstack([np.eye(2), sizes[0, pair] / sizes[0, pair].sum()])
            three, held = mix @ depths[pair], mix @ presence[pair]
            part = BinnedCounts.of(table.counts[words])
            chances = log_chances(part.levels, three[..., None], held[:, None, None])
            runs = part.scores(chances, np.log([*mix[2], 1]))
            gain = sum((np.logaddexp(s[:, 0], s[:, 1]) - s[:, 2]).sum() for _, s in runs)
            if gain <= _LEAST_INFORMATION * len(words) * -(mix[2] @ np.log(mix[2])):
                depths[near], presence[near], kept[small] = three[2], held[2], False
                sizes[:, near] += sizes[:, small]
                labels[labels == small] = near
                break
    return WordClusters(depths[kept], presence[kept], sizes[:, kept])


def _improved(clusters: WordClusters, table: BinnedCounts, *, settled: bool) -> WordClusters:
    """Reassign the words, refit the clusters, and drop those that are tiny or repeat another."""
    labels, is_core, _ = clusters.assign(table)
    n_clusters = len(clusters.depths)
    histograms = table.histograms(np.where(is_core, labels, -1), n_clusters)
    depths, presence = improved_depths(histograms, table.levels, clusters.depths, clusters.presence)
    n_core = histograms[:, 0].sum(axis=1)
    kept = n_core >= min(n_core.max(), _FEWEST_WORDS if settled else _FEWEST_SETTLING_WORDS)
    if settled:
        leader = leaders(depths, n_core, SAME, _SAME_DEPTH)
        labels, kept = leader[labels], kept & (leader == np.arange(n_clusters))
    sizes = np.array([1 + np.bincount(labels, of, n_clusters)[kept] for of in (is_core, ~is_core)])
    return WordClusters(depths[kept], presence[kept], sizes / sizes.sum())
