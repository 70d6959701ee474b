"""What survives summing taxa to a rank."""

import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_containers.notes import steps_so_far
from omistat_containers.phylogeny import parse_tree
from support import reloaded


@pytest.fixture
def adata():
    counts = pd.DataFrame([[1, 9, 2, 0], [0, 5, 1, 4], [3, 3, 7, 1]], list("xyz"), list("abcd"))
    taxonomy = pd.DataFrame({"Genus": ["A_1", "A_1", "C", "D"]}, list("abcd"))
    return om.io.read(counts, taxonomy=taxonomy, tree="((a:1,c:2):1,(b:4,d:8):16);")


def test_a_taxon_takes_the_tip_of_its_most_abundant_member(adata):
    genera = om.pp.agglomerate(adata, "genus")
    tree = parse_tree(genera.uns["tree"])
    assert [tree.find("A_1").distance(tree.find(other)) for other in "CD"] == [23, 12]
    assert "genus level" in steps_so_far(genera)[-1]
    assert "A_1" not in adata.uns["tree"]


def test_a_mudata_keeps_what_is_not_about_the_old_features(adata):
    adata.obsm["own"] = np.ones((3, 2))
    other = pd.DataFrame({"acid": [0.5, 1.5]}, ["w", "x"])
    mdata = om.io.combine({"taxa": adata, "other": other}, missing="keep")
    mdata.uns["study"], mdata.obsm["umap"] = {"year": 2020}, np.arange(8.0).reshape(4, 2)
    genera = mdata.om.agglomerate("genus", mod="taxa")
    assert genera.uns["study"] == {"year": 2020} and genera.uns["study"] is not mdata.uns["study"]
    assert genera.obs_names.equals(mdata.obs_names)
    assert (genera.obsm["umap"] == mdata.obsm["umap"]).all() and "own" in genera["taxa"].obsm


def test_logs_are_refused_whatever_the_note_says(adata):
    adata.X = np.log1p(adata.X)
    with pytest.raises(om.InputError, match="cannot be added up"):
        om.pp.agglomerate(adata, "genus")


def test_a_mudatas_own_feature_notes_follow(tmp_path):
    counts = pd.DataFrame({"a": [1, 2], "b": [3, 4]}, index=["s1", "s2"])
    taxa = om.io.read(counts, taxonomy=pd.DataFrame({"Genus": "Blautia"}, index=["a", "b"]))
    mdata = om.io.combine({"taxa": taxa, "acids": counts.add_prefix("acid_") / 7})
    mdata.var["name"], mdata.var["chosen"] = list("ABCD"), [True, True, False, True]
    mdata.varm["loadings"], mdata.varp["links"] = np.arange(8).reshape(4, 2), np.eye(4)
    with pytest.warns(om.AnalysisWarning, match="Left out 'links'"):
        merged = reloaded(om.pp.agglomerate(mdata, "genus", mod="taxa"), "h5mu", tmp_path)
    assert merged.var.loc["acid_a", ["name", "chosen"]].tolist() == ["C", False]
    assert merged.var.loc["Blautia", ["name", "chosen"]].isna().all()
    np.testing.assert_array_equal(merged.varm["loadings"], [[np.nan] * 2, [4, 5], [6, 7]])
