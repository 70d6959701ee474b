import warnings
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import omistat as om


@pytest.fixture(scope="session")
def reference():
    return Path(__file__).parent / "reference"


@pytest.fixture(scope="session")
def l1():
    def mean_error(estimate, truth):
        """The mean L1 distance between samples' shares, with topics matched one to one."""
        costs = np.abs(np.asarray(estimate)[:, :, None] - np.asarray(truth)[:, None]).mean(axis=0)
        assert costs.shape[0] == costs.shape[1]
        return costs[linear_sum_assignment(costs)].sum()

    return mean_error


@pytest.fixture(scope="session")
def _kmers(reference):
    adata = ad.AnnData(pd.read_csv(reference / "counts.csv.gz", index_col=0))
    adata.obsm["truth"] = pd.read_csv(reference / "true_read_share.csv", index_col=0)
    return adata


@pytest.fixture
def kmers(_kmers):
    """48 samples of 12 related genomes: k = 21, scaled = 20."""
    return _kmers.copy()


@pytest.fixture(scope="session")
def genome_fit(_kmers):
    return om.tl.topics(_kmers, copy=True)


@pytest.fixture(scope="session")
def simulate_taxa():
    def simulate(n_topics=3, n_samples=40, n_taxa=120, depth=3000, shape=None, seed=0):
        rng = np.random.default_rng(seed)
        shares = rng.dirichlet([0.3] * n_topics, n_samples)
        means = shares @ rng.dirichlet([0.1] * n_taxa, n_topics)
        if shape:
            means *= rng.gamma(shape, size=means.shape)
        adata = ad.AnnData(rng.multinomial(depth, means / means.sum(axis=1, keepdims=True)))
        adata.obs_names = [f"s{i}" for i in range(n_samples)]
        adata.var_names = [f"otu{i}" for i in range(n_taxa)]
        adata.obsm["truth"] = shares
        return adata

    return simulate


@pytest.fixture
def taxa(simulate_taxa):
    return simulate_taxa()


@pytest.fixture
def shallow_genomes():
    """For tests in which the warning about shallow genomes is beside the point."""
    warnings.filterwarnings("ignore", "The words of")
