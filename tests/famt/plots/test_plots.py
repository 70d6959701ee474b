"""FAMT's plots draw what the run stored."""

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import omistat as om

PLOTS = [getattr(om.pl, name) for name in dir(om.pl) if name.startswith("famt_")]


@pytest.mark.parametrize(
    ("test", "n_factors", "options"),
    [
        ("$y^$", 2, {}),
        ("dose", 1, {"mode": "published", "pi0_method": "density"}),
        (None, 2, {"mask_obs": np.arange(30) > 2, "mask_var": np.arange(200) > 5}),
    ],
)
@pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")
def test_every_plot_draws_users_text_on_the_given_axes(test, n_factors, options):
    adata = om.sim.factor_expression(30, 200, n_factors=n_factors)
    adata.var_names = [f"$x^$ {name}" for name in adata.var_names]
    adata.obs["$y^$"] = adata.obs["group"].cat.rename_categories(["_a", "$b^$"])
    adata.obs["dose"] = np.arange(30.0)
    adata.X[:, 10] = 1
    om.tl.famt(adata, test, **options)
    figure, panels = pyplot.subplots(2, 4)
    for plot, ax in zip(PLOTS, panels.flat, strict=True):
        assert plot(adata, ax=ax) is ax
        assert ax.has_data()
    figure.canvas.draw()


def test_plots_show_the_stored_numbers():
    adata = om.sim.factor_expression(30, 200)
    om.tl.famt(adata, "group", store_adjusted=True)
    observed, adjusted = om.pl.famt_feature(adata, "gene007").lines
    assert_allclose(observed.get_ydata(), adata.X[:, 6])
    assert_allclose(adjusted.get_ydata(), adata.layers["famt"][:, 6])
    control = om.pl.famt_scores(adata, factors=(2, 1)).collections[0]
    assert_allclose(control.get_offsets(), adata.obsm["famt"][:15, ::-1])
    cells = om.pl.famt_heatmap(adata).images[0].get_array()
    assert len(cells) == adata.varm["famt"]["significant"].sum()


def test_plots_say_what_is_missing():
    adata = om.sim.factor_expression(30, 200)
    om.tl.famt(adata, "group", n_factors=0, mode="published")
    for plot in (om.pl.famt_scores, om.pl.famt_loadings, om.pl.famt_criterion):
        with pytest.raises(om.InputError, match="factors"):
            plot(adata)
    with pytest.raises(om.InputError, match="gene007"):
        om.pl.famt_feature(adata, "gene07")
