"""The plot of the shares of reference genomes."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from omistat_containers.errors import check_number, counted
from omistat_containers.selection import Container
from omistat_methods.common.drawing import BLUE, GREY, RED, axes, literal
from omistat_methods.common.public import public
from omistat_methods.kmer_topics.results.shares import quantify_df

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
def quantify_shares(
    data: Container,
    *,
    n_genomes: int = 20,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Read shares of reference genomes, with a point and a 95% interval for each sample.

    An open point is a sample in which the genome was not detected.

    Parameters
    ----------
    n_genomes
        How many genomes to show, by mean share. Those detected nowhere are left out.
    """
    check_number("n_genomes", n_genomes, 1, whole=True)
    table = quantify_df(data, key=key, mod=mod)
    means = table.groupby("genome", sort=False)["read_share"].mean().fillna(0)
    names = (means[means > 0] if means.any() else means).nlargest(n_genomes).index
    table = table[table["genome"].isin(names)]
    samples, ids = pd.factorize(table["sample"])
    rows = names.get_indexer(table["genome"]) + 0.7 * ((samples + 0.5) / len(ids) - 0.5)
    ax = axes(ax, (6.4, 1.4 + 0.35 * len(names)))
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=GREY, alpha=0.15, lw=0)
    colours = np.where(table["ambiguous"], RED, BLUE).tolist()
    ax.hlines(rows, 100 * table["lower"], 100 * table["upper"], colors=colours, lw=1)
    fills = np.where(table["read_share"] > 0, colours, "white").tolist()
    ax.scatter(100 * table["read_share"], rows, s=12, c=fills, edgecolors=colours, lw=0.8, zorder=3)
    unsure = set(table.loc[table["ambiguous"], "genome"])
    labels = [literal(name, 36) + " (ambiguous)" * (name in unsure) for name in names]
    ax.set_yticks(range(len(names)), labels)
    ax.set(xlabel="Read share (%), with 95% interval", ylim=(len(names) - 0.5, -0.5))
    ax.set_title(
        f"{len(names):,} of {counted(len(means), 'genome')}, {counted(len(ids), 'sample')}"
    )
    return ax
