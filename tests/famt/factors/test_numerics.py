"""FAMT's numerics against plain, slow formulas."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats

import omistat as om
from omistat_methods.famt.factors import rotation, spectrum
from omistat_methods.famt.factors.overfit import overfit_factor
from omistat_methods.famt.model import blocks
from omistat_methods.famt.published.criterion import choose_factors

MODES = ["robust", "published"]


def test_effects_limits_and_tests_equal_least_squares():
    adata = om.sim.factor_expression(30, 50)
    level, age = np.arange(30) % 3, np.random.default_rng(1).normal(50, 9, 30)
    adata.obs["diet"], adata.obs["age"] = np.array(["a", "b/c", "d"])[level], age
    x = np.column_stack([np.ones(30), level == 1, level == 2, age])
    beta, rss, *_ = np.linalg.lstsq(x, adata.X)
    options = {"adjust": "age", "mode": "published", "n_factors": 0, "pi0": 1, "copy": True}

    both = om.get.famt_df(om.tl.famt(adata, "diet", **options))
    reduced = np.linalg.lstsq(x[:, [0, 3]], adata.X)[1]
    assert_allclose(both["pvalue"], stats.f.sf((reduced - rss) / 2 / (rss / 26), 2, 26))
    assert_allclose(both["effect[diet: d vs a]"], beta[2])

    pair = om.get.famt_df(om.tl.famt(adata, contrast=("diet", "d", "b/c"), **options))
    weights = np.array([0, -1, 1, 0])
    error = np.sqrt(weights @ np.linalg.inv(x.T @ x) @ weights * rss / 26)
    assert_allclose(pair["effect"], weights @ beta)
    assert_allclose(pair["upper"], weights @ beta + stats.t.ppf(0.975, 26) * error)
    assert_allclose(pair["pvalue"], 2 * stats.t.sf(np.abs(weights @ beta) / error, 26))

    mean = om.get.famt_df(om.tl.famt(adata, **options))
    assert_allclose(mean["effect"], adata.X.mean(axis=0))


@pytest.mark.parametrize("n_eigenvalues", [25, 12])
def test_overfit_factor_equals_explicit_eigendecompositions(n_eigenvalues):
    df, q = 25, 3
    values = np.sort(np.random.default_rng(0).lognormal(0, 1, n_eigenvalues))[::-1]
    gram, ratios = np.diag(np.pad(values, (0, df - n_eigenvalues))), []
    for h in range(1, 33):
        u = stats.norm.ppf(np.arange(1, df + 1) ** 2 * h * 0.6180339887498949 % 1)
        u /= np.linalg.norm(u)
        away = np.eye(df) - np.outer(u, u)
        roots, vectors = linalg.eigh(away @ gram @ away, subset_by_index=(df - q, df - 1))
        noise = (np.trace(away @ gram) - roots.sum()) / (df - 1 - q)
        c = vectors.T @ gram @ u
        a = c / np.maximum(roots - noise, roots / 2)
        ratios.append((u @ gram @ u - 2 * a @ c + roots @ a**2) / (noise * (1 + a @ a)))
    assert np.mean(ratios) > 1
    assert_allclose(overfit_factor(values, df, q), np.mean(ratios), rtol=1e-9)


def test_more_samples_than_features_gives_the_residuals_principal_axes():
    adata = om.sim.factor_expression(200, 40)
    om.tl.famt(adata, "group")
    x = np.column_stack([np.ones(200), adata.obs["group"] == "treated"])
    residuals = adata.X - x @ np.linalg.lstsq(x, adata.X)[0]
    _, singular, right = np.linalg.svd(residuals / np.linalg.norm(residuals, axis=0))
    assert_allclose(adata.uns["famt"]["eigenvalues"], singular**2)
    assert_allclose(abs(adata.varm["famt__loadings"]), abs(right[:2].T * singular[:2]))


@pytest.mark.filterwarnings("ignore:The hidden factors overlap")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("shape", [(30, 300), (120, 50)])
def test_block_and_panel_sizes_change_nothing(mode, shape, monkeypatch):
    adata = om.sim.factor_expression(*shape)
    whole = om.tl.famt(adata, "group", mode=mode, store_adjusted=True, copy=True)
    monkeypatch.setattr(blocks, "_MOST_CELLS", 700)
    monkeypatch.setattr(spectrum, "_PANEL_CELLS", 1500)
    om.tl.famt(adata, "group", mode=mode, store_adjusted=True)
    assert adata.uns["famt"]["n_factors"] == whole.uns["famt"]["n_factors"] >= 2
    assert_allclose(adata.varm["famt"]["pvalue"], whole.varm["famt"]["pvalue"], rtol=1e-7)
    assert_allclose(adata.layers["famt"], whole.layers["famt"], atol=1e-8)


def test_varimax_is_the_same_with_and_without_moments(monkeypatch):
    loadings = np.random.default_rng(0).standard_t(3, (4, 3000))
    expected = rotation.varimax(loadings)
    monkeypatch.setattr(rotation, "_FEW_FACTORS", 0)
    assert_allclose(rotation.varimax(loadings), expected, atol=1e-10)


def test_a_criterion_that_never_falls_by_much_gives_no_factors():
    assert choose_factors(np.array([10, 9.9, 9.8, 9.9])) == 0
    assert choose_factors(np.array([10, 12, 11, 11])) == 0
    assert choose_factors(np.array([10, 8, 7.9, 7, 7])) == 3


def test_the_adjusted_layer_has_the_adjusted_effects():
    adata = om.sim.factor_expression()
    om.tl.famt(adata, "group", store_adjusted=True)
    means = adata.to_df("famt").groupby(adata.obs["group"], observed=True).mean()
    assert_allclose(means.loc["treated"] - means.loc["control"], adata.varm["famt"]["effect"])


def test_default_is_calibrated_and_beats_the_raw_test():
    rows = []
    for seed in range(30):
        adata = om.sim.factor_expression(20, 1000, n_factors=3, rng=seed)
        with warnings.catch_warnings(action="ignore", category=om.AnalysisWarning):
            om.tl.famt(adata, "group")
        table, truth = om.get.famt_df(adata), adata.var
        found = table["significant"]
        covered = truth["true_effect"].between(table["lower"], table["upper"]).mean()
        false = (found & ~truth["changed"]).sum() / max(1, found.sum())
        rows.append([false, covered, found.sum(), (table["qvalue_raw"] <= 0.05).sum()])
    fdr, coverage, n_found, n_raw = np.mean(rows, axis=0)
    assert fdr < 0.06
    assert 0.94 < coverage < 0.96
    assert n_found > 1.5 * n_raw
