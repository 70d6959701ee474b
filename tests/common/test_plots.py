import numpy as np
import pytest
from numpy.testing import assert_allclose

import omistat as om


@pytest.fixture(scope="module")
def adata():
    data = om.sim.microbiome(60, 40, depth=500, fold_change=20)
    data.var_names = [f"$x^${name}" for name in data.var_names]
    return data.om.caft("group")


def drawn(ax):
    ax.figure.canvas.draw()
    return ax


def test_volcano_shows_every_tested_taxon(adata):
    table = om.get.caft_df(adata).dropna(subset="pvalue")
    points = np.vstack([c.get_offsets() for c in drawn(om.pl.volcano(adata)).collections])
    assert_allclose(np.sort(points[:, 1]), np.sort(-np.log10(table["pvalue"])))


def test_effects_are_named_literally(adata):
    names = [label.get_text() for label in drawn(om.pl.effects(adata)).get_yticklabels()]
    assert om.get.caft_df(adata)["pvalue"].idxmin().replace("$", r"\$") in names


def test_effects_show_discoveries_before_smaller_pvalues(adata):
    adata = adata.copy()
    stored = adata.varm["caft"]
    stored.loc[stored["pvalue"].idxmin(), "significant"] = False
    found = stored.index[stored["significant"]]
    names = om.pl.effects(adata, n_features=len(found)).get_yticklabels()
    assert {name.get_text().replace("\\", "") for name in names} == set(found)


def test_histogram_counts_every_pvalue(adata):
    total = sum(bar.get_height() for bar in drawn(om.pl.pvalues(adata)).patches)
    assert total == om.get.caft_df(adata)["pvalue"].count()


@pytest.mark.parametrize("scale", ["log", "relative", "neglog10"])
def test_abundance_marks_group_means(adata, scale):
    counts = adata.X + (scale == "neglog10")
    values = counts[:, 3] / counts.sum(axis=1)
    values = -np.log10(values) if scale == "neglog10" else values
    ax = drawn(om.pl.abundance(adata, adata.var_names[3], "group", scale=scale))
    assert_allclose(
        ax.collections[0].get_offsets()[:, 1], [values[::2].mean(), values[1::2].mean()]
    )


def test_abundance_shows_rare_taxa_of_profiles_and_their_absence():
    profiles = om.sim.microbiome(40, 60, depth=10**6)
    reads = np.where(profiles.X < 50, 0, profiles.X)
    profiles.X = 100 * reads / reads.sum(axis=1, keepdims=True)
    taxon = np.argmin(np.abs((reads > 0).mean(axis=0) - 0.5))
    ax = drawn(om.pl.abundance(profiles, profiles.var_names[taxon], "group"))
    shares = np.unique(profiles.X[:, taxon]) / 100
    heights = (ax.transData - ax.transAxes).transform(np.column_stack([0 * shares, shares]))[:, 1]
    assert 0 < heights[0] < heights[1] - 0.1 < heights[-1] < 1


def test_features_are_named_by_a_column_and_the_direction_in_words(adata):
    adata.var["name"] = [f"bug {k}" for k in range(adata.n_vars)]
    ax = drawn(om.pl.effects(adata, contrast=("group", "control", "case"), label="name"))
    assert all(label.get_text().startswith("bug") for label in ax.get_yticklabels())
    assert "higher in control than case" in ax.get_xlabel()
