"""The claims as a graph in layers."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy

from omistat_containers.arrays import Array
from omistat_containers.errors import check_number, counted
from omistat_containers.selection import Container
from omistat_methods.ascend.graph import closure
from omistat_methods.ascend.plots.layout import layered
from omistat_methods.ascend.results.nodes import CLAIMS, Nodes
from omistat_methods.common.drawing import BLUE, DARK_GREY, axes, literal
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES: dict[str, Any] = {
    "ancestor": (BLUE, "-"),
    "non-descendant": (DARK_GREY, "--"),
    "unresolved": (DARK_GREY, ":"),
}
_MEANINGS = {
    "ancestor": "claimed cause (ancestor)",
    "non-descendant": "not an effect (non-descendant)",
    "unresolved": "possible, but not claimed",
}
_MOST_GUESSES, _LEAST_GUESS = 10, 0.05
_FONT, _INCHES_PER_LETTER, _GAP, _ROW = 8, 0.072, 0.95, 0.36
_LARGEST = 24  # inches


@public
def ascend_graph(
    data: Container,
    *,
    reduced: bool = True,
    max_claims: int = 40,
    feature: str | None = None,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """ASCEND's claims as a graph that runs from causes on the left to effects on the right.

    Each arrow shows its probability (in published mode its votes) and, after a bootstrap, its
    stability. If there is no claim, the most probable pairs are drawn dotted.

    Parameters
    ----------
    reduced
        Leave out claims that a longer path connects.
    max_claims
        Draw at most this many, the strongest.
    feature
        Draw only this feature, its ancestors and its descendants, the nearest first.

    Examples
    --------
    >>> import omistat as om
    >>> ax = om.pl.ascend_graph(om.sim.two_tier().om.ascend("background", "foreground"))
    """
    from matplotlib.lines import Line2D

    check_number("max_claims", max_claims, 1, 2000, whole=True)
    nodes = Nodes.read(data, key, mod, label)
    focus = None if feature is None else nodes.find(feature)
    every = _ranked_arrows(nodes, focus, reduced)
    if every.empty:
        ax = axes(ax, (5, 2))
        text = "No causal claims" + ("" if feature is None else f" on {literal(feature, 24)}")
        ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    claims = every[:max_claims]
    shown, ends = np.unique(claims[["source", "target"]].to_numpy(), return_inverse=True)
    ends = ends.reshape(-1, 2)
    edges = np.zeros((len(shown), len(shown)), bool)
    edges[ends[:, 0], ends[:, 1]] = True
    layout = layered(edges)
    labels = [literal(name, 24) for name in nodes.labels(shown)]

    # Positions are in inches at full size, so that boxes fit their text.
    half_width = (_INCHES_PER_LETTER * max(map(len, labels)) + 0.2) / 2
    x, y = layout.layer * (2 * half_width + _GAP), layout.height * _ROW
    width, height = x.max() + 2 * half_width + 0.2, y.max() + 2 * _ROW
    shrink = min(1, _LARGEST / max(width, height))
    ax = axes(ax, (max(5.6, shrink * width + 0.2), shrink * height + 1))
    margin = half_width + 0.1 + max(0, 5.4 - width) / 2
    ax.set(xlim=(-margin, x.max() + margin), ylim=(y.max() + _ROW, -_ROW))
    ax.set_axis_off()
    for node, name, centre, level in zip(shown, labels, x, y, strict=False):
        _draw_node(ax, name, centre, level, half_width, _FONT * shrink, marked=node == focus)
    for (source, target), claim in zip(ends.tolist(), claims.itertuples(), strict=True):
        points = layout.paths[source, target]
        fans_out = edges[source].sum() >= edges[:, target].sum()
        _draw_claim(ax, claim, x[points], y[points], half_width, _FONT * shrink, fans_out=fans_out)

    relations = [relation for relation in _STYLES if relation in set(claims["relation"])]
    notes = [f"{counted(len(shown), 'feature')} of {len(nodes.features):,}"]
    if len(claims) < len(every):
        chosen = "strongest" if focus is None else "nearest"
        notes.append(f"the {chosen} {len(claims):,} of {len(every):,} arrows")
    if relations == ["unresolved"]:
        notes.insert(0, "No causal claims; the most probable pairs")
    elif reduced:
        notes.append("implied claims left out")
    ax.set_title("; ".join(notes), fontsize=9)
    ax.legend(
        [Line2D([], [], color=_STYLES[name][0], linestyle=_STYLES[name][1]) for name in relations],
        [_MEANINGS[name] for name in relations],
        title=f"On arrows: {'probability' if nodes.is_weighed else 'votes'}"
        + (", bootstrap stability" if "stability" in every else ""),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
        fontsize=8,
        title_fontsize=8,
    )
    return ax


def _ranked_arrows(nodes: Nodes, focus: int | None, reduced: bool) -> pd.DataFrame:
    """The claims, or else the best guesses, in the order in which they deserve room."""
    claimed = nodes.having(CLAIMS)
    steps = np.zeros(len(claimed))
    if focus is not None:
        related = claimed[focus] | claimed[:, focus] | (np.arange(len(claimed)) == focus)
        claimed &= related & related[:, None]
    arrows = nodes.pairs(claimed, reduced=reduced)
    if arrows.empty and nodes.is_weighed:
        return _guesses(nodes, focus)
    source, target = arrows["source"].to_numpy(), arrows["target"].to_numpy()
    if focus is not None:
        links = scipy.sparse.coo_array((np.ones(len(source)), (source, target)), claimed.shape)
        steps = scipy.sparse.csgraph.dijkstra(links, directed=False, indices=focus)
    strength = [name for name in ("probability", "stability", "votes") if name in arrows]
    ranked = arrows.assign(nearness=-(steps[source] + steps[target]))
    return ranked.sort_values(["nearness", *strength], ascending=False, kind="stable")


def _guesses(nodes: Nodes, focus: int | None) -> pd.DataFrame:
    """The most probable pairs, as far as they close no cycle."""
    possible = nodes.strength() >= _LEAST_GUESS
    if focus is not None:
        is_focus = np.arange(len(possible)) == focus
        possible &= is_focus | is_focus[:, None]
    pairs = nodes.pairs(possible).nlargest(_MOST_GUESSES, "probability")
    _, ends = np.unique(pairs[["source", "target"]].to_numpy(), return_inverse=True)
    edges, kept = np.zeros((2 * _MOST_GUESSES,) * 2, bool), np.zeros(len(pairs), bool)
    for row, (source, target) in enumerate(ends.reshape(-1, 2)):
        edges[source, target] = kept[row] = not closure(edges)[target, source]
    return pairs[kept].assign(relation="unresolved")


def _draw_node(
    ax: "Axes", label: str, x: float, y: float, half_width: float, font: float, *, marked: bool
) -> None:
    from matplotlib.patches import FancyBboxPatch

    corner, size = (x - half_width, y - _ROW / 3), (2 * half_width, 2 * _ROW / 3)
    style = "round,pad=0,rounding_size=0.06"
    ax.add_patch(
        FancyBboxPatch(
            corner, *size, style, fc="#FCE8B8" if marked else "#F4F4F4", ec=DARK_GREY, lw=0.7
        )
    )
    ax.text(x, y, label, ha="center", va="center", fontsize=font)


def _draw_claim(
    ax: "Axes", claim: Any, x: Array, y: Array, half_width: float, font: float, *, fans_out: bool
) -> None:
    """An S-curve across each gap between layers, and a level line through each layer passed."""
    colour, style = _STYLES[claim.relation]
    if hasattr(claim, "probability"):
        text, width = f"{claim.probability:.2f}", 0.7 + 1.5 * claim.probability**4
    else:
        votes = int(np.nan_to_num(claim.votes))
        text, width = str(votes) if votes else "implied", 0.7 + 0.35 * min(votes, 5)
    along = np.linspace(0, 1, 21)
    eased = along**2 * (3 - 2 * along)
    xs = (x[:-1, None] + half_width + (_GAP - 0.1) * along).ravel()
    ys = (y[:-1, None] + np.diff(y)[:, None] * eased).ravel()
    ax.plot(xs, ys, color=colour, linestyle=style, linewidth=width, zorder=0.5)
    ax.fill(xs[-1] + np.array([0, 0.1, 0]), ys[-1] + np.array([-0.04, 0, 0.04]), color=colour, lw=0)
    if np.isfinite(getattr(claim, "stability", np.nan)):
        text += f", {claim.stability:.0%}"
    at = -6 if fans_out else 5  # at the end that fewer arrows share
    backing = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.9}
    ax.text(
        xs[at],
        ys[at],
        text,
        color=colour,
        fontsize=0.8 * font,
        ha="center",
        va="center",
        bbox=backing,
    )
