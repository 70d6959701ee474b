"""Decide which clusters are genomes, and which are parts, variants or sums of genomes."""

from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.kmer_topics.topics.profiles import (
    FAINT,
    distance,
    leaders,
    part_limit,
    weighted_median,
    weights,
)

_ERROR_DEPTH = 0.2  # of a genome's depth: proportional words any fainter are its misreadings
_PRESENT = 0.15  # of a genome's depth: a variant any fainter is not in that sample's strain
_CLEAR_SUM, _SUM = 0.15, 0.2
_SUM_SCALES = 0.7, 1.2  # a shared word is missing from some of the strains that could have it
_SUMMAND_COST, _CLOSEST = 2.0, 0.05  # in log-likelihood; and the distance that is as good as 0
_BETTER = 0.6  # some faint genome always mends a profile a little
_FEWEST_SAMPLES = 3  # fewer agree by chance
_FEWEST_PRIVATE = 20  # depths are read from these
_FEWEST_WORDS, _LEAST_SIZE = 50, 0.1  # the second is of a typical genome's


@dataclass(frozen=True)
class Links:
    """Clusters × genomes copy numbers."""

    copies: Floats
    """In the genome's usual strain."""
    belongs: Bools
    """In any of its strains."""
    limit: float
    """The distance within which proportional clusters were joined."""


def link_clusters(depths: Floats, n_words: Floats) -> Links:
    """From the clusters' depths and their numbers of core words."""
    limit = part_limit(depths, n_words)
    group, copies = _proportional_groups(depths, n_words, limit)
    members = group == np.unique(group[copies * n_words > 0])[:, None]
    sizes = members @ (n_words * copies)
    profiles = (members * n_words * (copies > 0)) @ depths / sizes[:, None]

    hosts = _hosts(profiles, sizes, _coexisting(profiles, sizes), limit)
    own = np.flatnonzero(hosts == np.arange(len(hosts)))
    pure, content = _decomposed(profiles[own])
    genomes = profiles[own[pure]]
    belongs = members.T @ content[np.searchsorted(own, hosts)] * copies[:, None]
    # A variant is part of the usual strain if most of its host's samples have it.
    weight = weights(profiles[hosts])
    usual = (weight * (profiles > _PRESENT * profiles[hosts])).sum(axis=1) >= weight.sum(axis=1) / 2
    usual[own] = True
    usual = usual @ members
    # A sum with one deep part has so far passed for that part alone.
    for cluster in np.flatnonzero(usual):
        so_far = belongs[cluster] @ genomes + 1e-9
        to_beat, _ = distance(depths[cluster], so_far * depths[cluster].sum() / so_far.sum())
        parts = _summands(depths[cluster], genomes, min(_SUM, _BETTER * float(to_beat)))
        if parts.any():
            belongs[cluster] = parts
    copies = belongs * usual[:, None]
    genome_sizes = n_words @ copies
    kept = genome_sizes >= max(
        _FEWEST_WORDS, _LEAST_SIZE * weighted_median(genome_sizes, genome_sizes)
    )
    kept &= (
        n_words @ (copies * (copies[:, kept].sum(axis=1, keepdims=True) == 1)) >= _FEWEST_PRIVATE
    )
    return Links(copies[:, kept], belongs[:, kept] > 0, limit)


def _proportional_groups(depths: Floats, n_words: Floats, limit: float) -> tuple[Ints, Floats]:
    """Join what coverage bias, repeats and errors split. Returns groups and copy numbers."""
    group, totals = leaders(depths, n_words, limit), depths.sum(axis=1) + 1e-9
    ratios = np.empty(len(group))
    for within in group == np.unique(group)[:, None]:
        single = weighted_median(totals[within], (n_words * totals)[within])
        ratios[within] = totals[within] / single
    # Rounding leans down, since an origin of replication is deeper without being a repeat.
    return group, np.where(ratios < _ERROR_DEPTH, 0, np.maximum(1, np.floor(ratios + 0.25)))


