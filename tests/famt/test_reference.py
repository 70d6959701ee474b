"""Both modes against stored results: FAMT 2.6, and a separate implementation of the robust test."""

import functools
import json
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import omistat as om
from omistat_methods.famt.published.criterion import rejection_correlations
from support import public_data

REFERENCE = Path(__file__).parent / "reference"
SIMULATED = ["two_group", "multi_level", "covariates", "no_factors", "one_sample"]
PUBLISHED_RUNS = [
    *((case, "auto") for case in SIMULATED[:4]),
    ("two_group", "q1"),
    ("two_group", "q3_tight"),
    ("one_sample", "q2"),
    ("chicken_liver", "famt_af_dam_auto"),
    ("chicken_liver", "famt_af_q5"),
    ("lymphoma_alizadeh", "famt_auto"),
]


@functools.cache
def load(case):
    folder = REFERENCE / case if case in SIMULATED else public_data(case)
    adata = ad.AnnData(pd.read_csv(folder / "expression.csv.gz", index_col=0))
    for path in folder.glob("covariates.csv"):
        adata.obs = pd.read_csv(path, index_col=0).loc[adata.obs_names]
    for path in folder.glob("annotations.csv*"):
        names = ["block"] if case in SIMULATED else ["Block", "Column", "Row"]
        annotations = pd.read_csv(path, index_col=0).loc[adata.var_names]
        adata.var = annotations[names].astype("category")
    return folder, adata


@pytest.mark.parametrize(("case", "name"), PUBLISHED_RUNS)
def test_published_mode_matches_r(case, name):
    folder, adata = load(case)
    expected = json.loads((folder / f"{name}_result.json").read_text())
    genes = pd.read_csv(folder / f"{name}_genes.csv.gz", index_col=0)
    options = {
        "adjust": expected["adjust_for"],
        "mode": "published",
        "n_factors": expected["n_factors_requested"],
        "tolerance": expected["min_err"],
        "copy": True,
    }
    if "in_criterion_sample" in genes:
        options["criterion_genes"] = genes["in_criterion_sample"] == 1
    fitted = om.tl.famt(adata, expected["test"], store_adjusted=True, **options)
    table, run = om.get.famt_df(fitted), om.get.dataset(fitted)

    q = expected["n_factors"]
    assert run["n_factors"] == q
    if expected["n_factors_requested"] is None:
        assert_allclose(run["criterion"], expected["criterion"], rtol=1e-8)
    assert_allclose(table["pvalue_raw"], genes["p_raw"], rtol=1e-6)
    assert_allclose(table["pvalue"], genes["p_adj"], rtol=1e-6)
    assert_allclose(table["statistic"], genes["F_adj"], rtol=1e-6, atol=1e-9)
    assert_allclose(run["pi0"], expected["pi0_smoother"], atol=1e-8)
    assert_allclose(run["pi0_spline"][-1], expected["pi0_smoother"], atol=1e-3)
    rejections = expected["rejections"]
    counts = om.get.famt_rejections(fitted, rejections["alpha"])
    assert counts["raw"].tolist() == rejections["raw"]
    assert counts["reported"].tolist() == rejections["adjusted"]

    other = om.tl.famt(adata, expected["test"], pi0=1, pi0_method="density", **options)
    assert_allclose(other.uns["famt"]["pi0"], expected["pi0_density"], atol=0.005)
    counts = om.get.famt_rejections(other, rejections["alpha"])
    assert counts["factor_adjusted"].tolist() == rejections["adjusted_pi0_1"]
    if q == 0:
        assert_allclose(fitted.layers["famt"], adata.X)
        return

    samples = pd.read_csv(folder / f"{name}_samples.csv", index_col=0).loc[adata.obs_names]
    scores = samples.filter(regex="^score").to_numpy()
    signs = np.sign(np.sum(scores * run["scores"].values, axis=0))
    assert_allclose(run["scores"] * signs, scores, atol=1e-8)
    assert_allclose(run["variance_share"].sum(), expected["pass2"]["common_variance"], atol=1e-8)
    assert_allclose(fitted.layers["famt"][:, :3], samples.filter(like="adjusted_"), atol=1e-8)
    if "psi" in genes:
        assert_allclose(run["uniqueness"], genes["psi"], atol=1e-8)
        assert_allclose(run["loadings"] * signs, genes.filter(regex="^loading"), atol=1e-8)

    described = expected["describe"]
    top = om.get.famt_top_loadings(fitted).groupby("factor")["feature"].agg(list)
    in_r_order = [names[:: int(sign)] for names, sign in zip(top, signs, strict=True)]
    assert in_r_order == described["top_loadings"]
    found = om.get.famt_associations(fitted).groupby("variable")["pvalue"].agg(list)
    pvalues = {**described.get("covariate_p", {}), **described.get("annotation_p", {})}
    assert set(found.index) == set(pvalues)
    for variable, values in pvalues.items():
        assert_allclose(found[variable], values, rtol=1e-6, atol=1e-300)


@pytest.mark.filterwarnings("ignore:The hidden factors overlap")
@pytest.mark.parametrize("case", [*SIMULATED, "chicken_liver", "lymphoma_alizadeh"])
def test_robust_mode_matches_a_separate_implementation(case):
    folder, adata = load(case)
    expected = json.loads((folder / "corrected_summary.json").read_text())
    genes = pd.read_csv(folder / "corrected_genes.csv.gz", index_col=0)
    fitted = om.tl.famt(adata, expected["test"], adjust=expected["adjust_for"], copy=True)
    table, run = om.get.famt_df(fitted), fitted.uns["famt"]

    assert run["n_factors"] == expected["n_factors"]
    assert_allclose(run["prior_df"], expected["prior_df"], rtol=1e-7)
    assert_allclose(run["overfit"], expected["kappa"], rtol=1e-8)
    assert_allclose(table["pvalue_factor_adjusted"], genes["p"], rtol=1e-6)
    assert_allclose(run["association_pvalue"], expected["association_p"], rtol=1e-6)
    assert run["ambiguous"] == bool(len(run["warnings"]))
    counts = om.get.famt_rejections(fitted, 0.05).iloc[0]
    assert counts["factor_adjusted"] == expected["rejections_bh_05"]
    assert counts["raw"] == expected["rejections_unadjusted_bh_05"]
    if not expected["warning"]:
        assert table["pvalue"].equals(table["pvalue_factor_adjusted"])


def test_rejection_correlations_match_r():
    expected = json.loads((REFERENCE / "constants.json").read_text())["D"]
    assert_allclose(rejection_correlations(), [0, *expected], atol=1e-10)


def test_imputation_matches_r_but_for_its_zero_fill():
    table = pd.read_csv(REFERENCE / "missing/expression.csv", index_col=0)
    cells = pd.read_csv(REFERENCE / "missing/imputed.csv")
    with pytest.warns(om.AnalysisWarning, match="g0005"):
        filled = om.pp.impute_knn(ad.AnnData(table), copy=True).to_df()
    assert len(cells) == table.isna().sum().sum()
    expected = cells["value"].where(cells["gene"] != "g0005", cells["sample"].map(table.T.mean()))
    places = list(zip(cells["sample"], cells["gene"], strict=True))
    assert_allclose(filled.stack()[places], expected, atol=1e-8)
    assert filled.where(table.notna()).equals(table)
