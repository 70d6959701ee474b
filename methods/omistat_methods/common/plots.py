"""Plots that serve every method that tests features one by one."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from omistat_containers.arrays import Array, Floats
from omistat_containers.counts import library_sizes
from omistat_containers.design import as_factor
from omistat_containers.errors import InputError, check_choice, check_number, unknown
from omistat_containers.runs import Run, read_run
from omistat_containers.selection import Container, Mask, Missing, select
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.drawing import BLUE, DARK_GREY, GREY, RED, axes, literal, wrapped
from omistat_methods.common.feature_tests import CONTRAST, TESTING_METHODS, by_contrast
from omistat_methods.common.method import Plot
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS, _MOST_CONTRASTS = 30, 3
_RASTER_POINTS = 5000
_ANGLES = np.arange(12) * np.pi / 6
_AROUND = 8 * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])  # in points


@public
def volcano(
    data: Container,
    *,
    contrast: str | int = 0,
    n_labels: int = 8,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Effect against p-value, for a CAFT or FAMT run.

    Parameters
    ----------
    contrast
        Which effect to show if the test has several: its label or position.
    n_labels
        How many of the most significant features to name.
    """
    check_number("n_labels", n_labels, 0, whole=True)
    run = read_run(data, key, mod=mod, methods=TESTING_METHODS)
    column = _contrast_position(run, contrast)
    effect = by_contrast(run, run["effect_name"])[:, column]
    height = -np.log10(np.maximum(run["pvalue"], 1e-300))
    significant, fdr = run["significant"], run.params["fdr"]
    named = _most_significant(run, effect, n_labels)
    named = named[significant[named]]
    ax = axes(ax, (7.6 if len(named) else 6.4, 4.6))
    for shown, colour, marker, label in (
        (~significant & ~np.isnan(height + effect), GREY, "o", "not significant"),
        (significant & (effect >= 0), RED, "^", f"higher, q < {fdr:g}"),
        (significant & (effect < 0), BLUE, "v", f"lower, q < {fdr:g}"),
    ):
        ax.scatter(
            effect[shown],
            height[shown],
            s=14 if colour == GREY else 26,
            color=colour,
            marker=marker,
            linewidths=0,
            rasterized=shown.sum() > _RASTER_POINTS,
            label=f"{label} ({shown.sum():,})",
        )
    ax.axvline(0, color=DARK_GREY, linewidth=0.6, zorder=0)
    ax.set(xlabel=_effect_label(run, column), ylabel="−log₁₀ p-value")
    ax.set_ylim(bottom=0)
    _name_in_margin(ax, feature_labels(run.adata, named), effect[named], height[named])
    ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize="small",
        columnspacing=0.8, handletextpad=0.1, borderaxespad=0.2,
    )  # fmt: skip
    return ax


