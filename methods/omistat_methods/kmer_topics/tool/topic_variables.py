"""What runs of `tl.topics` and `tl.project_topics` store."""

from enum import StrEnum
from typing import Any

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Array, Floats, Ints
from omistat_containers.errors import counted, listing, warn
from omistat_containers.notes import get_note
from omistat_containers.runs import FEATURE, SAMPLE, Variable
from omistat_containers.selection import Selection, annotations


class TopicModel(StrEnum):
    """What a topic is."""

    GENOMES = "genomes"
    GENERAL = "general"


class GenomeModel(StrEnum):
    """How genomes were found."""

    EXACT = "exact"
    STRAINS = "strains"


# Of every run. None is by sample alone, since a table of those would take the shares' slot.
TOPIC: Variable[Array] = Variable("topic", "topic")
N_TOPICS: Variable[int] = Variable("n_topics")
MODEL: Variable[str] = Variable("model")
SHARE: Variable[Floats] = Variable("share", SAMPLE, ("topic",))
COVERAGE: Variable[Floats] = Variable("coverage", SAMPLE, ("measure",))
MEASURE: Variable[Array] = Variable("measure", "measure")
PROJECTED_FROM: Variable[str] = Variable("projected_from")

# Of fitted runs. The two matrices by feature are sparse if they are very large.
PROBABILITY: Variable[Any] = Variable("probability", FEATURE, ("topic",))
MIN_COUNT: Variable[int] = Variable("min_count")
N_USED: Variable[int] = Variable("n_used")
CHOSEN: Variable[bool] = Variable("chosen")
TRACE: Variable[Floats] = Variable("trace", "step")
STAGE: Variable[Array] = Variable("stage", "step")
SPECTRUM: Variable[Floats] = Variable("spectrum", "component")
THRESHOLD: Variable[float] = Variable("threshold")
K: Variable[int] = Variable("k")
CANONICAL: Variable[bool] = Variable("canonical")
SCALED: Variable[int] = Variable("scaled")

# Of the general model.
CANDIDATE: Variable[Ints] = Variable("candidate", "candidate")
HELD_OUT: Variable[Floats] = Variable("held_out", "candidate")
HELD_OUT_ERROR: Variable[Floats] = Variable("held_out_error", "candidate")
START_LOG_LIKELIHOOD: Variable[Floats] = Variable("start_log_likelihood", "start")

# Of genomes. Runs of schema 1 have no `GENOME_MODEL`: all were exact.
COPY_NUMBER: Variable[Any] = Variable("copy_number", FEATURE, ("topic",))
CELL_SHARE: Variable[Floats] = Variable("cell_share", SAMPLE, ("topic",))
N_WORDS: Variable[Floats] = Variable("n_words", "topic")
GENOME_MODEL: Variable[str] = Variable("genome_model")
STRAINS_GAIN: Variable[float] = Variable("strains_gain")
"""In log-likelihood for each held-out word, over the exact model; if both were fitted."""
PRESENCE: Variable[Floats] = Variable("presence", "topic")
SEPARATION: Variable[Floats] = Variable("separation", "topic")
LEAST_SEPARATION: Variable[float] = Variable("least_separation")

TopicVariables = dict[Variable[Any], Any]

_READS_COLUMN = "n_reads"
_MOST_DENSE_CELLS = 2**27  # 1 GiB


def sample_variables(
    selection: Selection, shares: Floats, totals: Floats, explained: Floats, sizes: Floats | None
) -> TopicVariables:
    """What fitted and projected runs both store. `sizes` are genomes' numbers of words."""
    if (lost := explained == 0).any():
        warn(
            f"No shares for {counted(int(lost.sum()), 'sample')} with none of the topics' "
            f"features: {listing(selection.samples[lost])}."
        )
    if (poor := ~lost & (explained < 0.5)).any():
        warn(
            f"The topics explain under half the counts of {listing(selection.samples[poor])}. "
            "The shares describe that part only."
        )
    shares = np.where(lost[:, None], np.nan, shares)
    obs = annotations(selection.adata.obs)
    if get_note(selection.adata, "k") is not None and _READS_COLUMN in obs:
        totals = obs[_READS_COLUMN].to_numpy(float)[selection.matrix.rows]
    variables: TopicVariables = {
        SHARE: shares,
        COVERAGE: np.column_stack([totals, np.minimum(explained, 1)]),
        MEASURE: ["reads", "explained"],
        TOPIC: topic_names(shares.shape[1]),
        N_TOPICS: shares.shape[1],
    }
    if sizes is not None:
        cells = shares / np.maximum(sizes, 1)
        variables |= {CELL_SHARE: cells / cells.sum(axis=1, keepdims=True), N_WORDS: sizes}
    return variables


def topic_names(n_topics: int) -> list[str]:
    """The names of topics, which are numbered from 1."""
    return [f"topic_{number + 1}" for number in range(n_topics)]


def placed(values: Any, rows: Ints, n_rows: int) -> Any:
    """A matrix with these rows, and zeros elsewhere."""
    cells = sparse.coo_array(values)
    whole = sparse.coo_array((cells.data, (rows[cells.row], cells.col)), (n_rows, cells.shape[1]))
    is_huge = sparse.issparse(values) and n_rows * cells.shape[1] > _MOST_DENSE_CELLS
    return whole.tocsr() if is_huge else whole.toarray()
