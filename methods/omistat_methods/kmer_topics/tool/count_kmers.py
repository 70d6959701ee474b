"""Count k-mers in sequence files."""

import itertools
from typing import Literal

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import check_number, listing, warn
from omistat_containers.messages import Argument
from omistat_containers.notes import set_notes
from omistat_containers.units import COUNTS, note_units
from omistat_methods.common.progress import logger
from omistat_methods.common.public import public
from omistat_methods.common.tasks import AnyExecutor, Runner
from omistat_methods.kmer_topics.counting.extraction import Recipe
from omistat_methods.kmer_topics.counting.kmer_table import KmerTable, join_counts
from omistat_methods.kmer_topics.counting.tally import Watch, count_file, count_records
from omistat_methods.kmer_topics.counting.words import LONGEST_WORD, decode_words
from omistat_methods.kmer_topics.tool.samples import (
    Metadata,
    ReadFiles,
    ReadSamples,
    find_samples,
    warn_of_uneven_mates,
)


@public
def count_kmers(
    reads: ReadFiles,
    *,
    k: int = 21,
    canonical: bool = True,
    scaled: int | Literal["auto"] = "auto",
    min_count: int = 1,
    max_words: int = 2_500_000,
    per_record: bool = False,
    metadata: Metadata = None,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> AnnData:
    """Count the k-mers of FASTA or FASTQ files, plain or compressed.

    Case is ignored. A letter other than A, C, G or T voids the k-mers that hold it. A sample's
    files, mates included, are summed.

    Parameters
    ----------
    reads
        `{sample: file or files}`; a list or folder of files, which are named and paired by their
        file names; or a sample sheet, whose first column has the ids and whose other columns
        have files (relative to the sheet) or metadata.
    k
        The length of a k-mer, 1 to 31.
    canonical
        Count a k-mer and its reverse complement as one, under the name that sorts first.
    scaled
        Keep one k-mer in this many, chosen by a hash, so the same ones in every sample.
        `"auto"` takes the first of 1, 2, 5, 10, 20, ... that leaves at most `max_words`.
    min_count
        Drop k-mers whose total over all samples is below this.
    max_words
        The most distinct k-mers that `scaled="auto"` keeps, before `min_count` applies.
    per_record
        Give each record, such as a contig, its own row. `obs["sample"]` says where it is from.
    metadata
        A table or its path, with a row for each sample, to put in `obs`.

    Returns
    -------
    Samples × k-mers, in alphabetical order. `X` has sparse counts, `obs` has `n_reads`, `n_bases`
    and `n_kmers` (the row's sum), and `uns["omistat"]` has `k`, `canonical`, `scaled` and
    `min_count`.

    Examples
    --------
    >>> import omistat as om
    >>> community = om.sim.community(om.sim.genomes(3, 2000), 4)
    >>> counts = om.io.count_kmers(om.sim.reads(community, 100), k=5)
    >>> counts.shape, counts.obs["n_kmers"].tolist()
    ((4, 512), [14600, 14600, 14600, 14600])
    """
    check_number("k", k, 1, LONGEST_WORD, whole=True)
    check_number("min_count", min_count, 1, whole=True)
    check_number("max_words", max_words, 1, whole=True)
    fixed = fixed_scaled(scaled)
    recipe = Recipe(int(k), bool(canonical), fixed or 1, None if fixed else max_words)
    runner = Runner(n_jobs, executor)
    samples = find_samples(reads, metadata)
    sources = [source for groups in samples.files for mates in groups for source in mates]
    bounds = np.cumsum([0, *(sum(map(len, groups)) for groups in samples.files)])
    files_of = [slice(*span) for span in itertools.pairwise(bounds)]
    with Watch() as watch:
        count = count_records if per_record else count_file
        results = runner.stream(count, sources, recipe, watch, label="Files")
        table = join_counts(results, files_of, recipe, min_count)
    if table.scaled != recipe.scaled:
        logger.info("Keeping one k-mer in %s, to stay within %s.", table.scaled, max_words)
    obs = (_record_rows if per_record else _sample_rows)(samples, table, files_of)
    _check_yield(samples, table, k, min_count)
    adata = _container(table, obs, recipe.k)
    set_notes(adata, k=recipe.k, canonical=recipe.canonical, scaled=table.scaled)
    set_notes(adata, min_count=int(min_count))
    note_units(adata, COUNTS)
    return adata


def fixed_scaled(scaled: int | Literal["auto"]) -> int | None:
    """The user's `scaled`, checked; None for "auto"."""
    if scaled == "auto":
        return None
    check_number("scaled", scaled, 1, 10**12, whole=True)
    return int(scaled)


def _container(table: KmerTable, obs: pd.DataFrame, k: int) -> AnnData:
    """The names are set afterwards, which spares millions of them the constructor's checks."""
    blank = pd.Categorical.from_codes(np.zeros(len(table.codes), np.int8), pd.Index([""]))
    with anndata.settings.override(check_uniqueness=False):
        adata = AnnData(table.matrix, obs, pd.DataFrame(index=pd.CategoricalIndex(blank)))
        adata.var.index = pd.Index(decode_words(table.codes, k), dtype=object, copy=False)
    return adata


def _sample_rows(samples: ReadSamples, table: KmerTable, files_of: list[slice]) -> pd.DataFrame:
    sizes = np.array([[file.n_reads[0], file.n_bases[0]] for file in table.files])
    n_reads, n_bases = np.array([sizes[files].sum(axis=0) for files in files_of]).T
    return samples.described({"n_reads": n_reads, "n_bases": n_bases, "n_kmers": _sums(table)})


def _record_rows(samples: ReadSamples, table: KmerTable, files_of: list[slice]) -> pd.DataFrame:
    sizes = [sum(len(file.n_reads) for file in table.files[files]) for files in files_of]
    obs = samples.obs.iloc[np.repeat(np.arange(len(sizes)), sizes)]
    origin = pd.Categorical(obs.index, samples.obs.index)
    names = pd.Index([n for file in table.files for n in file.record_names or ()], dtype=object)
    if names.has_duplicates and len(sizes) > 1:
        names = obs.index + ":" + names
    rows = ReadSamples(obs.set_axis(anndata.utils.make_index_unique(names)), [])
    n_bases = np.concatenate([file.n_bases for file in table.files])
    return rows.described(
        {"sample": origin, "n_reads": 1, "n_bases": n_bases, "n_kmers": _sums(table)}
    )


def _sums(table: KmerTable) -> object:
    return np.asarray(table.matrix.sum(axis=1, dtype=np.int64)).ravel()


def _check_yield(samples: ReadSamples, table: KmerTable, k: int, min_count: int) -> None:
    n_reads = (int(file.n_reads.sum()) for file in table.files)
    for mates in itertools.chain.from_iterable(samples.files):
        warn_of_uneven_mates(mates, list(itertools.islice(n_reads, len(mates))))
    found = np.array(table.has_words)
    if not found.all():
        warn(
            f"No k-mers were found in {listing(samples.obs.index[~found])}: the files are empty, "
            f"no read has {k} bases of A, C, G and T in a row, or subsampling kept none."
        )
    elif not len(table.codes):
        warn(
            f"No k-mer occurs {min_count:,} times.",
            ("Lower ", Argument("min_count", bare=True), "."),
        )
