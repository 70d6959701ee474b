"""The shares of reference genomes as a table."""

import numpy as np
import pandas as pd

from omistat_containers.runs import read_run
from omistat_containers.selection import Container
from omistat_methods.common.public import public
from omistat_methods.kmer_topics.tool import share_variables as v


@public
def quantify_df(data: Container, *, key: str | None = None, mod: str | None = None) -> pd.DataFrame:
    """The result of `io.quantify_genomes`, with a row for each sample and genome.

    The columns are `sample`, `genome`, `read_share`, `lower`, `upper`, `se`, `cell_share`,
    `cell_lower`, `cell_upper`, `depth`, `identity`, `detected`, `ambiguous` and
    the sample's `unmatched_fraction`.
    """
    run = read_run(data, key, mod=mod, methods=["quantify"])
    adata = run.adata
    return pd.DataFrame(
        {
            "sample": np.repeat(adata.obs_names.to_numpy(object), adata.n_vars),
            "genome": np.tile(adata.var_names.to_numpy(object), adata.n_obs),
            "read_share": np.ravel(adata.X),
            **{name: np.ravel(adata.layers[name]) for name in v.LAYERS if name in adata.layers},
            "ambiguous": np.tile(run[v.AMBIGUOUS], adata.n_obs),
            "unmatched_fraction": np.repeat(run[v.UNMATCHED], adata.n_vars),
        }
    )
