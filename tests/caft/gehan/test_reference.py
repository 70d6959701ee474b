import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import caft_cases as cases
import omistat as om
from omistat_methods.caft.gehan.bootstrap import RowResampler, bootstrap_pvalues
from omistat_methods.caft.gehan.model import GehanModel
from omistat_methods.caft.gehan.scores import RankedTimes
from omistat_methods.caft.gehan.times import censored_times

NEAR_TIES = ("large", "crc_species")


def run(name):
    adata, case, expected = cases.load(name)
    om.tl.caft(adata, **cases.arguments(case), mode="published")
    return adata, case, expected.loc[adata.var_names], om.get.dataset(adata)


def coefficients(expected, prefix, case):
    return expected[[f"{prefix}_{column}" for column in case["columns"]]].to_numpy()


def detected(result):
    return set(result["feature"].values[result["significant"].values])


def objective(counts, depth, x, beta, ridge):
    residual = np.log10(depth / np.maximum(counts, 1)) - (x - x.mean(axis=0)) @ beta
    gaps = residual[None, :] - residual[counts > 0, None]
    return np.maximum(gaps, 0).sum() + ridge / 2 * beta @ beta


@pytest.mark.parametrize("name", [*cases.SIMULATED, *cases.REAL])
def test_against_exact_values_and_the_original(name):
    adata, case, expected, result = run(name)
    assert_allclose(result["coef"], coefficients(expected, "exact_beta", case), atol=1e-8, rtol=0)
    restricted = coefficients(expected, "exact_beta_null", case)
    assert_allclose(result["coef_null"], restricted, atol=1e-8, rtol=0)
    assert_allclose(result["b"], case["exact_b"], atol=1e-8, rtol=0)
    tolerance = 2e-4 if name in NEAR_TIES else 1e-6
    assert_allclose(result["pvalue"], expected["exact_p"], atol=tolerance, rtol=0)
    assert detected(result) == set(case["exact_detected"])
    if name == "rarefied":  # the original's answer there depends on the order of the rows
        return

    both = expected["r_p"].notna().to_numpy()
    assert np.abs(result["pvalue"].values - expected["r_p"])[both].max() <= 0.05
    assert np.abs(np.sqrt(result["statistic"].values) - expected["r_stat"] ** 0.5).max() <= 0.07
    assert len((detected(result) ^ set(case["r_detected"])) & set(expected.index[both])) <= 1
    x, coef = adata.obs[case["columns"]].to_numpy(float), result["coef"].values
    moved = np.abs(coef - coefficients(expected, "r_beta", case)) * x.std(axis=0, ddof=1)
    assert np.mean(moved[both].max(axis=1) <= 0.003) >= 0.95
    ridge = min(len(x) / 100, 1) * case["regularize"]
    depth = adata.X.sum(axis=1)
    for j in np.flatnonzero(both):
        ours = objective(adata.X[:, j], depth, x, coef[j], ridge)
        assert ours <= expected["r_objective"].iloc[j] * (1 + 1e-12) + 1e-12


@pytest.mark.parametrize("name", ["fixed_b_rank", "fixed_b_cox", "fixed_b_martingale"])
def test_statistics_without_a_solver_equal_the_original(name):
    _, _, expected, result = run(name)
    known = expected["r_stat"].notna().to_numpy()
    assert_allclose(result["statistic"][known], expected["r_stat"][known], rtol=1e-10)
    assert_allclose(result["z"][known], expected[["r_z1", "r_z2"]][known], rtol=0, atol=1e-10)


