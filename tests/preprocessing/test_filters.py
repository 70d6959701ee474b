import anndata as ad
import numpy as np
import pandas as pd
import pytest

import omistat as om
from support import STORAGES, stored_as

DEPTH = "omistat_depth"


@pytest.fixture
def adata():
    counts = [[5, 0, 1, 2, 0, 3], [0, 0, 0, 0, 0, 0], [90, 4, 0, 6, 0, 0], [1, 0, 0, 1, 0, 0]]
    lineages = ["A;g__uncultured", "A;g__uncultured", "B;g__uncultured", "B;g__", "B;g__C", "B"]
    taxonomy = pd.DataFrame({"Taxon": [f"k__K;f__{text}" for text in lineages]}, list("abcdef"))
    return om.io.read(pd.DataFrame(counts, list("wxyz"), list("abcdef")), taxonomy=taxonomy)


@pytest.mark.parametrize("storage", STORAGES)
def test_every_storage(adata, storage, tmp_path):
    stored = stored_as(adata, storage, tmp_path)
    genera = om.pp.agglomerate(stored, "Genus")
    assert genera.to_df().sum().to_dict() == {
        "A;uncultured": 100, "B;uncultured": 1, "unclassified B": 12, "C": 0,
    }  # fmt: skip
    assert list(om.pp.filter_features(stored, min_samples=2, copy=True).var_names) == ["a", "d"]
    assert np.asarray(om.pp.filter_samples(stored, copy=True).obs[DEPTH]).tolist() == [11, 100, 2]
    assert stored.shape == (4, 6) and DEPTH not in stored.obs


@pytest.mark.parametrize(
    ("limits", "kept"),
    [
        ({}, "abcdf"),
        ({"min_prevalence": 0.75}, "ad"),
        ({"min_count": 4}, "abd"),
        ({"min_abundance": 0.05}, "adf"),
        ({"mask_var": ["b", "e"]}, "b"),
    ],
)
def test_features_go_and_the_first_depths_stay(adata, limits, kept):
    assert om.pp.filter_features(adata, **limits) is None
    assert "".join(adata.var_names) == kept
    om.pp.filter_features(adata, mask_var=[kept[0]])
    assert adata.obs[DEPTH].tolist() == [11, 0, 100, 2]


def test_depths_come_from_the_counts_after_a_transform(adata):
    adata.om.filter_samples()
    del adata.obs[DEPTH]
    adata.om.log_cpm().om.filter_features(mask_var=["a"])
    assert adata.obs[DEPTH].tolist() == [11, 100, 2]


def test_a_view_leaves_its_parent_alone(adata):
    view = adata[:3]
    with pytest.warns(ad.ImplicitModificationWarning):
        om.pp.filter_samples(view, min_count=50)
    assert list(view.obs_names) == ["y"] and adata.n_obs == 4 and DEPTH not in adata.obs


def test_mudata(adata):
    sheet = pd.DataFrame({"age": [1, 2, 3, 4]}, list("wxyz"))
    mdata = om.io.combine({"taxa": adata, "other": adata}, metadata=sheet)
    mdata.om.filter_samples(mod="taxa", min_features=3).om.filter_features(
        mod="taxa", min_samples=2
    )
    assert (mdata["taxa"].shape, mdata["other"].shape, mdata.shape) == ((2, 2), (2, 6), (2, 8))
    families = om.pp.agglomerate(mdata, "family", mod="other")
    assert families["other"].X.tolist() == [[5, 6], [94, 6]]
    assert families.obs["age"].tolist() == [1, 3]


def test_mudata_with_a_stored_table_per_feature(adata):
    mdata = om.io.combine({"taxa": adata})
    mdata["taxa"].varm["run"] = pd.DataFrame({"p": np.arange(6.0)}, adata.var_names)
    om.pp.filter_features(mdata, min_samples=2)
    assert mdata["taxa"].varm["run"]["p"].tolist() == [0, 3]


