"""One taxon's abundance by group."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.design import as_factor
from omistat_containers.errors import InputError, unknown
from omistat_containers.selection import Container, Mask, Missing, select
from omistat_containers.taxonomy import feature_labels
from omistat_methods.caft.tool.inputs import read_table
from omistat_methods.common.drawing import BLUE, DARK_GREY, RED, axes, literal, wrapped
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 30
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread points evenly, with no random draw


@public
def abundance(
    data: Container,
    feature: str,
    group: str,
    *,
    scale: Literal["log", "relative", "neglog10"] = "log",
    label: str | None = None,
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    missing: Missing = "raise",
    ax: "Axes | None" = None,
) -> "Axes":
    """Box plots of one taxon's relative abundance by group, with each group's mean.

    Parameters
    ----------
    feature
        The taxon's id.
    group
        The metadata (`obs`) column to group by.
    scale
        `"log"` shows the shares on a log axis, with absence at 0 below it; `"relative"` on a plain
        axis. `"neglog10"` adds one read (in profiles, the detection limit) to every value and
        shows −log10 of the share, so higher is rarer.
    """
    selection = select(
        data, mod=mod, layer=layer, mask_obs=mask_obs, columns=[group], missing=missing
    )
    if feature not in selection.features:
        raise unknown("feature", feature, selection.features)
    position = selection.features.get_indexer([feature])
    groups = as_factor(selection.obs[group]).cat
    if len(groups.categories) > _MOST_GROUPS:
        raise InputError(
            f"Column {group!r} has {len(groups.categories)} values; a box plot shows at most "
            f"{_MOST_GROUPS} groups.",
            "Bin it first.",
            column=group,
        )
    table = read_table(selection, None)
    amounts = table.values[:, position].toarray()[:, 0]
    values, axis_label = amounts / table.totals, "Relative abundance"
    if scale == "neglog10":
        least = 1 if table.kind == "counts" else table.limits
        values = -np.log10((amounts + least) / (table.totals + least * selection.adata.n_vars))
        axis_label = "−log₁₀ relative abundance (with a pseudocount)"
    parts = [values[groups.codes == code] for code in range(len(groups.categories))]
    places = np.arange(len(parts))
    ax = axes(ax, (max(4.6, 2 + 0.9 * len(parts)), 4.4))
    if scale == "log" and values.any():
        _log_axis_with_zero(ax, values)
        _draw_samples(ax, parts)
    ax.boxplot(
        parts,
        positions=places,
        widths=0.55,
        showfliers=scale != "log",
        medianprops={"color": "black"},
        flierprops={"markersize": 4, "markeredgecolor": DARK_GREY},
    )
    ax.scatter(places, [part.mean() for part in parts], color=RED, zorder=3, label="mean")
    names = [
        f"{literal(name, 30)}\nin {np.count_nonzero(amounts[groups.codes == code])} of {len(part)}"
        for code, (name, part) in enumerate(zip(groups.categories, parts, strict=True))
    ]
    ax.set_xticks(places, names)
    if max(map(len, groups.categories)) > 9:
        ax.set_xticks(places, names, rotation=40, ha="right", rotation_mode="anchor")
    ax.set(xlabel=literal(group), ylabel=axis_label)
    title = feature_labels(selection.adata, position, label)[0]
    ax.set_title(wrapped(title, 44), fontsize="medium")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return ax


def _log_axis_with_zero(ax: "Axes", values: Floats) -> None:
    least = 10 ** np.floor(np.log10(values[values > 0].min()))
    ax.set_yscale("symlog", linthresh=least, linscale=0.6)
    ax.set_ylim(least if values.all() else -0.4 * least, 2 * values.max())


def _draw_samples(ax: "Axes", parts: list[Floats]) -> None:
    alpha = 0.7 if max(map(len, parts)) < 100 else 0.35
    for place, part in enumerate(parts):
        x = place + 0.4 * (np.arange(len(part)) * _GOLDEN_RATIO % 1 - 0.5)
        ax.plot(x, part, ".", color=BLUE, alpha=alpha, markersize=6, markeredgewidth=0, zorder=1)
