"""`get.mirkat_df`."""

import pandas as pd

from omistat_containers.runs import read_run
from omistat_containers.selection import Container
from omistat_methods.common.public import public
from omistat_methods.mirkat.tool import variables as v


@public
def mirkat_df(data: Container, *, key: str | None = None, mod: str | None = None) -> pd.DataFrame:
    """A row per kernel of a community test.

    `r2` is the share of the variance between samples that the tested variable explains beyond the
    covariates, and `pseudo_f` its ratio to the residual variance, both as in vegan's `adonis2`.
    `pvalue` is the kernel's own; the omnibus over all of them is `uns[key]["pvalue"]`.
    """
    run = read_run(data, key, mod=mod, methods=[v.METHOD])
    table = run.frame(v.KERNEL.name, [v.KERNEL_SHARE, v.KERNEL_PSEUDO_F, v.KERNEL_PVALUE])
    return table.rename(columns=lambda name: name.removeprefix("kernel_"))