@pytest.mark.parametrize("total", [1, 100, 1e6])
@pytest.mark.parametrize("storage", ["view", "csr", "backed", "lazy"])
def test_to_counts_undoes_closure(adata, total, storage, tmp_path):
    counts = adata.to_df().drop("x")
    shares = om.io.read(counts.div(counts.sum(axis=1), axis=0) * total)
    shares.obs["reads"] = counts.sum(axis=1)
    restored = om.pp.to_counts(stored_as(shares, storage, tmp_path), "reads", copy=True)
    assert restored.to_df().to_dict() == counts.to_dict()
    assert restored.uns["omistat"]["units"] == "counts"


def test_proportions_have_no_depth_and_stay_convertible():
    shares = om.io.read(pd.DataFrame({"a": [25.5, 50], "b": [74.5, 50]}, ["x", "y"]))
    om.pp.filter_features(shares, mask_var=["a"])
    assert DEPTH not in shares.obs
    shares.obs["reads"] = [1000, 10]
    assert shares.om.to_counts("reads").X.tolist() == [[255], [5]]


def test_refusals_change_nothing(adata):
    adata.obs["reads"] = 1000
    with pytest.raises(om.InputError, match="No feature passes"):
        om.pp.filter_features(adata, min_count=1000)
    with pytest.raises(om.InputError, match="min_prevalence"):
        om.pp.filter_features(adata, min_prevalence=10)
    with pytest.raises(om.InputError, match="counts already"):
        om.pp.to_counts(adata, "reads")
    with pytest.raises(om.InputError, match="'kingdom', 'family', 'genus'"):
        om.pp.agglomerate(adata, "species")
    assert adata.shape == (4, 6) and DEPTH not in adata.obs


@pytest.mark.parametrize("transform", [om.pp.log_cpm, om.pp.clr])
def test_limits_are_not_applied_to_transformed_values(adata, transform):
    om.pp.filter_samples(adata)
    expected = om.pp.filter_features(adata, min_prevalence=0.5, copy=True).var_names
    transform(adata)
    with pytest.raises(om.InputError, match='layer="counts"'):
        om.pp.filter_features(adata, min_prevalence=0.5)
    with pytest.raises(om.InputError, match='layer="counts"'):
        om.pp.filter_samples(adata, min_count=10)
    om.pp.filter_features(adata, min_prevalence=0.5, layer="counts")
    assert list(adata.var_names) == list(expected) == ["a", "d"]


@pytest.mark.parametrize("rows", [slice(3), [0, 2]])
def test_a_mudata_view_is_filtered_whole_and_its_parent_not_at_all(adata, rows):
    mdata = om.io.combine({"taxa": adata, "other": adata})
    mdata.uns["mine"] = 1
    view = mdata[rows]
    om.pp.filter_features(view, mod="taxa", min_samples=2)
    assert list(view["taxa"].var_names) == ["a", "d"] and view.n_vars == 8
    assert view.uns["mine"] == 1 and view.n_obs == view["other"].n_obs < 4
    assert mdata.shape == (4, 12) and DEPTH not in mdata["taxa"].obs


def test_the_users_own_layer_and_column_are_not_replaced(adata):
    shares = om.io.read(pd.DataFrame({"a": [25.5, 50], "b": [74.5, 50]}, ["x", "y"]))
    shares.obs["reads"], shares.layers["relative"] = 1000, shares.X / 100
    with pytest.raises(om.InputError, match="layer 'relative'"):
        om.pp.to_counts(shares, "reads")
    assert shares.layers["relative"].max() == 0.745 and shares.X.max() == 74.5
    adata.var["coding"] = True
    for key in ("genus", "coding"):
        with pytest.raises(om.InputError, match="would replace"):
            om.pp.prune_ld(adata, key_added=key)
    adata.om.prune_ld(key_added="pruned").om.prune_ld(key_added="pruned", r2=0.01)
    assert adata.var["pruned"].sum() == 1 and adata.var["coding"].all()


def test_filters_say_what_they_removed(adata):
    adata.om.filter_samples(min_count=10).om.filter_features(min_prevalence=0.75, min_count=9)
    assert adata.uns["omistat"]["steps"][-2:] == [
        "Of 4 samples, the 2 that had a total of at least 10 were kept.",
        "Of 6 features, the 1 that were present in at least 75% of the samples and had a total "
        "of at least 9 were kept.",
    ]
