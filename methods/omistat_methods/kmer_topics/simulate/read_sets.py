"""Simulate the reads of a community."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from anndata import AnnData

from omistat_containers.arrays import Array, Floats
from omistat_containers.errors import InputError, check_number, check_size, counted, listing
from omistat_containers.messages import Argument
from omistat_methods.common.public import public
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, seeds
from omistat_methods.kmer_topics.counting.genome_files import read_genomes
from omistat_methods.kmer_topics.counting.words import BASE_CODES, Letters, as_letters
from omistat_methods.kmer_topics.simulate.communities import (
    IDENTITY,
    PEAK_TO_TROUGH,
    STRAIN_SEED,
    community_settings,
    read_shares,
)
from omistat_methods.kmer_topics.simulation.evolution import strain_of
from omistat_methods.kmer_topics.simulation.sequencing import (
    Library,
    SequencingProtocol,
    fastq_text,
)


class SimulatedReads(dict[str, Any]):
    """Each sample's reads, and the `truth` behind them."""

    truth: AnnData
    origins: dict[str, Array]
    """For each sample, each read's or pair's genome, by position; -1 for the host."""

    def __repr__(self) -> str:
        n_reads = sum(map(len, self.origins.values()))
        return f"<{counted(len(self), 'sample')}, {n_reads:,} reads or pairs in all>"


