"""Pictures of the p-values, with and without the factors."""

from typing import TYPE_CHECKING

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.errors import check_number
from omistat_containers.runs import FEATURE, Variable
from omistat_containers.selection import Container
from omistat_methods.common.drawing import BLUE, DARK_GREY, GREEN, GREY, RED, axes, wrapped
from omistat_methods.common.feature_tests import PI0, STATUS, is_significant
from omistat_methods.common.public import public
from omistat_methods.famt.results import features as tables
from omistat_methods.famt.testing.reported import Reading
from omistat_methods.famt.tool import variables as v

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
def famt_comparison(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Factor-adjusted against raw p-values, coloured by the tests that find each feature."""
    run = tables.famt_run(data, key, mod)
    tests = v.RAW, v.FACTOR_ADJUSTED
    x, y = (-np.log10(np.maximum(run[test.pvalue], 1e-300)) for test in tests)
    raw, adjusted = (is_significant(run[test.qvalue], run.params["fdr"]) for test in tests)
    ax = axes(ax, (5.6, 5.2))
    for name, shown, colour in [
        ("neither", ~raw & ~adjusted & ~np.isnan(x), GREY),
        ("raw only", raw & ~adjusted, RED),
        ("adjusted only", adjusted & ~raw, BLUE),
        ("both", raw & adjusted, GREEN),
    ]:
        label = f"{name} ({shown.sum():,})"
        ax.plot(x[shown], y[shown], ".", ms=4, color=colour, label=label, rasterized=True)
    ax.axline((0, 0), slope=1, color=DARK_GREY, lw=0.8)
    ax.legend(title=f"Significant at FDR {run.params['fdr']:g}", loc="upper left", markerscale=2)
    ax.set(xlabel="Raw −log₁₀ p", ylabel="Factor-adjusted −log₁₀ p")
    ax.set_title(wrapped(run.question, 52))
    return ax


@public
def famt_rejections(
    data: Container,
    *,
    max_fdr: float = 0.25,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The number of significant features against the q-value cut-off, raw and adjusted.

    Parameters
    ----------
    max_fdr
        The largest cut-off shown.
    """
    check_number("max_fdr", max_fdr, 1e-6, 1)
    run = tables.famt_run(data, key, mod)
    levels = np.linspace(0, max_fdr, 501)
    counts = tables.rejection_counts(run, levels)
    curves = [("raw", "raw", RED), ("factor_adjusted", "factor-adjusted", BLUE)]
    if run[v.REPORTED_TEST] not in (Reading.RAW, Reading.ADJUSTED):
        curves.append(("reported", "reported", GREEN))
    ax = axes(ax)
    for column, label, colour in curves:
        ax.step(levels, counts[column], where="post", color=colour, label=label)
    ax.axvline(run.params["fdr"], color=DARK_GREY, lw=0.8, ls=":")
    ax.set_ylim(bottom=-0.02 * (top := max(ax.get_ylim()[1], 1)), top=top)
    ax.locator_params(axis="y", integer=True)
    ax.legend(frameon=False)
    ax.set(xlabel="q-value cut-off", ylabel="Significant features", title=wrapped(run.question))
    return ax


@public
def famt_pi0(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """How the share of null features was estimated.

    Shows π₀(λ) and its spline or, after `pi0_method="density"`, the p-values' fitted density.
    """
    run = tables.famt_run(data, key, mod)
    ax = axes(ax)
    if v.PVALUE_DENSITY in run:
        pvalues = run[Variable[Floats](run[v.PI0_FROM], FEATURE)][
            run[STATUS] == v.FamtStatus.TESTED
        ]
        ax.hist(pvalues, bins=20, range=(0, 1), density=True, color=GREY)
        ax.set(xlabel="p-value", ylabel="Density", ylim=(0, 1.3 * ax.get_ylim()[1]))
        ax.plot(run[v.PVALUE_GRID], run[v.PVALUE_DENSITY], color=BLUE, label="convex density")
    else:
        ax.plot(run[v.CUTOFF], run[v.PI0_AT_CUTOFF], "o", color=DARK_GREY)
        ax.plot(run[v.CUTOFF], run[v.PI0_SPLINE], color=BLUE, label="smoothing spline")
        ax.set(xlabel="Cut-off λ", ylabel="π₀(λ)")
    ax.axhline(run[PI0], color=RED, ls="--", label=f"π₀ = {run[PI0]:.3f}")
    ax.legend(frameon=False)
    ax.set_title(wrapped(run.question))
    return ax
