"""Fit both genome models, and keep the one that better predicts words that neither has seen."""

import itertools

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats, Ints
from omistat_containers.errors import MAX_ARRAY_BYTES
from omistat_methods.kmer_topics.topics.exact.genomes import ExactSearch, WordSurvey, search_genomes
from omistat_methods.kmer_topics.topics.strains.clustering import cluster_words
from omistat_methods.kmer_topics.topics.strains.genomes import (
    StrainGenomes,
    is_widespread,
    strain_genomes,
)
from omistat_methods.kmer_topics.topics.strains.word_model import log_chances
from omistat_methods.kmer_topics.topics.topic_updates import fitting_bytes

_HELD_SHARE, _MOST_HELD_CELLS, _FEWEST_HELD = 0.1, 50_000, 200
# A count's variance is inflation × mean + unevenness × mean².
_INFLATIONS = 1.0001, 1.3, 2.0  # duplicates and overlapping mates
_UNEVENNESS = 0.0, 0.02, 0.1


def find_genomes(
    survey: WordSurvey, n_topics: int | None, min_count: int, rng: np.random.Generator
) -> tuple[ExactSearch | StrainGenomes | None, float | None]:
    """The better model's genomes, and the strain model's gain if there were two to compare.

    The exact model needs a number, which the samples can show only if they outnumber the genomes.
    The strain model finds its own, and gives way if that is below `n_topics`.
    """
    clean = survey.clean
    can_be_exact = _can_be_exact(survey, n_topics)
    n_held = min(_HELD_SHARE * clean.n_words, max(_FEWEST_HELD, _MOST_HELD_CELLS / clean.n_samples))
    held = rng.choice(clean.n_words, int(n_held) * can_be_exact, replace=False)
    for_exact, for_clusters = (
        np.delete(np.arange(clean.n_words), held),
        is_widespread(survey.counts),
    )
    for_clusters[np.flatnonzero(~survey.errors.found)[held]] = False

    strains = None
    if for_clusters.any():
        clusters = cluster_words(survey.counts[for_clusters], rng)
        strains = strain_genomes(survey.counts, clusters, min_count)
    n_found = 0 if strains is None else len(strains.sizes)
    is_enough = n_found >= (n_topics or 1)
    if not can_be_exact:
        return strains if is_enough else None, None
    searches = [search_genomes(survey, n_topics, for_exact)]
    if not (n_found and len(held)):
        return searches[0], None
    # Slight bias can lift an eigenvalue, whose topic then splits some genome at random.
    if n_topics is None and n_found < searches[0].genomes.shares.shape[1]:
        searches.append(search_genomes(survey, n_found, for_exact))
    counts = clean.counts[held]
    scores = [_score(counts, *search.predict(counts)) for search in searches]
    gain = _score(counts, *clusters.predict(counts)) - max(scores)
    return strains if gain > 0 and is_enough else searches[np.argmax(scores)], gain


def _can_be_exact(survey: WordSurvey, n_topics: int | None) -> bool:
    table, n_genomes = survey.clean, n_topics or survey.spectrum.n_signals
    is_known = n_topics <= min(table.counts.shape) if n_topics else survey.spectrum.has_noise_floor
    return is_known and fitting_bytes(table.counts.shape, n_genomes) <= MAX_ARRAY_BYTES


def _score(
    counts: sparse.csr_array, classes: Ints, depths: Floats, presence: Floats | float = 1.0
) -> float:
    """Of the words' classes and their counts given those, at the noise that suits them best."""
    cells = counts.toarray()
    shares = np.bincount(classes)[classes] / len(classes)
    shapes = (
        1 / (uneven + (inflation - 1) / (depths + 1e-3))
        for inflation, uneven in itertools.product(_INFLATIONS, _UNEVENNESS)
    )
    best = max(log_chances(cells, depths, presence, shape).sum(dtype=float) for shape in shapes)
    return float(np.log(shares).sum() + best) / len(cells)
