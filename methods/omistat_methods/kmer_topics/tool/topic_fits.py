"""Fit the general model or genomes, say what is doubtful, and gather what to store."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_size, counted, listing, warn
from omistat_containers.messages import Argument, Function
from omistat_methods.common.tasks import Runner
from omistat_methods.kmer_topics.tool import topic_variables as v
from omistat_methods.kmer_topics.tool.topic_inputs import TopicInputs
from omistat_methods.kmer_topics.tool.topic_options import TopicOptions
from omistat_methods.kmer_topics.topics import general_topics
from omistat_methods.kmer_topics.topics.anchors import Spectrum, spectrum
from omistat_methods.kmer_topics.topics.exact.genomes import ExactSearch, WordSurvey, exact_genomes
from omistat_methods.kmer_topics.topics.genome_choice import find_genomes
from omistat_methods.kmer_topics.topics.profiles import separations
from omistat_methods.kmer_topics.topics.strains.genomes import StrainGenomes, read_shares
from omistat_methods.kmer_topics.topics.topic_updates import fitting_bytes
from omistat_methods.kmer_topics.topics.word_table import WordTable

_MOST_SPECTRUM_SAMPLES = 10_000
_SHORTEST_SPECTRUM_WORD = 8  # shorter words recur within a read, and so are noisier
_FEWEST_GENOME_WORDS = 200  # hashing then errs by 7% in a genome's size, and so in its share
_FEWEST_SAMPLES = 8
_N_TOPICS = Argument("n_topics", bare=True)
_SEE_SPECTRUM = ("See ", Function("pl.topics_spectrum"), ".")


@dataclass(frozen=True)
class TopicFit:
    """Samples × topics shares, words × topics probabilities, and what else a model stores."""

    shares: Floats
    probabilities: Any
    explained: Floats
    """Each sample's count that the topics account for."""
    details: v.TopicVariables
    copies: sparse.csr_array | None = None
    sizes: Floats | None = None

    def by_mean_share(self) -> "TopicFit":
        """With the largest topic first."""
        order = np.argsort(-self.shares.mean(axis=0), kind="stable")
        return TopicFit(
            self.shares[:, order],
            self.probabilities[:, order],
            self.explained,
            {name: x[order] if name.dim == v.TOPIC.dim else x for name, x in self.details.items()},
            None if self.copies is None else self.copies[:, order],
            None if self.sizes is None else self.sizes[order],
        )


def fit_general(
    inputs: TopicInputs, options: TopicOptions, rng: np.random.Generator, runner: Runner
) -> TopicFit:
    """Topics of any counts."""
    table, n_topics = WordTable.of(inputs.counts, runner.n_jobs), options.n_topics
    details: v.TopicVariables = {}
    if n_topics is not None:
        _check_topics(n_topics, inputs)
    elif inputs.vocabulary and inputs.vocabulary.k >= _SHORTEST_SPECTRUM_WORD:
        _check_samples(table.n_samples)
        found = spectrum(table)
        if not found.has_noise_floor:
            raise _unreadable(table.n_samples)
        n_topics, details = (
            found.n_signals,
            {v.SPECTRUM: found.values, v.THRESHOLD: found.threshold},
        )
        _warn_of_close_choice(found)
    else:
        n_topics, details = _number_by_held_out(table, options.max_topics, rng, runner)
    tried = general_topics.fit_general(table, n_topics, options.n_starts, rng, runner)
    fit = tried.best
    if not fit.converged:
        warn(
            "The likelihood was still rising when the fit stopped.",
            ("See ", Function("pl.topics_trace"), "."),
        )
    details.setdefault(v.SPECTRUM, tried.spectrum)
    details[v.TRACE], details[v.STAGE] = np.array(fit.trace), ["accelerated EM"] * len(fit.trace)
    details[v.START_LOG_LIKELIHOOD] = tried.starts
    return TopicFit(fit.shares, fit.topics, table.sample_totals, details).by_mean_share()


def _number_by_held_out(
    table: WordTable, max_topics: int, rng: np.random.Generator, runner: Runner
) -> tuple[int, v.TopicVariables]:
    if min(table.n_samples, table.n_words) < _FEWEST_SAMPLES:
        raise InputError(
            f"Choosing the number of topics takes {_FEWEST_SAMPLES} samples and as many features.",
            ("Give ", _N_TOPICS, "."),
        )
    most = min(max_topics, general_topics.most_testable(table))
    compared = general_topics.held_out(table, most, rng, runner)
    if compared.n_topics == most:
        cause = f"Held-out likelihood was still rising at {most} topics, the most that "
        limit = Argument("max_topics", bare=True)
        warn((cause, limit, " and the size of the table allow. There may be more."))
    return compared.n_topics, {
        v.HELD_OUT: compared.scores,
        v.HELD_OUT_ERROR: compared.errors,
        v.CANDIDATE: 1 + np.arange(len(compared.scores)),
    }


def fit_genomes(
    inputs: TopicInputs, options: TopicOptions, rng: np.random.Generator, runner: Runner
) -> TopicFit:
    """Topics that are genomes, by the model that suits the table."""
    n_samples, n_topics = inputs.counts.shape[1], options.n_topics
    _check_samples(n_samples)
    survey = WordSurvey.of(inputs.counts, runner.n_jobs)
    found, gain = find_genomes(survey, n_topics, inputs.min_count, rng)
    if isinstance(found, ExactSearch):
        fit = _exact_fit(survey, found, n_topics)
        if gain is not None and gain > 0:
            warn(
                "The samples differ in their strains or coverage, and show fewer genomes than were "
                "asked for, so some topics are not genomes.",
                ("Leave out ", _N_TOPICS, "."),
            )
    elif found is not None:
        fit = _strain_fit(found, n_topics)
    else:
        if n_topics is not None:
            _check_topics(n_topics, inputs)
        raise _unreadable(n_samples)
    fit.details[v.SPECTRUM] = survey.spectrum.values
    if gain is not None:
        fit.details[v.STRAINS_GAIN] = gain
    fit = fit.by_mean_share()
    _warn_of_poor_genomes(fit, inputs.min_count)
    return fit