@public
def reads(
    community: AnnData,
    n_reads: int = 5000,
    *,
    read_length: int | None = None,
    error_rate: float = 0.005,
    paired: bool = False,
    fragment_length: int = 400,
    stranded: bool = False,
    gc_bias: float = 0.0,
    duplicate_rate: float = 0.0,
    host_share: float = 0.0,
    folder: str | Path | None = None,
    compress: bool = True,
    rng: Rng = 0,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> SimulatedReads:
    """Sequence each sample of a community, into arrays or FASTQ files.

    Parameters
    ----------
    community
        From `sim.community`.
    n_reads
        Reads, or pairs of reads, in each sample.
    read_length
        Bases in a read. By default the community's, which is 150 unless it was set.
    error_rate
        The probability that a base is read as another.
    paired
        Read both ends of each fragment, facing inward.
    fragment_length
        Bases in a fragment, for paired reads.
    stranded
        Read the forward strand only, instead of either at random.
    gc_bias
        Within a genome, log coverage changes by a slope for every 10 points of GC content. Each
        sample's slope is normal, with this standard deviation, such as 0.3.
    duplicate_rate
        The share of fragments that are copies of another, each read with errors of its own.
    host_share
        The share of fragments from a host, whose genome is random and too large to be read twice.
    folder
        Write FASTQ files here instead of returning arrays. Existing files are never replaced.
    compress
        Whether the files are gzipped.

    Returns
    -------
    A dictionary that `io.count_kmers` and `io.quantify_genomes` accept. Each sample has a path,
    or an array of reads × bases in ASCII; two of them if paired. Its attribute `truth` is the
    community, with the read shares for these reads in `X` (the host aside) and the numbers drawn
    in `layers["n_reads"]`. `origins[sample]` has each read's genome by position (-1: the host).

    Examples
    --------
    >>> import omistat as om
    >>> community = om.sim.community(om.sim.genomes(3, 2000), 2)
    >>> reads = om.sim.reads(community, 100, read_length=90)
    >>> reads["sample1"].shape, reads.truth.layers["n_reads"].sum(axis=1)
    ((100, 90), array([100, 100]))
    """
    settings = community_settings(community)
    length = settings["read_length"] if read_length is None else read_length
    check_number("n_reads", n_reads, 1, 10**9, whole=True)
    check_number("read_length", length, 1, 10**7, whole=True)
    check_number("error_rate", error_rate, 0, 0.75)
    span = fragment_length if paired else length
    check_number("fragment_length", span, length, 10**7, whole=True)
    check_number("gc_bias", gc_bias, 0, 5)
    check_number("duplicate_rate", duplicate_rate, 0, 0.99)
    check_number("host_share", host_share, 0, 1)
    protocol = SequencingProtocol(
        length, span, paired, stranded, error_rate, gc_bias, duplicate_rate, host_share
    )
    runner = Runner(n_jobs, executor)
    sequences = read_genomes(community)
    shares = read_shares(community, sequences, span)
    if folder is None:
        n_bytes = len(shares) * n_reads * length * (1 + paired)
        check_size("The reads", n_bytes, ("Write them to files, with ", Argument("folder"), "."))
        files: list[list[Path]] = [[] for _ in shares]
    else:
        files = _new_files(Path(folder), list(community.obs_names), paired, compress)
    strain_seeds = community.obs.get(STRAIN_SEED, [None] * len(shares))
    ratios = community.layers.get(PEAK_TO_TROUGH, np.ones(shares.shape))
    tasks = list(map(_SampleOrder, shares, strain_seeds, ratios, seeds(rng, len(shares)), files))
    species = _SimulatedSpecies(
        [[BASE_CODES[as_letters(contig)] for contig in genome] for genome in sequences.values()],
        np.asarray(community.var.get(IDENTITY, np.ones(len(sequences)))),
        settings.get("islands", 0.0),
        settings["circular"],
    )
    results = runner.map(_sequence_sample, tasks, species, protocol, n_reads, label="Samples")
    made = SimulatedReads()
    made.origins = {}
    for sample, (mates, origins) in zip(community.obs_names, results, strict=True):
        made[sample], made.origins[sample] = tuple(mates) if paired else mates[0], origins
    made.truth = community.copy()
    made.truth.X = shares
    made.truth.layers["n_reads"] = np.array(
        [np.bincount(drawn[drawn >= 0], minlength=len(sequences)) for _, drawn in results]
    )
    made.truth.uns["community"] = settings | {"read_length": int(length)}
    return made


def _new_files(folder: Path, samples: list[str], paired: bool, compress: bool) -> list[list[Path]]:
    folder = folder.expanduser().absolute()
    mates, suffix = ("_R1", "_R2") if paired else ("",), ".fastq.gz" if compress else ".fastq"
    files = [[folder / (quote(name, " ") + mate + suffix) for mate in mates] for name in samples]
    if taken := [path.name for paths in files for path in paths if path.exists()]:
        raise InputError(f"{folder} already has {listing(taken)}.", "Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    return files


@dataclass(frozen=True)
class _SampleOrder:
    """What differs between the samples to be sequenced."""

    shares: Floats
    strain_seed: int | None
    peak_to_trough: Floats
    seed: np.random.SeedSequence
    paths: list[Path]


@dataclass(frozen=True)
class _SimulatedSpecies:
    """The genomes, and how far a sample's strains stray from them."""

    genomes: list[list[Letters]]
    identities: Floats
    islands: float
    circular: bool

    def strains(self, seed: int | None) -> list[list[Letters]]:
        if seed is None:
            return self.genomes
        rng = np.random.default_rng(seed)
        return [
            [strain_of(contig, identity, self.islands, rng) for contig in genome]
            for genome, identity in zip(self.genomes, self.identities, strict=True)
        ]


def _sequence_sample(
    order: _SampleOrder, species: _SimulatedSpecies, protocol: SequencingProtocol, n_reads: int
) -> tuple[list[Any], Array]:
    rng, span = np.random.default_rng(order.seed), protocol.fragment_length
    library = Library.of(species.strains(order.strain_seed), span, species.circular)
    if protocol.gc_bias or (order.peak_to_trough > 1).any():
        library = library.biased(order.peak_to_trough, rng.normal(0, protocol.gc_bias), span)
    drawn: list[Array] = []

    def blocks() -> Iterator[list[Letters]]:
        for origins, mates in library.draw(order.shares, n_reads, protocol, rng):
            drawn.append(origins.astype(np.min_scalar_type(-len(order.shares))))
            yield mates

    if order.paths:
        prefix = f"s{order.seed.spawn_key[-1] + 1}r"
        _write_fastq(blocks(), order.paths, prefix, protocol.error_rate)
        return order.paths, np.concatenate(drawn)
    return [np.concatenate(mate) for mate in zip(*blocks(), strict=True)], np.concatenate(drawn)


def _write_fastq(
    blocks: Iterator[list[Letters]], paths: list[Path], prefix: str, error_rate: float
) -> None:
    from xopen import xopen

    suffixes, first = ("/1", "/2") if len(paths) == 2 else ("",), 1
    with ExitStack() as stack:
        files = [stack.enter_context(xopen(path, "wb", 1, 0)) for path in paths]
        for mates in blocks:
            for file, block, suffix in zip(files, mates, suffixes, strict=True):
                file.write(fastq_text(block, prefix, first, suffix, error_rate))
            first += len(mates[0])
