"""New samples, and zero replacement."""

import json
from pathlib import Path

import anndata as ad
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import optimize

import omistat as om
from omistat_methods.survbal.results.formulas import is_rerunnable


@pytest.fixture
def split():
    adata = om.sim.survival(240, 20, effect=1.5, depth=400)
    return adata[:140].copy(), adata[140:].copy()


def scores(data, fitted, **options):
    scored = om.tl.score_balance(data, fitted, copy=True, **options)
    return scored.obsm["score_balance"]["balance"]


@pytest.mark.parametrize(
    "options", [{"strata": "sex"}, {"zeros": "pseudocount", "model": "weibull"}]
)
def test_training_samples_get_their_own_results(search, split, options):
    train = search(split[0], adjust="age", **options)
    om.tl.score_balance(train, train)
    assert_allclose(train.obsm["score_balance"]["balance"], train.obsm["survbal"]["balance"])
    predictions = [
        om.get.survbal_predictions(train, [0, 90], key=k) for k in ("survbal", "score_balance")
    ]
    assert_frame_equal(*predictions)
    assert (predictions[0].query("time == 0").survival == 1).all()


def test_a_score_depends_on_its_sample_and_the_training_data_alone(search, split):
    train, new = search(split[0]), split[1]
    together = scores(new, train)
    assert_allclose(scores(new[[7], ::-1].copy(), train), together.iloc[7])
    wider = ad.AnnData(new.to_df().assign(unseen=50))
    assert_allclose(scores(wider, train), together)


@pytest.mark.parametrize("model", ["cox", "weibull"])
def test_validation_and_prediction(search, split, model):
    train, new = search(split[0], adjust=["age", "sex"], model=model), split[1]
    om.tl.score_balance(new, train, time="time", event="event")
    assert new.uns["score_balance"]["cindex"] > 0.7
    assert "C-index" in om.pl.survbal_km(new).get_title()
    assert "Scored 100 samples" in om.get.summary(new)
    person = new.obs.iloc[0]
    predicted = om.get.survbal_predictions(new, 200)
    assert predicted.survival.corr(new.obs["true_balance"], "spearman") < -0.7
    quantile = (new.obsm["score_balance"]["balance"].rank().iloc[0] - 1) / (new.n_obs - 1)
    profile = {"age": person.age, "sex": person.sex}
    curve = om.get.survbal_curves(new, quantiles=quantile, profiles=profile, times=200)
    assert_allclose(curve.survival, predicted.survival.iloc[0])


@pytest.mark.parametrize("model", ["cox", "fine_gray"])
def test_predictions_under_competing_risks_lie_on_each_samples_curve(search, model):
    adata = om.sim.survival(61, 10, competing=0.5)
    search(adata, event_value=1, model=model, adjust="age", strata="sex")
    times, ranks = [400, 0, 150, 150], adata.obsm["survbal"]["balance"].rank() - 1
    predicted = om.get.survbal_predictions(adata, times)
    for name, person in adata.obs.iloc[::12].iterrows():
        profile = {"age": person.age, "sex": person.sex}
        curve = om.get.survbal_curves(adata, quantiles=ranks[name] / 60, profiles=profile)
        columns = ["incidence", "lower", "upper"]
        steps = np.vstack([np.zeros(3), curve[columns]])
        expected = steps[np.searchsorted(curve["time"], times, side="right")]
        assert expected[0, 0] > 0
        assert_allclose(predicted.loc[name, columns], expected, rtol=1e-7)


def test_what_new_samples_may_lack(search, split):
    train, new = search(split[0], adjust="sex"), split[1]
    side = om.get.survbal_df(train).side
    with pytest.raises(om.InputError, match=f"missing 1 taxon.*{side.idxmax()}"):
        scores(new[:, new.var_names != side.idxmax()].copy(), train)
    with pytest.warns(om.AnalysisWarning, match="outside the balance"):
        scores(new[:, side != 0].copy(), train)
    new.obs["sex"] = "other"
    with pytest.raises(om.InputError, match="Unknown level of 'sex'"):
        scores(new, train)
    del new.obs["sex"]
    with pytest.warns(om.AnalysisWarning, match="no predicted survival"):
        om.tl.score_balance(new, train)
    with pytest.raises(om.InputError, match=r"cannot predict.*'sex'"):
        om.get.survbal_predictions(new, 100)


@pytest.mark.parametrize("counts", [[[1, 2], [3, 4]], [[5, 1, 0], [3, 0, 2], [9, 0, 4]]])
def test_gbm_without_zeros_or_with_a_taxon_seen_once(counts):
    adata = ad.AnnData(np.array(counts))
    om.pp.replace_zeros(adata)
    assert adata.X.min() > 0
    assert_allclose(adata.X.sum(axis=1), 1)
    assert_allclose(adata.X[0, 0] / adata.X[0, 1], counts[0][0] / counts[0][1])
    assert adata.layers["counts"].tolist() == counts


def test_gbm_refuses_an_absent_feature():
    with pytest.raises(om.InputError, match="zero in every sample: '1'"):
        om.pp.replace_zeros(ad.AnnData(np.array([[1, 0, 2], [3, 0, 1]])))


def test_zero_replacement_is_noted(cohort):
    changed = om.pp.replace_zeros(cohort, "pseudocount", copy=True)
    assert "adding 0.5" in changed.uns["omistat"]["steps"][-1]
    assert "omistat" not in cohort.uns


