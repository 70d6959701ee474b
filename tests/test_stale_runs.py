"""A run says the same whatever happens to its object later, or else gives a clear error."""

import anndata as ad
import pytest

import omistat as om

pytestmark = pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")

ANALYSES = {
    "caft": lambda: om.sim.microbiome(30, 40).om.caft("group"),
    "famt": lambda: om.sim.factor_expression(20, 200).om.famt("group"),
    "survbal": lambda: om.sim.survival(60, 12, n_signal=4).om.survbal("time", "event"),
    "topics": lambda: om.sim.microbiome(30, 40).om.topics(2),
}


@pytest.fixture(scope="module", params=ANALYSES)
def analysed(request):
    return ANALYSES[request.param]()


def test_words_come_from_the_stored_run_alone(analysed):
    changed = analysed[:, ::2].copy()
    changed.X = changed.X * 100
    changed.obs = changed.obs[[]]
    assert om.get.summary(changed) == om.get.summary(analysed)
    assert om.get.methods_text(changed) == om.get.methods_text(analysed)


@pytest.mark.parametrize("axis", ["obs", "var"])
def test_a_concatenated_run_is_refused(analysed, axis):
    keep = {"merge": "first", "uns_merge": "first", "index_unique": "-"}
    both = ad.concat([analysed, analysed], axis=axis, **keep)
    for getter in (om.get.summary, om.get.dataset, om.get.findings):
        with pytest.raises(om.InputError, match="concatenated"):
            getter(both)


def test_a_transposed_run_is_refused_until_it_is_turned_back(analysed):
    with pytest.raises(om.InputError, match="transposed"):
        om.get.summary(analysed.T)
    assert om.get.summary(analysed.T.T) == om.get.summary(analysed)
