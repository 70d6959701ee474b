"""What users can rely on in om.tl.survbal."""

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import omistat as om
from support import FILE_FORMATS, STORAGES, reloaded, stored_as

FULL = {"n_permutations": 59, "cv": 3, "n_subsamples": 6, "community_test": True, "adjust": "sex"}
SCALARS = (
    "coef",
    "pvalue",
    "hazard_ratio",
    "cindex_score",
    "cindex",
    "cindex_model",
    "community_pvalue",
)
PLOTS = ("curves", "km", "taxa", "path", "null")


def assert_same(first, second):
    features = om.get.survbal_df(first)
    assert_frame_equal(features, om.get.survbal_df(second).loc[features.index])
    numbers = [[om.get.dataset(data)[name].item() for name in SCALARS] for data in (first, second)]
    assert_allclose(*numbers, rtol=1e-8)


def test_finds_a_strong_balance(search):
    adata = search(om.sim.survival(300, 20, effect=1.5), **FULL)
    table, run, truth = om.get.survbal_df(adata), adata.uns["survbal"], adata.var["true_side"]
    assert (table.risk[truth > 0] == "higher").all()
    assert (table.risk[truth < 0] == "lower").all()
    assert table.frequency_higher[truth > 0].mean() > 0.8
    assert table.frequency_lower[truth > 0].max() == 0
    assert list(table.direction * table.significant) == list(truth)
    assert run["pvalue"] == 1 / 60
    assert run["cindex"] > 0.72
    assert " is significant" in om.get.summary(adata)


def test_gvhd_is_not_significant(case):
    adata = case("gvhd").adata()
    om.tl.survbal(adata, "time", "event", n_permutations=4999, selection="cv")
    run, table = adata.uns["survbal"], om.get.survbal_df(adata)
    assert 0.05 < run["pvalue"] < 0.1
    assert run["hazard_ratio_lower"] < 1 < run["hazard_ratio_upper"]
    assert not table.significant.any()
    assert "not significant" in om.get.summary(adata)
    for name in PLOTS:
        assert "not significant" in getattr(om.pl, f"survbal_{name}")(adata).get_title()
    for score in ("signature", "balance"):
        labels = om.pl.survbal_km(adata, score=score).get_legend_handles_labels()[1]
        assert labels == ["All samples: 47 events in 63"]


@pytest.mark.parametrize("adjust", [None, ["age", "sex"]])
def test_null_cohorts(search, adjust):
    rows = []
    for seed in range(60):
        adata = om.sim.survival(50, 8, effect=0, confounding=bool(adjust) * 1.0, rng=seed)
        run = search(adata, n_permutations=19, cv=3, adjust=adjust).uns["survbal"]
        rows.append((run["pvalue"], run["cindex"]))
    pvalue, cindex = np.mean(rows, axis=0)
    assert abs(pvalue - 0.525) < 0.11
    assert abs(cindex - 0.5) < 0.04


def test_parametric_risk_is_the_opposite_of_its_side(search, cohort):
    table = om.get.survbal_df(search(cohort, model="weibull"))
    assert (table.risk[table.side > 0] == "lower").all()
    assert set(table.side * cohort.var["true_side"]) == {-1, 0}


@pytest.mark.parametrize("model", ["cox", "weibull"])
def test_cross_validated_size(search, model):
    adata = search(om.sim.survival(300, 15, n_signal=4, effect=1.5), selection="cv", model=model)
    assert list(om.get.survbal_df(adata).side != 0) == list(adata.var["true_side"] != 0)
    assert om.get.survbal_path(adata)["cv_gain"].loc[4] > 20


def test_cross_validated_size_can_be_zero(search):
    adata = search(om.sim.survival(60, 12, effect=0), selection="cv", **FULL)
    assert not om.get.survbal_df(adata).side.any()
    assert "no balance" in om.get.summary(adata)
    for name in PLOTS:
        assert "not significant" in getattr(om.pl, f"survbal_{name}")(adata).get_title()
    assert len(om.pl.survbal_curves(adata, score="balance").lines) == 1
    assert om.tl.score_balance(adata, adata, copy=True).obsm["score_balance"].risk_score.std() > 0
    with pytest.raises(om.InputError, match="no taxa"):
        om.tl.score_balance(adata, search(adata, selection="cv", key_added="alone"), key="alone")


