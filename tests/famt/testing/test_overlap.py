"""What is reported when the hidden factors overlap the tested variable."""

import numpy as np
import pytest

import omistat as om


def fitted(adata, **options):
    return om.get.famt_df(om.tl.famt(adata, "group", copy=True, **options))


def false_share(table, adata):
    return (table["significant"] & ~adata.var["changed"]).sum() / max(1, table["significant"].sum())


@pytest.fixture
def confounded():
    return om.sim.factor_expression(60, 2000, confounding=0.7, effect=2)


@pytest.fixture
def broad():
    """Most features change, in proportion to their loadings."""
    adata = om.sim.factor_expression(non_null=0, rng=2)
    adata.var["changed"] = changed = np.arange(adata.n_vars) >= 800
    effects = 2 * adata.varm["true_loadings"][:, 0] * changed
    adata.X += np.outer(adata.obs["group"] == "treated", effects)
    return adata


def test_a_confounder_is_removed_and_the_first_line_counts_both_ways(confounded):
    om.tl.famt(confounded, "group")
    table = om.get.famt_df(confounded)
    assert table["pvalue"].equals(table["pvalue_factor_adjusted"])
    assert table["significant"].sum() > 180 and false_share(table, confounded) < 0.08
    assert om.get.famt_factors(confounded)["r2_with_test"].max() > 0.3
    raw, first = table["qvalue_raw"] <= 0.05, om.get.findings(confounded)[0]
    assert first.startswith(f"{raw.sum():,} of 2,000 features differ")
    assert f"cannot explain {(raw & table['significant']).sum()} of these" in first
    assert f'overlap="biology" gives {raw.sum():,}' in om.get.summary(confounded)


def test_effects_that_follow_a_factor_are_confirmed_by_the_raw_test(broad):
    with pytest.warns(om.AnalysisWarning, match="overlap the tested variable"):
        om.tl.famt(broad, "group")
    table = om.get.famt_df(broad)
    assert broad.uns["famt"]["reported_test"] == "confirmed" and broad.uns["famt"]["ambiguous"]
    assert (table["qvalue_factor_adjusted"][:800] <= 0.05).sum() > 200
    assert table["significant"][:800].sum() < 10
    assert (table["pvalue"] >= table["pvalue_factor_adjusted"]).all()
    assert (table["pvalue"][table["effect_raw"] * table["effect"] < 0] == 1).all()
    assert table["effect_raw"].between(table["lower"], table["upper"]).all()


@pytest.mark.filterwarnings("error::omistat.AnalysisWarning")
def test_a_reading_or_controls_choose_the_test(confounded):
    table = fitted(confounded, overlap="biology")
    assert table["pvalue"].equals(table["pvalue_raw"])
    assumed = om.tl.famt(confounded, "group", overlap="biology", copy=True)
    assert "assumed to be part of its effect" in om.get.methods_text(assumed)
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
        with pytest.warns(om.AnalysisWarning, match="were divided|hidden factors overlap"):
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
    assert run["association_pvalue"] > 0.01
    assert run["discovery_r2"] > 0.8
    table = om.get.famt_df(adata)
    assert (table["qvalue_factor_adjusted"][~changed] <= 0.05).sum() > 200
    assert not table["significant"].any()
    assert "could explain all of these differences, so 0 are" in om.get.findings(adata)[0]


@pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")
@pytest.mark.parametrize(("share", "imbalance"), [(0.1, 0), (0.75, -1.2)])
def test_a_minority_that_follows_the_loadings_is_believed_if_small(share, imbalance):
    adata = om.sim.factor_expression(non_null=0, rng=2)
    adata.var["changed"] = changed = np.arange(adata.n_vars) < share * adata.n_vars
    x, loadings = 1.0 * (adata.obs["group"] == "treated"), adata.varm["true_loadings"][:, 0]
    chance = np.polyfit(x, adata.obsm["true_scores"][:, 0], 1)[0]
    adata.X += np.outer(x, loadings * (1.6 * changed - chance + imbalance))
    table = fitted(adata)
    found, raw = table["significant"].sum(), (table["qvalue_raw"] <= 0.05).sum()
    assert found <= raw if imbalance else found > raw and false_share(table, adata) < 0.1
