"""Recorded depths, units and missing codes are used only while they fit the matrix."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import omistat as om
from omistat_containers.counts import library_sizes, relative_total
from omistat_containers.selection import select
from omistat_containers.units import check_additive, units_of
from support import reloaded

COUNTS = np.random.default_rng(0).poisson(np.outer([1, 3] * 4, [40, 90, 7, 300, 20]))


def table(values=COUNTS, prefix="s"):
    return om.io.read(pd.DataFrame(values, [f"{prefix}{i}" for i in range(8)], list("abcde")))


def shares(total):
    return total * COUNTS / COUNTS.sum(axis=1, keepdims=True)


def test_depths_outlive_filters_slicing_of_samples_and_saving(tmp_path):
    adata = table().om.filter_features(mask_var=list("abd")).om.filter_features(mask_var=["a"])
    adata = reloaded(adata[::-2].copy(), "h5ad", tmp_path)
    np.testing.assert_array_equal(library_sizes(select(adata)), COUNTS.sum(axis=1)[::-2])


@pytest.mark.parametrize("features", ["abcde", "abd"])
def test_rarefying_ends_the_recorded_depths(features):
    adata = table().om.filter_features(mask_var=list(features))
    rng, least = np.random.default_rng(1), adata.X.sum(axis=1).min()
    adata.X = np.array([rng.multivariate_hypergeometric(row, least) for row in adata.X])
    with pytest.warns(UserWarning, match="present total"):
        logs = om.pp.log_cpm(adata, copy=True)
    np.testing.assert_allclose(logs.X, om.pp.log_cpm(ad.AnnData(adata.X), copy=True).X)
    with pytest.warns(UserWarning, match="present total"):
        om.pp.filter_samples(adata)
    assert set(library_sizes(select(adata))) == {least}


def test_a_filtered_cohort_joins_an_unfiltered_one():
    cohorts = [table().om.filter_features(mask_var=list("abd")), table(prefix="t")]
    both = ad.concat(cohorts, join="outer", fill_value=0)
    np.testing.assert_array_equal(library_sizes(select(both)), np.tile(COUNTS.sum(axis=1), 2))
    shared = ad.concat(cohorts)
    np.testing.assert_array_equal(library_sizes(select(shared)), shared.X.sum(axis=1))


@pytest.mark.parametrize(
    ("values", "units"),
    [
        (COUNTS, "counts"),
        (COUNTS * 1.01, "estimated counts"),
        (shares(1), "proportions"),
        (shares(100), "percentages"),
        (shares(100).round(), "percentages"),
        (shares(1e6), "TPM or CPM"),
        (np.log1p(COUNTS), None),
        (COUNTS - 50.5, None),
    ],
)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
def test_values_show_their_units_whatever_was_recorded(values, units, store):
    for adata in (ad.AnnData(COUNTS), table(), table(shares(100)), table().om.clr()):
        adata.X = store(values)
        assert units_of(adata) == units


def test_relative_units_outlive_slicing(tmp_path):
    adata = reloaded(table(shares(100))[2:, ["a", "c"]].copy(), "h5ad", tmp_path)
    assert relative_total(select(adata)) == 100


@pytest.mark.parametrize("start", [table, lambda: table(shares(100)), lambda: ad.AnnData(COUNTS)])
def test_logs_cannot_be_added_up(start):
    adata = start()
    check_additive(adata)
    adata.X = np.log1p(adata.X)
    with pytest.raises(om.InputError, match="logs"):
        check_additive(adata)


@pytest.mark.parametrize(("axis", "other"), [(0, np.int8), (1, np.int8), (1, float)])
def test_missing_genotypes_outlive_concatenation(axis, other):
    parts = []
    for name, kind in (("x", np.int8), ("y", other)):
        calls = pd.DataFrame([[0, -1 if kind is np.int8 else np.nan], [2, 1]], dtype=kind)
        calls = calls.rename(index=str, columns=str).rename(f"{name}{{}}".format, axis=axis)
        parts.append(ad.AnnData(calls, var={"var_names": calls.columns, "counted_allele": "A"}))
    values = select(ad.concat(parts, axis=axis)).matrix.dense()
    np.testing.assert_array_equal(values, np.concatenate([[[0, np.nan], [2, 1]]] * 2, axis))


def test_genotypes_coded_around_zero_have_no_missing_code():
    assert select(ad.AnnData(np.array([[-1, 0], [1, -1]], np.int8))).matrix.dense().min() == -1


def test_a_profile_that_was_renamed_in_reading_shows_that_it_is_logged(tmp_path):
    text = "clade_name\ta\tb\nk__B\t100\t100\nk__B|g__G|s__x\t60\t90\nk__B|g__G|s__y\t40\t10\n"
    (tmp_path / "profile.txt").write_text(text)
    adata = om.io.read(tmp_path / "profile.txt")
    assert om.pp.agglomerate(adata, "genus").X.tolist() == [[100], [100]]
    adata.X = np.log1p(adata.X)
    with pytest.raises(om.InputError, match="logs"):
        om.pp.agglomerate(adata, "genus")


@pytest.mark.parametrize("n_taxa", [5, 40, 300])
def test_whole_percentages_are_told_from_a_hundred_reads(n_taxa):
    rng = np.random.default_rng(0)
    parts = rng.dirichlet(np.full(n_taxa, 10 / n_taxa), 30)
    assert units_of(ad.AnnData(np.round(100 * parts))) == "percentages"
    assert units_of(ad.AnnData(rng.poisson(100 * parts))) == "counts"
    assert units_of(ad.AnnData(rng.multinomial(100, parts))) == "counts"