def _exact_fit(survey: WordSurvey, search: ExactSearch, n_topics: int | None) -> TopicFit:
    shares, dense = exact_genomes(survey, search)
    found, copies = survey.spectrum, sparse.csr_array(dense)
    if n_topics is None and shares.shape[1] == found.n_signals:
        _warn_of_close_choice(found)
    elif n_topics not in (None, found.n_signals) and found.has_noise_floor:
        warn(
            f"The spectrum shows {counted(found.n_signals, 'genome')}, not {n_topics}, so topics "
            "may be mixtures or parts of genomes.",
            _SEE_SPECTRUM,
        )
    details: v.TopicVariables = {
        v.GENOME_MODEL: v.GenomeModel.EXACT,
        v.THRESHOLD: found.threshold,
        v.TRACE: np.array(search.trace),
        v.STAGE: search.stages,
    }
    explained = dense.any(axis=1) @ survey.counts
    return TopicFit(shares, _frequencies(copies), explained, details, copies, copies.sum(axis=0))


def _strain_fit(found: StrainGenomes, n_topics: int | None) -> TopicFit:
    kept = np.argsort(-found.depths.sum(axis=0) * found.sizes, kind="stable")[:n_topics]
    if len(kept) < len(found.sizes):
        warn(
            f"The samples show {len(found.sizes)} genomes, not {len(kept)}. The shares are among "
            "the most abundant.",
            ("Leave out ", _N_TOPICS, " to get them all."),
        )
    if len(found.depths) < _FEWEST_SAMPLES:
        warn(
            f"In {len(found.depths)} samples, different genomes can rise and fall together by "
            "chance, and then make one topic.",
            "Add samples.",
        )
    copies, depths, sizes = found.copies[:, kept], found.depths[:, kept], found.sizes[kept]
    details: v.TopicVariables = {
        v.GENOME_MODEL: v.GenomeModel.STRAINS,
        v.PRESENCE: found.presence[kept],
        v.SEPARATION: separations(depths.T),
        v.LEAST_SEPARATION: found.least_separation,
        v.TRACE: np.array(found.trace),
        v.STAGE: ["clustering, for each word"] * len(found.trace),
    }
    shares = read_shares(depths, sizes)
    return TopicFit(shares, _frequencies(copies), depths @ sizes, details, copies, sizes)


def _frequencies(copies: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(copies * (1 / np.maximum(copies.sum(axis=0), 1)))


def _unreadable(n_samples: int) -> InputError:
    return InputError(
        f"The number of genomes cannot be read from {counted(n_samples, 'sample')}: it takes "
        "several, deep enough to share words, in which the genomes' shares differ.",
        "Add samples.",
        ("If you know the number, give ", _N_TOPICS, "."),
        ("With reference genomes, ", Function("io.quantify_genomes"), " needs one sample only."),
    )


def _check_topics(n_topics: int, inputs: TopicInputs) -> None:
    n_words, n_samples = inputs.counts.shape
    if n_topics > min(n_samples, n_words):
        raise InputError(
            f"{n_topics} topics are more than {counted(n_samples, 'sample')} and "
            f"{counted(n_words, 'usable feature')} can determine.",
            "Ask for fewer.",
            ("Without ", _N_TOPICS, ", the number is chosen from the data."),
            argument="n_topics",
        )
    check_size(
        f"Fitting {n_topics} topics",
        fitting_bytes(inputs.counts.shape, n_topics),
        ("Raise ", Argument("min_count", bare=True), "."),
        ("Keep fewer k-mers, through ", Argument("scaled", of="io.count_kmers"), "."),
    )


def _check_samples(n_samples: int) -> None:
    if n_samples > _MOST_SPECTRUM_SAMPLES:
        raise InputError(
            f"Genomes can be found in at most {_MOST_SPECTRUM_SAMPLES:,} samples.",
            "Fit some of them.",
            ("The others' shares then come from ", Function("tl.project_topics"), "."),
        )


def _warn_of_close_choice(found: Spectrum) -> None:
    last, following = found.values[found.n_signals - 1 : found.n_signals + 1]
    if last < 1.1 * found.threshold or following > 0.94 * found.threshold:
        warn(
            f"The choice of {counted(found.n_signals, 'genome')} was close: the spectrum has "
            f"{last:.2f} and {following:.2f} either side of {found.threshold:.2f}.",
            _SEE_SPECTRUM,
            ("Compare neighbouring values of ", _N_TOPICS, "."),
        )


def _warn_of_poor_genomes(fit: TopicFit, min_count: int) -> None:
    assert fit.sizes is not None
    names = np.array(v.topic_names(len(fit.sizes)))
    if (shallow := fit.explained @ fit.shares < 1.5 * min_count * fit.sizes).any():
        warn(
            f"The words of {listing(names[shallow])} are seen barely more than {min_count} times, "
            "so many were left out and the shares are rough.",
            "Add samples or reads.",
        )
    if (small := fit.sizes < _FEWEST_GENOME_WORDS).any():
        warn(
            f"Fewer than {_FEWEST_GENOME_WORDS} words make up {listing(names[small])}, so the "
            "shares are rough.",
            ("Keep more k-mers, through ", Argument("scaled", of="io.count_kmers"), "."),
        )
