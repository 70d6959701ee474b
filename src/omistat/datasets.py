"""Published example data, downloaded on first use, checked and cached.

The cache is the folder named by `OMISTAT_DATA`, or else `omistat` in the user's cache folder.
"""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arguments import checked
from omistat_containers.errors import InputError, optional_import
from omistat_containers.notes import set_notes
from omistat_containers.readers.newick import newick_text

__all__ = ["chicken_liver", "gvhd", "throat"]

_HOST = "https://raw.githubusercontent.com"
_MIRKAT = "cran/MiRKAT/7458a2346404eb5e6cde863bf2de58a8b9675837"
_SURVBAL = "yinglia/SurvBal/ad1a218d52ba2d363a81d3abefe9423030d06efb"
_FAMT = "cran/FAMT/70dd8d93846df487f2808e6f4697bbb1177ad41a"
_SHA256 = {
    "throat.otu.tab.rda": "995d27c4692ba019e49239b59ab97e70b668561ab192f50913dd4f72c25d7bae",
    "throat.meta.rda": "76bb904b805de456a23977a519844ee96a7d10e9969fec825fcdc5bbb7643d99",
    "throat.tree.rda": "8e77b5390988a0f27b31e69d1e11e5f466dc96e9f595910cf2db69602d118a55",
    "bacteria.RData": "918f29d937ee752ea8fd29ad54fc542259a368413a4f29dd95eef48a572d097d",
    "gvhd.RData": "a42b6bb51230f90656f21efefb8f6c720ef2b9409c67b9eee798bd94116bbde3",
    "expression.rda": "1372577f8dc97dcea4cb508f5483de76575bd01e4d9c37c4df49bcfad0b86039",
    "covariates.rda": "55b32df8fad95c5e3e68111902ac739dd8bb7ef6c198f5d8c8f2412925c7cb24",
    "annotations.rda": "3ec190ea5fe791b882a4b7db2fd9a1136f90f15becabd3975322624e2c110fe6",
}


@checked
def throat(*, antibiotic_users: bool = False, cache: str | Path | None = None) -> AnnData:
    """16S counts of 856 OTUs in the throats of 57 smokers and non-smokers, for CAFT.

    From Charlson et al. (2010), PLoS ONE 5:e15216, as the R package MiRKAT distributes them.

    Parameters
    ----------
    antibiotic_users
        Keep the three people who had taken antibiotics in the previous three months, whom the
        published CAFT example leaves out.
    cache
        The folder that keeps the downloaded files.

    Returns
    -------
    Counts, with their tree in `uns["tree"]`. `obs` has `smoker`, `female` and `antibiotics`
    (0 or 1), `age` and `pack_years`.
    """
    counts = _fetch(_MIRKAT, "throat.otu.tab.rda", cache)
    people = _fetch(_MIRKAT, "throat.meta.rda", cache).loc[counts.index]
    obs = pd.DataFrame(
        {
            "smoker": people["SmokingStatus"] == "Smoker",
            "female": people["Sex"] == "Female",
            "antibiotics": people["AntibioticUsePast3Months_TimeFromAntibioticUsage"] != "None",
            "age": people["Age"],
        }
    ).astype(np.int64)
    obs["pack_years"] = people["PackYears"]
    adata = _counts(counts, obs)
    adata.uns["tree"] = _newick(_fetch(_MIRKAT, "throat.tree.rda", cache))
    return adata if antibiotic_users else adata[adata.obs["antibiotics"] == 0].copy()


@checked
def gvhd(*, cache: str | Path | None = None) -> AnnData:
    """16S counts of 139 gut taxa in 63 recipients of a cell transplant, for SurvBal.

    From Golob et al. (2017), Clin Infect Dis, as the R package SurvBal distributes them.

    Parameters
    ----------
    cache
        The folder that keeps the downloaded files.

    Returns
    -------
    Counts. `obs` has `time` (days) and `event` (1 for graft-versus-host disease, 0 if censored).
    """
    counts = _fetch(_SURVBAL, "bacteria.RData", cache)
    time, event = _fetch(_SURVBAL, "gvhd.RData", cache).to_numpy().astype(np.int64).T
    return _counts(counts, pd.DataFrame({"time": time, "event": event}))


@checked
def chicken_liver(*, cache: str | Path | None = None) -> AnnData:
    """Log expression of 9,893 genes in the livers of 43 chickens, for FAMT.

    From Le Mignon et al. (2009), BMC Genomics 10:575, as the R package FAMT distributes them.

    Parameters
    ----------
    cache
        The folder that keeps the downloaded files.

    Returns
    -------
    Expression. `obs` has `Af` (abdominal fatness), `AfClass`, `Mere` (dam), `Lot` (hatch) and
    `Pds9s` (body weight). `var` has each probe's `Name`, `Length` and place on the array.
    """
    expression = _fetch(_FAMT, "expression.rda", cache)
    chickens = _fetch(_FAMT, "covariates.rda", cache).set_index("ArrayName").loc[expression.columns]
    probes = _fetch(_FAMT, "annotations.rda", cache).set_index("ID")
    values = np.ascontiguousarray(expression.to_numpy(float).T)
    return AnnData(values, _plain(chickens, chickens.index), _plain(probes, probes.index))


def _fetch(repository: str, name: str, cache: str | Path | None) -> Any:
    """The one object in an R data file."""
    pooch = optional_import("pooch", extra="datasets", purpose="om.datasets")
    rdata = optional_import("rdata", extra="datasets", purpose="om.datasets")
    url = f"{_HOST}/{repository}/data/{name}"
    store = pooch.create(
        path=cache or pooch.os_cache("omistat"),
        env=None if cache else "OMISTAT_DATA",
        base_url="",
        registry={name: _SHA256[name]},
        urls={name: url},
    )
    try:
        path = store.fetch(name)
    except (OSError, ValueError) as error:
        cause = (
            "the download differs from the published file"
            if isinstance(error, ValueError)
            else "you may be offline, or unable to write to the cache"
        )
        raise InputError(
            f"Could not get {name}: {cause}. Save {url} in {str(store.abspath)!r} yourself, or "
            "use the simulated data of om.sim, which need no download."
        ) from error
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor")  # plain arrays and lists suffice
        (value,) = rdata.read_rda(path, default_encoding="utf-8").values()
    return value


def _newick(phylo: Mapping[str, Any]) -> str:
    """R's tree numbers its tips from 1, and then its root."""
    children = defaultdict(list)
    for parent, child in phylo["edge"].tolist():
        children[parent].append(child)
    lengths = dict(zip(phylo["edge"][:, 1].tolist(), phylo["edge.length"], strict=True))
    tips = dict(enumerate(phylo["tip.label"].tolist(), start=1))
    return newick_text(len(tips) + 1, children.__getitem__, tips.__getitem__, lengths.get)


def _counts(counts: pd.DataFrame, obs: pd.DataFrame) -> AnnData:
    values = np.ascontiguousarray(counts.to_numpy(np.int64))
    adata = AnnData(values, _plain(obs, counts.index), pd.DataFrame(index=_text(counts.columns)))
    set_notes(adata, units="counts")
    return adata


def _plain(frame: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """Annotations with NumPy numbers and Python text, which every file format can hold."""
    columns = {
        str(name): values.array.rename_categories(_text(values.cat.categories))
        if values.dtype == "category"
        else values.to_numpy(float if values.dtype.kind == "f" else np.int64)
        for name, values in frame.items()
    }
    return pd.DataFrame(columns, index=_text(ids))


def _text(labels: pd.Index) -> pd.Index:
    return pd.Index([str(label) for label in labels], dtype=object)
