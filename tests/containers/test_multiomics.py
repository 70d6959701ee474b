"""Studies whose samples lack some assays, and columns that come from another modality."""

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import omistat as om
from omistat_containers.design import build_design, design_columns
from omistat_containers.selection import align, obs_column, select
from omistat_containers.taxonomy import feature_labels
from support import reloaded

TAXA = pd.DataFrame({"Blautia": [1, 2, 3, 4, 5, 6]}, list("abcdef"))
ACIDS = pd.DataFrame({"C4:0": [7.5, 4.5, 2.5, 3.5, 9.5]}, list("gdbce"))
SHEET = pd.DataFrame({"ill": [True, False] * 3 + [True], "age": range(7)}, list("gfedcba"))


@pytest.fixture
def mdata():
    return om.io.combine({"taxa": TAXA, "acids": ACIDS}, metadata=SHEET, missing="keep")


def test_keep_loses_no_sample(mdata, tmp_path):
    for data in (mdata, reloaded(mdata, "h5mu", tmp_path)):
        assert data.obs.age.to_dict() == SHEET.age.to_dict()
        assert data["acids"].to_df()["C4:0"].to_dict() == ACIDS["C4:0"].to_dict()
        assert "".join(data["acids"].obs_names) == "bcdeg"
    with pytest.raises(om.InputError, match='missing="keep"'):
        om.io.combine({"taxa": TAXA, "acids": ACIDS})


def test_keep_with_metadata_in_a_file_that_lacks_a_sample(tmp_path):
    SHEET.drop("a").to_csv(tmp_path / "sheet.csv", index_label="sample")
    with pytest.warns(om.AnalysisWarning, match="Kept 1 sample with no metadata: 'a'"):
        mdata = om.io.combine(
            {"taxa": TAXA, "acids": ACIDS}, metadata=tmp_path / "sheet.csv", missing="keep"
        )
    obs = reloaded(mdata, "h5mu", tmp_path).obs
    assert obs.age["g"] == 0 and obs.loc["a", ["ill", "age"]].isna().all()


@pytest.mark.parametrize("form", ["mapping", "long", "wide", "file"])
def test_sample_map(mdata, form, tmp_path):
    own = dict(zip(["007", "2", "3", "4", "5"], ACIDS.index, strict=True))
    long = pd.DataFrame({"assay": "acids", "primary": own.values(), "colname": own.keys()})
    long.to_csv(tmp_path / "map.tsv", sep="\t", index=False)
    wide = pd.DataFrame({"person": [*own.values(), "a"], "acids": [*own, None]})
    given = {"mapping": {"acids": own}, "long": long, "wide": wide, "file": tmp_path / "map.tsv"}
    tables = {"acids": ACIDS.set_axis(list(own)), "taxa": TAXA}
    mapped = om.io.combine(tables, metadata=SHEET, missing="keep", sample_map=given[form])
    assert mapped["acids"].to_df().to_dict() == mdata["acids"].to_df().to_dict()
    assert mapped["acids"].obs.colname["g"] == "007"
    assert mapped.obs.age.to_dict() == SHEET.age.to_dict()


@pytest.mark.parametrize(
    ("sample_map", "message"),
    [
        ({"acids": dict.fromkeys(ACIDS.index, "a")}, "map to one id"),
        ({"acids": {"x": "a"}}, "none of the samples"),
        ({"acids": {"g": "a"}}, "no row in the sample map"),
        ({"acid": {"g": "a"}}, "Unknown modality"),
        (pd.DataFrame({"one": ["a"], "two": ["b"]}), "names none of the modalities"),
        (pd.DataFrame({"id": ["a", "b"], "acids": ["g", "g"]}), "several ids"),
    ],
)
def test_bad_sample_maps(sample_map, message):
    with pytest.raises(om.InputError, match=message):
        om.io.combine({"taxa": TAXA, "acids": ACIDS}, sample_map=sample_map)


