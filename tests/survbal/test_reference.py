"""Agreement with SurvBal, MiRKAT, survival and cmprsk."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import omistat as om
from omistat_containers.outcome import build_outcome
from omistat_methods.survbal.hazards.curves import Predictor
from omistat_methods.survbal.hazards.regression import Regression

RUNS = [
    ("cox_ties_covariates", "cox"),
    ("cox_ties_covariates", "cox_sequential"),
    ("weibull", "weibull"),
    ("weibull", "weibull_sequential"),
    ("weibull", "cox_sequential_no_ties"),
    ("weibull", "cox_sequential_default_rule"),
    ("all_steps_improve", "cox"),
    ("gvhd", "cox"),
    ("gvhd", "weibull"),
    *[("aft_families", name) for name in ("exponential", "gaussian", "logistic")],
    *[("aft_families", name) for name in ("loglogistic", "lognormal")],
]
R_RETURNS_TWO = {("all_steps_improve", "cox"): 6, ("weibull", "cox_sequential_default_rule"): 4}


def options_of(expected):
    given = expected["options"]
    return {
        "model": given.get("dist", "cox"),
        "zeros": "gbm" if given.get("mult_repl", True) else "pseudocount",
        "selection": given.get("selection_criterion", "min_decrement"),
        "sequential_test": given.get("sequential_test", False),
        "sequential_alpha": given.get("sequential_alpha", 0.25),
        "adjust": expected.get("covariates"),
    }


@pytest.mark.parametrize(("folder", "name"), RUNS)
def test_whole_path(case, search, folder, name):
    expected = case(folder).json(name)
    adata = search(case(folder).adata(), **options_of(expected) | {"selection": "min_pvalue"})
    ours, theirs = om.get.survbal_path(adata), pd.DataFrame(expected["path"])
    assert list(ours.taxon[2:]) == list(theirs.taxon[2:])
    sides = np.where(theirs.side == "numerator", 1, -1)
    assert dict(zip(ours.taxon, ours.side, strict=True)) == dict(
        zip(theirs.taxon, sides, strict=True)
    )
    assert_allclose(ours.z, theirs.coef / theirs.se, rtol=1e-7)
    assert_allclose(ours.coef, theirs.coef, rtol=1e-7)
    assert_allclose(ours.pvalue_post_selection, theirs.p_value, rtol=1e-4)
    assert ours.selected.sum() == expected["size_by_rule"]["min_pvalue"]


@pytest.mark.parametrize(("folder", "name"), RUNS)
def test_selected_model(case, search, folder, name):
    expected = case(folder).json(name)
    adata = search(case(folder).adata(), **options_of(expected))
    side, run = om.get.survbal_df(adata).side, adata.uns["survbal"]
    if (folder, name) in R_RETURNS_TWO:
        assert side.abs().sum() == R_RETURNS_TWO[folder, name]
        return
    assert set(side.index[side > 0]) == set(expected["numerator"])
    assert set(side.index[side < 0]) == set(expected["denominator"])
    assert len(run["taxon"]) == expected["taxa_kept"]
    assert_allclose(adata.obsm["survbal"]["balance"], expected["balance"], atol=1e-12)
    theirs, ours = pd.DataFrame(expected["model"]), om.get.survbal_model(adata)
    order = theirs.term.map({"(Intercept)": 1, "Log(scale)": 2}).fillna(0)
    theirs = theirs.iloc[np.argsort(order, kind="stable")]
    assert_allclose(ours[["coef", "se", "z"]], theirs[["coef", "se", "z"]], rtol=1e-7, atol=1e-7)
    assert_allclose(run["loglik"], expected["loglik"][1], atol=1e-7)
    # Here two samples have the same balance, and R's rounding orders them: half of 1,738 pairs.
    tied = 0.5 / 1738 if (folder, name) == ("gvhd", "weibull") else 0
    assert_allclose(run["cindex_apparent"] + tied, expected["concordance"], atol=1e-12)


@pytest.mark.parametrize(("folder", "model"), [("cox_ties_covariates", "cox"), ("weibull",) * 2])
def test_every_pair(case, folder, model):
    adata, pairs = case(folder).adata(), case(folder).table(f"{model}_all_pairs")
    name = "log_abundance_gbm" if model == "cox" else "log_abundance_pseudocount"
    logs = case(folder).table(name, index_col=0)
    covariates = (
        pd.get_dummies(adata.obs.filter(["age", "site"]), drop_first=True, dtype=float)
        if model == "cox"
        else adata.obs[[]]
    )
    outcome = build_outcome(adata.obs, "time", "event")
    regression = Regression(model, outcome, covariates.to_numpy(float))
    for i, j, coef, se in pairs.itertuples(index=False):
        ratio = (logs[i] - logs[j]).to_numpy()
        ratio = ratio - ratio.mean()
        fit = regression.estimates(ratio, regression.fit(ratio, regression.null_theta))
        assert_allclose([fit.coef[0], fit.covariance[0, 0] ** 0.5], [coef, se], atol=1e-7)


@pytest.mark.parametrize(
    ("folder", "method"),
    [("cox_ties_covariates", "gbm"), ("gvhd", "gbm"), ("weibull", "pseudocount")],
)
def test_zero_replacement(case, folder, method):
    expected = case(folder).table(f"log_abundance_{method}", index_col=0)
    adata = case(folder).adata()[:, expected.columns].copy()
    om.pp.replace_zeros(adata, method)
    assert_allclose(np.log(adata.X), expected, atol=1e-12, rtol=0)


@pytest.mark.parametrize("folder", ["cox_ties_covariates", "gvhd"])
def test_cox_curves(case, search, folder):
    adata = search(case(folder).adata(), **options_of(case(folder).json("cox")))
    theirs = case(folder).table("cox_curves")
    ours = om.get.survbal_curves(adata, times=theirs.time.unique())
    assert_allclose(ours[theirs.columns], theirs, atol=1e-7)


@pytest.mark.parametrize(
    ("folder", "name"), [("weibull", "weibull"), ("aft_families", "lognormal"), ("gvhd", "weibull")]
)
def test_parametric_curves_have_the_requested_level(case, search, folder, name):
    adata = search(case(folder).adata(), **options_of(case(folder).json(name)))
    theirs = case(folder).table(f"{name}_curves").query("survival < 1")
    theirs = theirs.sort_values(["quantile", "time"])
    ours = om.get.survbal_curves(adata)
    assert_allclose(ours[["time", "survival"]], theirs[["time", "survival"]], rtol=1e-6)
    se_of_log_time = (theirs.upper - theirs.time) / stats.norm.ppf(0.95) / theirs.time
    margin = stats.norm.ppf(0.975) * se_of_log_time
    assert_allclose(ours.time_upper, theirs.time * np.exp(margin), rtol=1e-6)
    assert_allclose(ours.time_lower, theirs.time * np.exp(-margin), rtol=1e-6)


def sequential_paths(case, search, folder, name):
    expected = case(folder).json(name)
    adata = search(case(folder).adata(), **options_of(expected))
    return om.get.survbal_path(adata)[2:], pd.DataFrame(expected["path"])[2:]


def test_fine_test(case, search):
    ours, theirs = sequential_paths(case, search, "weibull", "cox_sequential_no_ties")
    assert_allclose(ours.sequential_statistic, theirs.seq_z, atol=1e-7)
    ours, theirs = sequential_paths(case, search, "cox_ties_covariates", "cox_sequential")
    assert_allclose(ours.sequential_statistic, theirs.seq_z, rtol=0.02)  # R's depends on row order


def test_bootstrap_test(case, search):
    ours, theirs = sequential_paths(case, search, "weibull", "weibull_sequential")
    assert_allclose(ours.sequential_statistic, theirs.seq_aic_diff, atol=1e-7)
    limits = ours[["sequential_lower", "sequential_upper"]].to_numpy()
    errors = np.abs(limits - theirs[["seq_lo", "seq_hi"]].to_numpy())
    assert (errors < 0.3 * theirs[["seq_boot_sd"]].to_numpy()).all()


@pytest.mark.parametrize(
    ("folder", "part", "adjust"),
    [
        ("cox_ties_covariates", "no_covariates", None),
        ("cox_ties_covariates", "covariates_centred", ["age", "site"]),
        ("gvhd", None, None),
    ],
)
def test_mirkats(case, folder, part, adjust):
    expected, adata, count = case(folder).json("mirkats"), case(folder).adata(), 9999
    expected = expected[part] if part else expected
    om.tl.mirkats(adata, "time", "event", adjust=adjust, n_permutations=count)
    ours = om.get.mirkats_df(adata)
    theirs = pd.DataFrame([expected["bray"], expected["jaccard"]])
    assert_allclose(ours.statistic, theirs.Q, rtol=1e-7)
    assert_allclose(ours.pvalue_analytic, theirs.p_accurate, atol=1e-8, rtol=0)
    p = theirs.p_permutation_1e5.to_numpy()
    assert (np.abs(ours.pvalue_permutation - p) < 4 * np.sqrt(p * (1 - p) / count)).all()
    run = adata.uns["mirkats"]
    if part:
        assert_allclose(run["community_pvalue_cauchy"], expected["omnibus_cauchy"], atol=1e-4)
    else:
        assert abs(run["pvalue"] - np.mean(expected["omnibus_permutation_10_runs"])) < 0.03


@pytest.mark.parametrize("time", ["time", "time_tied"])
def test_competing_risks(case, time):
    samples, expected = case("fine_gray").table("samples"), case("fine_gray").json("expected")[time]
    outcome = build_outcome(samples, time, "cause", event_value=1)
    balance, predictors = samples.balance.to_numpy(), {}
    for model, name in [("fine_gray", "crr"), ("cox", "cause_specific_cox_efron")]:
        regression = Regression(model, outcome, samples[["age", "sex"]].to_numpy(float))
        theta = regression.fit(balance - balance.mean(), regression.null_theta)
        predictors[model] = predictor = Predictor.of(regression, balance, theta)
        assert_allclose(predictor.coefs[0], expected[name]["coef"], atol=1e-7)
        assert_allclose(np.sqrt(np.diag(predictor.covariances[0])), expected[name]["se"], rtol=1e-6)
    curves = expected["crr"]["cif"]
    for profile, values in zip(curves["profiles"], curves["values"], strict=True):
        curve = predictors["fine_gray"].curve(np.array(profile), 0, None, 0.05)
        assert_allclose(curve["incidence"], values, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("strata", {"strata": "site"}),
        ("entry", {"entry": "entry"}),
        ("both", {"strata": "site", "entry": "entry"}),
    ],
)
def test_strata_and_delayed_entry(case, search, name, options):
    files = case("risk_sets")
    adata, options = files.adata(), options | {"adjust": "age", "zeros": "pseudocount"}
    theirs = files.table("paths").query("case == @name")
    ours = om.get.survbal_path(search(adata, selection="min_pvalue", **options))
    assert_allclose(ours[["coef", "z"]][1:], theirs[["coef", "z"]], atol=1e-7)

    search(adata, selection="min_pvalue", max_size=3, **options)
    row, run = theirs.iloc[1], adata.uns["survbal"]
    assert list(om.get.survbal_df(adata).side) == list(row[adata.var_names])
    assert_allclose([run["loglik"], run["cindex_apparent"]], [row.loglik, row.cindex], atol=1e-7)
    profile = {"age": 60} | ({"site": "b"} if "strata" in options else {})
    theirs = files.table("curves").query("case == @name").drop(columns="case")
    ours = om.get.survbal_curves(adata, quantiles=0.5, profiles=profile)
    assert_allclose(ours[theirs.columns], theirs, atol=1e-7)


def test_cause_specific_incidence(case, search):
    files = case("risk_sets")
    adata = ad.AnnData(files.adata().to_df()[["t1", "t3"]], obs=files.adata().obs)
    adata.obs["time"] = adata.obs["time"] + np.arange(1, adata.n_obs + 1) / 1000
    search(adata, event="cause", event_value=1, adjust="age", zeros="pseudocount")
    theirs = files.table("incidence")
    times = np.minimum(theirs.time + 1e-6, adata.obs["time"].max())
    ours = om.get.survbal_curves(adata, quantiles=0.5, profiles={"age": 60}, times=times)
    assert_allclose(ours.incidence, theirs.incidence, atol=1e-7)
