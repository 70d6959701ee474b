"""The claims as a graph in layers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from omistat_containers.arrays import Array
from omistat_containers.errors import check_number, counted
from omistat_containers.selection import Container
from omistat_containers.taxonomy import feature_labels
from omistat_methods.ascend.layout import layered
from omistat_methods.ascend.results.nodes import CLAIMS, Nodes
from omistat_methods.common.drawing import BLUE, DARK_GREY, axes, literal
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES: dict[str, Any] = {"ancestor": (BLUE, "-"), "non-descendant": (DARK_GREY, "--")}
_FONT, _INCHES_PER_LETTER, _GAP, _ROW = 8, 0.072, 0.95, 0.36
_LARGEST = 24  # inches


@public
def ascend_graph(
    data: Container,
    *,
    reduced: bool = True,
    max_claims: int = 80,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """ASCEND's claims as a graph that runs from causes on the left to effects on the right.

    Each arrow shows its witnesses' votes and, after a bootstrap, its stability. Features without
    a claim are left out.

    Parameters
    ----------
    reduced
        Leave out claims that a longer path connects.
    max_claims
        Draw at most this many, those with the highest stability or the most votes.

    Examples
    --------
    >>> import omistat as om
    >>> ax = om.pl.ascend_graph(om.sim.two_tier().om.ascend("background", "foreground"))
    """
    from matplotlib.lines import Line2D

    check_number("max_claims", max_claims, 1, 2000, whole=True)
    nodes = Nodes.read(data, key, mod)
    every = nodes.pairs(CLAIMS, reduced=reduced)
    if every.empty:
        ax = axes(ax, (5, 2))
        ax.text(0.5, 0.5, "No causal claims", ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    strength = [name for name in ("stability", "votes") if name in every]
    claims = every.sort_values(strength, ascending=False, kind="stable")[:max_claims]
    shown, ends = np.unique(claims[["source", "target"]].to_numpy(), return_inverse=True)
    ends = ends.reshape(-1, 2)
    edges = np.zeros((len(shown), len(shown)), bool)
    edges[ends[:, 0], ends[:, 1]] = True
    layout = layered(edges)
    labels = [literal(name, 24) for name in feature_labels(nodes.run.adata, nodes.features[shown])]

    # Positions are in inches at full size, so that boxes fit their text.
    half_width = (_INCHES_PER_LETTER * max(map(len, labels)) + 0.2) / 2
    x, y = layout.layer * (2 * half_width + _GAP), layout.height * _ROW
    width, height = x.max() + 2 * half_width + 0.2, y.max() + 2 * _ROW
    shrink = min(1, _LARGEST / max(width, height))
    ax = axes(ax, (max(5.6, shrink * width + 0.2), shrink * height + 1))
    margin = half_width + 0.1 + max(0, 5.4 - width) / 2
    ax.set(xlim=(-margin, x.max() + margin), ylim=(y.max() + _ROW, -_ROW))
    ax.set_axis_off()
    for label, centre, level in zip(labels, x, y, strict=False):
        _draw_node(ax, label, centre, level, half_width, _FONT * shrink)
    for (source, target), claim in zip(ends.tolist(), claims.itertuples(), strict=True):
        points = layout.paths[source, target]
        _draw_claim(ax, claim, x[points], y[points], half_width, _FONT * shrink)

    notes = [f"{counted(len(shown), 'feature')} of {len(nodes.features):,}"]
    if len(claims) < len(every):
        notes.append(f"the strongest {len(claims):,} of {len(every):,} arrows")
    if reduced:
        notes.append("implied claims left out")
    ax.set_title("; ".join(notes), fontsize=9)
    ax.legend(
        [Line2D([], [], color=colour, linestyle=style) for colour, style in _STYLES.values()],
        list(_STYLES),
        title="On arrows: votes" + (", bootstrap stability" if "stability" in every else ""),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
        fontsize=8,
        title_fontsize=8,
    )
    return ax


def _draw_node(ax: "Axes", label: str, x: float, y: float, half_width: float, font: float) -> None:
    from matplotlib.patches import FancyBboxPatch

    corner, size = (x - half_width, y - _ROW / 3), (2 * half_width, 2 * _ROW / 3)
    style = "round,pad=0,rounding_size=0.06"
    ax.add_patch(FancyBboxPatch(corner, *size, style, fc="#F4F4F4", ec=DARK_GREY, lw=0.7))
    ax.text(x, y, label, ha="center", va="center", fontsize=font)


def _draw_claim(ax: "Axes", claim: Any, x: Array, y: Array, half_width: float, font: float) -> None:
    """An S-curve across each gap between layers, and a level line through each layer passed."""
    colour, style = _STYLES[claim.relation]
    votes = int(np.nan_to_num(claim.votes))
    along = np.linspace(0, 1, 21)
    eased = along**2 * (3 - 2 * along)
    xs = (x[:-1, None] + half_width + (_GAP - 0.1) * along).ravel()
    ys = (y[:-1, None] + np.diff(y)[:, None] * eased).ravel()
    ax.plot(xs, ys, color=colour, linestyle=style, linewidth=0.7 + 0.35 * min(votes, 5), zorder=0.5)
    ax.fill(xs[-1] + np.array([0, 0.1, 0]), ys[-1] + np.array([-0.04, 0, 0.04]), color=colour, lw=0)
    text = str(votes) if votes else "implied"
    if hasattr(claim, "stability"):
        text += f", {claim.stability:.0%}"
    # Curves that cross tend to do so midway, so rising and falling ones are labelled apart.
    at = 10 + 3 * int(np.sign(y[1] - y[0]))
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
