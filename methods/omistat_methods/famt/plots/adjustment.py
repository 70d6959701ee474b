"""Pictures of the data before and after the factors are removed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy

from omistat_containers.arrays import Floats, Ints
from omistat_containers.design import as_factor
from omistat_containers.errors import InputError, check_number, unknown
from omistat_containers.runs import Run
from omistat_containers.selection import Container, obs_column, select
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.drawing import BLUE, GREY, axes, literal, wrapped
from omistat_methods.common.feature_tests import PVALUE, SIGNIFICANT, STATUS
from omistat_methods.common.public import public
from omistat_methods.famt.model.scaled import logs_with_gaps
from omistat_methods.famt.plots.factors import tested_column
from omistat_methods.famt.results.features import famt_run
from omistat_methods.famt.tool import variables as v
from omistat_methods.preprocessing.scale import Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED_ROWS = 60
_VALUES = {"counts": "log₂ normalised count", "log": "log₂ value", "as_is": "Value"}
_NOTHING_LEFT = "None of the tested features is left.", "Plot the object before slicing it."


@dataclass(frozen=True)
class _AlongTheTest:
    """The run's samples along the tested variable, which `x` codes if it has `levels`."""

    observed: Floats
    adjusted: Floats
    x: Floats
    levels: list[str]
    label: str


