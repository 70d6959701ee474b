"""Estimate the shares of known genomes in reads."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError, check_number, listing, warn
from omistat_containers.messages import Argument
from omistat_containers.run_writer import write_run
from omistat_containers.runs import Variable
from omistat_containers.selection import select
from omistat_containers.units import note_units
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Runner
from omistat_methods.kmer_topics.counting.genome_files import (
    GenomeFiles,
    check_lengths,
    genome_parts,
)
from omistat_methods.kmer_topics.counting.tally import Watch
from omistat_methods.kmer_topics.counting.words import LONGEST_WORD
from omistat_methods.kmer_topics.quantification.references import References
from omistat_methods.kmer_topics.quantification.sample_fit import (
    HIGHEST_ERROR_RATE,
    QuantifySettings,
    SampleFit,
    fit_sample,
)
from omistat_methods.kmer_topics.quantification.sketches import sketch_genomes
from omistat_methods.kmer_topics.results import shares_wording
from omistat_methods.kmer_topics.tool import share_variables as v
from omistat_methods.kmer_topics.tool.count_kmers import fixed_scaled
from omistat_methods.kmer_topics.tool.samples import (
    Metadata,
    ReadFiles,
    ReadSamples,
    find_samples,
    warn_of_uneven_mates,
)

_LOWEST_IDENTITY = 0.7  # hardly a word survives this
_MUCH_UNEXPLAINED = 0.25
_LOWER_SCALED = ("Lower ", Argument("scaled", bare=True), ", to keep more k-mers.")


@tool
def quantify_genomes(
    reads: ReadFiles,
    genomes: GenomeFiles | AnnData,
    *,
    min_identity: float = 0.93,
    k: int = 21,
    scaled: int | Literal["auto"] = "auto",
    error_rate: float | Literal["auto"] = "auto",
    end_weights: bool = True,
    metadata: Metadata = None,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> AnnData:
    """Find which reference genomes each sample holds, and their shares with 95% intervals.

    The organisms need not equal the references: each reference's identity to the sample's strain
    is estimated, and its share corrected for it. Shares are among the detected genomes.

    Parameters
    ----------
    reads
        `{sample: file or files}`, a list or folder of files, or a sample sheet, as for
        `count_kmers`. Mates, in two files or interleaved, are recognised by their names.
    genomes
        One FASTA file with a record for each genome, or a file for each, complete or draft:
        `{name: file}`, a list or a folder.
    min_identity
        The least nucleotide identity, as a fraction, at which an organism counts as a reference.
    k
        The length of a k-mer, 1 to 31.
    scaled
        Use one k-mer in this many. `"auto"` takes up to 200, but leaves 250,000 in all and 200 a
        genome.
    error_rate
        Sequencing errors a base. `"auto"` estimates it in each sample; where it cannot, as in
        shallow samples and for k up to 12, it takes 0.005.
    end_weights
        Allow for fewer reads near the ends of a genome that is one sequence. Turn off for small
        circular genomes. Genomes in several contigs never get this allowance.
    metadata
        A table or its path, with a row for each sample, to put in `obs`.

    Returns
    -------
    Samples × genomes. `X` has read shares. The layers are their `lower` and `upper` limits and
    `se`; `cell_share`, `cell_lower` and `cell_upper`; the k-mer `depth`; `identity`; and
    `detected`. `obs` has `n_reads`, `unmatched_fraction`, `unexplained_fraction` (not from a
    detected genome), `error_rate`, `duplicate_fraction` and `design_effect`. `var` has `length`,
    `n_kmers`, `species` and `ambiguous`. The run is stored under `"quantify"`.

    Examples
    --------
    >>> import omistat as om
    >>> genomes = om.sim.genomes(3, 5000)
    >>> reads = om.sim.reads(om.sim.community(genomes, read_share=[0.7, 0.3, 0]), 5000)
    >>> shares = om.io.quantify_genomes(reads, genomes)
    >>> shares.X.round(1), shares.layers["detected"]
    (array([[0.7, 0.3, 0. ]]), array([[ True,  True, False]]))
    """
    settings = _settings(min_identity, error_rate, end_weights)
    runner = Runner(n_jobs, executor)
    samples = find_samples(reads, metadata)
    names, references = _index(genomes, k, fixed_scaled(scaled), runner)
    with Watch() as watch:
        fits = runner.map(fit_sample, samples.files, references, settings, watch, label="Samples")
    measured = _by_sample(fits)
    adata = _table(samples, measured, names, references, fits)
    _warn_of_limits(adata, samples, fits)
    write_run(
        select(adata),
        {**measured, v.AMBIGUOUS: adata.var["ambiguous"], v.SCALED: references.recipe.scaled},
        method="quantify",
        question="shares of reference genomes",
        key=None,
        copy=False,
        findings=shares_wording.findings,
        procedure=shares_wording.procedure,
    )
    return adata


def _settings(
    min_identity: float, error_rate: float | Literal["auto"], end_weights: bool
) -> QuantifySettings:
    check_number("min_identity", min_identity, _LOWEST_IDENTITY, 1)
    if error_rate == "auto":
        return QuantifySettings(min_identity, None, end_weights)
    check_number("error_rate", error_rate, 0, HIGHEST_ERROR_RATE)
    return QuantifySettings(min_identity, error_rate, end_weights)


def _index(
    genomes: GenomeFiles, k: int, scaled: int | None, runner: Runner
) -> tuple[pd.Index, References]:
    check_number("k", k, 1, LONGEST_WORD, whole=True)
    sketches, recipe = sketch_genomes(partial(genome_parts, genomes), int(k), scaled, runner)
    check_lengths({sketch.name: sketch.length for sketch in sketches})
    if wordless := [sketch.name for sketch in sketches if not len(sketch.codes)]:
        raise InputError(
            f"These genomes have no {k}-mer among the one in {recipe.scaled:,} that is kept: "
            f"{listing(wordless)}.",
            "Leave them out.",
            _LOWER_SCALED,
            argument="genomes",
        )
    names = pd.Index([sketch.name for sketch in sketches], dtype=object)
    return names, References.of(sketches, recipe)


def _by_sample(fits: Sequence[SampleFit]) -> dict[Variable[Any], Any]:
    return {
        v.N_READS: np.array([sum(map(sum, fit.n_reads)) for fit in fits]),
        v.UNMATCHED: np.array([fit.unmatched_fraction for fit in fits], float),
        v.UNEXPLAINED: np.array([fit.unexplained_fraction for fit in fits], float),
        v.ERROR_RATE: np.array([fit.error_rate for fit in fits], float),
        v.DUPLICATES: np.array([fit.duplicate_fraction for fit in fits], float),
        v.DESIGN_EFFECT: np.array([fit.design_effect for fit in fits], float),
    }


def _table(
    samples: ReadSamples,
    measured: dict[Variable[Any], Any],
    names: pd.Index,
    references: References,
    fits: Sequence[SampleFit],
) -> AnnData:
    first_members = np.unique(references.species, return_index=True)[1]
    var = {
        "length": references.lengths,
        "n_kmers": references.n_words.astype(int),
        "species": pd.Categorical.from_codes(references.species, names[first_members]),
        "ambiguous": np.bincount(references.twins)[references.twins] > 1,
    }
    layers = {
        "lower": [fit.reads.lower for fit in fits],
        "upper": [fit.reads.upper for fit in fits],
        "se": [fit.reads.se for fit in fits],
        "cell_share": [fit.cells.share for fit in fits],
        "cell_lower": [fit.cells.lower for fit in fits],
        "cell_upper": [fit.cells.upper for fit in fits],
        "depth": [fit.depth for fit in fits],
        "identity": [fit.identity for fit in fits],
        "detected": [fit.depth > 0 for fit in fits],
    }
    adata = AnnData(
        np.array([fit.reads.share for fit in fits]),
        samples.described({variable.name: values for variable, values in measured.items()}),
        pd.DataFrame(var, index=names),
        layers={name: np.array(rows) for name, rows in layers.items()},
    )
    note_units(adata, "proportions")
    return adata


def _warn_of_limits(adata: AnnData, samples: ReadSamples, fits: Sequence[SampleFit]) -> None:
    for files, fit in zip(samples.files, fits, strict=True):
        for mates, n_reads in zip(files, fit.n_reads, strict=True):
            warn_of_uneven_mates(mates, n_reads)
    if len(ambiguous := adata.var_names[adata.var["ambiguous"]]):
        warn(
            f"These references cannot be told apart by their k-mers: {listing(ambiguous)}. Only "
            "their sum is known, so each interval runs from 0 to that sum's limit.",
            "Remove duplicates.",
            _LOWER_SCALED,
        )
    unmatched, empty = np.isnan(adata.X).all(axis=1), ~adata.layers["detected"].any(axis=1)
    if unmatched.any():
        names = listing(adata.obs_names[unmatched])
        warn(f"Nothing in {names} matches a reference: shares are NaN.")
    if len(distant := adata.obs_names[empty & ~unmatched]):
        warn(
            f"No genome was detected in {listing(distant)}, whose shares are all 0: the matches "
            "are too few, or from distant relatives.",
            "Add closer references.",
            ("To accept more distant ones, lower ", Argument("min_identity", bare=True), "."),
        )
    foreign = (adata.obs["unexplained_fraction"] > _MUCH_UNEXPLAINED) & ~empty
    if foreign.any():
        warn(
            f"Over {_MUCH_UNEXPLAINED:.0%} of the k-mers of {listing(adata.obs_names[foreign])} "
            "come from no detected genome. Shares are among the detected genomes only.",
            "Add references to describe more of the sample.",
        )
