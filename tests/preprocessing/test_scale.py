"""Which scale a table is put on."""

from pathlib import Path

import anndata as ad
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import omistat as om
from omistat_containers.selection import select
from omistat_methods.preprocessing.scale import Scale, choose_scale

RANDOM = np.random.default_rng(0)
DEPTHS = RANDOM.uniform(0.5, 2, (12, 1))
LEVELS = RANDOM.lognormal(4, 2, 1500) * RANDOM.lognormal(0, 0.2, (12, 1500))
COUNTS = RANDOM.poisson(DEPTHS * LEVELS)
TPM = 1e6 * LEVELS / LEVELS.sum(axis=1, keepdims=True)
LOST = RANDOM.random(LEVELS.shape) < 0.2
SHALLOW = np.random.default_rng(1).poisson(LEVELS**0.7 / 50)
TABLES = {
    "counts": (COUNTS, "counts"),
    "sparse counts": (sparse.csr_matrix(COUNTS), "counts"),
    "counts with gaps": (np.where(LOST, np.nan, COUNTS), "counts"),
    "salmon": (COUNTS + LOST * RANDOM.random(LOST.shape), "counts"),
    "length-scaled": (COUNTS * RANDOM.uniform(0.9, 1.1, LOST.shape), "counts"),
    "abundant genes": (RANDOM.gamma(5, 46, (12, 60)), "counts"),
    "deep, abundant genes": (1.01 * DEPTHS * (2000 + 20 * LEVELS), "counts"),
    "filtered TPM": (TPM[:, ::2], "log"),
    "filtered FPKM": ((DEPTHS * LEVELS / 20)[:, LEVELS.min(axis=0) > 40], "log"),
    "shallow proportions": (SHALLOW / SHALLOW.sum(axis=1, keepdims=True), "log"),
    "median-scaled": (RANDOM.lognormal(0, 0.7, (40, 300)), "log"),
    "TPM": (TPM, "log"),
    "FPKM": (TPM * RANDOM.uniform(0.02, 0.03, (12, 1)), "log"),
    "proportions": (TPM / 1e6, "log"),
    "peak areas": (1e4 * DEPTHS * LEVELS, "log"),
    "MaxQuant": (np.rint(1e5 * LEVELS) * ~LOST, "log"),
    "gaps": (np.where(LOST, np.nan, LEVELS), "log"),
    "log TPM": (np.log2(TPM + 1), "as_is"),
    "log counts": (np.log1p(COUNTS // 100), "as_is"),
    "log ratios": (np.log2(LEVELS / 50), "as_is"),
    "methylation": (RANDOM.beta(0.3, 0.8, LOST.shape), "as_is"),
    "grades": (RANDOM.integers(0, 5, LOST.shape), "as_is"),
    "scores": (RANDOM.integers(0, 101, LOST.shape), "as_is"),
    "heights": (RANDOM.normal(170, 9, LOST.shape), "as_is"),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables_are_recognised(name):
    values, expected = TABLES[name]
    assert choose_scale(select(ad.AnnData(values))).name == expected


def test_estimated_counts_of_a_few_abundant_genes_are_recognised():
    adata = om.io.read(Path(__file__).parents[1] / "readers/cases/estimated_counts.tsv")
    assert choose_scale(select(adata)).name == "counts"


def test_size_factors_are_the_depths_whatever_the_mask():
    adata = ad.AnnData(COUNTS)
    sizes = choose_scale(select(adata)).size_factors
    assert_allclose(sizes, DEPTHS[:, 0] / np.exp(np.log(DEPTHS).mean()), rtol=0.03)
    assert_allclose(choose_scale(select(adata, mask_var=["0", "1"])).size_factors, sizes)


def test_zero_intensities_lie_below_the_smallest_value():
    values = np.array([[0, 0], [8, 0], [np.nan, 0], [32, 0]])
    assert_allclose(Scale("log").apply(values), [[2, 0], [3, 0], [np.nan, 0], [5, 0]])


@pytest.mark.parametrize(
    ("values", "scale", "message"),
    [(COUNTS - 1, "log", "negative"), (COUNTS * (np.arange(12) > 0)[:, None], None, "empty")],
)
def test_values_that_do_not_fit_are_refused(values, scale, message):
    with pytest.raises(om.InputError, match=message):
        choose_scale(select(ad.AnnData(values)), scale)
