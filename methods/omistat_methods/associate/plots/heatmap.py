"""`pl.associate_heatmap`."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy

from omistat_containers.arrays import Floats, Ints
from omistat_containers.errors import InputError, check_number
from omistat_containers.runs import read_run
from omistat_containers.selection import Container
from omistat_methods.associate.results.tables import pair_labels, pair_table
from omistat_methods.associate.tool import variables as v
from omistat_methods.common.drawing import GREY, axes, literal, wrapped
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SHOWN = 200
_CELL_INCHES = 0.22


@public
def associate_heatmap(
    data: Container,
    *,
    n_features: int = 25,
    n_partners: int = 25,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The partial correlations among the features and partners of the strongest pairs.

    A dot marks a significant pair, and grey one that was not tested or stored. Rows and columns
    that are alike lie together.

    Parameters
    ----------
    n_features, n_partners
        The most rows, and the most columns.
    """
    check_number("n_features", n_features, 1, _MOST_SHOWN, whole=True)
    check_number("n_partners", n_partners, 1, _MOST_SHOWN, whole=True)
    run = read_run(data, key, mod=mod, methods=[v.METHOD], label=label)
    pairs = pair_table(run)
    if pairs.empty:
        raise InputError(f"The run {run.key!r} has no pair to show.")
    shown = _among_strongest(pairs, n_features, n_partners)
    effects = shown.pivot(index="feature", columns="partner", values="effect")
    effects = effects.iloc[_clustered(effects.to_numpy()), _clustered(effects.to_numpy().T)]

    height, width = effects.shape
    ax = axes(ax, (4.6 + _CELL_INCHES * width, 2.8 + _CELL_INCHES * height))
    limit = np.nanmax(np.abs(effects.to_numpy()))
    ax.set_facecolor(GREY)
    image = ax.imshow(effects, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    ax.figure.colorbar(image, ax=ax, shrink=0.7, label="Partial correlation")
    found = shown[shown["significant"]]
    dots = (
        effects.columns.get_indexer(found["partner"]),
        effects.index.get_indexer(found["feature"]),
    )
    ax.scatter(*dots, s=16, color="black", edgecolors="white", linewidths=0.6)
    rows, columns = pair_labels(run, list(effects.index), list(effects.columns))
    ax.set_yticks(range(height), [literal(name, 40) for name in rows], fontsize="small")
    ax.set_xticks(
        range(width), [literal(name, 28) for name in columns], fontsize="small", rotation=90
    )
    ax.set_title(wrapped(f"{run.question}\n• q ≤ {run.params['fdr']:g}", 44), fontsize="medium")
    return ax


def _among_strongest(pairs: pd.DataFrame, n_features: int, n_partners: int) -> pd.DataFrame:
    """All pairs among those of the significant ones, or failing any, of the leading ones."""
    leading = pairs[pairs["significant"]] if pairs["significant"].any() else pairs
    leading = leading[leading["feature"].isin(leading["feature"].unique()[:n_features])]
    leading = leading[leading["partner"].isin(leading["partner"].unique()[:n_partners])]
    return pairs[
        pairs["feature"].isin(leading["feature"]) & pairs["partner"].isin(leading["partner"])
    ]


def _clustered(rows: Floats) -> Ints:
    if len(rows) < 3:
        return np.arange(len(rows))
    hierarchy = scipy.cluster.hierarchy
    return hierarchy.leaves_list(hierarchy.linkage(np.nan_to_num(rows), "average"))
