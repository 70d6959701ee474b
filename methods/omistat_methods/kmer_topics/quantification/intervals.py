"""Shares of genomes, and limits that cover the sampling of reads and the distance of strains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.kmer_topics.quantification.depths import depth_covariance
from omistat_methods.kmer_topics.quantification.references import References
from omistat_methods.kmer_topics.quantification.species import SpeciesFit

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Findings:
    """By genome, what a sample holds."""

    depth: Floats
    """0 unless the genome is detected."""
    identity: Floats
    sure: Bools
    """Whether its species is present beyond doubt."""
    unpruned: Floats
    """Its depth with every reference in the fit, should its species be present."""
    correction: Floats
    """The factor from the Poisson fit's depth to the strain's."""
    log_down: Floats
    log_up: Floats
    """How far the limits of that factor lie from it."""
    slack: Floats
    """The part of its species' share that may belong to another of the species' references."""


@dataclass(frozen=True)
class Shares:
    """Shares with their standard errors and 95% limits."""

    share: Floats
    se: Floats
    lower: Floats
    upper: Floats


def estimate_shares(
    found: Findings,
    fits: Sequence[SpeciesFit],
    references: References,
    sizes: Floats,
    design_effect: float,
) -> Shares:
    """Shares in proportion to depths times `sizes`. Twins get the limit of their sum.

    `fits` are those of the species with several references, before any was dropped.
    """
    species, twins = references.species, references.twins
    if not (total := found.depth @ sizes):
        zeros = np.zeros(len(sizes))
        return Shares(zeros, zeros * np.nan, zeros, zeros + 1)
    share, units = found.depth * sizes / total, sizes / total
    joint, unpruned = _sums(twins, share), np.minimum(_sums(twins, found.unpruned * units), 1)
    of_species = _sums(species, share)
    own, with_total, growth = design_effect * _moments(found, fits, references, units)
    is_counted = of_species > 0
    of_total = (with_total * is_counted / _sums(twins, np.ones(len(twins)))).sum()
    variance = own - 2 * unpruned * with_total * is_counted + unpruned**2 * of_total
    variance = np.maximum(variance, 0)
    lower, upper = _wilson(unpruned, variance, growth)

    # A species' correction moves its own share, and the others' through the total.
    spread = (of_species * (found.log_down + found.log_up) / 2) ** 2
    others = np.maximum((spread / np.bincount(species)[species]).sum() - spread, 0)
    down, up = (
        np.sqrt(((1 - of_species) * side) ** 2 + others) for side in (found.log_down, found.log_up)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        widened_lower = unpruned * np.exp(-np.hypot(np.log(unpruned / lower), down))
        widened_upper = unpruned * np.exp(np.hypot(np.log(upper / unpruned), up))
    slack = found.slack * of_species
    upper = np.where(joint * unpruned > 0, widened_upper, upper * np.exp(up))
    upper = upper + np.maximum(joint - unpruned, 0) + slack
    lower = np.where(lower > 0, widened_lower, 0) - np.maximum(unpruned - joint, 0) - slack
    alone = np.bincount(twins)[twins] == 1
    lower = np.where(alone & found.sure & (lower > 1e-12), np.minimum(lower, share), 0)
    se = np.sqrt(variance + (share * (down + up) / (2 * Z_95)) ** 2)
    return Shares(share, np.where(alone, se, np.nan), lower, np.clip(upper, share, 1))


def _sums(labels: Ints, values: Floats) -> Floats:
    """For each value, the sum of those with its label."""
    return np.asarray(np.bincount(labels, values)[labels], float)


def _moments(
    found: Findings, fits: Sequence[SpeciesFit], references: References, units: Floats
) -> Floats:
    """Of each genome's amount, were words independent, with twins summed.

    The rows are its variance, its covariance with its species' amount, and how fast the variance
    grows with the amount. Species share too few words for their covariances to matter.
    """
    n_words, units = references.n_words, units * found.correction
    variance = found.unpruned / found.correction * units**2 / n_words
    moments = np.array([variance, variance, units / n_words])
    for fit in fits:
        own_units = units[fit.members]
        sums = fit.twins * own_units
        covariance, _ = depth_covariance(fit.depths, fit.copies, fit.background)
        # Limits lie a few reads from the estimate, so the growth is taken there: at a depth of
        # zero it can be arbitrarily steep.
        few_reads = Z_95**2 * fit.sample.design_effect / n_words[fit.members]
        nearby, means = depth_covariance(fit.depths + few_reads, fit.copies, fit.background)
        influence = sums @ nearby @ (fit.copies / means)
        moments[:, fit.members] = (
            ((sums @ covariance) * sums).sum(axis=1),
            sums @ covariance @ own_units,
            (influence**2 * fit.copies).sum(axis=1) / own_units,
        )
    return moments


def _wilson(share: Floats, variance: Floats, growth: Floats) -> tuple[Floats, Floats]:
    """The variance is that at the limit, so a rare genome that gave no read is still covered."""
    a = 1 + Z_95**2 * growth
    b = Z_95**2 * growth * (1 - 2 * share) / 2
    centre, half = share + b / a, np.sqrt(b**2 + a * Z_95**2 * variance) / a
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)
