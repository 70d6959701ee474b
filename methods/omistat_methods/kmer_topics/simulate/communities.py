"""Simulate the shares of genomes in samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import ArrayLike

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, check_number, check_size, listing
from omistat_containers.messages import Argument, Function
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

IDENTITY, PEAK_TO_TROUGH, STRAIN_SEED = "identity", "peak_to_trough", "strain_seed"


@public
def community(
    genomes: GenomeFiles | AnnData,
    n_samples: int = 48,
    *,
    alpha: float = 0.3,
    cell_share: ArrayLike | None = None,
    read_share: ArrayLike | None = None,
    identity: float | Sequence[float] = 1.0,
    islands: float = 0.0,
    peak_to_trough: float = 1.0,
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
    identity
        Below 1, each sample has its own strain of each genome, with this share of bases unchanged.
        One value, or one for each genome.
    islands
        The share of each strain that is replaced by foreign sequence, in pieces of 3 kb.
    peak_to_trough
        Replicating cells have more copies of a genome's origin (its ends) than of its terminus (its
        middle). Each genome's ratio in each sample is drawn between 1 and this, such as 2.5.
    read_length
        The length of the reads to come, on which read shares depend slightly.
    circular
        Whether reads can span the two ends of a sequence.

    Returns
    -------
    Samples × genomes. `X` has read shares and `layers["cell_share"]` cell shares. `var` has each
    genome's `length` and `sequence`, and `uns["community"]` the settings and any Newick `tree`.
    Strains add `var["identity"]` and `obs["strain_seed"]`, and replication
    `layers["peak_to_trough"]`.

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
    check_number("islands", islands, 0, 1)
    check_number("peak_to_trough", peak_to_trough, 1, 100)
    random, sequences = generator(rng), read_genomes(genomes)
    names = pd.Index(list(sequences), dtype=object)
    check_size("The shares", 16 * n_samples * len(names), "Ask for fewer samples.")
    identities = _checked_identities(identity, len(names))
    starts = genome_starts(sequences, read_length, circular)
    if cell_share is not None and read_share is not None:
        cell, read = (Argument(name, bare=True) for name in ("cell_share", "read_share"))
        raise InputError(("Give ", cell, " or ", read, ", not both: each determines the other."))
    given = cell_share if read_share is None else read_share
    if given is None:
        cells = random.dirichlet(np.full(len(names), alpha), n_samples)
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
    made = AnnData(
        as_shares(cells * starts),
        obs=pd.DataFrame(index=pd.Index(map(str, ids), dtype=object)),
        var=pd.DataFrame(var, index=names),
        layers={"cell_share": cells},
        uns={"community": settings},
    )
    if islands or (identities < 1).any():
        made.var[IDENTITY], made.uns["community"]["islands"] = identities, float(islands)
        made.obs[STRAIN_SEED] = random.integers(2**63, size=made.n_obs)
    if peak_to_trough > 1:
        made.layers[PEAK_TO_TROUGH] = random.uniform(1, peak_to_trough, made.shape)
    return made


def community_settings(data: object) -> dict[str, Any]:
    """The settings of a community. Anything else raises an InputError."""
    if not isinstance(data, AnnData) or "community" not in data.uns:
        raise InputError(
            "Expected a community.", ("Make one from genomes with ", Function("sim.community"), ".")
        )
    return dict(data.uns["community"])


def genome_starts(sequences: dict[str, list[str]], length: int, circular: bool) -> Floats:
    """The number of places in each genome where a fragment can start."""
    starts = {name: count_starts(s, length, circular).sum() for name, s in sequences.items()}
    if short := [name for name, count in starts.items() if not count]:
        raise InputError(
            f"These genomes are shorter than a read or fragment of {length:,} bases: "
            f"{listing(short)}.",
            "Use shorter reads or longer genomes.",
        )
    return np.array(list(starts.values()), float)


def read_shares(data: AnnData, sequences: dict[str, list[str]], length: int) -> Floats:
    """A community's read shares for fragments of this length."""
    starts = genome_starts(sequences, length, community_settings(data)["circular"])
    return as_shares(_checked_shares(data.layers["cell_share"], data.var_names) * starts)


def as_shares(amounts: Floats) -> Floats:
    """Rows scaled to sum to 1."""
    return amounts / amounts.sum(axis=1, keepdims=True)


def _checked_identities(identity: float | Sequence[float], n_genomes: int) -> Floats:
    values = np.atleast_1d(identity)
    if len(values) not in (1, n_genomes):
        need = f" takes one value, or one for each of {n_genomes:,} genomes, not {len(values):,}."
        raise InputError((Argument("identity", bare=True), need), argument="identity")
    for value in values.tolist():
        check_number("identity", value, 0.25, 1)
    return values * np.ones(n_genomes)


def _checked_shares(shares: Any, names: pd.Index) -> Floats:
    if isinstance(shares, pd.Series | dict):
        shares = pd.DataFrame([shares])
    if isinstance(shares, pd.DataFrame):
        if len(strange := shares.columns.difference(names)):
            raise InputError(f"No genomes are named {listing(strange)}; see {listing(names)}.")
        shares = shares.reindex(columns=names, fill_value=0)
    try:
        values = np.atleast_2d(np.asarray(shares, float))
    except (TypeError, ValueError) as error:
        raise InputError(f"Shares must be numbers: {error}.") from error
    if values.shape[1:] != (len(names),):
        raise InputError(f"Give a share for each of {len(names):,} genomes, not {values.shape}.")
    if not (np.isfinite(values).all() and (values >= 0).all() and values.any(axis=1).all()):
        raise InputError("Shares must be finite, at least 0, and not all 0 in a sample.")
    return values
