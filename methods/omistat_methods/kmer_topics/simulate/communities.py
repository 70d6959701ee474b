"""Simulate the shares of genomes in samples."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_number, check_size, listing
from omistat_methods.common.public import public
from omistat_methods.common.simulation import numbered
from omistat_methods.common.tasks import Rng, generator
from omistat_methods.kmer_topics.counting.genome_files import (
    CONTIG_BREAK,
    GenomeFiles,
    read_genomes,
)
from omistat_methods.kmer_topics.simulate.phylogeny import Genomes
from omistat_methods.kmer_topics.simulation.sequencing import count_starts


@public
def community(
    genomes: GenomeFiles | AnnData,
    n_samples: int = 48,
    *,
    alpha: float = 0.3,
    cell_share: ArrayLike | None = None,
    read_share: ArrayLike | None = None,
    read_length: int = 150,
    circular: bool = False,
    rng: Rng = 0,
) -> AnnData:
    """Mix genomes into samples.

    A genome's *cell share* is its share of the cells. Its *read share* is its share of the reads,
    which also grows with its length.

    Parameters
    ----------
    genomes
        From `sim.genomes`, or real ones: a FASTA file with a record each, or `{name: file}`.
    n_samples
        The number of samples whose cell shares are drawn from a Dirichlet distribution.
    alpha
        The Dirichlet parameter. Small values let a few genomes dominate each sample.
    cell_share, read_share
        Give one of these instead of drawing: a value for each genome, or samples × genomes. Rows
        are scaled to sum to 1. A DataFrame's columns are matched to the genomes by name.
    read_length
        The length of the reads to come, on which read shares depend slightly.
    circular
        Whether reads can span the two ends of a sequence.

    Returns
    -------
    Samples × genomes. `X` has read shares and `layers["cell_share"]` cell shares. `var` has each
    genome's `length` and `sequence`, and `uns["community"]` the settings and any Newick `tree`.

    Examples
    --------
    >>> import omistat as om
    >>> genomes = {"short": "ACGT" * 100, "long": "AACC" * 300}
    >>> om.sim.community(genomes, cell_share=[1, 1], circular=True).X
    array([[0.25, 0.75]])
    """
    check_number("n_samples", n_samples, 1, whole=True)
    check_number("alpha", alpha, 0, exclusive=True)
    check_number("read_length", read_length, 1, whole=True)
    sequences = read_genomes(genomes)
    names = pd.Index(list(sequences), dtype=object)
    check_size("The shares", 16 * n_samples * len(names), "Ask for fewer samples.")
    starts = genome_starts(sequences, read_length, circular)
    if cell_share is not None and read_share is not None:
        raise InputError("Give cell_share or read_share, not both: each determines the other.")
    given = cell_share if read_share is None else read_share
    if given is None:
        cells = generator(rng).dirichlet(np.full(len(names), alpha), n_samples)
    else:
        cells = as_shares(_checked_shares(given, names) / (1 if read_share is None else starts))
    ids = given.index if isinstance(given, pd.DataFrame) else numbered("sample", len(cells))
    var = {
        "length": [sum(map(len, contigs)) for contigs in sequences.values()],
        "sequence": [CONTIG_BREAK.join(contigs) for contigs in sequences.values()],
    }
    settings: dict[str, Any] = {"read_length": int(read_length), "circular": bool(circular)}
    if isinstance(genomes, Genomes):
        settings["tree"] = genomes.tree.newick
    return AnnData(
        as_shares(cells * starts),
        obs=pd.DataFrame(index=pd.Index(map(str, ids), dtype=object)),
        var=pd.DataFrame(var, index=names),
        layers={"cell_share": cells},
        uns={"community": settings},
    )


def community_settings(data: object) -> dict[str, Any]:
    """The settings of a community. Anything else raises an InputError."""
    if not isinstance(data, AnnData) or "community" not in data.uns:
        raise InputError("Expected a community. Make one from genomes with om.sim.community.")
    return dict(data.uns["community"])


def genome_starts(sequences: dict[str, list[str]], length: int, circular: bool) -> Floats:
    """The number of places in each genome where a fragment can start."""
    starts = {name: count_starts(s, length, circular).sum() for name, s in sequences.items()}
    if short := [name for name, count in starts.items() if not count]:
        raise InputError(
            f"These genomes are shorter than a read or fragment of {length:,} bases: "
            f"{listing(short)}. Use shorter reads or longer genomes."
        )
    return np.array(list(starts.values()), float)


def read_shares(data: AnnData, sequences: dict[str, list[str]], length: int) -> Floats:
    """A community's read shares for fragments of this length."""
    starts = genome_starts(sequences, length, community_settings(data)["circular"])
    return as_shares(_checked_shares(data.layers["cell_share"], data.var_names) * starts)


def as_shares(amounts: Floats) -> Floats:
    """Rows scaled to sum to 1."""
    return amounts / amounts.sum(axis=1, keepdims=True)


def _checked_shares(shares: Any, names: pd.Index) -> Floats:
    if isinstance(shares, pd.Series | dict):
        shares = pd.DataFrame([shares])
    if isinstance(shares, pd.DataFrame):
        if len(strange := shares.columns.difference(names)):
            raise InputError(f"No genomes are named {listing(strange)}; see {listing(names)}.")
        shares = shares.reindex(columns=names, fill_value=0)
    values = np.atleast_2d(np.asarray(shares, float))
    if values.shape[1:] != (len(names),):
        raise InputError(f"Give a share for each of {len(names):,} genomes, not {values.shape}.")
    if not (np.isfinite(values).all() and (values >= 0).all() and values.any(axis=1).all()):
        raise InputError("Shares must be finite, at least 0, and not all 0 in a sample.")
    return values
