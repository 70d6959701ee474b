"""`pl.mirkat_shares`."""

from typing import TYPE_CHECKING

import numpy as np

from omistat_containers.runs import read_run
from omistat_containers.selection import Container
from omistat_methods.common.drawing import BLUE, axes, literal, wrapped
from omistat_methods.common.public import public
from omistat_methods.mirkat.results.wording import kernel_titles
from omistat_methods.mirkat.tool import variables as v

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@public
def mirkat_shares(
    data: Container, *, key: str | None = None, mod: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The share of variance that the tested variable explains in each kernel, with its p-value."""
    run = read_run(data, key, mod=mod, methods=[v.METHOD])
    rows = np.arange(len(run[v.KERNEL]))
    ax = axes(ax, (6.4, 1.5 + 0.4 * len(rows)))
    bars = ax.barh(rows, 100 * run[v.KERNEL_SHARE], height=0.6, color=BLUE)
    ax.bar_label(bars, [f"p = {p:.3g}" for p in run[v.KERNEL_PVALUE]], padding=4, fontsize="small")
    ax.set_yticks(rows, [literal(name, 30) for name in kernel_titles(run)])
    ax.margins(x=0.2)
    ax.set(xlabel="Variance explained (%)", ylim=(len(rows) - 0.4, -0.6))
    ax.set_title(
        wrapped(f"{run.question}\nomnibus p = {run[v.OMNIBUS]:.3g}", 56), fontsize="medium"
    )
    return ax