@public
def famt_feature(
    data: Container,
    feature: str | None = None,
    *,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """One feature against the tested variable, before and after the factors are removed.

    Parameters
    ----------
    feature
        Its id. By default the feature with the smallest p-value.
    """
    run = famt_run(data, key, mod, label)
    names = run.adata.var_names
    if feature is not None and feature not in names:
        raise unknown("feature", feature, names)
    if names.empty:
        raise InputError(*_NOTHING_LEFT)
    j = np.argsort(run[PVALUE])[0] if feature is None else names.get_loc(feature)
    if run[STATUS][j] != v.FamtStatus.TESTED:
        raise InputError(f"{names[j]!r} was not tested ({run[STATUS][j]}).", "Choose another.")
    samples = _samples(data, run, np.array([j]))
    jitter = np.random.default_rng(0).uniform(-0.09, 0.09, len(samples.x))
    ax = axes(ax)
    for values, shift, colour, text in [
        (samples.observed, -0.18, GREY, f"observed (p = {run[v.RAW.pvalue][j]:.2g})"),
        (samples.adjusted, 0.18, BLUE, f"adjusted (p = {run[v.FACTOR_ADJUSTED.pvalue][j]:.2g})"),
    ]:
        x = samples.x + (shift + jitter if samples.levels else 0)
        ax.plot(x, values[:, 0], "o", ms=4, color=colour, label=text)
        for i in range(len(samples.levels)):
            if len(seen := values[(samples.x == i) & ~np.isnan(values[:, 0])]):
                ax.hlines(seen.mean(), i + shift - 0.13, i + shift + 0.13, "black")
    if samples.levels:
        tilt = 90 if sum(map(len, samples.levels)) > 56 else 0
        ax.set_xticks(range(len(samples.levels)), samples.levels, rotation=tilt)
        ax.set_xlim(-0.5, len(samples.levels) - 0.5)
    ax.margins(y=0.15)
    ax.legend(frameon=False, ncols=2, loc="upper center")
    title = wrapped(feature_labels(run.adata, np.array([j]), run.label)[0])
    ax.set(xlabel=samples.label, ylabel=_VALUES[v.scale_of(run)], title=title)
    return ax


@public
def famt_heatmap(
    data: Container,
    *,
    n_features: int = 50,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Paired heat maps of the significant features, observed and with the factors removed.

    Samples are ordered by the tested variable, and features are clustered. If fewer than two are
    significant, those with the smallest p-values are shown.

    Parameters
    ----------
    n_features
        The most features to show, by increasing p-value.
    """
    check_number("n_features", n_features, 1, 5000, whole=True)
    run = famt_run(data, key, mod, label)
    any_found = run[SIGNIFICANT].sum() > 1
    eligible = run[SIGNIFICANT] if any_found else run[STATUS] == v.FamtStatus.TESTED
    if not eligible.any():
        raise InputError(*_NOTHING_LEFT)
    top = np.sort(np.argsort(np.where(eligible, run[PVALUE], 2))[: min(n_features, eligible.sum())])
    samples = _samples(data, run, top)
    order, n = np.argsort(samples.x, kind="stable"), len(samples.x)
    observed, adjusted = (
        ((values - np.nanmean(values, axis=0)) / (np.nanstd(values, axis=0) + 1e-300))[order].T
        for values in (samples.observed, samples.adjusted)
    )
    hierarchy, filled = scipy.cluster.hierarchy, np.nan_to_num(adjusted)
    rows = hierarchy.leaves_list(hierarchy.ward(filled)) if len(top) > 1 else np.arange(1)
    ax = axes(ax, (9, 3 + 0.1 * min(len(top), _MOST_NAMED_ROWS)))
    offset = n + max(1, n // 20)
    cells = np.hstack([observed, np.full((len(top), offset - n), np.nan), adjusted])[rows]
    image = ax.imshow(cells, cmap="RdBu_r", vmin=-3, vmax=3, aspect="auto", interpolation="nearest")
    if np.isnan(observed).any():
        ax.set_facecolor(GREY)  # so that a gap differs from an average value
    ax.figure.colorbar(image, ax=ax, label="Standard deviations from the mean", shrink=0.6)
    ends = np.cumsum(np.bincount(samples.x.astype(int))) if samples.levels else np.empty(0)
    middles = ends - np.diff(ends, prepend=0) / 2 - 0.5
    for end in [*ends[:-1], *(ends[:-1] + offset)]:
        ax.axvline(end - 0.5, color="black", lw=0.8)
    tilt = 90 if sum(map(len, samples.levels)) > 24 else 0
    ax.set_xticks([*middles, *(middles + offset)], 2 * samples.levels, rotation=tilt)
    names = feature_labels(run.adata, top[rows], run.label) if len(top) <= _MOST_NAMED_ROWS else []
    ax.set_yticks(range(len(names)), [literal(name, 32) for name in names], size=7)
    halves = ax.secondary_xaxis("top")
    halves.set_xticks([n / 2, offset + n / 2], ["observed", "factors removed"])
    halves.tick_params(length=0)
    halves.spines["top"].set_visible(False)
    ax.spines[:].set_visible(False)
    ax.set_xlabel(f"Samples, by {samples.label}" if samples.label else "Samples")
    shown = f"{len(top):,} of {run[SIGNIFICANT].sum():,} significant features"
    ax.set_title(shown if any_found else f"The {len(top):,} features with the smallest p-values")
    return ax


def _samples(data: Container, run: Run, features: Ints) -> _AlongTheTest:
    used = np.flatnonzero(run.adata.obs_names.isin(run.samples))
    matrix = select(data, mod=run.mod, layer=run.params["layer"]).matrix
    sizes = None
    if v.SIZE_FACTOR in run:
        sizes = run[v.SIZE_FACTOR][run.samples.get_indexer(run.adata.obs_names[used])]
    observed = logs_with_gaps(Scale(v.scale_of(run), sizes), matrix.take(features).dense()[used])
    factors = run[v.SCORES][used] @ run[v.LOADINGS][features].T * run[v.FEATURE_SCALE][features]
    name = tested_column(run)
    column = (
        pd.Series([""] * len(used)) if name is None else obs_column(data, run.mod, name).iloc[used]
    )
    if column.dtype.kind in "iuf" and column.nunique() > 2:
        x, levels = column.to_numpy(float), []
    else:
        groups = as_factor(column)
        x, levels = groups.cat.codes.to_numpy(float), list(groups.cat.categories)
    names = [literal(level, 24) for level in levels]
    return _AlongTheTest(observed, observed - factors, x, names, wrapped(name or ""))