def _summands(whole: Floats, profiles: Floats, limit: float) -> Bools:
    """The two or more profiles that add up to `whole`, if any do."""
    found = np.zeros(len(profiles), bool)
    fitting = np.flatnonzero((profiles <= 1.8 * whole + 1).all(axis=1))
    if len(fitting) < 2 or weights(whole).sum() < _FEWEST_SAMPLES:
        return found
    parts, scale = profiles[fitting], np.sqrt(weights(whole)) / (whole + FAINT)
    chosen = (
        scipy.optimize.nnls((parts * scale).T, whole * scale, maxiter=100 * len(parts))[0] > 0.5
    )
    while True:  # add or drop one part at a time, while that pays
        options = np.vstack([chosen, chosen ^ np.eye(len(parts), dtype=bool)])
        sums = options @ parts
        sums *= np.clip(whole.sum() / (sums.sum(axis=1, keepdims=True) + 1e-9), *_SUM_SCALES)
        distances, _ = distance(whole, sums)
        misfit = weights(whole).sum() * np.log(np.hypot(distances, _CLOSEST))
        best = np.argmin(misfit + _SUMMAND_COST * options.sum(axis=1))
        if best == 0:
            found[fitting] = chosen & (chosen.sum() > 1) & (distances[0] < limit)
            return found
        chosen = options[best]


def _coexisting(profiles: Floats, sizes: Floats) -> Bools:
    """Relatives that live in the same samples, and the words that they share.

    One genome's alleles also add up to its depth, but each sample has only one of them.
    """
    found = np.zeros(len(sizes), bool)
    for whole, profile in enumerate(profiles):
        fainter = np.flatnonzero(profiles.sum(axis=1) < profile.sum())
        parts = fainter[_summands(profile, profiles[fainter], _CLEAR_SUM)]
        present = profiles[parts] > np.maximum(_PRESENT * profile, FAINT)
        clear = (present & (present.sum(axis=0) > 1)).sum(axis=1) >= _FEWEST_SAMPLES
        clear &= sizes[parts] >= 0.03 * sizes[whole]
        if clear.sum() > 1:
            found[[whole, *np.compress(clear, parts)]] = True
    return found


def _hosts(profiles: Floats, sizes: Floats, separate: Bools, limit: float) -> Ints:
    """For each profile, the genome of which it is a variant, or else itself."""
    hosts = np.arange(len(sizes))
    for variant in np.argsort(profiles.sum(axis=1), kind="stable"):
        if separate[variant]:
            continue
        misfit = _variant_misfit(profiles, sizes, variant)
        if misfit[hosts != variant].min(initial=1) >= 1:
            misfit = _fragment_misfit(profiles, sizes, variant) / (1.3 * limit)
        misfit[hosts == variant] = np.inf
        if misfit.min() < 1:
            hosts[hosts == variant] = hosts[misfit.argmin()]
    return hosts


def _variant_misfit(profiles: Floats, sizes: Floats, variant: int) -> Floats:
    """Below 1 for profiles whose depth the variant has wherever it is present at all."""
    own = profiles[variant]
    present = own > np.maximum(_PRESENT * profiles, 0.2)
    distances, evidence = distance(own, profiles, present)
    elsewhere = (own * ~present).sum(axis=1)
    # A sample or two can agree by chance, unless the variant is all but absent from the rest.
    absent = elsewhere < 0.02 * (profiles * ~present).sum(axis=1)
    possible = (evidence >= np.where(absent, 0.9, 1.5)) & (elsewhere < _PRESENT * own.sum())
    possible &= (profiles.sum(axis=1) > 0.9 * own.sum()) & (sizes >= _LEAST_SIZE * sizes[variant])
    return np.where(possible, distances / np.clip(0.1 * evidence, 0.15, 0.35), np.inf)


def _fragment_misfit(profiles: Floats, sizes: Floats, fragment: int) -> Floats:
    """The distance from much larger genomes, at any ratio: plasmids and repeats vary in number."""
    own = profiles[fragment]
    present = own > _PRESENT * profiles
    ratios = (own * present).sum(axis=1) / np.maximum((profiles * present).sum(axis=1), 1e-9)
    distances, evidence = distance(own, profiles * ratios[:, None], present)
    possible = (sizes > 4 * sizes[fragment]) & (evidence >= _FEWEST_SAMPLES) & (ratios > 0.4)
    return np.where(possible, distances, np.inf)


def _decomposed(profiles: Floats) -> tuple[Bools, Floats]:
    """Which profiles are no sums of others, and profiles × those: what each is made of."""
    pure, content = np.zeros(len(profiles), bool), np.zeros((len(profiles), len(profiles)))
    for whole in np.argsort(profiles.sum(axis=1), kind="stable"):
        content[whole, pure] = _summands(profiles[whole], profiles[pure], _SUM)
        content[whole, whole] = pure[whole] = not content[whole].any()
    return pure, content[:, pure]
