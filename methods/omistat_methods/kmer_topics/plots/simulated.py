"""Plots of simulated genomes and their k-mer frequencies."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import InputError, check_choice, counted
from omistat_containers.messages import Function
from omistat_containers.notes import get_note
from omistat_methods.common.drawing import BLUE, DARK_GREY, GREY, RED, axes, literal, wrapped
from omistat_methods.common.public import public
from omistat_methods.kmer_topics.quantification.intervals import Z_95
from omistat_methods.kmer_topics.results.expected_kmers import expected_kmers
from omistat_methods.kmer_topics.simulate.communities import community_settings
from omistat_methods.kmer_topics.simulate.phylogeny import Genomes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
def genome_tree(genomes: Genomes, *, ax: "Axes | None" = None) -> "Axes":
    """The tree that simulated genomes evolved along.

    Parameters
    ----------
    genomes
        From `sim.genomes`.
    """
    if not isinstance(genomes, Genomes):
        raise InputError(("Only the result of ", Function("sim.genomes"), " has a tree to draw."))
    tree = genomes.tree
    depths, leaves, rows = tree.depths(), tree.leaves(), np.zeros(len(tree.parents))
    rows[leaves] = np.arange(len(leaves))
    for node, children in reversed(list(enumerate(tree.children()))):
        if children:
            rows[node] = rows[children].mean()
    ax = axes(ax, (6.4, min(40, 1.2 + 0.22 * len(leaves))))
    ax.hlines(rows, depths[tree.parents], depths, color=DARK_GREY)
    ax.vlines(depths[tree.parents], rows, rows[tree.parents], color=DARK_GREY)
    for name, node in tree.tips.items():
        ax.text(depths[node], rows[node], f" {literal(name, 40)}", va="center")
    ax.set(xlabel="Substitutions a site from the root", yticks=[], ylim=(len(leaves), -1))
    ax.spines["left"].set_visible(False)
    return ax


@public
def kmer_frequencies(
    data: AnnData,
    community: AnnData,
    sample: str | None = None,
    *,
    against: str | None = None,
    error_rate: float = 0.0,
    ax: "Axes | None" = None,
) -> "Axes":
    """Observed against expected k-mer frequencies, with a band of 1.96 standard deviations.

    Parameters
    ----------
    data
        Counts of single reads, from `io.count_kmers`.
    community
        From `sim.community`.
    sample
        The sample of the counts. By default the first.
    against
        The sample of the community. By default the one of the same name, or its only one.
    error_rate
        The probability that a base is read as another.
    """
    community_settings(community)
    k, scaled = get_note(data, "k"), get_note(data, "scaled")
    if k is None or "n_reads" not in data.obs:
        raise InputError(
            "Expected k-mer counts.", ("Make them with ", Function("io.count_kmers"), ".")
        )
    sample = data.obs_names[0] if sample is None else sample
    check_choice("sample", sample, data.obs_names)
    n_reads, n_bases = (int(data.obs.loc[sample, name]) for name in ("n_reads", "n_bases"))
    length = round(n_bases / max(1, n_reads))
    table = expected_kmers(
        community,
        against or (sample if community.n_obs > 1 else None),
        k=int(k),
        n_reads=n_reads,
        read_length=length,
        canonical=bool(get_note(data, "canonical")),
        scaled=int(scaled),
        error_rate=error_rate,
    )
    observed = data[[sample]].to_df().iloc[0] / (n_reads * (length - k + 1))
    table = pd.concat([table, observed.rename("observed")], axis=1).fillna(0)
    table = table[table.any(axis=1)].sort_values("expected")
    x, y, half = table["expected"], table["observed"], Z_95 * table["sd"]
    outside = (y - x).abs() > half
    ax = axes(ax, (5, 4.6))
    band = (x - half).clip(lower=0), x + half
    ax.fill_between(x, *band, color=GREY, alpha=0.6, lw=0, label="95% band", rasterized=True)
    ax.plot(x.iloc[[0, -1]], x.iloc[[0, -1]], color=DARK_GREY, lw=0.8)
    for chosen, colour, label in ((~outside, BLUE, "inside"), (outside, RED, "outside")):
        text = f"{chosen.mean():.0%} {label}"
        ax.plot(x[chosen], y[chosen], ".", ms=3, color=colour, label=text, rasterized=True)
    title = f"{sample}: {counted(n_reads, 'read')}, k = {k}"
    title += f"\nagainst {against}" if against else ""
    ax.set(xlabel="Expected frequency", ylabel="Observed frequency", title=wrapped(title, 44))
    ax.locator_params(nbins=4)
    ax.legend(loc="upper left", framealpha=0.9, edgecolor="none")
    return ax
