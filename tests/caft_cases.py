"""CAFT's reference cases: the R package's values (`r_*`) and the exact minimiser's (`exact_*`)."""

import json
from pathlib import Path

import anndata as ad
import pandas as pd

import omistat as om
from support import public_data

FOLDER = Path(__file__).parent / "caft" / "reference"
SIMULATED = json.loads((FOLDER / "cases.json").read_text())
REAL = ("urt_throat", "crc_species")


def read(name, **options):
    return pd.read_csv(FOLDER / f"{name}.csv.gz", **{"index_col": 0, **options})


def simulated(counts, design=None):
    return ad.AnnData(read(f"{counts}_counts"), obs=read(f"{design or counts}_design"))


def real(name):
    counts, samples = (
        pd.read_csv(public_data(name) / f"{part}.csv.gz", index_col=0)
        for part in ("counts", "samples")
    )
    return ad.AnnData(counts, obs=samples)


def load(name):
    """The data, the case's settings and its expected table."""
    if name in SIMULATED:
        return simulated(SIMULATED[name]["data"]), SIMULATED[name], read(name)
    folder = public_data(name)
    case = json.loads((folder / "caft_case.json").read_text())
    expected = pd.read_csv(folder / "caft_expected.csv.gz", dtype={"taxon": str})
    adata = real(name)
    complete = adata.obs[case["columns"]].notna().all(axis=1)
    return adata[complete].copy(), case, expected.set_index("taxon")


def arguments(case):
    return {
        "test": case["columns"],
        "contrast": case["Gamma"],
        "null": case["b"],
        "min_prevalence": case["filter"],
        "fdr": case["fdr"],
        "regularize": case["regularize"],
        "score": case["score"],
        "correction": case["adjust"],
    }


def table(data, test="group", **options):
    return om.get.caft_df(om.tl.caft(data, test, copy=True, **options))


def assert_same(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-6, atol=1e-7)
