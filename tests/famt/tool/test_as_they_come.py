"""Counts, raw intensities, gaps, subjects and cohorts through the public call."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import omistat as om
from omistat_methods.famt.model import blocks
from support import public_data, reloaded, stored_as

pytestmark = pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")


def study(kind, n=20, m=600, seed=0, **options):
    adata = om.sim.factor_expression(n, m, effect=3, rng=seed, **options)
    random = np.random.default_rng([seed, 1])
    adata.var["true_effect"] *= 0.4
    adata.X = 0.4 * (adata.X - 8) + 8 + random.normal(0, 2, m)
    lost = adata.X + random.normal(0, 1, adata.shape) < 5.5
    if kind == "counts":
        depth = np.where(adata.obs["group"] == "treated", 0.25, 1)[:, None]
        adata.X = random.poisson(depth * 2**adata.X).astype(float)
    elif kind != "logs":
        adata.X = np.where(lost, *{"gaps": (np.nan, adata.X), "zeros": (0, 1e4 * 2**adata.X)}[kind])
    return adata


def table(data, test="group", **options):
    om.tl.famt(data, test, **{"n_jobs": 1} | options)
    return om.get.famt_df(data)


def errors(found, adata):
    hits, changed = found["significant"], adata.var["changed"]
    return (hits & ~changed).sum() / max(hits.sum(), 1), (hits & changed).sum() / changed.sum()


KINDS = pytest.mark.parametrize("kind", ["counts", "gaps", "zeros"])
SAYS = {"counts": "read counts", "gaps": "as given", "zeros": "raw intensities"}


@KINDS
def test_fold_changes_are_found_and_the_scale_is_told(kind):
    rates = []
    for seed in range(6):
        found = table(adata := study(kind, seed=seed))
        rates.append(errors(found, adata))
    false, power = np.mean(rates, axis=0)
    assert false < 0.075 and power > 0.75
    ratios = (found["effect"] / adata.var["true_effect"])[adata.var["changed"]]
    assert_allclose(ratios.median(), 1, atol=0.1)
    assert SAYS[kind] in om.get.summary(adata) and SAYS[kind] in om.get.methods_text(adata)


@KINDS
def test_order_reference_storage_blocks_and_workers_change_nothing(kind, tmp_path, monkeypatch):
    adata, random = study(kind, m=300), np.random.default_rng(0)
    expected = table(adata.copy())
    shuffled = adata[random.permutation(20), random.permutation(300)].copy()
    other = table(shuffled, reference={"group": "treated"}).loc[adata.var_names]
    assert_allclose(other["pvalue"], expected["pvalue"], rtol=1e-6)
    assert_allclose(-other["effect"], expected["effect"], atol=1e-8)
    assert_frame_equal(om.get.famt_df(reloaded(shuffled, "h5ad", tmp_path)).loc[other.index], other)
    monkeypatch.setattr(blocks, "_MOST_CELLS", 1500)
    backed = table(stored_as(adata, "backed", tmp_path), n_jobs=2)
    assert_frame_equal(backed, expected, rtol=1e-8)


def test_composition_bias_is_not_taken_for_change():
    adata = study("counts", m=1000, non_null=0)
    adata.var["changed"] = raised = np.arange(1000) < 300
    adata.X[np.ix_(adata.obs["group"] == "treated", raised)] *= 3
    false, power = errors(table(adata), adata)
    assert false < 0.075 and power > 0.8


def test_counts_with_gaps_are_still_normalised():
    adata = study("counts")
    adata.X[np.random.default_rng(0).random(adata.shape) < 0.1] = np.nan
    false, power = errors(table(adata), adata)
    assert adata.uns["famt"]["scale_used"] == "counts" and false < 0.1 and power > 0.7


def test_a_masked_pathway_keeps_its_common_change():
    adata = study("counts", m=1000, non_null=0)
    adata.X[np.ix_(adata.obs["group"] == "treated", np.arange(80))] *= 4
    found = table(adata, mask_var=np.arange(1000) < 80, n_factors=0)
    assert_allclose(found["effect"].median(), 2, atol=0.2)


def test_one_argument_overrides_the_scale():
    adata = study("counts")
    adata.X += 1
    logs = ad.AnnData(np.log2(adata.X), obs=adata.obs, var=adata.var)
    assert_frame_equal(table(adata, scale="log"), table(logs))
    assert_frame_equal(table(adata, counts=False), table(adata, scale="as_is"))
    assert "as given" in om.get.summary(adata)
    with pytest.raises(om.InputError, match="contradicts"):
        table(adata, counts=True, scale="log")
    with pytest.raises(om.InputError, match="robust"):
        table(adata, counts=True, mode="published")


def test_rare_genes_are_set_aside():
    adata = study("counts")
    adata.X[:, :2] = 0
    adata.X[0, 1] = 900
    assert table(adata)["status"][:2].tolist() == ["too_few_counts"] * 2
    assert "too few reads" in om.get.summary(adata)


def test_a_feature_missing_from_a_group_is_reported():
    adata = study("logs")
    adata.X[:10, 0] = adata.X[1:, 1] = adata.X[:, 2] = np.nan
    found = table(adata)
    assert found["status"][:3].tolist() == ["absent_from_group", "too_few_values", "too_few_values"]
    assert found["absent_from"][:4].tolist() == ["control", "", "", ""]
    assert "1 from control), such as gene001" in om.get.summary(adata)
    adata.X = np.nan_to_num(1e4 * 2**adata.X)
    switched_on = table(adata).iloc[0]
    assert switched_on["significant"] and switched_on["absent_from"] == "control"


def test_zero_heavy_intensities_give_no_discoveries_with_random_labels():
    runs = []
    for seed in range(80):
        adata = om.sim.factor_expression(157, 100, non_null=0, rng=seed)
        limits = np.sort(adata.X, axis=0)[np.linspace(0, 152, 100).astype(int), np.arange(100)]
        adata.X = np.where(limits > adata.X, 0, 1e3 * 2**adata.X)
        adata.obs["few"] = np.arange(157) < 30
        runs.append(table(adata, "few")["significant"].any())
    assert np.mean(runs) <= 0.1


@pytest.mark.parametrize("kind", ["logs", "counts", "gaps"])
def test_subjects_within_are_fixed_effects(kind):
    adata = study(kind)
    adata.obs["pair"] = pd.Categorical(np.arange(20) % 10)
    adata.obs["sex"] = np.arange(20) % 10 < 4
    expected = table(adata, adjust="pair")
    assert_frame_equal(table(adata, subject="pair", adjust="sex"), expected, rtol=1e-6)
    assert "within subjects" in om.get.summary(adata)


@pytest.mark.parametrize("kind", ["logs", "gaps"])
def test_subjects_between_are_averaged(kind):
    adata = study(kind, n=36)
    adata.obs["donor"] = np.arange(36) // 3
    means = adata.to_df().groupby(adata.obs["donor"].to_numpy()).mean()
    merged = ad.AnnData(means.to_numpy(), obs=adata.obs[::3], var=adata.var)
    assert_frame_equal(table(adata, subject="donor", store_adjusted=True), table(merged), rtol=1e-6)
    assert_allclose(adata.obsm["famt"][::3], merged.obsm["famt"], atol=1e-6)


def test_repeated_libraries_do_not_count_as_replicates():
    donors, random = study("counts", n=12, non_null=0), np.random.default_rng(1)
    obs = donors.obs.reset_index(names="donor").loc[np.repeat(range(12), 4)]
    counts = random.poisson(np.repeat(donors.X, 4, axis=0))
    adata = ad.AnnData(counts, obs=obs.set_axis([f"library{i}" for i in range(48)]))
    assert table(adata)["significant"].sum() > 50
    assert table(adata, subject="donor")["significant"].sum() < 3
    assert "12 subjects were summed" in om.get.methods_text(adata)


def test_effects_that_subjects_rule_out_are_refused():
    adata = study("logs")
    adata.obs["donor"], adata.obs["late"] = np.arange(20) // 2, np.arange(20) % 2
    assert (
        table(adata, "group:late", formula="group * late", subject="donor")["pvalue"].notna().all()
    )
    for test, subject, message in [
        (["group", "late"], "donor", "cannot be estimated"),
        ("group", "group", "both name the subjects"),
    ]:
        with pytest.raises(om.InputError, match=message):
            table(adata, test, subject=subject)


@KINDS
def test_each_pair_of_levels_has_its_own_test(kind):
    adata = study(kind, n=30)
    adata.obs["diet"] = np.resize(["a", "b", "c"], 30)
    joint = table(adata, "diet", n_factors=0)
    pair = table(adata.copy(), None, contrast=("diet", "c", "a"), n_factors=0)
    known = joint["effect[diet: c vs a]"].notna() & pair["effect"].notna()
    own = joint.loc[known, "pvalue[diet: c vs a]"]
    assert own.corr(pair["pvalue"]) > 0.99 and own.corr(joint["pvalue"]) < 0.8
    assert "None of the 3 comparisons" in om.get.summary(adata)
    assert "by its own test" not in om.get.summary(adata)
    table(adata, "diet", n_factors=0, fdr=0.999, pi0=0.01)
    assert "diet: c vs b, by its own test" in om.get.summary(adata)


@KINDS
def test_a_reading_or_controls_work_with_weights(kind):
    adata = study(kind, n=40, confounding=0.7)
    found = table(adata, overlap="biology")
    assert found["pvalue"].equals(found["pvalue_raw"]) and errors(found, adata)[0] > 0.5
    controls = adata.var_names[~adata.var["changed"]][:250]
    for options in ({"overlap": "confounding"}, {"control_genes": controls}):
        false, power = errors(table(adata, **options), adata)
        assert false < 0.15 and power > 0.6


def test_the_mean_is_tested_despite_gaps():
    adata = om.sim.factor_expression(40, 600, effect=3)
    ratios = ad.AnnData(adata.X[20:] - adata.X[:20], var=adata.var)
    ratios.X[np.random.default_rng(0).random(ratios.shape) < 0.15] = np.nan
    false, power = errors(table(ratios, None), adata)
    assert false < 0.1 and power > 0.9
    assert_allclose(table(ratios, None, n_factors=0)["effect"], np.nanmean(ratios.X, axis=0))


def test_a_minimum_effect_keeps_only_larger_changes():
    adata = study("counts")
    plain, large = table(adata), table(adata, min_effect=1)
    assert 0 < large["significant"].sum() < plain["significant"].sum()
    assert (large["effect"][large["significant"]].abs() > 1).all()
    assert_allclose(large["effect"], plain["effect"])
    assert "by more than 1" in om.get.summary(adata)


@KINDS
def test_new_samples_lose_the_factors_on_the_runs_scale(kind):
    adata = study(kind, n=60, common_variance=0.85, non_null=0)
    train, new = adata[::2].copy(), adata[1::2, ::-1].copy()
    table(train, store_adjusted=True)
    one = new[:1].copy()
    om.tl.remove_factors(new, train)
    cleaned, fitted = new.to_df("remove_factors"), train.to_df("famt")
    abundant = fitted.columns[fitted.mean() > fitted.mean().median()]
    before = np.log2(new.to_df()[abundant] + 0.5) if kind != "gaps" else new.to_df()[abundant]
    assert cleaned[abundant].var().median() < 0.3 * before.var().median()
    assert (cleaned.mean() - fitted.mean())[abundant].abs().median() < 0.15
    om.tl.remove_factors(one, train)
    assert_allclose(one.layers["remove_factors"], new.layers["remove_factors"][:1])


def test_new_samples_on_another_scale_are_refused():
    table(train := study("counts"))
    with pytest.raises(om.InputError, match="hold logs"):
        om.tl.remove_factors(study("logs"), train)


@KINDS
def test_tiny_tables_give_pvalues_or_a_refusal(kind):
    scale = {"counts": "counts", "gaps": None, "zeros": "log"}[kind]
    for n, m in [(3, 1), (4, 2), (4, 60), (6, 5), (30, 1), (30, 12)]:
        found = table(adata := study(kind, n, m, seed=1), scale=scale)
        tested = found["status"] == "tested"
        assert found["pvalue"].between(0, 1).equals(tested)
        assert "significant" in om.get.summary(adata)
    sparse = study("logs")
    sparse.X[np.add.outer(np.arange(20), np.arange(600)) % 2 == 0] = np.nan
    assert table(sparse)["significant"].sum() > 5 and sparse.uns["famt"]["n_factors"] == 0


def test_cohorts_keep_their_own_scale_and_features():
    whole = {kind: study(kind, n=40) for kind in ("counts", "logs")}
    parts = {"rna": whole["counts"][::2], "array": whole["logs"][1::2, 50:]}
    adata = ad.concat(parts, join="outer", label="study", fill_value=np.nan)
    found = table(adata, cohort="study").loc[whole["logs"].var_names]
    assert (found["n_cohorts"][:50] <= 1).all() and found["pvalue"][:50].isna().all()
    false, power = errors(found, whole["logs"])
    assert false < 0.1 and power > 0.7
    text = om.get.methods_text(adata)
    assert "read counts" in text and "as given" in text and "random-effects" in text
    with pytest.raises(om.InputError, match="pools cohorts"):
        om.pl.famt_scores(adata)
    with pytest.raises(om.InputError, match="min_effect"):
        table(adata, cohort="study", min_effect=1)


def test_airway_gives_the_textbook_answer():
    folder = public_data("airway")
    values, obs = (pd.read_csv(folder / f"{n}.csv.gz", index_col=0) for n in ("values", "samples"))
    found = table(ad.AnnData(values, obs=obs), "dex", subject="celltype")
    assert found["significant"].sum() > 4500
    assert 2.5 < found.loc["ENSG00000120129", "effect"] < 3.4  # DUSP1
