"""New samples, and zero replacement."""

import anndata as ad
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import omistat as om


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
