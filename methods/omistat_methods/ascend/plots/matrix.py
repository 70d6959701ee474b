"""The ancestral matrix as a picture."""

from typing import TYPE_CHECKING

import numpy as np

from omistat_containers.errors import InputError
from omistat_containers.selection import Container
from omistat_containers.taxonomy import feature_labels
from omistat_methods.ascend.results.nodes import RELATIONS, Nodes
from omistat_methods.common.drawing import BLUE, ORANGE, axes, literal
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (BLUE, "#9CCBEA", "#EBEBEB", ORANGE)
_MOST_LABELLED = 80


@public
def ascend_matrix(
    data: Container,
    *,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """ASCEND's verdict on every pair, with the features in causal order.

    A cell says what its row is to its column. Up to 80 features are named.

    Examples
    --------
    >>> import omistat as om
    >>> ax = om.pl.ascend_matrix(om.sim.two_tier().om.ascend("background", "foreground"))
    """
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    nodes = Nodes.read(data, key, mod)
    size = len(nodes.features)
    if size < 2:
        raise InputError(
            "Fewer than 2 of the run's features are left, so there is no pair to show."
        )
    labels = [literal(name, 30) for name in feature_labels(nodes.run.adata, nodes.features)]
    labelled = size <= _MOST_LABELLED
    side = float(np.clip(0.16 * size, 3.6, 11)) + 0.065 * max(map(len, labels)) * labelled
    ax = axes(ax, (side + 2, side + 0.8))
    ax.imshow(
        np.ma.masked_where(np.tri(size, dtype=bool), nodes.relations()),
        cmap=ListedColormap(_COLOURS),
        vmin=0,
        vmax=len(RELATIONS) - 1,
        interpolation="nearest",
    )
    if labelled:
        font = 9 if size <= 20 else 7
        ax.set_xticks(range(size), labels, rotation=90, fontsize=font)
        ax.set_yticks(range(size), labels, fontsize=font)
        borders = np.arange(size + 1) - 0.5
        ax.hlines(borders, -0.5, size - 0.5, color="white", linewidth=0.8)
        ax.vlines(borders, -0.5, size - 0.5, color="white", linewidth=0.8)
    ax.tick_params(length=0, top=True, labeltop=True, bottom=False, labelbottom=False)
    ax.xaxis.set_label_position("top")
    ax.spines[:].set_visible(False)
    ax.set(xlabel="Target", ylabel="Source")
    handles = [Patch(color=c, label=r) for c, r in zip(_COLOURS, RELATIONS, strict=True)]
    ax.legend(handles=handles, title="Source is", frameon=False, loc="lower left", alignment="left")
    return ax