@pytest.mark.parametrize("options", [{}, {"sequential_test": True}, {"selection": "cv"}])
def test_order_of_rows_and_columns(search, cohort, options):
    cohort.obs["time"] = np.ceil(cohort.obs["time"] / 60)
    cohort.X[:, 1] = cohort.X[:, np.argmax(cohort.var["true_side"])]
    rng = np.random.default_rng(0)
    shuffled = cohort[rng.permutation(cohort.n_obs), rng.permutation(cohort.n_vars)].copy()
    assert_same(search(cohort, **FULL, **options), search(shuffled, **FULL, **options))
    assert_frame_equal(cohort.obsm["survbal"], shuffled.obsm["survbal"].loc[cohort.obs_names])


def test_fine_test_ignores_sample_names_under_ties(search, cohort):
    cohort.obs["time"] = np.ceil(cohort.obs["time"] / 100)
    renamed = cohort.copy()
    renamed.obs_names = renamed.obs_names[::-1]
    paths = [om.get.survbal_path(search(x, sequential_test=True)) for x in (cohort, renamed)]
    assert_frame_equal(*paths, rtol=1e-9)


@pytest.mark.parametrize("model", ["cox", "weibull", "exponential"])
def test_units_of_time_and_covariates(search, cohort, model):
    other = cohort.copy()
    other.obs["time"] *= 1e7
    other.obs["age"] = 1e9 + 1e6 * other.obs["age"]
    options = FULL | {"adjust": "age", "model": model}
    assert_same(search(cohort, **options), search(other, **options))


def test_workers(search, cohort):
    from distributed import Client

    search(cohort, **FULL)
    assert_same(cohort, search(cohort.copy(), **FULL, n_jobs=2))
    with Client(processes=False, n_workers=2, dashboard_address="127.0.0.1:0") as client:
        assert_same(cohort, search(cohort.copy(), **FULL, executor=client))


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
@pytest.mark.parametrize("storage", STORAGES)
def test_storage(search, cohort, storage, tmp_path):
    other = search(stored_as(cohort, storage, tmp_path))
    assert_same(search(cohort), other)


@pytest.mark.parametrize("file_format", FILE_FORMATS)
@pytest.mark.parametrize("options", [FULL | {"strata": "a/b"}, {"model": "weibull"}])
def test_saving(search, cohort, file_format, options, tmp_path):
    cohort.obs["a/b"] = np.resize(["$x^$", "CD/UC"], cohort.n_obs)
    search(cohort, **options)
    om.tl.score_balance(cohort, cohort)
    del cohort.obs["a/b"]
    loaded = reloaded(cohort, file_format, tmp_path)
    for name in ("df", "path", "model", "curves"):
        getter = getattr(om.get, f"survbal_{name}")
        assert_frame_equal(getter(loaded, key="survbal"), getter(cohort, key="survbal"))
    assert om.get.findings(loaded, "survbal") == om.get.findings(cohort, "survbal")


def test_mudata_with_global_outcome(search, cohort):
    mdata = md.MuData({"gut": ad.AnnData(cohort.to_df())})
    mdata.obs[["time", "event"]] = cohort.obs[["time", "event"]]
    assert_same(search(cohort), search(mdata))


def test_masks_and_dropping_equal_subsetting(search, cohort):
    options = FULL | {"adjust_depth": False}  # masked taxa still count towards the depth
    subset = search(cohort[5:, 2:].copy(), **options)
    cohort.obs.loc[cohort.obs_names[:3], "time"] = np.nan
    masks = {"mask_obs": cohort.obs_names.delete([3, 4]), "mask_var": cohort.var_names[2:]}
    with pytest.warns(om.AnalysisWarning, match="Left out 3"):
        search(cohort, **options, **masks, missing="drop")
    assert_same(subset, cohort)
    assert_frame_equal(*(om.get.survbal_predictions(x, 200) for x in (subset, cohort)))
    labels = [om.pl.survbal_km(x).get_legend_handles_labels()[1] for x in (subset, cohort)]
    assert labels[0] == labels[1]


