"""The forest plot of a pooled run, and what its report shows."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from omistat_containers.errors import InputError, unknown
from omistat_containers.messages import Argument
from omistat_containers.runs import Run, read_run
from omistat_containers.selection import Container
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common import feature_tests as tests
from omistat_methods.common.contrasts import CONTRASTS, EFFECT_LABEL
from omistat_methods.common.drawing import BLUE, DARK_GREY, RED, axes, literal, wrapped
from omistat_methods.common.method import Contents, Plot
from omistat_methods.common.plots import usual_plots
from omistat_methods.common.pooling import variables as v
from omistat_methods.common.pooling.random_effects import Z_95
from omistat_methods.common.pooling.results import POOLED_LEGEND, pooled_table
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
def forest(
    data: Container,
    feature: str | None = None,
    *,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """One feature's effect in each cohort and pooled, for a CAFT or FAMT run with `cohort`.

    A square's area shows the cohort's weight; lines and the diamond span 95% intervals.

    Parameters
    ----------
    feature
        The feature's id. By default the one with the smallest p-value.
    """
    run = read_run(data, key, mod=mod, methods=tests.TESTING_METHODS, label=label)
    if not v.is_pooled(run):
        raise InputError(
            f"The run {run.key!r} pools no cohorts.",
            ("Run the analysis with ", Argument("cohort"), "."),
        )
    table = pooled_table(run)
    at = _position(table, feature)
    pooled, effects, se = table.iloc[at], run[v.COHORT_EFFECT][at], run[v.COHORT_SE][at]
    rows = np.arange(len(effects))
    ax = axes(ax, (7.0, 2.2 + 0.3 * len(rows)))
    weights = 1 / (se**2 + np.nan_to_num(pooled["tau"]) ** 2)
    ax.hlines(rows, effects - Z_95 * se, effects + Z_95 * se, color=BLUE, linewidth=1.2)
    areas = 110 * weights / np.nanmax(weights, initial=1e-300)
    ax.scatter(effects, rows, s=areas, marker="s", color=BLUE, linewidths=0)
    names = [
        f"{literal(name, 30)} ({'not tested' if np.isnan(effect) else f'n = {size:,}'})"
        for name, size, effect in zip(run[v.COHORT], run[v.COHORT_SIZE], effects, strict=True)
    ]
    last, title = len(rows) + 0.3, feature_labels(run.adata, np.array([at]), run.label)[0]
    if pooled["n_cohorts"] > 1:
        lower, upper = pooled["lower"], pooled["upper"]
        mean = (lower + upper) / 2
        ax.fill([lower, mean, upper, mean], last + np.array([0, 0.3, 0, -0.3]), color=RED)
        title += (
            f"\n{mean:.3g} ({lower:.3g} to {upper:.3g}), q = {pooled['qvalue']:.2g}, "
            f"I² = {pooled['i2']:.0%}"
        )
    ax.axvline(0, color=DARK_GREY, linewidth=0.6, zorder=0)
    ax.set_yticks([*rows, last], [*names, "Pooled"], fontsize="small")
    ax.set(ylim=(last + 0.7, -0.7), xlabel=wrapped(f"{run[EFFECT_LABEL]}\n{run[CONTRASTS][0]}"))
    ax.set_title(wrapped(title, 56), fontsize="medium")
    return ax


def pooled_contents(run: Run) -> Contents:
    """What the report shows of a pooled run."""
    table = pooled_table(run)
    plots = [*usual_plots(run), Plot(forest, "The strongest feature, in each cohort and pooled.")]
    legend = f"A row per feature. {POOLED_LEGEND} {tests.LEGEND}"
    return Contents(table, legend, plots, table["pvalue"])


def _position(table: pd.DataFrame, feature: str | None) -> int:
    if feature is None:
        return int(np.argsort(table["pvalue"].to_numpy(), kind="stable")[0])
    if feature not in table.index:
        raise unknown("feature", feature, table.index)
    return int(table.index.get_indexer([feature])[0])