@public
def effects(
    data: Container,
    *,
    contrast: str | int = 0,
    n_features: int = 20,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The effects with the smallest p-values, with 95% intervals if the run has them.

    An arrow marks an interval without a limit on that side.

    Parameters
    ----------
    contrast
        Which effect to show if the test has several: its label or position.
    n_features
        How many features to show.
    """
    check_number("n_features", n_features, 1, 500, whole=True)
    run = read_run(data, key, mod=mod, methods=TESTING_METHODS)
    column = _contrast_position(run, contrast)
    effect = by_contrast(run, run["effect_name"])[:, column]
    shown = _most_significant(run, effect, n_features)
    shown = shown[np.argsort(effect[shown], kind="stable")]
    effect, significant, rows = effect[shown], run["significant"][shown], np.arange(len(shown))
    ax = axes(ax, (7.2, 1.6 + 0.24 * len(shown)))
    label = _effect_label(run, column)
    if "lower" in run:
        limits = np.array([by_contrast(run, name)[shown, column] for name in ("lower", "upper")])
        _draw_intervals(ax, limits, effect)
        label += "\nwith 95% confidence interval"
    fdr = run.params["fdr"]
    for part, face, name in ((significant, BLUE, "<"), (~significant, "white", "≥")):
        style: dict[str, Any] = {"facecolors": face, "edgecolors": BLUE, "zorder": 3}
        ax.scatter(effect[part], rows[part], s=28, label=f"q {name} {fdr:g}", **style)
    if (bound := run["status"][shown] == "absent_in_group").any():
        ring: dict[str, Any] = {"marker": "D", "facecolors": "none", "edgecolors": RED}
        ax.scatter(effect[bound], rows[bound], s=70, label="absent from a group: a bound", **ring)
    ax.axvline(0, color=DARK_GREY, linewidth=0.6, zorder=0)
    names = [literal(name, 44) for name in feature_labels(run.adata, shown)]
    ax.set_yticks(rows, names, fontsize="small")
    ax.set(xlabel=label, ylim=(-0.7, len(shown) - 0.3))
    ax.legend(
        loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, fontsize="small",
        columnspacing=0.8, handletextpad=0.1,
    )  # fmt: skip
    return ax


@public
def pvalues(
    data: Container,
    *,
    bins: int = 20,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Histogram of a run's p-values. True effects pile up near 0; the rest should be flat.

    Parameters
    ----------
    bins
        The number of bars.
    """
    check_number("bins", bins, 1, 1000, whole=True)
    run = read_run(data, key, mod=mod, methods=TESTING_METHODS)
    values = run["pvalue"][~np.isnan(run["pvalue"])]
    ax = axes(ax)
    ax.hist(values, bins=bins, range=(0, 1), color=GREY, edgecolor="white")
    ax.axhline(len(values) / bins, color=DARK_GREY, linestyle="--", label="if nothing differed")
    if "pi0" in run:
        label = f"estimated null share, π₀ = {run['pi0']:.2f}"
        ax.axhline(run["pi0"] * len(values) / bins, color=RED, label=label)
    ax.set(xlabel="p-value", ylabel="Features", xlim=(0, 1))
    ax.set_title(wrapped(run.question))
    ax.margins(y=0.15)
    ax.legend(frameon=False, fontsize="small", loc="upper right")
    return ax


@public
def abundance(
    data: Container,
    feature: str,
    group: str,
    *,
    scale: Literal["relative", "neglog10"] = "relative",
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
        `"neglog10"` adds 1 to every count and shows −log10 of the share, so higher is rarer.
    """
    selection = select(
        data, mod=mod, layer=layer, mask_obs=mask_obs, columns=[group], missing=missing
    )
    if str(feature) not in selection.features:
        raise unknown("feature", feature, selection.features)
    position = selection.features.get_indexer([str(feature)])
    groups = as_factor(selection.obs[group]).cat
    if len(groups.categories) > _MOST_GROUPS:
        raise InputError(
            f"Column {group!r} has {len(groups.categories)} values; a box plot shows at most "
            f"{_MOST_GROUPS} groups. Bin it first, for example with pandas.cut."
        )
    depth, reads = library_sizes(selection), selection.matrix.take(position).dense()[:, 0]
    values, label = reads / depth, "Relative abundance"
    if scale == "neglog10":
        values = -np.log10((reads + 1) / (depth + selection.adata.n_vars))
        label = "−log₁₀ relative abundance (counts + 1)"
    parts = [values[groups.codes == code] for code in range(len(groups.categories))]
    places = np.arange(len(parts))
    ax = axes(ax, (max(4.6, 2 + 0.9 * len(parts)), 4.4))
    ax.boxplot(
        parts,
        positions=places,
        widths=0.55,
        medianprops={"color": "black"},
        flierprops={"markersize": 4, "markeredgecolor": DARK_GREY},
    )
    ax.scatter(places, [part.mean() for part in parts], color=RED, zorder=3, label="mean")
    names = [
        f"{literal(name, 30)}\n(n = {len(part)})"
        for name, part in zip(groups.categories, parts, strict=True)
    ]
    ax.set_xticks(places, names)
    if max(map(len, groups.categories)) > 9:
        ax.set_xticks(places, names, rotation=40, ha="right", rotation_mode="anchor")
    ax.set(xlabel=literal(group), ylabel=label)
    ax.set_title(wrapped(feature_labels(selection.adata, position)[0], 44), fontsize="medium")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return ax


def usual_plots(run: Run) -> list[Plot]:
    """The plots that present any run that tests features one by one."""
    contrasts = range(min(len(run[CONTRAST]), _MOST_CONTRASTS))
    joint = " Significance is for all comparisons together, not this one alone."
    note = joint if len(contrasts) > 1 else ""
    sizes = f"The size of each effect against the evidence for it.{note}"
    smallest = f"The effects with the smallest p-values. Filled points are significant.{note}"
    return [
        *(Plot(volcano, sizes, {"contrast": position}) for position in contrasts),
        *(Plot(effects, smallest, {"contrast": position}) for position in contrasts),
        Plot(pvalues, "All p-values. True effects pile up near 0, and the rest should be level."),
    ]


def _contrast_position(run: Run, contrast: str | int) -> int:
    labels = list(run[CONTRAST])
    if isinstance(contrast, str):
        check_choice("contrast", contrast, labels)
        return labels.index(contrast)
    check_number("contrast", contrast, 0, len(labels) - 1, whole=True)
    return contrast


def _effect_label(run: Run, column: int) -> str:
    return wrapped(f"{run['effect_label']} ({run[CONTRAST][column]})", 56)


def _most_significant(run: Run, effect: Floats, count: int) -> Array:
    pvalue = np.where(np.isnan(effect), np.nan, run["pvalue"])
    return np.argsort(pvalue, kind="stable")[: min(count, np.count_nonzero(~np.isnan(pvalue)))]


def _name_in_margin(ax: "Axes", names: list[str], x: Floats, y: Floats) -> None:
    """Number the points and list their names beside the plot, where long ones cannot overlap."""
    small: dict[str, Any] = {"fontsize": "x-small", "verticalalignment": "center"}
    spacing = min(0.06, 1 / max(len(names), 1))
    ax.autoscale_view()
    to_inches = ax.transData + ax.figure.dpi_scale_trans.inverted()
    markers = np.vstack([np.asarray(dots.get_offsets()) for dots in ax.collections])
    taken = 72 * to_inches.transform(markers)
    for row, name in enumerate(names):
        # Of the spots around its point, a number takes the one farthest from all else.
        spots = 72 * to_inches.transform((x[row], y[row])) + _AROUND
        best = np.argmax(np.linalg.norm(spots[:, None] - taken, axis=2).min(axis=1).round(1))
        taken = np.vstack([taken, spots[best]])
        place = (x[row], y[row]), tuple(_AROUND[best])
        ax.annotate(str(row + 1), *place, textcoords="offset points", ha="center", **small)
        entry = f"{row + 1}  {literal(name, 36)}"
        ax.annotate(entry, (1.03, 0.97 - row * spacing), xycoords="axes fraction", **small)


def _draw_intervals(ax: "Axes", limits: Floats, effect: Floats) -> None:
    finite = np.concatenate([limits[np.isfinite(limits)], effect, [0.0]])
    edges = finite.min() - 0.06 * np.ptp(finite), finite.max() + 0.06 * np.ptp(finite)
    rows = np.arange(len(effect))
    ax.hlines(rows, *np.clip(limits, *edges), color=BLUE, linewidth=1.2)
    for side, edge, marker in zip(limits, edges, "<>", strict=True):
        open_rows = rows[np.isinf(side)]
        ax.scatter(np.full(len(open_rows), edge), open_rows, s=18, marker=marker, color=BLUE)