def test_useless_features_keep_their_rows(search, cohort):
    table = cohort.to_df().assign(zero=0, flat=7, rare=np.eye(cohort.n_obs, dtype=int)[0])
    wider = search(ad.AnnData(table, obs=cohort.obs))
    assert_same(search(cohort), wider)
    assert list(om.get.survbal_df(wider).status[-3:]) == ["all_zero", "constant", "low_prevalence"]
    assert om.get.survbal_df(search(wider, min_prevalence=0)).status["rare"] == "tested"
    share = (table / table.sum(axis=1).to_numpy()[:, None]).mean()[:-3]
    status = om.get.survbal_df(search(wider, min_abundance=0.02)).status[:-3]
    assert list(status == "tested") == list(share >= 0.02)


def test_slicing_away_a_taxon_is_reported(search, cohort):
    member = om.get.survbal_df(search(cohort)).step.idxmin()
    with pytest.warns(om.AnalysisWarning, match=f"lost 1 taxon.*{member}"):
        om.get.survbal_df(cohort[:, cohort.var_names != member])


def test_monotone_candidate_cannot_win(search):
    adata = om.sim.survival(30, 5, n_signal=2, censoring=0)
    adata.X[:, 0] = np.rint(1e6 * np.exp(-adata.obs["time"].rank() / 5))
    adata.X[:, 1] = np.rint(1e6 * np.exp(-adata.obs["time"].rank() / 50))
    path = om.get.survbal_path(search(adata, zeros="pseudocount", selection="min_pvalue"))
    assert set(path.taxon[:2]) != set(adata.var_names[:2])
    assert np.isfinite(path.coef).all()
    with pytest.raises(om.InputError, match="No pair"):
        search(adata[:, :2].copy(), zeros="pseudocount")


@pytest.mark.parametrize("seed", range(5))
def test_monotone_candidate_with_tiny_gaps_is_not_fitted(search, seed):
    adata = om.sim.survival(200, 2, n_signal=0, censoring=0, rng=seed)
    adata.X[:, 0], adata.X[:, 1] = np.rint(1e9 / adata.obs["time"]), 10**6 + np.arange(200) % 2
    with pytest.raises(om.InputError, match="No pair"):
        search(adata)


@pytest.mark.filterwarnings("ignore:There are only")
@pytest.mark.parametrize("model", ["weibull", "loglogistic", "gaussian"])
def test_nearly_perfect_fits_win_only_at_their_maximum(search, model):
    for seed in range(12):
        adata = search(om.sim.survival(14, 30, censoring=0.5, rng=seed), model=model, adjust="age")
        assert adata.uns["survbal"]["loglik"] > adata.uns["survbal"]["loglik_covariates"]
        z = om.get.survbal_path(adata).query("selected").z.iloc[-1]
        assert_allclose(om.get.survbal_model(adata).z["balance"], z, rtol=1e-2)


@pytest.mark.parametrize("model", ["cox", "weibull", "lognormal", "loglogistic"])
def test_group_without_events(search, cohort, model):
    spared = (cohort.obs["event"] == 0) & (np.arange(cohort.n_obs) < 30)
    cohort.obs["group"] = np.where(spared, "spared", "usual")
    without = search(cohort[~spared].copy(), model=model, zeros="pseudocount")
    with pytest.warns(om.AnalysisWarning, match="no finite estimate"):
        search(cohort, **FULL | {"adjust": "group"}, model=model, zeros="pseudocount")
    assert om.get.survbal_model(cohort)["pvalue_post_selection"].iloc[1] > 0.9
    assert_allclose(cohort.uns["survbal"]["coef"], without.uns["survbal"]["coef"], rtol=1e-6)


def test_ranking_survives_underflow_of_pvalues(search):
    adata = om.sim.survival(6000, 6, n_signal=4, effect=4, censoring=0, covariate_effect=0)
    table = om.get.survbal_df(search(adata))
    assert adata.uns["survbal"]["pvalue_post_selection"] == 0
    assert list(table.side) == list(adata.var["true_side"])


def test_formula_equals_its_columns(search, cohort):
    cohort.obs["product"] = cohort.obs["age"] * (cohort.obs["sex"] == "male")
    plain = search(cohort.copy(), adjust=["age", "sex", "product"])
    assert_same(plain, search(cohort, formula="age * sex"))


