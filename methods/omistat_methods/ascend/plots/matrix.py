"""The ancestral matrix as a picture."""

from typing import TYPE_CHECKING

import numpy as np

from omistat_containers.arrays import Ints
from omistat_containers.errors import InputError, check_number
from omistat_containers.selection import Container
from omistat_methods.ascend.results.nodes import RELATIONS, Nodes
from omistat_methods.ascend.tool import variables as v
from omistat_methods.common.drawing import BLUE, axes, literal
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOOKS = {
    "ancestor": (BLUE, "ancestor: claimed to cause it"),
    "non-descendant": ("#9CCBEA", "non-descendant: not its effect"),
    "confounded": ("#F3C26B", "confounded: a hidden cause links them"),
    "unrelated": ("#F1F1F1", "unrelated: no sign of a link"),
    "unresolved": ("#C9C9C9", "unresolved: the data cannot tell"),
}
_MOST_LABELLED = 80
_SHOWN_PROBABILITY = 0.1  # from here a pair gets a dot


@public
def ascend_matrix(
    data: Container,
    *,
    max_features: int = 50,
    feature: str | None = None,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """ASCEND's verdict on every pair, with the features in causal order.

    A cell's colour gives the verdict. The area of its dot is the probability that its row is an
    ancestor of its column.

    Parameters
    ----------
    max_features
        Draw at most this many, those in the strongest pairs. Up to 80 are named.
    feature
        Choose them by the strength of their pair with this feature instead.

    Examples
    --------
    >>> import omistat as om
    >>> ax = om.pl.ascend_matrix(om.sim.two_tier().om.ascend("background", "foreground"))
    """
    from matplotlib.colors import ListedColormap

    check_number("max_features", max_features, 2, whole=True)
    every = Nodes.read(data, key, mod, label)
    if len(every.features) < 2:
        raise InputError(
            "Fewer than 2 of the run's features are left, so there is no pair to show."
        )
    nodes = every.take(_chosen(every, feature, max_features))
    size = len(nodes.features)
    labels = [literal(name, 30) for name in nodes.labels(np.arange(size))]
    labelled, grid = size <= _MOST_LABELLED, float(np.clip(0.16 * size, 4.6, 11))
    side = grid + 0.065 * max(map(len, labels)) * labelled
    ax = axes(ax, (side + 0.6, side + 2.4))
    ax.imshow(
        np.ma.masked_less(nodes.relations, 0),
        cmap=ListedColormap([_LOOKS[relation][0] for relation in RELATIONS]),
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
    ax.set(xlabel="Target", ylabel="Source", xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5))
    if size < len(every.features):
        which = "in the strongest pairs" if feature is None else f"nearest {literal(feature, 30)}"
        ax.set_title(f"The {size:,} of {len(every.features):,} features {which}", fontsize=9)
    _explain(ax, nodes, full_dot=min(0.6 * 72 * grid / size, 13) ** 2)
    return ax


def _chosen(nodes: Nodes, feature: str | None, most: int) -> Ints:
    strength = nodes.strength()
    if feature is None:
        best = np.maximum(strength.max(axis=0), strength.max(axis=1))
    else:
        focus = nodes.find(feature)
        best = strength[focus] + strength[:, focus]
        best[focus] = np.inf
    return np.sort(np.argsort(-best, kind="stable")[:most])


def _explain(ax: "Axes", nodes: Nodes, full_dot: float) -> None:
    """The dots for probabilities, and the legend."""
    from matplotlib.artist import Artist
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    absent = "non-descendant" if nodes.is_weighed else "confounded"
    handles: list[Artist] = [
        Patch(color=colour, label=text) for name, (colour, text) in _LOOKS.items() if name != absent
    ]
    if nodes.is_weighed:
        probability = nodes.matrix(v.PROBABILITY)
        rows, columns = np.nonzero(probability >= _SHOWN_PROBABILITY)
        areas = full_dot * probability[rows, columns]
        ax.scatter(
            columns, rows, areas, color="white", edgecolors="black", linewidths=0.5, zorder=3
        )
        for level in (1, 0.5, _SHOWN_PROBABILITY):
            look = {"ms": np.sqrt(full_dot * level), "mfc": "white", "mec": "black", "mew": 0.5}
            handles.append(Line2D([], [], marker="o", ls="", label=f"probability {level}", **look))
    ax.legend(
        handles=handles,
        title="What the source is to the target",
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
        fontsize=8,
        title_fontsize=8,
    )
