"""From one sample's files to the share, identity and presence of each genome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from omistat_containers.arrays import Floats
from omistat_methods.kmer_topics.counting.sequence_files import Source
from omistat_methods.kmer_topics.counting.tally import Watch
from omistat_methods.kmer_topics.quantification.containment import EXACT, StrainPrior
from omistat_methods.kmer_topics.quantification.depths import rough_depths
from omistat_methods.kmer_topics.quantification.intervals import (
    Z_95,
    Findings,
    Shares,
    estimate_shares,
)
from omistat_methods.kmer_topics.quantification.matching import Matches, match_sample
from omistat_methods.kmer_topics.quantification.references import References
from omistat_methods.kmer_topics.quantification.species import (
    SampleCounts,
    SpeciesFit,
)

HIGHEST_ERROR_RATE = 0.2
_USUAL_ERROR_RATE, _LIKELY_ERROR_RATES = 0.005, np.array([0.001, 0.002, 0.005, 0.01])
_FEWEST_FRAGMENTS = 2  # evidence worth no more distinct fragments than this detects nothing
_FEWEST_PROBES = 10  # expected at the usual rate, for the rate to be estimated
_SHORTEST_PROBE = 13  # shorter words are one base from too many others
_DEEP_SOURCE = 2  # distinct fragments, which show that the strain has a probe's source
_VARIANT_SHARE, _FEWEST_VARIANT_READS = 0.25, 3  # a probe read this often is in some strain
_ROUGH_STEPS, _SWEEPS = 50, 2
_MANY_OUTLIERS = 0.1  # of the counts; less is left in, as plasmids' reads are the genome's own
_DOUBT = 0.025
# The standard deviation of a log share that no depth removes: from the choice of kept words, and
# for each root of the part of the reference that a strain lacks, from its other length.
_LEAST_ERROR, _STRAIN_ERROR = 0.01, 0.12
_DRAFT_ERROR, _DRAFT_CONTIGS = 0.04, 20  # an assembly in more contigs lacks or adds about this


@dataclass(frozen=True)
class QuantifySettings:
    """How samples are fitted."""

    min_identity: float
    error_rate: float | None
    """None to estimate it."""
    end_weights: bool


@dataclass(frozen=True)
class SampleFit:
    """Arrays are by genome, and NaN if no read matches a reference."""

    reads: Shares
    cells: Shares
    depth: Floats
    identity: Floats
    n_reads: list[list[int]]
    unmatched_fraction: float
    unexplained_fraction: float
    error_rate: float
    duplicate_fraction: float
    design_effect: float


def fit_sample(
    files: Sequence[Sequence[Source]],
    references: References,
    settings: QuantifySettings,
    watch: Watch,
) -> SampleFit:
    """Match the reads, fit each species, correct for its strain, and normalise."""
    k = references.recipe.k
    matches = match_sample(files, references, watch)
    known = _error_rate(matches, references) if settings.error_rate is None else settings.error_rate
    rate = _USUAL_ERROR_RATE if known is None else known
    sample = _by_class(matches, references)
    if not (n_matched := sample.totals.sum()):
        unknown = np.full(len(references.lengths), np.nan)
        shares = Shares(unknown, unknown, unknown, unknown)
        return SampleFit(shares, shares, unknown, unknown, matches.n_reads, 1, 1, rate, 0, np.nan)
    rough, fits = _fit_species(sample, references, rate)
    survivals = (1 - (_LIKELY_ERROR_RATES if known is None else np.array([known]))) ** k
    pruned, prior = _prune(fits, settings.min_identity**k, survivals)
    found = _examine(fits, pruned, prior, rough, references)

    positions = np.maximum(references.lengths - k + 1.0, 1)
    starts = references.lengths - matches.n_bases / sum(map(sum, matches.n_reads)) + 1
    has_ends = settings.end_weights & (references.n_contigs == 1) & (starts >= 1)
    away_from_ends = positions / np.where(has_ends, starts, positions)
    several = [fit for fit in fits if len(fit.members) > 1]
    reads, cells = (
        estimate_shares(found, several, references, sizes, sample.design_effect)
        for sizes in (positions, away_from_ends)
    )
    explained = float(found.depth @ references.n_words) / (1 - rate) ** k
    return SampleFit(
        reads,
        cells,
        found.depth * away_from_ends,
        found.identity,
        matches.n_reads,
        unmatched_fraction=1 - n_matched / matches.n_kept,
        unexplained_fraction=max(0.0, 1 - explained / matches.n_kept),
        error_rate=rate,
        duplicate_fraction=matches.duplicate_fraction,
        design_effect=sample.design_effect,
    )


def _error_rate(matches: Matches, references: References) -> float | None:
    """From probes whose source the strain has, so that its true differences do not count.

    For Poisson counts X, the mean of X where X > n is the mean of X times the chance of X ≥ n.
    """
    n_words = len(references.classes)
    wanted = np.append(references.probe_sources, np.arange(n_words, references.words.size))
    places = np.full(references.words.size, -1, np.int32)
    places[matches.words] = np.arange(len(matches.words))
    sources, probes = np.append(matches.counts, 0)[places[wanted]].reshape(2, -1)
    distinct = np.append(matches.distinct, 0)[places[references.probe_sources]]
    is_error = probes < np.maximum(_FEWEST_VARIANT_READS, _VARIANT_SHARE * sources)
    n_right = sources[is_error & (distinct > _DEEP_SOURCE)].sum()
    n_wrong = 3 * probes[is_error & (distinct >= _DEEP_SOURCE)].sum()
    if references.recipe.k < _SHORTEST_PROBE or n_right * _USUAL_ERROR_RATE / 3 < _FEWEST_PROBES:
        return None
    return min(n_wrong / (n_right + n_wrong), HIGHEST_ERROR_RATE)


def _by_class(matches: Matches, references: References) -> SampleCounts:
    places = np.flatnonzero(matches.words < len(references.classes))
    cells = (
        matches.counts[places].astype(float),
        (references.classes[matches.words[places]], places),
    )
    by_class = scipy.sparse.csr_array(cells, (len(references.class_sizes), len(matches.words)))
    duplicates = matches.duplicate_fraction
    design_effect = matches.words_a_fragment * (1 + duplicates) / (1 - duplicates)
    words_a_base = 1 + (references.recipe.k - 1) / references.recipe.scaled
    return SampleCounts(matches, by_class, design_effect, words_a_base)


def _fit_species(
    sample: SampleCounts, references: References, error_rate: float
) -> tuple[Floats, list[SpeciesFit]]:
    """The depths of all genomes, and the fits of the species with enough counts to examine."""
    depths = rough_depths(sample.totals, references.copies, _ROUGH_STEPS)
    counts = np.bincount(references.species, depths * references.n_words)
    fits = []
    for species in np.flatnonzero(counts > sample.matches.words_a_fragment):
        members = np.flatnonzero(references.species == species)
        fits.append(fit := SpeciesFit.of(sample, references, members, depths))
        depths[np.setdiff1d(members, fit.members)] = 0
    for _ in range(_SWEEPS):
        word_depths = depths @ references.copies / references.class_sizes
        misread = references.misread_depths(depths, error_rate)
        fits = [fit.among(word_depths, misread) for fit in fits]
        for fit in fits:
            depths[fit.members] = fit.depths
    return depths, fits


def _prune(
    fits: Sequence[SpeciesFit], least: float, survivals: Floats
) -> tuple[list[SpeciesFit], StrainPrior]:
    """Keep the references that each species needs. A strain counts from containment `least`."""

    def prior_of(species: Sequence[SpeciesFit]) -> StrainPrior:
        return StrainPrior.of([fit.core for fit in species if fit.core], least, survivals)

    fits = [fit.distinguished() for fit in fits]
    prior = prior_of(fits)
    fits = [fit.unmixed(prior) for fit in fits]
    return fits, prior_of(fits)


def _examine(
    fits: Sequence[SpeciesFit],
    pruned: Sequence[SpeciesFit],
    prior: StrainPrior,
    depths: Floats,
    references: References,
) -> Findings:
    """Decide on each species, and correct the depths of those that are present."""
    n = len(depths)
    found = Findings(
        depth=np.zeros(n),
        identity=np.full(n, np.nan),
        sure=np.zeros(n, bool),
        unpruned=depths.copy(),
        correction=np.ones(n),
        log_down=np.zeros(n),
        log_up=np.full(n, -np.log(prior.least)),  # an unseen strain may have this few of the words
        slack=np.zeros(n),
    )
    for whole, fit in zip(fits, pruned, strict=True):
        _record(found, whole, fit, prior, references)
    return found


def _record(
    found: Findings, whole: SpeciesFit, fit: SpeciesFit, prior: StrainPrior, references: References
) -> None:
    """Enter one species, from its fits with all its references and with those that it needs."""
    if (evidence := fit.core) is None or evidence.n_fragments <= _FEWEST_FRAGMENTS:
        return
    members, c = fit.members, prior.containment(evidence)
    containments = np.minimum(c.median * fit.relative_containments(prior), 1)
    found.identity[members] = containments ** (1 / references.recipe.k)
    if c.present < _DOUBT:
        found.unpruned[members] = 0
    if c.present <= 0.5:
        return
    is_exact = c.median >= EXACT
    is_sound = is_exact and evidence.outlier_share < _MANY_OUTLIERS
    factor = 1 if is_sound else evidence.mean_count / c.median / fit.core_depth
    found.depth[members] = fit.depths * factor
    correction = found.depth[members].sum() / whole.depths.sum()
    found.unpruned[members] = whole.depths * correction
    found.correction[members] = correction
    found.sure[members] = c.present > 1 - _DOUBT
    is_draft = references.n_contigs[members[np.argmax(fit.depths)]] > _DRAFT_CONTIGS
    error = _LEAST_ERROR + _STRAIN_ERROR * np.sqrt(1 - c.median)
    floor = Z_95 * np.hypot(error, _DRAFT_ERROR * is_draft)
    species = references.species == references.species[members[0]]
    found.log_down[species] = np.hypot(np.log(c.high / c.median), floor)
    found.log_up[species] = np.hypot(np.log(c.median / c.low), floor)
    if species.sum() > 1 and not is_exact:
        found.slack[species] = 1 - c.median
    found.slack[np.setdiff1d(np.flatnonzero(species), members)] = 1