@pytest.mark.parametrize("model", ["cox", "fine_gray", "loglogistic"])
def test_plots_and_words(search, model):
    adata = om.sim.survival(80, 8, effect=1.5, competing=0.5)
    adata.var_names = [f"$x^$ <{k}> " + "long/" * 20 for k in range(8)]
    adata.obs = adata.obs.rename(columns={"time": "$t^$"})
    search(adata, time="$t^$", event_value=1, model=model, **FULL)
    for name in PLOTS:
        getattr(om.pl, f"survbal_{name}")(adata).figure.canvas.draw()
    ax = om.pl.survbal_curves(adata, profiles=[{"sex": "male"}, {"sex": "female"}])
    assert len(ax.lines) == 4
    assert ("incidence" in ax.get_ylabel()) == (model != "loglogistic")
    assert "competing event" in om.get.summary(adata)
    assert "59 permutations" in om.get.methods_text(adata)


@pytest.mark.parametrize(
    ("coding", "value"),
    [
        ({0: False, 1: True}, None),
        ({0: "0", 1: "1"}, None),
        ({0: 0.0, 1: 1.0}, "1"),
        ({0: 1, 1: 2}, 2),
        ({0: 1, 1: 0}, 0),
        ({0: "Alive", 1: "Dead"}, "Dead"),
    ],
)
def test_event_codings(search, cohort, coding, value):
    other = cohort.copy()
    other.obs["event"] = other.obs["event"].map(coding)
    assert_same(search(cohort), search(other, event_value=value))
    assert other.uns["survbal"]["n_events"] == cohort.obs["event"].sum()


def column(name, change):
    def apply(adata):
        adata.obs[name] = change(adata.obs)

    return apply


def first(name, value):
    return column(name, lambda obs: [value, *obs[name][1:]])


def matrix(change):
    def apply(adata):
        adata.X = change(adata.X)

    return apply


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (column("event", lambda obs: obs.event + 1), {}, "'1', '2'.*event_value"),
        (first("event", 2), {}, "'0', '1', '2'.*event_value"),
        (column("event", lambda obs: 0), {}, "no events"),
        (column("event", lambda obs: np.arange(len(obs)) < 2), {}, "Too few events"),
        (first("event", np.nan), {}, "missing.*'event'.*sample01"),
        (first("time", -1), {}, "negative.*sample01"),
        (first("time", np.inf), {}, "finite.*sample01"),
        (first("time", ">5"), {}, ">5"),
        (first("time", 0), {"model": "weibull"}, "above zero.*sample01"),
        (column("time", lambda obs: pd.Timestamp(0)), {}, "dates"),
        (column("entry", lambda obs: obs.time), {"entry": "entry"}, "never at risk"),
        (
            column("event", lambda obs: obs.event + 1),
            {"model": "fine_gray", "event_value": 2},
            "censor_value",
        ),
        (matrix(np.log1p), {}, "logs"),
        (matrix(lambda x: x * (np.arange(len(x)) > 0)[:, None]), {}, "empty.*sample01"),
        (None, {"event_value": "Dead"}, "Unknown level"),
        (None, {"event_value": 1, "censor_value": 1}, "is the event"),
        (None, {"model": "gamma"}, "Unknown model"),
        (None, {"model": "weibull", "strata": "sex"}, "strata"),
        (None, {"model": "fine_gray", "entry": "age"}, "entry"),
        (None, {"strata": "age"}, "level per sample"),
        (None, {"strata": "sex", "adjust": "sex"}, "confounded with the strata"),
        (None, {"adjust": "time"}, "is the outcome"),
        (None, {"min_abundance": 0.9}, "at least 2"),
        (None, {"cv": 1}, "folds"),
        (None, {"fdr": 5}, "fdr"),
        (None, {"adjust_depth": False}, "adjust_depth has no effect"),
        (None, {"n_permutations": 10**9}, "n_permutations"),
        (None, {"sequential_test": "no"}, "sequential_test"),
    ],
)
def test_bad_input(search, cohort, spoil, options, message):
    if spoil:
        spoil(cohort)
    with pytest.raises(om.InputError, match=message):
        search(cohort, **options)
    assert "survbal" not in cohort.uns
