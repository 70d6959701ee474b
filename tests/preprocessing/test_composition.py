import anndata as ad
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import omistat as om
from omistat_containers.selection import select
from omistat_methods.preprocessing.composition import as_composition, read_composition


@pytest.fixture(scope="module")
def reads():
    rng = np.random.default_rng(0)
    table = rng.poisson(rng.lognormal(0, 2, (40, 120))).astype(float)
    table[0][table[0] == 1] = 0
    return table


@pytest.fixture(scope="module")
def shares():
    rng = np.random.default_rng(1)
    table = rng.lognormal(0, 2, (40, 120)) * (rng.random((40, 120)) < 0.4)
    return table / table.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("total", [None, 1, 100, 1e6])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, sparse.csr_matrix])
def test_reads_are_recovered_from_any_unit(reads, total, store):
    values = reads if total is None else reads / reads.sum(axis=1, keepdims=True) * total
    table = as_composition(store(values.astype(np.float32)))
    assert table.kind == "counts"
    assert_array_equal(table.values.toarray(), reads)
    assert_array_equal(table.totals, reads.sum(axis=1))


def test_profiles_lose_their_units(shares):
    depths = np.linspace(1e7, 9e7, len(shares))[:, None]
    for values in (shares, 100 * shares, np.rint(100 * shares * depths)):
        table = as_composition(values)
        assert table.kind == "profiles"
        assert_allclose(table.values.toarray(), shares, rtol=1e-3)
        assert_allclose(table.limits, [np.sort(row[row > 0])[4] for row in shares], rtol=1e-3)


@pytest.mark.parametrize("floor", [2, 4])
def test_denoised_reads_are_recovered_from_proportions(reads, floor):
    kept = reads * (reads >= floor)
    table = as_composition(kept / kept.sum(axis=1, keepdims=True))
    assert (table.kind, table.floor) == ("profiles", floor)
    assert_array_equal(table.from_floor().values.toarray(), kept)


def test_printed_digits_and_close_values_are_not_reads(shares):
    printed = np.round(shares**2 / np.sum(shares**2, axis=1, keepdims=True), 7)
    assert as_composition(np.where(printed < 5e-7, 0, printed)).depths is None
    close = as_composition(np.random.default_rng(0).uniform(1, 2, (20, 3000)))
    assert close.kind == "profiles"


def test_masked_taxa_inform_the_reading(reads):
    adata, common = ad.AnnData(reads), np.arange(120) < 3
    table = read_composition(select(adata, mask_var=common))
    assert_array_equal(table.values.toarray(), reads[:, :3])
    assert_array_equal(table.totals, reads.sum(axis=1))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (np.log1p, "logs"),
        (lambda x: np.log(x + 0.5) - 1, "logs"),
        (lambda x: np.where(np.eye(*x.shape), -1, x), "negative"),
        (lambda x: np.where(np.eye(*x.shape), np.nan, x), "missing"),
        (lambda x: x * (np.arange(len(x)) > 0)[:, None], "empty sample"),
    ],
)
def test_other_tables_are_refused(reads, spoil, words):
    with pytest.raises(om.InputError, match=words):
        read_composition(select(ad.AnnData(spoil(reads))))


@pytest.mark.parametrize("digits", [5, 12])
def test_samples_of_few_taxa_keep_a_likely_depth(reads, digits):
    reads = reads.copy()
    reads[:3] = 0
    reads[0, 0], reads[1, :2], reads[2, :4] = 900, (1, 2448), (1, 1, 9, 2672)
    totals = reads.sum(axis=1)
    found = as_composition(np.round(100 * reads / totals[:, None], digits)).totals
    assert_allclose(found[1:], totals[1:], rtol=2e-3)
    assert found[0] == pytest.approx(np.median(totals), rel=0.1)