@pytest.mark.parametrize("taxon", ["t003", "t047"])
def test_each_step_equals_the_original(taxon):
    steps = cases.read("steps").loc[taxon]
    stored = json.loads((cases.FOLDER / "steps.json").read_text())[taxon]
    adata = cases.simulated("binary")
    x = adata.obs.to_numpy(float) - adata.obs.mean().to_numpy()
    times = censored_times(adata[:, taxon].X.T.astype(float), adata.X.sum(axis=1).astype(float))
    ranked = RankedTimes(times, np.array([x @ stored["beta"]]))
    sums, compensated = ranked.martingale_terms(x)
    assert_allclose(times.time[0], steps["t"], rtol=1e-10)
    assert_allclose(ranked.rank_scores()[0], steps["s"], atol=1e-10)
    assert_allclose(sums[0], steps[["A_group", "A_sex"]], atol=1e-10)
    assert_allclose(compensated[0], steps[["mr_resid_group", "mr_resid_sex"]], atol=1e-10)
    for score in ("rank", "Cox", "martingale"):
        om.tl.caft(
            adata, ["group", "sex"], null=stored["beta"], score=score, residuals=True,
            mode="published",
        )  # fmt: skip
        result = om.get.dataset(adata).sel(feature=taxon)
        assert_allclose(result["z"], stored[score]["z"], rtol=1e-10)
        assert_allclose(result["pvalue"], stored[score]["p"], rtol=1e-10)
        assert_allclose(result["residuals"], compensated[0], atol=1e-10)


def stored_replicates(name, side, taxa, d):
    table = cases.read(f"{name}_replicates_{side}", index_col=None)
    return np.array([table[[f"{taxon}:{k + 1}" for k in range(d)]] for taxon in taxa])


@pytest.mark.parametrize("name", ["boot_1df", "boot_2df"])
@pytest.mark.parametrize("side", ["r", "exact"])
def test_bootstrap_pvalues_from_stored_replicates(name, side):
    _, case, expected = cases.load(name)
    expected = expected.dropna(subset=f"{side}_p")
    gamma = np.array(case["Gamma"])
    effects = coefficients(expected, f"{side}_beta", case) @ gamma.T
    # The median taxon's effect is exactly 0, which b stored with more digits would miss.
    observed = effects - (np.median(effects) if len(gamma) == 1 else case[f"{side}_b"])
    replicates = stored_replicates(name, side, expected.index, len(gamma))
    ours = bootstrap_pvalues(observed, replicates)
    assert_allclose(ours, expected[[f"{side}_p_boot", f"{side}_p_boot_chi"]].T, atol=1e-12)


@pytest.mark.parametrize("name", ["boot_1df", "boot_2df"])
def test_bootstrap_from_stored_indices(name):
    adata, case, expected, result = run(name)
    tested = expected["exact_p"].notna().to_numpy()
    counts, gamma = adata.X[:, tested].T.astype(float), np.array(case["Gamma"], float)
    depth = counts.sum(axis=0)
    model = GehanModel((adata.obs - adata.obs.mean()).to_numpy(float), depth, regularize=True)
    resampler = RowResampler(counts, depth, model, gamma, recentre=True)
    indices = cases.read(f"{name}_indices", header=None, index_col=None).to_numpy()
    replicates = np.stack([resampler.replicate(rows)[0] for rows in indices], axis=1)
    exact = stored_replicates(name, "exact", expected.index[tested], len(gamma))
    assert_allclose(replicates, exact, atol=1e-8, rtol=0)
    observed = result["coef"].values[tested] @ gamma.T - result["b"].values
    original = expected[["r_p_boot", "r_p_boot_chi"]][tested].T
    assert_allclose(
        bootstrap_pvalues(observed, replicates), original, atol=2 / (len(indices) + 1) + 1e-12
    )


def test_subjects_against_stored_values():
    adata = cases.simulated("binary", "additions")
    om.tl.caft(
        adata, "group", adjust="sex", subject="subject", min_prevalence=0.1, mode="published"
    )
    expected = cases.read("additions")["p_subject"].reindex(adata.var_names)
    assert_allclose(om.get.caft_df(adata)["pvalue"], expected, atol=1e-3)


def test_the_seven_published_throat_otus():
    adata = cases.real("urt_throat")
    om.tl.caft(adata, "smoker", adjust="female", min_prevalence=0.1, fdr=0.1, mode="published")
    published = {"4440", "2831", "2434", "4363", "1490", "411", "3538"}
    assert detected(om.get.dataset(adata)) == published