@pytest.mark.parametrize("model", ["cox", "weibull"])
def test_the_signature_is_calibrated_where_the_balance_is_not(search, model):
    slopes = []
    for seed in range(16):
        adata = om.sim.survival(720, 60, effect=1.0, covariate_effect=0, rng=seed)
        train, new = search(adata[:120].copy(), cv=5, model=model), adata[120:].copy()
        alone = search(train.copy(), model=model)
        runs = [
            om.tl.score_balance(new, x, time="time", event="event", copy=True)
            for x in (train, alone)
        ]
        slopes.append([run.uns["score_balance"]["calibration_slope"] for run in runs])
    signature, balance = np.median(slopes, axis=0)
    assert 0.8 < signature < 1.25
    assert balance < 0.8


def test_external_hazard_ratio_is_that_of_a_cox_model(search, split):
    train, new = search(split[0], cv=3, adjust="age", adjust_depth=False), split[1]
    om.tl.score_balance(new, train, time="time", event="event")
    score, found = new.obsm["score_balance"]["risk_score"], new.uns["score_balance"]
    columns = np.column_stack([score / score.std(ddof=0), new.obs["age"]])
    at_risk, event = (
        new.obs["time"].to_numpy() >= new.obs[["time"]].to_numpy(),
        new.obs["event"] == 1,
    )

    def loss(coef):
        eta = (columns - columns.mean(axis=0)) @ coef
        return np.sum((np.log(at_risk @ np.exp(eta)) - eta)[event])

    assert_allclose(np.log(found["hazard_ratio"]), optimize.minimize(loss, [0, 0]).x[0], rtol=1e-4)
    assert found["significant"]


def test_plots_carry_the_validations_verdict(search):
    adata = om.sim.survival(740, 20, effect=1.5, depth=400)  # 150 samples to each plotted point
    train, new = search(adata[:140].copy(), n_permutations=39), adata[140:].copy()
    plots = om.pl.survbal_km, om.pl.survbal_curves, om.pl.survbal_calibration
    om.tl.score_balance(new, train, time="time", event="event")
    assert all("score confirmed in new samples" in plot(new).get_title() for plot in plots)
    predicted, observed = om.pl.survbal_calibration(new, 300).containers[0][0].get_data()
    assert_allclose(predicted, observed, atol=0.2)
    new.obs[["time", "event"]] = new.obs[["time", "event"]].to_numpy()[::-1]
    om.tl.score_balance(new, train, time="time", event="event")
    assert all("not confirmed" in plot(new).get_title() for plot in plots)
    with pytest.warns(om.AnalysisWarning, match="140 samples also trained"):
        om.tl.score_balance(train, train, time="time", event="event")
    assert "not a validation" in om.get.findings(train, "score_balance")[0]


@pytest.mark.parametrize(
    "formula", ["age * sex", "bs(age, df=4) + C(grade)", "poly(age, 2) + np.log(`a b`):sex"]
)
def test_a_formula_codes_new_samples_as_it_did_the_training_ones(search, split, formula):
    for part in split:
        part.obs["grade"], part.obs["a b"] = np.arange(part.n_obs) % 3, part.obs["age"] ** 2 % 7 + 1
    train = search(
        split[0], cv=3, formula=formula, reference={"sex": "male"} if "sex" in formula else None
    )
    few = om.tl.score_balance(train[[9, 4]].copy(), train, copy=True)
    expected = om.get.survbal_predictions(train, 200).iloc[[9, 4]]
    assert_frame_equal(om.get.survbal_predictions(few, 200, key="score_balance"), expected)
    new = split[1]
    new.obs.loc[new.obs_names[0], "age"] = 120
    om.tl.score_balance(new, train)
    assert om.get.survbal_predictions(new, 200).survival.between(0, 1).all()
    young, old = om.get.survbal_curves(
        new, quantiles=0.5, profiles=[{"age": 45}, {"age": 68}], times=200
    ).survival
    assert young > old


def test_a_stored_formula_cannot_run_other_code(search, split, tmp_path):
    train, marker = search(split[0], cv=3, formula="center(age)"), tmp_path / "ran"
    coding = json.loads(train.uns["survbal"]["coding"])
    coding["formula"] = f"I(age + open({str(marker)!r}, 'w').write(''))"
    train.uns["survbal"]["coding"] = json.dumps(coding)
    with pytest.warns(om.AnalysisWarning, match="cannot be run again"):
        om.tl.score_balance(split[1], train)
    with pytest.raises(om.InputError, match="Fit the model again"):
        om.get.survbal_predictions(split[1], 100)
    om.get.survbal_curves(train)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('bs(age, df=4, extrapolation="clip") + np.log(`body mass`) + I(age**2)', True),
        ('Q("body mass") + C(age)', True),
        ("""center(age + (age == 'a"b'))""", False),
        ("""center(age + (age == "it's"))""", False),
        ("center(age + (age == 'a\\x22b'))", False),
        ("C(age, `print`)", False),
        ("I(age.values)", False),
        ("I([x for x in age])", False),
    ],
)
def test_only_plain_formulas_are_run_again(formula, expected):
    assert is_rerunnable(formula, ["age", "body mass"]) is expected


def test_a_run_of_schema_1_scores_new_samples():
    old = om.io.read(Path(__file__).parents[2] / "schema_1" / "survbal.h5ad")
    new = ad.AnnData(old.to_df(), obs=old.obs).copy()
    new.obs_names = "new " + new.obs_names
    om.tl.score_balance(new, old, time="time", event="event")
    assert new.uns["score_balance"]["hazard_ratio"] > 1
    assert "whole-search permutation p = 0.05" in om.get.findings(old, "survbal")[0]
    assert "signature" not in om.get.methods_text(old, "survbal")
    with pytest.raises(om.InputError, match="no signature"):
        om.pl.survbal_taxa(old, score="signature")
