"""Pictures of the hidden factors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.design import as_factor
from omistat_containers.errors import InputError, check_number
from omistat_containers.messages import Argument
from omistat_containers.runs import Run, Variable
from omistat_containers.selection import Container, obs_column
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.drawing import (
    BLUE,
    DARK_GREY,
    GREY,
    PALETTE,
    RED,
    axes,
    literal,
    wrapped,
)
from omistat_methods.common.public import public
from omistat_methods.famt.results.features import famt_run
from omistat_methods.famt.tool import variables as v

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKERS = "os^Dv"
_LABELS_PER_SIDE = 4


@public
def famt_criterion(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The evidence for the number of factors.

    Shows the residuals' eigenvalues and the threshold for noise or, in published mode, the
    variance inflation criterion.
    """
    run = famt_run(data, key, mod)
    q = run[v.N_FACTORS]
    if v.CRITERION in run and not len(run[v.CRITERION]):
        raise InputError(
            "This run did not choose the number of factors.",
            ("Run it without ", Argument("n_factors", bare=True), "."),
        )
    ax = axes(ax)
    if v.CRITERION in run:
        ax.plot(run[v.CRITERION], "o-", color=GREY)
        ax.plot(q, run[v.CRITERION][q], "o", color=BLUE, ms=9, label=f"chosen: {q}")
        ax.set(xlabel="Number of factors", ylabel="Variance inflation criterion")
    else:
        values = run[v.EIGENVALUES][: max(20, 2 * q)]
        ranks = np.arange(1, len(values) + 1)
        ax.plot(ranks, values, "o-", color=GREY)
        ax.plot(ranks[:q], values[:q], "o", color=BLUE, label=f"factors: {q}")
        ax.axhline(run[v.EIGENVALUE_THRESHOLD], color=RED, ls="--", label="limit of noise")
        ax.set(xlabel="Component", ylabel="Eigenvalue of the residual correlations")
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False)
    return ax


@public
def famt_loadings(
    data: Container,
    *,
    factors: Sequence[int] | None = None,
    share: float = 0.01,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The features' loadings in the unit circle, with the longest marked and a few named.

    Parameters
    ----------
    factors
        The two factors to show, counted from 1. By default the first two.
    share
        The share of features to mark.
    """
    check_number("share", share, 0, 1)
    run = famt_run(data, key, mod, label)
    points, labels = _plane(run, v.LOADINGS, factors)
    lengths = np.nan_to_num(np.sum(points**2, axis=1))
    top = np.argsort(-lengths)[: int(np.ceil(share * np.count_nonzero(lengths)))]
    ax = axes(ax, (8, 5))
    angles = np.linspace(0, 2 * np.pi, 200)
    ax.plot(np.cos(angles), np.sin(angles), color=DARK_GREY, lw=0.8)
    ax.plot(*points.T, ".", ms=2, color=GREY, rasterized=True)
    ax.plot(*points[top].T, ".", color=BLUE)
    for side, alignment in ((-1, "right"), (1, "left")):
        named = top[side * points[top, 0] > 0][:_LABELS_PER_SIDE]
        named = named[np.argsort(points[named, 1])]
        heights = 0.45 * (np.arange(len(named)) - (len(named) - 1) / 2)
        names = feature_labels(run.adata, named, run.label)
        for j, y, name in zip(named, heights, names, strict=True):
            line = {"arrowstyle": "-", "color": DARK_GREY, "lw": 0.5, "relpos": (side < 0, 0.5)}
            place, text = (1.05 * side, y), literal(name, 20)
            ax.annotate(text, points[j], place, ha=alignment, size=8, arrowprops=line)
    ax.set(xlabel=labels[0], ylabel=labels[1], xlim=(-1.9, 1.9), aspect="equal")
    ax.set(xticks=np.linspace(-1, 1, 5), yticks=np.linspace(-1, 1, 5))
    ax.set_title(f"Loadings, with the longest {100 * share:g}% marked")
    return ax


@public
def famt_scores(
    data: Container,
    color: str | None = None,
    *,
    factors: Sequence[int] | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The samples' factor scores, coloured by a metadata column.

    Parameters
    ----------
    color
        The metadata (`obs`) column. By default the tested one.
    factors
        The two factors to show, counted from 1. By default the first two.
    """
    run = famt_run(data, key, mod)
    points, labels = _plane(run, v.SCORES, factors)
    if run[v.N_FACTORS] == 1:
        points[:, 1], labels[1] = np.arange(len(points)) + 1, "sample number"
    color = tested_column(run) if color is None else color
    column = None if color is None else obs_column(data, run.mod, color)
    known = np.zeros(len(points), bool) if column is None else column.notna().to_numpy()
    used = ~np.isnan(points[:, 0])
    numeric = column is not None and column.dtype.kind in "iuf"
    groups = None if column is None or numeric else as_factor(column[used])
    if groups is not None and len(groups.cat.categories) > len(PALETTE) * len(_MARKERS):
        raise InputError(f"Column {color!r} has too many levels to colour.", "Choose another.")
    ax = axes(ax)
    ax.plot(*points[~known].T, "o", color=GREY)
    if groups is not None:
        levels = groups.cat.categories
        handles = [
            ax.scatter(
                *points[used][groups.cat.codes == i].T,
                color=PALETTE[i % len(PALETTE)],
                marker=_MARKERS[i // len(PALETTE)],
            )
            for i in range(len(levels))
        ]
        names = [literal(level, 24) for level in levels]
        ax.legend(handles, names, title=literal(color, 24), loc="upper left", bbox_to_anchor=(1, 1))
    elif column is not None:
        dots = ax.scatter(points[known, 0], points[known, 1], c=column[known].to_numpy(float))
        ax.figure.colorbar(dots, ax=ax, label=wrapped(color, 44))
    ax.set(xlabel=labels[0], ylabel=labels[1], title="Factor scores")
    return ax


def tested_column(run: Run) -> str | None:
    """The first metadata column that was tested, unless that was the mean or a formula's term."""
    return next((name for name in run[v.TESTED_COLUMN] if name in run[v.MODEL_COLUMN]), None)


def _plane(
    run: Run, name: Variable[Floats], factors: Sequence[int] | None
) -> tuple[Floats, list[str]]:
    """Two columns of the scores or loadings, and their labels. A lone factor lies along x."""
    q = run[v.N_FACTORS]
    if q == 0:
        raise InputError(f"The run has no factors, so there are no {name.name} to draw.")
    if factors is not None and np.shape(factors) != (2,):
        raise InputError(
            (Argument("factors", bare=True), f" must be two numbers, not {factors!r}.")
        )
    chosen = [1, 2][:q] if factors is None else list(factors)
    for k in chosen:
        check_number("factors", k, 1, q, whole=True)
    points, labels = np.zeros((len(run[name]), 2)), ["", ""]
    for axis, k in enumerate(chosen):
        points[:, axis] = run[name][:, k - 1]
        labels[axis] = f"factor {k} ({run[v.VARIANCE_SHARE][k - 1]:.0%} of residual variance)"
    return points, labels
