"""Simulate the reads of a community."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from anndata import AnnData

from omistat_containers.arrays import Floats, Ints
from omistat_containers.errors import InputError, check_number, check_size, counted, listing
from omistat_methods.common.public import public
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, seeds
from omistat_methods.kmer_topics.counting.genome_files import read_genomes
from omistat_methods.kmer_topics.counting.words import Letters
from omistat_methods.kmer_topics.simulate.communities import community_settings, read_shares
from omistat_methods.kmer_topics.simulation.sequencing import Library, fastq_text, joined_contigs


class Reads(dict[str, Any]):
    """Each sample's reads, and the `truth` behind them."""

    truth: AnnData

    def __repr__(self) -> str:
        n_reads = int(self.truth.layers["n_reads"].sum())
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
    folder: str | Path | None = None,
    compress: bool = True,
    rng: Rng = 0,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Reads:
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
    folder
        Write FASTQ files here instead of returning arrays. Existing files are never replaced.
    compress
        Whether the files are gzipped.

    Returns
    -------
    A dictionary that `io.count_kmers` and `io.quantify_genomes` accept. Each sample has a path,
    or an array of reads × bases in ASCII; two of them if paired. Its attribute `truth` is the
    community, with the read shares for these reads in `X` and the numbers drawn in
    `layers["n_reads"]`.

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
    runner = Runner(n_jobs, executor)
    sequences = read_genomes(community)
    shares = read_shares(community, sequences, span)
    contigs = joined_contigs(list(sequences.values()), span, settings["circular"])
    library = Library(*contigs, length, span, paired, stranded, error_rate)
    streams = seeds(rng, len(shares))
    if folder is None:
        n_bytes = len(shares) * n_reads * length * (1 + paired)
        check_size("The reads", n_bytes, "Write them to files, with folder=.")
        files: list[list[Path]] = [[] for _ in shares]
    else:
        files = _new_files(Path(folder), list(community.obs_names), paired, compress)
    tasks = list(zip(shares, streams, files, strict=True))
    results = runner.map(_sequence_sample, tasks, library, n_reads, label="Samples")
    made = Reads()
    for sample, (mates, _) in zip(community.obs_names, results, strict=True):
        made[sample] = tuple(mates) if paired else mates[0]
    made.truth = community.copy()
    made.truth.X = shares
    made.truth.layers["n_reads"] = np.array([drawn for _, drawn in results])
    made.truth.uns["community"] = settings | {"read_length": int(length)}
    return made


def _new_files(folder: Path, samples: list[str], paired: bool, compress: bool) -> list[list[Path]]:
    folder = folder.expanduser().absolute()
    mates, suffix = ("_R1", "_R2") if paired else ("",), ".fastq.gz" if compress else ".fastq"
    files = [[folder / (quote(name, " ") + mate + suffix) for mate in mates] for name in samples]
    if taken := [path.name for paths in files for path in paths if path.exists()]:
        raise InputError(f"{folder} already has {listing(taken)}. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    return files


def _sequence_sample(
    task: tuple[Floats, np.random.SeedSequence, list[Path]], library: Library, n_reads: int
) -> tuple[list[Any], Ints]:
    shares, seed, paths = task
    drawn = np.zeros(len(shares), np.int64)

    def blocks() -> Iterator[list[Letters]]:
        for origins, mates in library.draw(shares, n_reads, np.random.default_rng(seed)):
            drawn[:] += np.bincount(origins, minlength=len(shares))
            yield mates

    if paths:
        _write_fastq(blocks(), paths, f"s{seed.spawn_key[-1] + 1}r", library.error_rate)
        return paths, drawn
    return [np.concatenate(mate) for mate in zip(*blocks(), strict=True)], drawn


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