def test_an_analysis_uses_the_samples_that_have_what_it_needs(mdata):
    with pytest.warns(om.AnalysisWarning, match="2 samples with no 'acids' data, which leaves 4"):
        obs = select(mdata, mod="taxa", columns=["acids:C4:0", "age"]).obs
    assert obs["acids:C4:0"].to_dict() == {"b": 2.5, "c": 3.5, "d": 4.5, "e": 9.5}
    with pytest.warns(om.AnalysisWarning, match="which leaves 4"):
        both = align(select(mdata, mod="taxa"), select(mdata, mod="acids"))
    assert ["".join(part.samples) for part in both] == ["bcde", "bcde"]
    mdata["acids"].obs["clean"] = [True, False, True, True, True]
    assert "".join(select(mdata, mod="taxa", mask_obs="acids:clean").samples) == "bde"


def test_a_gap_in_a_measured_sample_is_still_refused(mdata):
    mdata["acids"].X[0, 0] = np.nan
    with pytest.raises(om.InputError, match="missing values"), pytest.warns(om.AnalysisWarning):
        select(mdata, mod="taxa", columns=["acids:C4:0"])


def test_a_column_of_that_name_wins_and_slips_are_named(mdata):
    with pytest.raises(om.InputError, match="Choose from: 'acids:C4:0'"):
        obs_column(mdata, "taxa", "acids:C4")
    with pytest.raises(om.InputError, match="backticks"):
        select(mdata, mod="taxa", columns=design_columns([], "acids:butyrate"))
    mdata.obs["acids:C4:0"] = 1
    assert (obs_column(mdata, "taxa", "acids:C4:0") == 1).all()


def test_formulas(mdata):
    name, formula = "taxa:Blautia", "`taxa:Blautia` + log(`taxa:Blautia`)"
    obs = select(mdata, mod="taxa", columns=design_columns([name], formula)).obs
    design = build_design(obs, [name], formula=formula)
    assert_allclose(design.matrix, np.c_[TAXA, np.log(TAXA)])


def test_a_runs_values_by_sample():
    genes = om.sim.factor_expression(30, 200)
    om.tl.famt(genes, "group", n_factors=2)
    mdata = md.MuData({"genes": genes, "other": ad.AnnData(genes.to_df().add_prefix("x")[::-1])})
    scores = om.get.dataset(genes)["scores"].to_pandas()
    name = scores.columns[1]
    assert_allclose(obs_column(mdata, "other", f"genes:{name}"), scores[name][::-1])
    om.tl.famt(genes, "group", n_factors=2, key_added="again")
    with pytest.raises(om.InputError, match=f"'again:{name}'"):
        obs_column(mdata, "other", f"genes:{name}")
    assert_allclose(obs_column(mdata, "genes", f"genes:famt:{name}"), scores[name])
    assert_allclose(obs_column(genes, None, f"famt:{name}"), scores[name])


def test_labels():
    rows = {
        "ASV1": ("Blautia", "obeum", "Blautia obeum (ASV1)"),
        "0123456789abcdef": ("Blautia", "uncultured_bacterium", "Blautia (01234567…)"),
        "ASV3": ("Dorea", "Dorea_longicatena", "Dorea_longicatena (ASV3)"),
        "k__Bacteria;g__Dorea;s__": ("Dorea", None, "Dorea"),
        "coli": ("Escherichia", "coli", "Escherichia coli"),
        "unclassified Roseburia": ("Roseburia", None, "unclassified Roseburia"),
        "ASV7": (None, None, "ASV7"),
    }
    adata = ad.AnnData(var=pd.DataFrame(rows, ["Genus", "Species", "expected"]).T)
    assert feature_labels(adata, np.arange(7)) == adata.var.expected.tolist()
    named = feature_labels(adata, np.array([0, 1, 4, 6]), "Genus")
    assert named == ["Blautia (ASV1)", "Blautia (0123456789abcdef)", "Escherichia", "ASV7"]
    with pytest.raises(om.InputError, match="Unknown label"):
        feature_labels(adata, np.arange(7), "name")
