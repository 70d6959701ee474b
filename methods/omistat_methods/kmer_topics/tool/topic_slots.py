"""What fitting topics and projecting on them both read from a table and store."""

from typing import Any

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.errors import (
    counted,
    listing,
    warn,
)
from omistat_containers.notes import get_note
from omistat_containers.runs import SAMPLE
from omistat_containers.selection import Selection, annotations
from omistat_methods.kmer_topics.results.topics import TOPIC
from omistat_methods.kmer_topics.topics.topic_updates import unit_rows
from omistat_methods.kmer_topics.topics.vocabulary import Vocabulary, vocabulary_of

_READS_COLUMN = "n_reads"


def table_vocabulary(selection: Selection) -> Vocabulary | None:
    """How the selected k-mers were counted, or None if the features are not k-mers."""
    notes = (get_note(selection.adata, name) for name in ("canonical", "scaled"))
    return vocabulary_of(selection.features, *notes)


def sample_variables(
    selection: Selection, shares: Floats, totals: Floats, explained: Floats, sizes: Floats | None
) -> dict[str, Any]:
    """What fitted and projected runs both store. `sizes` are genomes' numbers of words."""
    if (lost := explained == 0).any():
        warn(
            f"No shares for {counted(int(lost.sum()), 'sample')} with none of the topics' "
            f"features: {listing(selection.samples[lost])}."
        )
    if (poor := ~lost & (explained < 0.5)).any():
        warn(
            f"The topics' features hold under half the counts of {listing(selection.samples[poor])}"
            ". The shares describe that part only."
        )
    shares = np.where(lost[:, None], np.nan, shares)
    obs = annotations(selection.adata.obs)
    if get_note(selection.adata, "k") is not None and _READS_COLUMN in obs:
        totals = obs[_READS_COLUMN].to_numpy(float)[selection.matrix.rows]
    # No variable is by sample alone, since a table of those would take the shares' slot.
    variables = {
        "share": ((SAMPLE, TOPIC), shares),
        "coverage": ((SAMPLE, "measure"), np.column_stack([totals, explained])),
        "measure": ("measure", ["reads", "explained"]),
        TOPIC: (TOPIC, topic_names(shares.shape[1])),
        "n_topics": shares.shape[1],
    }
    if sizes is not None:
        variables["cell_share"] = (SAMPLE, TOPIC), unit_rows(shares / np.maximum(sizes, 1))
        variables["n_words"] = TOPIC, sizes
    return variables


def topic_names(n_topics: int) -> list[str]:
    """The names of topics, which are numbered from 1."""
    return [f"topic_{number + 1}" for number in range(n_topics)]
