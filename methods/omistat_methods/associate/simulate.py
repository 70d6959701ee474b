"""Simulated taxa and metabolites with known links."""

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from omistat_containers.combining import combine
from omistat_containers.errors import check_number, check_size
from omistat_methods.caft.simulate import microbiome
from omistat_methods.common.public import public
from omistat_methods.common.simulation import numbered
from omistat_methods.common.tasks import Rng, generator

_UNDETECTED = -0.8  # in standard deviations: about a fifth of the values


@public
def multiomics(
    n_samples: int = 100,
    n_taxa: int = 60,
    n_metabolites: int = 40,
    *,
    n_links: int = 8,
    correlation: float = 0.7,
    rng: Rng = 0,
) -> MuData:
    """Simulate read counts, and skewed intensities of which some follow a taxon.

    Parameters
    ----------
    n_samples, n_taxa, n_metabolites
        The sizes of the tables.
    n_links
        How many metabolites follow one of the most abundant taxa, alternately up and down.
    correlation
        The strength of each link, on the log scale.

    Returns
    -------
    The modalities `taxa` and `metabolites`, with `group`, `sex` and `age` in `obs`. The truth is in
    the metabolites' `var["source"]`: the taxon followed, or empty. Values below a limit are 0.

    Examples
    --------
    >>> import omistat as om
    >>> om.sim.multiomics(30, 20, 10).shape
    (30, 30)
    """
    check_number("n_metabolites", n_metabolites, 1, whole=True)
    check_number("correlation", correlation, 0, 1)
    random = generator(rng)
    taxa = microbiome(n_samples, n_taxa, n_changed=0, rng=random)
    check_number("n_links", n_links, 0, min(n_taxa, n_metabolites), whole=True)
    check_size("The metabolites", 8 * n_samples * n_metabolites, "Simulate fewer.")

    logs = np.log(taxa.X + 0.5)
    sources = np.argsort(-logs.mean(axis=0))[:n_links]
    ratios = (logs - logs.mean(axis=1, keepdims=True))[:, sources]
    ratios = (ratios - ratios.mean(axis=0)) / ratios.std(axis=0)
    levels = random.normal(size=(n_samples, n_metabolites))
    levels[:, :n_links] *= np.sqrt(1 - correlation**2)
    levels[:, :n_links] += correlation * (-1) ** np.arange(n_links) * ratios
    intensities = np.exp(random.normal(10, 1, n_metabolites) + levels) * (levels > _UNDETECTED)

    truth = [*taxa.var_names[sources], *[""] * (n_metabolites - n_links)]
    var = pd.DataFrame({"source": truth}, numbered("metabolite", n_metabolites), dtype=object)
    samples = taxa.obs[[]]
    tables = {
        "taxa": AnnData(taxa.X, samples, taxa.var[[]]),
        "metabolites": AnnData(intensities, samples, var),
    }
    return combine(tables, metadata=taxa.obs[["group", "sex", "age"]])
