import json
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_containers.outcome import build_outcome
from omistat_methods.survbal.hazards.regression import Regression
from support import public_data

REFERENCE = Path(__file__).parent / "reference"


class Case:
    """A folder of inputs and R's outputs."""

    def __init__(self, name):
        self.folder = public_data("gvhd_survbal") if name == "gvhd" else REFERENCE / name

    def table(self, name, **options):
        return pd.read_csv(next(self.folder.glob(f"{name}.csv*")), **options)

    def json(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    def adata(self):
        return ad.AnnData(self.table("counts", index_col=0), obs=self.table("samples", index_col=0))


@pytest.fixture
def case():
    return Case


@pytest.fixture
def search():
    """Run the search alone, unless told otherwise, and return the object."""

    def run(data, time="time", event="event", **options):
        alone = {"n_permutations": 0, "cv": 0, "community_test": False, "n_jobs": 1}
        om.tl.survbal(data, time, event, **alone | options)
        return data

    return run


@pytest.fixture
def cohort():
    return om.sim.survival(90, 14, effect=1.2, rng=1)


@pytest.fixture
def problem():
    """Make a regression on age, and log abundances."""

    def make(model, n, p, seed, effect=0.8):
        adata = om.sim.survival(n, p, effect=effect, competing=0.3, depth=300, rng=seed)
        outcome = build_outcome(adata.obs, "time", "event", event_value=1)
        return Regression(model, outcome, adata.obs[["age"]].to_numpy()), np.log(adata.X + 0.5)

    return make
