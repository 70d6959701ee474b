"""What is reported when the hidden factors overlap the tested variable."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import omistat as om


def fitted(adata, **options):
    return om.get.famt_df(om.tl.famt(adata, "group", copy=True, **options))


def false_share(table, adata):
    return (table["significant"] & ~adata.var["changed"]).sum() / max(1, table["significant"].sum())


@pytest.fixture
def confounded():
    return om.sim.factor_expression(60, 2000, confounding=0.7, effect=2)


def test_default_is_valid_under_either_reading(confounded):
    with pytest.warns(om.AnalysisWarning, match="overlap the tested variable"):
        om.tl.famt(confounded, "group")
    table = om.get.famt_df(confounded)
    agree = table["effect_raw"] * table["effect_factor_adjusted"] > 0
    larger = table[["pvalue_raw", "pvalue_factor_adjusted"]].max(axis=1)
    assert_allclose(table["pvalue"], larger.where(agree, 1))
    assert (table["lower"] * table["upper"] > 0).equals(table["pvalue"] < 0.05)
    assert false_share(table, confounded) < 0.05
    assert confounded.uns["famt"]["pi0"] < 0.97
    assert om.get.famt_factors(confounded)["r2_with_test"].max() > 0.3
    counts, text = om.get.famt_rejections(confounded, 0.05).iloc[0], om.get.summary(confounded)
    assert f'overlap="biology" gives {counts["raw"]:,}' in text
    assert f'overlap="confounding" gives {counts["factor_adjusted"]:,}' in text


@pytest.mark.filterwarnings("error::omistat.AnalysisWarning")
def test_a_reading_or_controls_choose_the_test(confounded):
    table = fitted(confounded, overlap="biology")
    assert table["pvalue"].equals(table["pvalue_raw"])
    controls = confounded.var_names[~confounded.var["changed"]][:300]
    for options in ({"overlap": "confounding"}, {"control_genes": controls}):
        table = fitted(confounded, **options)
        assert table["pvalue"].equals(table["pvalue_factor_adjusted"])
        assert false_share(table, confounded) < 0.12
    table = fitted(om.sim.factor_expression(), overlap="biology")
    assert table["pvalue"].equals(table["pvalue_factor_adjusted"])


def test_controls_rescue_effects_that_follow_a_factor():
    adata = om.sim.factor_expression(non_null=0)
    adata.var["changed"] = changed = np.arange(adata.n_vars) >= 400
    effects = 2 * adata.varm["true_loadings"][:, 0] * changed
    adata.X += np.outer(adata.obs["group"] == "treated", effects)
    table = fitted(adata, control_genes=adata.var_names[:200])
    assert table["significant"].sum() > 800
    assert false_share(table, adata) < 0.05


def test_a_weak_confounder_is_rescaled():
    shares = []
    for seed in range(8):
        adata, random = om.sim.factor_expression(100, rng=seed), np.random.default_rng([seed, 1])
        batch = 1.2 * (adata.obs["group"] == "treated") + 0.8 * random.normal(size=100)
        adata.X += np.outer(batch, random.normal(0, 0.08, 2000) * adata.X.std(axis=0))
        with pytest.warns(om.AnalysisWarning, match="not rescaled"):
            plain = fitted(adata, overlap="confounding")
        with pytest.warns(om.AnalysisWarning, match="were rescaled|hidden factors overlap"):
            om.tl.famt(adata, "group")
        shares.append([false_share(table, adata) for table in (plain, om.get.famt_df(adata))])
    before, after = np.mean(shares, axis=0)
    assert before > 0.1 and after < 0.06
    assert "divided by" in om.get.methods_text(adata)


def test_dense_small_effects_are_not_rescaled():
    table = fitted(om.sim.factor_expression(100, n_factors=0, non_null=0.8, effect=0.3))
    assert table["pvalue"].equals(table["pvalue_raw"])


def test_discoveries_that_mirror_the_loadings_make_a_run_ambiguous():
    adata = om.sim.factor_expression(non_null=0, rng=2)
    adata.var["changed"] = changed = np.arange(adata.n_vars) >= 800
    x, loadings = 1.0 * (adata.obs["group"] == "treated"), adata.varm["true_loadings"][:, 0]
    chance = np.polyfit(x, adata.obsm["true_scores"][:, 0], 1)[0]
    adata.X += np.outer(x, loadings * (1.6 * changed - chance - 1.2))
    with pytest.warns(om.AnalysisWarning, match="overlap the tested variable"):
        om.tl.famt(adata, "group")
    run = adata.uns["famt"]
    assert run["association_pvalue"] > 0.01 and run["pi0_factor_adjusted"] > 0.7
    assert run["discovery_r2"] > 0.8
