"""Small files of each format: their values, and what damage to them does."""

import gzip
import inspect
import sys
import zipfile
from pathlib import Path

import anndata as ad
import bed_reader
import biom
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import omistat as om
from omistat_containers import errors, reading
from omistat_containers.readers import genotypes, source
from support import reloaded

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")

R = Path(__file__).parent / "r_objects"
R_COUNTS = [[1, 0, 3], [4, 5, 0], [7, 8, 9], [16777217, 0, 2]]
COUNTS = pd.DataFrame([[1, 0, 16777217], [4, 5, 6]], ["007", "b"], ["t_1", "t2", "t3"])
VCF = (
    "##fileformat=VCFv4.2\n##contig=<ID=1>\n"
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="calls">\n'
    "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n".replace(" ", "\t")
    + "1 5 . A T . . . GT 0/1 1|1 ./1\n1 6 . A T,G . . . GT 0/2 0/0 0/0\n".replace(" ", "\t")
    + "1 7 rs7 C G . . . GT 1 ./. 0/0\n".replace(" ", "\t")
)
TEXTS = {
    "metaphlan": (
        "#mpa_v30\nclade_name\ta\tb\nUNKNOWN\t0\t10\nk__B\t100\t90\nk__B|s__x\t60\t90\n"
        "k__B|s__x|t__1\t60\t90\nk__B|s__y\t40\t0\n",
        [[60, 40], [90, 0]],
    ),
    "kraken": (
        "5.0\t5\t5\tU\t0\tunclassified\n95.0\t95\t0\tG\t7\tE\n90.0\t90\t10\tS\t8\t  E c\n"
        "80.0\t80\t80\tS1\t9\t    E c K\n",
        [[90]],
    ),
    "mothur": (
        "label\tGroup\tnumOtus\tOtu1\tOtu2\n0.03\ta\t2\t1\t2\n0.03\tb\t2\t3\t4\n",
        [[1, 2], [3, 4]],
    ),
    "geo": (
        '!Series_title\t"t"\n!Sample_geo_accession\t"a"\t"b"\n'
        '!Sample_characteristics_ch1\t"age: 3"\t"time: 1:30"\n'
        '!Sample_characteristics_ch1\t""\t"age: 4"\n!series_matrix_table_begin\n'
        '"ID_REF"\t"a"\t"b"\n"p"\t1.5\tnull\n!series_matrix_table_end\n',
        [[1.5], [np.nan]],
    ),
    "vcf": (VCF, [[1, 1], [2, np.nan], [np.nan, 0]]),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for name, (text, _) in TEXTS.items():
        (folder / name).write_bytes(gzip.compress(text.encode()))
    table = biom.Table(COUNTS.to_numpy().T, COUNTS.columns, COUNTS.index)
    (folder / "json").write_text(table.to_json("test"))
    with h5py.File(folder / "hdf5", "w") as file:
        table.to_hdf5(file, "test")
    with zipfile.ZipFile(folder / "qza", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("u/provenance/metadata.yaml", "type: Phylogeny[Rooted]\n")
        file.writestr("u/metadata.yaml", "type: FeatureTable[Frequency]\n")
        file.write(folder / "hdf5", "u/data/feature-table.biom")
    ad.AnnData(COUNTS).write_h5ad(folder / "h5ad")
    COUNTS.rename_axis("sample").to_excel(folder / "book.xlsx")
    (folder / "rds").write_bytes((R / "phyloseq.rds").read_bytes())
    return folder


@pytest.mark.parametrize("name", TEXTS)
def test_text_formats(name, files):
    np.testing.assert_array_equal(om.io.read(files / name).X, TEXTS[name][1])


@pytest.mark.parametrize("name", ["json", "hdf5", "qza", "h5ad", "book.xlsx"])
def test_binary_formats(name, files):
    adata = om.io.read(files / name)
    assert adata.to_df().to_dict() == COUNTS.to_dict()
    assert sparse.issparse(adata.X) == (name in ("json", "hdf5", "qza"))


def test_annotations_of_text_formats(files):
    profile = om.io.read(files / "metaphlan")
    assert profile.uns["omistat"]["units"] == "percentages"
    assert profile.obs["unclassified"].tolist() == [0, 10]
    assert om.io.read(files / "kraken", rank="genus").to_df().to_dict() == {"7": {"kraken": 95}}
    obs = om.io.read(files / "geo").obs
    assert obs["age"].tolist() == [3, 4] and obs.loc["b", "time"] == "1:30"
    assert list(om.io.read(files / "vcf").var_names) == ["1:5:A:T", "rs7"]


@pytest.mark.parametrize("name", [*TEXTS, "json", "hdf5", "qza", "h5ad", "book.xlsx", "rds"])
def test_truncated_files_are_refused(name, files, tmp_path):
    content = (files / name).read_bytes()
    for size in np.random.default_rng(0).integers(0, len(content) - 1, 8):
        (tmp_path / name).write_bytes(content[:size])
        with pytest.raises(om.InputError):
            om.io.read(tmp_path / name)


@pytest.mark.parametrize("name", [*TEXTS, "qza", "book.xlsx", "rds"])
def test_corruption_is_refused_or_harmless_in_files_with_checksums(name, files, tmp_path):
    clean, rng, refused = om.io.read(files / name).to_df(), np.random.default_rng(1), 0
    for _ in range(8):
        content = bytearray((files / name).read_bytes())
        content[rng.integers(len(content))] ^= 0xFF
        (tmp_path / name).write_bytes(content)
        try:
            pd.testing.assert_frame_equal(om.io.read(tmp_path / name).to_df(), clean)
        except om.InputError:
            refused += 1
    assert refused


def test_large_genotypes_are_int8(tmp_path, monkeypatch):
    bed_reader.to_bed(tmp_path / "g.bed", np.array([[0, np.nan], [2, 1]]), {"iid": ["007", "b"]})
    monkeypatch.setattr(genotypes, "COMPACT_CELLS", 3)
    adata = om.io.read(tmp_path / "g.bed")
    assert adata.X.dtype == np.int8 and adata.X.tolist() == [[0, -1], [2, 1]]
    assert adata.uns["omistat"]["missing_value"] == -1 and adata.obs_names[0] == "007"
    (tmp_path / "g.bed").write_bytes((tmp_path / "g.bed").read_bytes()[:-1])
    with pytest.raises(om.InputError, match="truncated"):
        om.io.read(tmp_path / "g.bed")


@pytest.mark.parametrize("name", ["phyloseq", "refseq", "experiment", "sparse"])
def test_bioconductor_objects(name, tmp_path):
    adata = reloaded(om.io.read(R / f"{name}.rds"), "h5ad", tmp_path)
    assert adata.to_df().to_numpy().tolist() == R_COUNTS
    assert (list(adata.obs_names), list(adata.var_names)) == (
        ["007", "b", "c", "d"],
        ["t_1", "t 2", "t3"],
    )
    assert list(adata.obs["when"].cat.categories) == ["late", "early"]
    assert adata.obs.isna().sum().tolist() == [1, 1, 1, 1, 0]
    assert adata.obs.loc["c", ["age", "site", "day"]].tolist() == [41, "Zürich", "2020-02-02"]
    assert adata.var["genus"].dropna().to_dict() == {"t_1": "Blautia", "t 2": "Blautia"}
    assert sparse.issparse(adata.X) == (name == "sparse")


def test_other_r_objects(tmp_path):
    assert om.io.read(R / "phyloseq.rds").uns["tree"] == "(('t_1':1.0,'t 2':2.0):0.5,t3:3.0);"
    np.testing.assert_allclose(om.io.read(R / "experiment.rds").layers["logs"], np.log1p(R_COUNTS))
    for name in ("matrix.rds", "frame.rds"):
        adata = om.io.read(R / name, metadata=R / "metadata.rds", taxonomy=R / "taxa.rds")
        assert adata.X.tolist() == R_COUNTS and list(adata.var) == ["domain", "genus"]
    mdata = reloaded(om.io.read(R / "multi.rds"), "h5mu", tmp_path)
    assert mdata["acids"].to_df()["butyrate"].to_dict() == {"d": 0.5, "b": 1.5, "007": 2.5}
    assert mdata.obs.loc["d", "age"] == 52
    with pytest.raises(om.InputError, match="no matrix"):
        om.io.read(R / "call.rds")


def test_trees_are_pruned_and_must_cover_the_features():
    tree = om.io.read(COUNTS, tree="((t_1:1,x:2):1,(t2:1,t3:4):2);").uns["tree"]
    assert tree == "(('t_1':1.0):1.0,(t2:1.0,t3:4.0):2.0);"
    with pytest.raises(om.InputError, match="lacks 1 feature: 't3'"):
        om.io.read(COUNTS, tree="(t_1:1,t2:1);")


def test_one_file_per_sample(tmp_path):
    (tmp_path / "a.txt").write_text("g1\t3\ng2\t4\n__no_feature\t90\n")
    (tmp_path / "b.txt").write_text("g2\t5\ng3\t6\n__no_feature\t80\n")
    adata = om.io.read(sorted(tmp_path.iterdir()))
    assert adata.to_df().T.to_dict("list") == {"a": [3, 4, 0], "b": [0, 5, 6]}
    assert list(om.io.read({"x": tmp_path / "b.txt"}).obs_names) == ["x"]
    with pytest.raises(om.InputError, match="duplicate"):
        om.io.read([tmp_path / "a.txt"] * 2)


@pytest.mark.parametrize("suffix", ["h5mu", "zarr"])
def test_combine_aligns_and_saves(suffix, tmp_path):
    sheet = pd.DataFrame({"sample": ["b", "007", "z"], "diet": ["x", None, "y"]})
    mdata = om.io.combine({"one": COUNTS, "two": COUNTS[::-1] * 2}, metadata=sheet)
    reloaded(mdata, suffix, tmp_path)
    again = om.io.read(tmp_path / f"saved.{suffix}")
    np.testing.assert_array_equal(again["two"].X, 2 * again["one"].X)
    assert again.obs["diet"].dropna().to_dict() == {"b": "x"}


def test_combine_turns_a_transposed_file(tmp_path):
    COUNTS.to_csv(tmp_path / "two.csv")
    mdata = om.io.combine({"one": COUNTS, "two": tmp_path / "two.csv"})
    np.testing.assert_array_equal(mdata["two"].X, COUNTS)


def test_the_tree_follows_a_rank():
    assert "Blautia" in om.io.read(R / "phyloseq.rds", rank="genus").uns["tree"]


def test_the_users_object_is_left_alone():
    adata = ad.AnnData(COUNTS)
    om.io.read(adata, metadata=pd.DataFrame({"age": [1, 2]}, ["b", "007"])).X[0, 0] = 9
    assert adata.obs.empty and adata.X[0, 0] == 1


@pytest.mark.parametrize("name", ["mothur", "qza", "book.xlsx", "rds", "hdf5", "h5ad", "vcf"])
def test_size_limits(name, files, monkeypatch):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 20)
    monkeypatch.setattr(errors, "MAX_ARRAY_BYTES", 4)
    with pytest.raises(om.InputError, match="limit"):
        om.io.read(files / name)


def test_a_missing_library_gives_the_install_command(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "biom", None)
    with pytest.raises(om.InputError, match=r"pip install.*formats"):
        om.io.read(files / "qza")


def test_r_frames_that_are_filtered_in_text_or_hold_long_integers():
    assert om.io.read(R / "filtered.rds", samples="rows").to_df()["g"].to_dict() == {"a": 4, "c": 6}
    assert om.io.read(R / "ascii.rds", samples="rows").X.tolist() == [[1, 4], [2, 5], [3, 6]]
    found = om.io.read(R / "integer64.rds", samples="rows").X[:, 0]
    np.testing.assert_array_equal(found, [3e9, np.nan, 0])


def test_h5ad_is_read_as_saved(tmp_path):
    var = pd.DataFrame({"Class": ["x", "y", "z"], "Order": [3, 1, 2]}, COUNTS.columns)
    ad.AnnData(COUNTS, var=var).write_h5ad(tmp_path / "saved.h5ad")
    assert om.io.read(tmp_path / "saved.h5ad").var.to_dict() == var.to_dict()


def test_combined_kraken_reports(tmp_path):
    body = "100\t12\t12\t5\t5\t7\t7\tS\t8\tE c\n"
    header = (
        "#gut\ta.txt\n#skin\tb.txt\n#perc tot_all tot_lvl gut_all gut_lvl skin_all skin_lvl t i n\n"
    )
    (path := tmp_path / "all.txt").write_text(header.replace(" ", "\t") + body)
    assert om.io.read(path).to_df()["8"].to_dict() == {"gut": 5, "skin": 7}
    path.write_text(body)
    with pytest.raises(om.InputError, match="no-headers"):
        om.io.read(path)


def test_geo_leaves_quotes_unescaped(tmp_path):
    (path := tmp_path / "series.txt").write_text(TEXTS["geo"][0].replace("age: 3", "height: 5'4\""))
    obs = om.io.read(path).obs
    assert (obs.loc["a", "height"], obs.loc["b", "time"]) == ("5'4\"", "1:30")


def test_sites_that_fail_a_filter_are_kept_with_a_warning(tmp_path):
    text = VCF.replace("G\t.\t.\t.\tGT\t1", "G\t.\tq10\t.\tGT\t1")
    (path := tmp_path / "calls.vcf").write_text(text)
    with pytest.warns(UserWarning, match="1 site marked as failing a filter: '1:7'"):
        assert om.io.read(path).n_vars == 2


@pytest.mark.parametrize("start", ["", "[&R] "])
def test_a_tree_written_by_ape(start):
    counts = COUNTS.set_axis(["Blautia obeum", "E. coli (K 12)", "t_3"], axis=1)
    tree = om.io.read(counts, tree=start + "((Blautia_obeum:1,E._coli_-K_12-:2):1,t_3:4);").uns[
        "tree"
    ]
    assert tree == "(('Blautia obeum':1.0,'E. coli (K 12)':2.0):1.0,'t_3':4.0);"


def test_plinks_three_files_with_ids_that_repeat_across_families(tmp_path):
    people = {"fid": ["A", "B"], "iid": ["1", "1"]}
    bed_reader.to_bed(tmp_path / "g.bed", np.array([[0.0, 1], [2, 1]]), people)
    adata = om.io.read(sorted(tmp_path.iterdir(), reverse=True))
    assert list(adata.obs_names) == ["A_1", "B_1"] and adata.X.tolist() == [[0, 1], [2, 1]]


def test_the_overloads_offer_every_option():
    options = {name: p.annotation for name, p in inspect.signature(om.io.read).parameters.items()}
    own = {name: options[name] for name in ("path", "format")}
    assert own | reading._ReadOptions.__annotations__ == options


def test_each_modality_of_a_file_notes_the_reading():
    steps = om.io.read(R / "multi.rds")["acids"].uns["omistat"]["steps"]
    assert steps == ["A table of 3 samples and 1 feature was read from multi.rds."]
