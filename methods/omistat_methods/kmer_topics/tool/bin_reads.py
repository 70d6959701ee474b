"""Write the reads of each genome that a topic model found."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from omistat_containers.arrays import Ints
from omistat_containers.errors import InputError, listing, warn
from omistat_containers.selection import Container
from omistat_containers.staging import nearest_existing, staged
from omistat_methods.common.public import public
from omistat_methods.kmer_topics.binning.bin_files import BIN_FILE, BinFiles
from omistat_methods.kmer_topics.binning.labels import DENSE_SCALED, WordLabels, topic_bins
from omistat_methods.kmer_topics.binning.records import fragment_words, fragments
from omistat_methods.kmer_topics.counting.extraction import Recipe
from omistat_methods.kmer_topics.counting.tally import Watch
from omistat_methods.kmer_topics.results.topics import fitted_run, genome_words
from omistat_methods.kmer_topics.tool.samples import ReadFiles, ReadSamples, find_samples
from omistat_methods.kmer_topics.tool.topic_variables import TOPIC

_ELSEWHERE = "Choose another folder for the bins."


@public
def bin_reads(
    data: Container,
    reads: ReadFiles,
    folder: str | Path,
    *,
    key: str | None = None,
    mod: str | None = None,
) -> pd.DataFrame:
    """Write each genome's reads to files of its own, pooled over the samples, for an assembler.

    Pairs go to `topic_3_R1.fastq.gz` and `topic_3_R2.fastq.gz`, and single reads to
    `topic_3.fastq.gz`; FASTA stays FASTA. Records are unchanged and mates in step. Fragments that
    belong to no genome clearly are left out. Topics with a fifth of their words in common share
    the first one's bin.

    The reads are streamed twice. Either all files are written or none, and none is replaced.

    Parameters
    ----------
    data
        The table of k-mers on which `tl.topics` found genomes.
    reads
        As for `io.count_kmers`. They need not be the samples that were fitted.
    folder
        Where to write. It must hold no bins yet.

    Returns
    -------
    Samples × bins numbers of fragments (pairs, or single reads). `attrs["unbinned"]` has the
    number that each sample has left, and `attrs["topics"]` each bin's topics.

    Examples
    --------
    >>> import tempfile, omistat as om
    >>> reads = om.sim.reads(om.sim.community(om.sim.genomes(2, 3000, height=1), 12), 300)
    >>> adata = om.io.count_kmers(reads).om.topics()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     list(om.io.bin_reads(adata, reads, folder))
    ['topic_1', 'topic_2']
    """
    run = fitted_run(data, key, mod)
    words, held, counted_as = genome_words(run)
    samples, folder = find_samples(reads, None), checked_bin_folder(folder)
    firsts, bins = np.unique(topic_bins(held), return_inverse=True)
    topics = {run[TOPIC][first]: list(run[TOPIC][bins == i]) for i, first in enumerate(firsts)}
    labels = WordLabels(words, held, bins)
    recipe = Recipe(counted_as.k, counted_as.canonical, min(counted_as.scaled, DENSE_SCALED))
    try:
        with Watch() as watch, staged(folder) as stage:
            _spread(labels, samples, recipe, watch)
            counts = _write(labels, samples, recipe, watch, BinFiles(stage, list(topics)))
    except OSError as error:
        raise InputError(
            f"Cannot write the bins: {error.strerror or error}.", _ELSEWHERE
        ) from error
    if together := [" + ".join(group) for group in topics.values() if len(group) > 1]:
        warn(f"Close relatives share the first one's bin: {listing(together)}.")
    table = pd.DataFrame(counts[:, 1:], samples.obs.index.rename("sample"), list(topics))
    unbinned = dict(zip(table.index, counts[:, 0].tolist(), strict=True))
    table.attrs = {"unbinned": unbinned, "topics": topics}
    return table


def checked_bin_folder(folder: str | Path) -> Path:
    """The folder, if it can be written and has no bins, which new ones would be confused with."""
    path = Path(folder).expanduser()
    place = nearest_existing(path)
    if not place.is_dir() or not os.access(place, os.R_OK | os.W_OK | os.X_OK):
        raise InputError(f"{str(place)!r} is not a folder that can be written in.", _ELSEWHERE)
    if taken := sorted(file.name for file in path.glob("*") if BIN_FILE.fullmatch(file.name)):
        raise InputError(f"{str(path)!r} already holds {listing(taken, 3)}.", _ELSEWHERE)
    return path


def _spread(labels: WordLabels, samples: ReadSamples, recipe: Recipe, watch: Watch) -> None:
    any_binned = False
    for files in (files for groups in samples.files for files in groups):
        for mates in fragments(files, recipe, watch):
            bins = labels.bins_of(*fragment_words(mates), len(mates[0]), learn=True)
            any_binned |= bins.max() >= 0
    if not any_binned:
        raise InputError(
            "No read has the words of these genomes.",
            "Give the reads that the table was counted from.",
            argument="reads",
        )


def _write(
    labels: WordLabels, samples: ReadSamples, recipe: Recipe, watch: Watch, out: BinFiles
) -> Ints:
    """Samples × bins numbers of fragments, after a column for those in no bin."""
    counts = np.zeros((len(samples.files), 1 + len(out.names)), np.int64)
    for sample, groups, row in zip(samples.obs.index, samples.files, counts, strict=True):
        for mates in (m for files in groups for m in fragments(files, recipe, watch, sample)):
            bins = labels.bins_of(*fragment_words(mates), len(mates[0]))
            out.add(mates, bins)
            row += np.bincount(bins + 1, minlength=len(row))
    out.flush()
    return counts
