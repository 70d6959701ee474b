"""Estimate the shares of known genomes in reads."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Floats, Ints
from omistat_containers.errors import (
    InputError,
    check_choice,
    check_number,
    check_size,
    listing,
    warn,
)
from omistat_containers.notes import set_notes
from omistat_containers.run_writer import write_run
from omistat_containers.runs import FEATURE, SAMPLE
from omistat_containers.selection import select
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Runner
from omistat_methods.kmer_topics.counting.genome_files import GenomeFiles, read_genomes
from omistat_methods.kmer_topics.counting.mates import is_interleaved
from omistat_methods.kmer_topics.counting.tally import REMEDY, Recipe, Watch, next_scaled
from omistat_methods.kmer_topics.counting.words import LONGEST_WORD
from omistat_methods.kmer_topics.quantification.abundance import (
    confounded_groups,
    estimate_shares,
    fit_depths,
)
from omistat_methods.kmer_topics.quantification.exposure import Exposures
from omistat_methods.kmer_topics.quantification.reference_words import (
    Matches,
    WordClasses,
    match_reads,
)
from omistat_methods.kmer_topics.results.shares import SHARE_LAYERS
from omistat_methods.kmer_topics.tool.count_kmers import fixed_scaled
from omistat_methods.kmer_topics.tool.samples import (
    Metadata,
    ReadFiles,
    find_samples,
    warn_of_uneven_mates,
)

_USUAL_ERROR_RATE = 0.005
_HIGHEST_ERROR_RATE = 0.2
_FEWEST_PROBES = 10
_WORDS_WANTED, _FEWEST_WORDS_A_GENOME = 500_000, 200
_MUCH_UNEXPLAINED = 0.25


@tool
def quantify_genomes(
    reads: ReadFiles,
    genomes: GenomeFiles | AnnData,
    *,
    k: int = 21,
    scaled: int | Literal["auto"] = "auto",
    error_rate: float | Literal["auto"] = "auto",
    end_weights: bool = True,
    metadata: Metadata = None,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> AnnData:
    """Estimate the shares of reference genomes in each sample, with 95% intervals.

    Shares are among the references and sum to 1. The intervals cover the sampling of reads, and
    allow for k-mers that share a read or a pair; they do not cover wrong or missing references.

    Parameters
    ----------
    reads
        `{sample: file or files}`, a list or folder of files, or a sample sheet, as for
        `count_kmers`. Mates, in two files or interleaved, are recognised by their names.
    genomes
        One FASTA file with a record for each genome, or a file for each: `{name: file}`, a list
        or a folder.
    k
        The length of a k-mer, 1 to 31.
    scaled
        Use one k-mer in this many. `"auto"` aims at 500,000 in all, and 200 or more a genome.
    error_rate
        Substitutions a base, which make one genome's k-mers look like a relative's. `"auto"`
        estimates it in each sample; where it cannot, as for k up to 10, it takes 0.005.
    end_weights
        Allow for fewer reads near the ends of a sequence. Turn off for circular genomes and
        draft assemblies, whose reads run past the ends.
    metadata
        A table or its path, with a row for each sample, to put in `obs`.

    Returns
    -------
    Samples × genomes. `X` has read shares. The layers are their `lower` and `upper` limits and
    `se`; `cell_share`, `cell_lower` and `cell_upper`; and the k-mer `depth`. `obs` has `n_reads`,
    `unmatched_fraction`, `unexplained_fraction` (unmatched beyond what errors explain),
    `error_rate` and `design_effect`. `var` has `length`, `n_kmers` and `ambiguous`. The run is
    stored under `"quantify"`.

    Examples
    --------
    >>> import omistat as om
    >>> genomes = om.sim.genomes(3, 5000)
    >>> reads = om.sim.reads(om.sim.community(genomes, read_share=[0.7, 0.3, 0]), 5000)
    >>> om.io.quantify_genomes(reads, genomes).X.round(1)
    array([[0.7, 0.3, 0. ]])
    """
    check_number("k", k, 1, LONGEST_WORD, whole=True)
    check_choice("end_weights", end_weights, (True, False))
    if error_rate != "auto":
        check_number('error_rate, unless "auto",', error_rate, 0, _HIGHEST_ERROR_RATE)
    fixed = fixed_scaled(scaled)
    runner = Runner(n_jobs, executor)
    samples = find_samples(reads, metadata)
    named = read_genomes(genomes)
    names, sequences = pd.Index(list(named), dtype=object), list(named.values())
    lengths = np.array([sum(map(len, contigs)) for contigs in sequences])
    recipe = Recipe(int(k), True, fixed or _auto_scaled(lengths))
    check_size("The genomes' k-mers", 150 * lengths.sum() / recipe.scaled, REMEDY)
    classes = WordClasses.of(sequences, recipe)
    n_kmers = classes.copies.sum(axis=1).astype(int)
    if not n_kmers.all():
        raise InputError(
            f"These genomes have no k-mer at k={k} and scaled={recipe.scaled}: "
            f"{listing(names[n_kmers == 0])}. Lower scaled, or leave them out."
        )
    groups = confounded_groups(classes.copies)
    ambiguous = np.bincount(groups)[groups] > 1
    files = list(itertools.chain.from_iterable(samples.files))
    tasks = [(mates, len(mates) == 1 and is_interleaved(mates[0])) for mates in files]
    with Watch() as watch:
        matches = runner.map(match_reads, tasks, classes, recipe, watch, label="Files")
    for mates, found in zip(files, matches, strict=True):
        warn_of_uneven_mates(mates, found.n_reads)
    parts = functools.lru_cache(2)(Exposures(sequences, classes, recipe.k).parts)
    remaining = iter(matches)
    by_sample = [list(itertools.islice(remaining, len(own))) for own in samples.files]
    fits = [_fit(own, parts, groups, k, error_rate, end_weights) for own in by_sample]
    measured = pd.DataFrame([scalars for scalars, _ in fits], index=samples.obs.index)
    shares, *layers = np.stack([arrays for _, arrays in fits], axis=1)
    adata = AnnData(
        shares,
        samples.described(dict(measured.items())),
        pd.DataFrame({"length": lengths, "n_kmers": n_kmers, "ambiguous": ambiguous}, index=names),
        layers=dict(zip(SHARE_LAYERS, layers, strict=True)),
    )
    set_notes(adata, units="proportions")
    _warn_of_limits(adata)
    variables: dict[str, Any] = {str(name): (SAMPLE, v.to_numpy()) for name, v in measured.items()}
    variables |= {"ambiguous": (FEATURE, ambiguous), "scaled": recipe.scaled}
    question = "shares of reference genomes"
    write_run(select(adata), variables, method="quantify", question=question, key=None, copy=False)
    return adata


def _auto_scaled(lengths: Ints) -> int:
    highest = min(2 * lengths.sum() / _WORDS_WANTED, lengths.min() / _FEWEST_WORDS_A_GENOME)
    scaled = 1
    while next_scaled(scaled) <= highest:
        scaled = next_scaled(scaled)
    return scaled


def _fit(
    files: list[Matches],
    parts: Callable[[int, float], tuple[Floats, Floats, Floats]],
    groups: Ints,
    k: int,
    error_rate: float | Literal["auto"],
    end_weights: bool,
) -> tuple[dict[str, float], Floats]:
    """A sample's `obs` values, and its read shares above its `SHARE_LAYERS`."""
    all_counts = np.sum([file.counts for file in files], axis=0, dtype=float)
    counts, n_probes = all_counts[:-1], all_counts[-1]
    n_reads, n_kept = sum(sum(f.n_reads) for f in files), sum(f.n_kept for f in files)
    rate = _USUAL_ERROR_RATE if error_rate == "auto" else error_rate
    matched, design_effect = counts.sum() / max(1, n_kept), np.nan
    arrays = np.full((1 + len(SHARE_LAYERS), len(groups)), np.nan)
    if matched:
        read_length = round(sum(file.n_bases for file in files) / n_reads)
        same, near, starts = parts(read_length if end_weights else k, rate)
        if error_rate == "auto":
            at_even_odds = fit_depths(counts, same[:, :-1]) @ near[:, -1]
            if at_even_odds * rate / 3 >= _FEWEST_PROBES:
                rate = min(3 * n_probes / (at_even_odds + 3 * n_probes), _HIGHEST_ERROR_RATE)
        exposure = (same + rate / (3 * (1 - rate)) * near)[:, :-1]
        depths = fit_depths(counts, exposure)
        design_effect = sum(file.squares for file in files) / counts.sum()
        read, cell = (
            estimate_shares(depths, exposure, sizes, design_effect, groups)
            for sizes in (starts, np.ones(len(starts)))
        )
        by_read = [read.share, read.lower, read.upper, read.se]
        arrays = np.array([*by_read, cell.share, cell.lower, cell.upper, depths])
    scalars = {
        "n_reads": n_reads,
        "unmatched_fraction": 1 - matched,
        "unexplained_fraction": max(0.0, 1 - matched / (1 - rate) ** k),
        "error_rate": float(rate),
        "design_effect": design_effect,
    }
    return scalars, arrays


def _warn_of_limits(adata: AnnData) -> None:
    if len(ambiguous := adata.var_names[adata.var["ambiguous"]]):
        warn(
            f"These references cannot be told apart by their k-mers: {listing(ambiguous)}. Only "
            "their sum is known, so each interval runs from 0 to that sum's limit. Remove "
            "duplicates, or lower scaled."
        )
    empty = np.isnan(adata.X).all(axis=1)
    if empty.any():
        warn(f"Nothing in {listing(adata.obs_names[empty])} matches a reference: shares are NaN.")
    foreign = (adata.obs["unexplained_fraction"] > _MUCH_UNEXPLAINED) & ~empty
    if foreign.any():
        warn(
            f"Over {_MUCH_UNEXPLAINED:.0%} of the k-mers of {listing(adata.obs_names[foreign])} "
            "come from none of the references. Shares are among the references only, and a "
            "missing relative inflates them; consider adding genomes."
        )
