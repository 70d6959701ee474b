"""Expected k-mer frequencies in reads from a simulated community."""

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import (
    InputError,
    check_choice,
    check_number,
    check_size,
)
from omistat_containers.messages import Argument
from omistat_methods.common.public import public
from omistat_methods.kmer_topics.counting.genome_files import read_genomes
from omistat_methods.kmer_topics.counting.words import LONGEST_WORD, decode_words, sequence_words
from omistat_methods.kmer_topics.expectation.moments import read_moments
from omistat_methods.kmer_topics.simulate.communities import (
    community_settings,
    genome_starts,
    read_shares,
)
from omistat_methods.kmer_topics.simulation.sequencing import unrolled


@public
def expected_kmers(
    data: AnnData,
    sample: str | None = None,
    *,
    k: int = 5,
    n_reads: int = 1,
    read_length: int | None = None,
    canonical: bool = True,
    scaled: int = 1,
    error_rate: float = 0.0,
    covariance_with: str | None = None,
) -> pd.DataFrame:
    """The mean and variance of each k-mer's frequency in single reads from a community.

    Without errors both are exact. With errors the mean is exact for k up to 10, and follows one
    error a k-mer above that; the variance is then approximate.

    Parameters
    ----------
    data
        A community, from `sim.community`.
    sample
        One of its samples. By default the first.
    k
        The length of a k-mer.
    n_reads
        The number of reads.
    read_length
        Bases in a read. By default the community's.
    canonical
        Join each k-mer with its reverse complement. Otherwise reads are of the forward strand.
    scaled
        List only the k-mers that `count_kmers` keeps at this value.
    error_rate
        The probability that a base is read as another.
    covariance_with
        A k-mer whose covariance with every other to add, for reads without errors.

    Returns
    -------
    A row for each k-mer, with `expected` (its count over all the reads' k-mer positions),
    `variance`, `sd` and, on request, `covariance`.

    Examples
    --------
    >>> import omistat as om
    >>> community = om.sim.community({"ring": "AAAC"}, 1, read_length=2, circular=True)
    >>> om.get.expected_kmers(community, k=1, n_reads=4)
          expected  variance     sd
    kmer
    A         0.75  0.015625  0.125
    C         0.25  0.015625  0.125
    """
    settings = community_settings(data)
    length = settings["read_length"] if read_length is None else read_length
    sample = data.obs_names[0] if sample is None else sample
    check_choice("sample", sample, data.obs_names)
    check_number("k", k, 1, LONGEST_WORD, whole=True)
    check_number("read_length", length, k, 10**7, whole=True)
    check_number("n_reads", n_reads, 1, whole=True)
    check_number("scaled", scaled, 1, 10**12, whole=True)
    check_number("error_rate", error_rate, 0, 0.75)
    check_size("The k-mers", 150 * data.var["length"].sum(), "Use fewer or shorter genomes.")
    partner = None
    if covariance_with is not None:
        found, _ = sequence_words(covariance_with, k, canonical)
        if error_rate or len(covariance_with) != k or not len(found):
            raise InputError(
                (
                    Argument("covariance_with", bare=True),
                    f" needs a word of {k} bases, and ",
                    Argument("error_rate", 0),
                    ".",
                ),
                argument="covariance_with",
            )
        partner = found[0]
    sequences, circular = read_genomes(data), settings["circular"]
    shares = read_shares(data, sequences, length)[data.obs_names.get_loc(sample)]
    chances = shares / genome_starts(sequences, length, circular)
    lines = [
        (line, chance)
        for contigs, chance in zip(sequences.values(), chances, strict=True)
        for contig in contigs
        if len(line := unrolled(contig, length, circular)) >= length
    ]
    moments = read_moments(lines, length, int(k), bool(canonical), scaled, error_rate, partner)
    variance = moments.variance / n_reads
    columns = {"expected": moments.mean, "variance": variance, "sd": np.sqrt(variance)}
    if moments.covariance is not None:
        columns["covariance"] = moments.covariance / n_reads
    return pd.DataFrame(columns, pd.Index(decode_words(moments.codes, k), object, name="kmer"))
