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
from mudata import MuData

from omistat.datasets import files
from omistat_containers.arguments import checked
from omistat_containers.combining import combine
from omistat_containers.errors import optional_import
from omistat_containers.notes import set_notes
from omistat_containers.readers.newick import newick_text

__all__ = ["bee_viruses", "chicken_liver", "geuvadis", "gvhd", "nutrimouse", "throat"]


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
    counts = _r_object(files.MIRKAT, "throat.otu.tab.rda", cache)
    people = _r_object(files.MIRKAT, "throat.meta.rda", cache).loc[counts.index]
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
    adata.uns["tree"] = _newick(_r_object(files.MIRKAT, "throat.tree.rda", cache))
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
    counts = _r_object(files.SURVBAL, "bacteria.RData", cache)
    time, event = _r_object(files.SURVBAL, "gvhd.RData", cache).to_numpy().astype(np.int64).T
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
    expression = _r_object(files.FAMT, "expression.rda", cache)
    chickens = (
        _r_object(files.FAMT, "covariates.rda", cache)
        .set_index("ArrayName")
        .loc[expression.columns]
    )
    probes = _r_object(files.FAMT, "annotations.rda", cache).set_index("ID")
    values = np.ascontiguousarray(expression.to_numpy(float).T)
    return AnnData(values, _plain(chickens, chickens.index), _plain(probes, probes.index))


@checked
def nutrimouse(*, cache: str | Path | None = None) -> MuData:
    """Liver expression of 120 genes and shares of 21 fatty acids in 40 mice, for multi-omics.

    From Martin et al. (2007), Hepatology 45:767, as the Python package mvlearn distributes them.

    Parameters
    ----------
    cache
        The folder that keeps the downloaded files.

    Returns
    -------
    The modalities `genes` (log scale) and `lipids` (percent). `obs` has `genotype` (`wt`, or `ppar`
    for mice that lack PPARα) and `diet` (five oils).
    """
    genes, lipids, diet, genotype = (
        pd.read_csv(files.MVLEARN.fetch(f"{name}.csv", cache), index_col=0).add_prefix(
            "mouse", axis=0
        )
        for name in ("gene", "lipid", "diet", "genotype")
    )
    mice = pd.DataFrame({"genotype": genotype["x"], "diet": diet["x"]})
    return combine({"genes": genes, "lipids": lipids}, metadata=mice)


@checked
def geuvadis(*, cache: str | Path | None = None) -> MuData:
    """Expression of 1,000 genes, with the best cis-eQTL of each, in 360 cell lines, for ASCEND.

    From Lappalainen et al. (2013), Nature 501:506, as the Python package findr distributes them.

    Parameters
    ----------
    cache
        The folder that keeps the downloaded files.

    Returns
    -------
    The modalities `rna` and `snps` (0, 1 or 2), in the same order: `WDR97_eqtl` is the marker of
    `WDR97`. The source gives no positions.
    """
    lines = [f"line{i + 1}" for i in range(360)]
    rna, snps = (
        np.fromfile(files.FINDR.fetch(name, cache), dtype).reshape(-1, len(lines)).T
        for name, dtype in (("dt.dat", "<f4"), ("dgt.dat", "u1"))
    )
    genes = files.FINDR.fetch("namest.txt", cache).read_text("ascii").split()[: rna.shape[1]]
    markers = pd.DataFrame(snps, lines, genes).add_suffix("_eqtl")
    return combine({"snps": markers, "rna": pd.DataFrame(rna, lines, genes)})


@checked
def bee_viruses(*, cache: str | Path | None = None) -> tuple[Path, list[Path]]:
    """100,000 reads from infected honey bees, and four related viral genomes, for k-mers.

    From Moore et al. (2011), J Gen Virol 92:156 (run SRR059298), as Debian's package of GASiC
    distributes them.

    Parameters
    ----------
    cache
        The folder that keeps the downloaded files.

    Returns
    -------
    The FASTQ file, and the FASTA files of deformed wing virus, Varroa destructor virus 1 and two of
    their recombinants.
    """
    reads, *genomes = (files.GASIC.fetch(name, cache) for name in files.GASIC.sha256)
    return reads, genomes


def _r_object(source: files.Published, name: str, cache: str | Path | None) -> Any:
    """The one object in an R data file."""
    rdata = optional_import("rdata", extra="datasets", purpose="Example data")
    path = source.fetch(name, cache)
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
