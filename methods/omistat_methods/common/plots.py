"""Plots that serve every method that tests features one by one."""

from typing import TYPE_CHECKING, Any

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.errors import check_number
from omistat_containers.runs import Run, read_run
from omistat_containers.selection import Container
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.contrasts import (
    EFFECT_LABEL,
    ContrastChoice,
    StoredContrast,
    direction,
    n_main_contrasts,
    read_contrast,
)
from omistat_methods.common.drawing import BLUE, DARK_GREY, GREY, RED, axes, literal, wrapped
from omistat_methods.common.feature_tests import PI0, PVALUE, STATUS, TESTING_METHODS
from omistat_methods.common.method import Plot
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CONTRASTS = 3
_RASTER_POINTS = 5000
_ANGLES = np.arange(12) * np.pi / 6
_AROUND = 8 * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])  # in points


@public
def volcano(
    data: Container,
    *,
    contrast: ContrastChoice = 0,
    n_labels: int = 8,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Effect against p-value, for a CAFT or FAMT run.

    Parameters
    ----------
    contrast
        Which effect to show if the run has several: its label, its position, or
        `(column, level, other level)`.
    n_labels
        How many of the most significant features to name.
    """
    check_number("n_labels", n_labels, 0, whole=True)
    run = read_run(data, key, mod=mod, methods=TESTING_METHODS, label=label)
    chosen = read_contrast(run, contrast)
    effect, significant, fdr = chosen.effect, chosen.significant, run.params["fdr"]
    height = -np.log10(np.maximum(chosen.pvalue, 1e-300))
    order = chosen.ranked()
    named = order[significant[order]][:n_labels]
    ax = axes(ax, (7.6 if len(named) else 6.4, 4.6))
    for shown, colour, marker, group in (
        (~significant & ~np.isnan(height + effect), GREY, "o", "not significant"),
        (significant & (effect >= 0), RED, "^", f"higher, q ≤ {fdr:g}"),
        (significant & (effect < 0), BLUE, "v", f"lower, q ≤ {fdr:g}"),
    ):
        ax.scatter(
            effect[shown],
            height[shown],
            s=14 if colour == GREY else 26,
            color=colour,
            marker=marker,
            linewidths=0,
            rasterized=shown.sum() > _RASTER_POINTS,
            label=f"{group} ({shown.sum():,})",
        )
    ax.axvline(0, color=DARK_GREY, linewidth=0.6, zorder=0)
    joint = " of the joint test" if chosen.is_joint else ""
    ax.set(xlabel=_effect_label(chosen), ylabel=f"−log₁₀ p-value{joint}")
    ax.set_ylim(bottom=0)
    _name_in_margin(ax, feature_labels(run.adata, named, label), effect[named], height[named])
    ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize="small",
        columnspacing=0.8, handletextpad=0.1, borderaxespad=0.2,
    )  # fmt: skip
    return ax


@public
def effects(
    data: Container,
    *,
    contrast: ContrastChoice = 0,
    n_features: int = 20,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The effects with the smallest p-values, with 95% intervals if the run has them.

    Significant ones are chosen first. An arrow marks an interval without a limit on that side.

    Parameters
    ----------
    contrast
        Which effect to show if the run has several: its label, its position, or
        `(column, level, other level)`.
    n_features
        How many features to show.
    """
    check_number("n_features", n_features, 1, 500, whole=True)
    run = read_run(data, key, mod=mod, methods=TESTING_METHODS, label=label)
    chosen = read_contrast(run, contrast)
    shown = chosen.ranked()[:n_features]
    shown = shown[np.argsort(chosen.effect[shown], kind="stable")]
    effect, significant = chosen.effect[shown], chosen.significant[shown]
    rows = np.arange(len(shown))
    ax = axes(ax, (7.2, 1.8 + 0.24 * len(shown)))
    axis_label = _effect_label(chosen)
    if chosen.limits is not None:
        _draw_intervals(ax, chosen.limits[:, shown], effect)
        axis_label += "\nwith 95% confidence interval"
    fdr = run.params["fdr"]
    for part, face, name in ((significant, BLUE, "≤"), (~significant, "white", ">")):
        style: dict[str, Any] = {"facecolors": face, "edgecolors": BLUE, "zorder": 3}
        ax.scatter(effect[part], rows[part], s=28, label=f"q {name} {fdr:g}", **style)
    if (bound := run[STATUS][shown] == "absent_in_group").any():
        ring: dict[str, Any] = {"marker": "D", "facecolors": "none", "edgecolors": RED}
        ax.scatter(effect[bound], rows[bound], s=70, label="absent from a group: a bound", **ring)
    ax.axvline(0, color=DARK_GREY, linewidth=0.6, zorder=0)
    names = [literal(name, 44) for name in feature_labels(run.adata, shown, label)]
    ax.set_yticks(rows, names, fontsize="small")
    ax.set(xlabel=axis_label, ylim=(-0.7, len(shown) - 0.3))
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
    contrast: ContrastChoice | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Histogram of a run's p-values. True effects pile up near 0; the rest should be flat.

    Parameters
    ----------
    bins
        The number of bars.
    contrast
        One of several effects, to show its own p-values instead of the joint test's.
    """
    check_number("bins", bins, 1, 1000, whole=True)
    run = read_run(data, key, mod=mod, methods=TESTING_METHODS)
    chosen = None if contrast is None else read_contrast(run, contrast)
    values = run[PVALUE] if chosen is None else chosen.pvalue
    values = values[~np.isnan(values)]
    ax = axes(ax)
    ax.hist(values, bins=bins, range=(0, 1), color=GREY, edgecolor="white")
    ax.axhline(len(values) / bins, color=DARK_GREY, linestyle="--", label="if nothing differed")
    if PI0 in run and chosen is None:
        label = f"estimated null share, π₀ = {run[PI0]:.2f}"
        ax.axhline(run[PI0] * len(values) / bins, color=RED, label=label)
    ax.set(xlabel="p-value", ylabel="Features", xlim=(0, 1))
    ax.set_title(wrapped(run.question if chosen is None else chosen.label))
    ax.margins(y=0.15)
    ax.legend(frameon=False, fontsize="small", loc="upper right")
    return ax


def usual_plots(run: Run, pair: str | None = None) -> list[Plot]:
    """The plots that present a run that tests features one by one, or one of its contrasts."""
    contrasts = [pair] if pair else range(min(n_main_contrasts(run), _MOST_CONTRASTS))
    joint = " Significance is for all comparisons together, not this one alone."
    note = joint if read_contrast(run).is_joint else ""
    sizes = f"The size of each effect against the evidence for it.{note}"
    smallest = f"The effects with the smallest p-values. Filled points are significant.{note}"
    spread = "All p-values. True effects pile up near 0, and the rest should be about level."
    return [
        *(Plot(volcano, sizes, {"contrast": contrast}) for contrast in contrasts),
        *(Plot(effects, smallest, {"contrast": contrast}) for contrast in contrasts),
        Plot(pvalues, spread, {"contrast": pair} if pair else {}),
    ]


def _effect_label(contrast: StoredContrast) -> str:
    text, meaning = contrast.run[EFFECT_LABEL], direction(contrast.label, True)
    gloss = "" if meaning == "positive" else f"\npositive: {meaning}"
    return wrapped(f"{text} ({contrast.label}){gloss}", 56)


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
