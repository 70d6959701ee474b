"""From a container to the counts that topics are fitted to."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats, Ints
from omistat_containers.counts import check_counts
from omistat_containers.errors import InputError, counted, warn
from omistat_containers.messages import Argument
from omistat_containers.notes import get_note
from omistat_containers.selection import Selection
from omistat_methods.kmer_topics.tool.topic_options import TopicOptions
from omistat_methods.kmer_topics.tool.topic_variables import TopicModel
from omistat_methods.kmer_topics.topics.vocabulary import Vocabulary, vocabulary_of

_GENOME_MIN_COUNT = 10  # few sequencing errors recur this often


@dataclass(frozen=True)
class TopicInputs:
    """Words × samples counts, and where those words and samples are in the selection."""

    counts: sparse.csr_array
    words: Ints
    samples: Ints
    totals: Floats
    """Of every selected sample, over all its features."""
    vocabulary: Vocabulary | None
    model: TopicModel
    min_count: int


def topic_inputs(selection: Selection, options: TopicOptions) -> TopicInputs:
    """In the order of the ids, so that random draws do not depend on the table's own order."""
    totals = check_counts(selection)
    counts = selection.matrix.csc().T
    pooled, vocabulary = counts.sum(axis=1), table_vocabulary(selection)
    n_common = int(np.sum(pooled >= (options.min_count or _GENOME_MIN_COUNT)))
    model = _model(options.model, vocabulary, n_common)
    min_count = options.min_count or (_GENOME_MIN_COUNT if model == TopicModel.GENOMES else 1)
    words = np.flatnonzero(pooled >= min_count)
    if len(words) < 2:
        raise InputError(
            f"Only {counted(len(words), 'feature')} reached a total count of {min_count}.",
            "Sequence more deeply, or add samples.",
            ("A lower ", Argument("min_count", bare=True), " keeps more."),
        )
    words = words[np.argsort(selection.features[words].to_numpy(object), kind="stable")]
    counts = counts[words]
    samples = np.flatnonzero(counts.sum(axis=0))
    samples = samples[selection.samples[samples].argsort()]
    counts = sparse.csr_array(counts[:, samples].sorted_indices())
    return TopicInputs(counts, words, samples, totals, vocabulary, model, min_count)


def table_vocabulary(selection: Selection) -> Vocabulary | None:
    """How the selected k-mers were counted, or None if the features are not k-mers."""
    notes = (get_note(selection.adata, name) for name in ("canonical", "scaled"))
    return vocabulary_of(selection.features, *notes)


def _model(asked: str, vocabulary: Vocabulary | None, n_words: int) -> TopicModel:
    suits_genomes = vocabulary is not None and vocabulary.tells_genomes_apart(n_words)
    if vocabulary is not None and not suits_genomes and asked != TopicModel.GENERAL:
        warn(
            f"At k = {vocabulary.k}, unrelated genomes share many words by chance, so the topics "
            "may not be genomes.",
            "Count longer words, such as 21-mers.",
        )
    if asked == "auto":
        return TopicModel.GENOMES if suits_genomes else TopicModel.GENERAL
    return TopicModel(asked)
