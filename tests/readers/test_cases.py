"""Tables in the shapes that users bring, each standing for a kind. The files are made up."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_containers.messages import Argument, mentions
from omistat_containers.taxonomy import feature_labels

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")

CASES = Path(__file__).parent / "cases"
SHEET = CASES / "samples.tsv"
COUNTS = pd.read_csv(CASES / "counts.tsv", sep="\t", index_col=0).T.rename_axis(columns=None)
SAMPLES = list(COUNTS.index)
GROUP, AGE = ["a", "b"] * 6, np.arange(30, 42)


def assert_counts(adata):
    assert adata.to_df().sort_index().to_dict() == COUNTS.to_dict()
    assert adata.X.dtype == np.int64


def obs_of(path):
    return om.io.read(CASES / "counts.tsv", metadata=path).obs


def offered(error):
    return [
        m.name for r in error.value.message.remedies for m in mentions(r) if isinstance(m, Argument)
    ]


@pytest.fixture
def saved(tmp_path):
    def saved(frame, name="table.csv", **options):
        frame.to_csv(tmp_path / name, **{"index_label": "sample"} | options)
        return tmp_path / name

    return saved


@pytest.mark.parametrize("name", ["with_total.csv", "long.csv", "suffixed.tsv"])
def test_forms_of_the_clean_table(name):
    adata = om.io.read(CASES / name, metadata=SHEET)
    assert_counts(adata)
    assert adata.obs["group"].tolist() == GROUP


@pytest.mark.parametrize(
    ("suffix", "total", "units"),
    [
        ("_Abundance", None, "estimated counts"),
        ("_Abundance-RPKs", None, "estimated counts"),
        ("_Abundance-CPM", 1e6, "TPM or CPM"),
        ("_Abundance", 1, "proportions"),
    ],
)
def test_humann(suffix, total, units, tmp_path):
    table = pd.read_csv(CASES / "pathabundance.tsv", sep="\t", index_col=0)
    is_stratum = table.index.str.contains("|", regex=False)
    table = table * total / table[~is_stratum].sum() if total else table
    table.columns = [f"{name}{suffix}" for name in SAMPLES]
    table.to_csv(joined := tmp_path / "joined.tsv", sep="\t")
    for name, column in table.items():
        column.to_csv(tmp_path / f"{name}.tsv", sep="\t")
    pathways = table[~is_stratum].drop(["UNMAPPED", "UNINTEGRATED"])
    for files in (joined, sorted(tmp_path.glob("S*"))):
        adata = om.io.read(files, metadata=SHEET)
        assert list(adata.obs_names) == SAMPLES and adata.n_vars == 12
        np.testing.assert_allclose(adata.to_df(), pathways.T)
        np.testing.assert_allclose(adata.obs["UNMAPPED"], table.loc["UNMAPPED"])
        assert adata.uns["omistat"]["units"] == units
    strata = om.io.read(joined, strata=True)
    assert strata.n_vars == 24 and set(strata.var["function"]) == set(pathways.index)


def test_estimated_counts_are_counts():
    adata = om.io.read(CASES / "estimated_counts.tsv", metadata=SHEET)
    assert adata.uns["omistat"]["units"] == "estimated counts"
    shares = adata.X / adata.X.sum(axis=1, keepdims=True)
    logs = om.pp.log_cpm(adata, prior_count=1e-9, copy=True).X
    np.testing.assert_allclose(np.diff(logs), np.diff(np.log2(shares)), atol=1e-6)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("{}/quant.sf", "Name Length EffectiveLength TPM NumReads\ng 900 750.100 4.5 12.250\n"),
        ("{}/abundance.tsv", "target_id length eff_length est_counts tpm\ng 900 750 12.25 4.5\n"),
        (
            "{}.genes.results",
            "gene_id transcript_id(s) length effective_length expected_count TPM FPKM\n"
            "g t1,t2 900.00 750.10 12.25 4.50 3.10\n",
        ),
    ],
)
def test_a_file_of_estimates_per_sample(file, text, tmp_path):
    paths = [tmp_path / file.format(name) for name in "ab"]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text.replace(" ", "\t"))
    assert om.io.read(paths).to_df().to_dict() == {"g": {"a": 12.25, "b": 12.25}}


def test_qiime_2s_bar_plot_export():
    adata = om.io.read(CASES / "level-6.csv")
    assert adata.shape == (12, 4) and adata.var["genus"].dropna().tolist() == ["G0", "G1", "G2"]
    assert adata.obs.loc["S01"].to_dict() == {"group": "a", "year": 2019, "age": 55}


@pytest.mark.parametrize("name", ["N", "Library size", "x"])
def test_a_sum_is_left_out_whatever_its_name(name, saved):
    table = COUNTS.assign(**{name: COUNTS.sum(axis=1)})
    assert_counts(om.io.read(saved(table), metadata=SHEET))
    assert_counts(om.io.read(saved(table.T, index_label="id"), metadata=SHEET))


def test_a_total_from_before_a_filter_is_left_out(saved):
    assert_counts(om.io.read(saved(COUNTS.assign(total_reads=COUNTS.sum(axis=1) + AGE))))


def test_a_covariate_that_the_metadata_has_is_no_feature(saved):
    sheet = pd.DataFrame({"Age": AGE, "o1": [0, 1] * 6}, SAMPLES)
    assert_counts(om.io.read(saved(COUNTS.assign(age=AGE)), metadata=sheet))


def test_a_sheet_that_mixes_covariates_and_features(saved):
    covariates = pd.DataFrame({"age": AGE, "group": GROUP}, SAMPLES)
    adata = om.io.read(saved(covariates.join(COUNTS)))
    assert_counts(adata)
    assert adata.obs[["age", "group"]].to_dict() == covariates.to_dict()
    assert_counts(om.io.read(saved(COUNTS.assign(group=GROUP))))
    assert_counts(om.io.read(saved(COUNTS.assign(group=GROUP, age=AGE))))
    assert_counts(om.io.read(saved(covariates[["group", "age"]].join(COUNTS))))
    with pytest.raises(om.InputError, match="mixes features with metadata"):
        om.io.read(saved(COUNTS.assign(group=GROUP, ph=AGE)))


@pytest.mark.parametrize(
    "extra",
    [
        {"reads": COUNTS.sum(axis=1), "again": COUNTS.sum(axis=1)},
        {"all": COUNTS.sum(axis=1), "Average": COUNTS.mean(axis=1)},
        {"N_unmapped": AGE, "N_noFeature": AGE},
        {"UNMAPPED": AGE, "UNINTEGRATED: NO_NAME": AGE},
        {"age": AGE + 1},
    ],
    ids=lambda extra: next(iter(extra)),
)
def test_more_rows_that_are_no_features(saved, extra):
    table = saved(COUNTS.assign(**extra).T, index_label="feature")
    sheet = pd.DataFrame({"age": AGE}, SAMPLES)
    assert om.io.read(table, metadata=sheet).to_df().to_dict() == COUNTS.to_dict()


def test_strata_by_species_bin_in_a_dataframe():
    strata = COUNTS.add_suffix("|s__Bacteroides_dorei.t__SGB1814")
    assert om.io.read(COUNTS.join(strata)).to_df().to_dict() == COUNTS.to_dict()


def test_subjects_head_rows_of_samples(saved):
    assert_counts(om.io.read(saved(COUNTS.assign(strain=GROUP), index_label="mouse")))
    long = COUNTS.rename_axis(index="mouse", columns="bug").stack().rename("count").reset_index()
    long = long.assign(rel_abund=0.2, diet="chow")[["diet", "bug", "mouse", "rel_abund", "count"]]
    assert_counts(om.io.read(saved(long, index=False)))


def test_a_long_table_without_a_header_is_refused(saved):
    with pytest.raises(om.InputError, match="no header"):
        om.io.read(saved(COUNTS.stack(), header=False))


def test_ids_that_come_last_under_any_heading(saved):
    table = COUNTS.assign(**{COUNTS.columns[0]: AGE})
    path = saved(table.assign(tube=SAMPLES), index=False)
    assert om.io.read(path, metadata=SHEET).to_df().to_dict() == table.to_dict()
    sheet = saved(pd.DataFrame({"group": GROUP, "tube": SAMPLES}), "sheet.csv", index=False)
    assert_counts(om.io.read(CASES / "suffixed.tsv", metadata=sheet))


def test_percentages_rounded_to_add_up_to_100(saved):
    shares = pd.DataFrame(np.random.default_rng(0).multinomial(100, [0.25] * 4, 12), SAMPLES)
    adata = om.io.read(saved(shares.add_prefix("taxon")))
    assert adata.uns["omistat"]["units"] == "percentages"


def test_measurements_swapped_with_counts(saved):
    measured = saved(pd.DataFrame({"ph": AGE / 5, "crp": AGE / 7}, SAMPLES), "measured.csv")
    with pytest.raises(om.InputError, match="swapped"):
        om.io.read(measured, metadata=saved(COUNTS * 10))


def test_the_heading_of_the_ids_outweighs_a_column_named_like_a_rank():
    adata = om.io.read(CASES / "class_column.csv")
    assert adata.shape == (12, 2) and adata.obs["class"].tolist() == GROUP


def test_a_column_of_ranks():
    adata = om.io.read(CASES / "taxpasta.tsv", rank="species")
    assert adata.n_obs == 12 and adata.X[0].tolist() == [46, 45, 48]
    assert feature_labels(adata, np.arange(3))[0].startswith("Blautia obeum")
    with pytest.raises(om.InputError, match="'genus', 'species'") as error:
        om.io.read(CASES / "taxpasta.tsv")
    assert offered(error) == ["rank"]


def test_psmelt(saved):
    long = COUNTS.rename_axis(index="Sample", columns="OTU").stack().rename("Abundance")
    long = long.reset_index().sample(frac=1, random_state=0)
    long = long.assign(age=long["Sample"].str[1:].astype(int), Kingdom="B", Genus="g" + long["OTU"])
    long = long[["OTU", "Sample", "Abundance", "age", "Kingdom", "Genus"]]
    for table in (saved(long, index_label=""), long):
        adata = om.io.read(table)
        assert_counts(adata)
        assert adata.obs.loc["S03"].to_dict() == {"age": 3}
        assert adata.var.loc["o1"].to_dict() == {"kingdom": "B", "genus": "go1"}
    assert om.io.read(saved(long[1:], index=False)).X.min() == 0
    with pytest.raises(om.InputError, match="duplicate rows"):
        om.io.read(saved(pd.concat([long, long[:1]]), index=False))


@pytest.mark.parametrize("form", ["run7_{}", "{}.fastq.gz", "/data/x/{}_R1.sorted.bam"])
def test_a_common_prefix_or_suffix(form, saved):
    for table in (COUNTS.rename(form.format), COUNTS.rename(form.format).T):
        with pytest.warns(UserWarning, match="prefix or suffix"):
            adata = om.io.read(saved(table, index_label=""), metadata=SHEET)
        assert_counts(adata)
    sheet = pd.DataFrame({"age": AGE}, map(form.format, SAMPLES))[::-1]
    assert obs_of(saved(sheet))["age"].to_dict() == dict(zip(SAMPLES, AGE, strict=True))


def test_rs_short_header_above_a_numeric_id():
    var = om.io.read(CASES / "counts.tsv", taxonomy=CASES / "taxonomy_from_r.txt").var
    assert var["genus"].tolist() == ["G0", "G1", "G2", "G3", "G4"]


def test_markers_of_missing_values():
    months = obs_of(CASES / "clinical_patient.txt")["OS_MONTHS"]
    assert months["S01"] == 42.4 and list(months.index[months.isna()]) == ["S04"]
    smoker = obs_of(CASES / "dash_for_missing.csv")["smoker"]
    assert set(smoker.dropna()) == {"yes", "no"} and pd.isna(smoker["S03"])
    obs = obs_of(CASES / "q2_missing.tsv")
    assert set(obs["site"].dropna()) == {"gut", "NA"} and obs["ph"].dtype == float
    assert obs.isna().stack().pipe(lambda gaps: list(gaps.index[gaps])) == [
        ("S03", "site"),
        ("S05", "ph"),
    ]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        *((["yes", "no", gap], {"yes", "no"}) for gap in ("?", ".", "na", "'--", "[Unknown]")),
        (["+", "-"], {"+", "-"}),
        (["+", "++", "-"], {"+", "++", "-"}),
        (["drug", "-"], {"drug", "-"}),
        (["Na", "K", "unknown"], {"Na", "K", "unknown"}),
        ([1.5, 2.5, "not collected", "-"], {1.5, 2.5}),
        (["Case", "Case", "case", "case ", "CASE", "x"], {"Case", "x"}),
        (["AA", "Aa", "aa"], {"AA", "Aa", "aa"}),
        (["AABB", "AaBb", "aabb"], {"AABB", "AaBb", "aabb"}),
    ],
)
def test_levels(cells, levels, saved):
    sheet = pd.DataFrame({"x": cells * (12 // len(cells))}, SAMPLES)
    assert set(obs_of(saved(sheet))["x"].dropna()) == levels


def test_whole_percentages_are_no_counts():
    adata = om.io.read(CASES / "rounded_percent.tsv")
    assert adata.uns["omistat"]["units"] == "percentages"
    with pytest.raises(om.InputError, match="percentages"):
        om.pp.log_cpm(adata)


def test_blanks_for_zeros():
    adata = om.io.read(CASES / "blank_for_zero.csv")
    with pytest.raises(om.InputError, match=f"{np.isnan(adata.X).sum()} blanks") as error:
        om.pp.log_cpm(adata)
    assert offered(error) == ["blanks"]
    filled = om.io.read(CASES / "blank_for_zero.csv", blanks="zero").X
    assert filled.dtype == np.int64 and (filled == np.nan_to_num(adata.X)).all()


def test_an_empty_sample():
    table = pd.concat([COUNTS, 0 * COUNTS[:1].set_axis(["blank"])])
    with pytest.raises(om.InputError, match="'blank'") as error:
        om.pp.log_cpm(om.io.read(table))
    assert offered(error) == ["min_reads"]
    assert_counts(om.io.read(table, metadata=SHEET, min_reads=1))
    assert om.io.read(table, min_reads=200).n_obs == (COUNTS.sum(axis=1) >= 200).sum()


@pytest.mark.parametrize("columns", [{"group": GROUP}, {"age": AGE}, {"age": AGE, "g": GROUP}])
def test_swapped_files(columns, saved):
    sheet = saved(pd.DataFrame(columns, SAMPLES), "sheet.csv")
    for table in (CASES / "counts.tsv", saved(COUNTS)):
        with pytest.raises(om.InputError, match="swapped"):
            om.io.read(sheet, metadata=table)


@pytest.mark.parametrize(
    "start", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"%PDF-1.4\n%\xe2\xe3\n1 0 obj"]
)
def test_no_table(start, tmp_path):
    (path := tmp_path / "figure.csv").write_bytes(start)
    with pytest.raises(om.InputError, match="not a table"):
        om.io.read(path)


@pytest.mark.parametrize("argument", ["path", "metadata", "taxonomy", "tree"])
@pytest.mark.parametrize("content", [b"", b"\xff\xd8\0\0", b"id,x\nz,caf\xe9\n", b"id,x\nz,y\n"])
def test_errors_name_their_file_and_argument(argument, content, tmp_path):
    (path := tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(om.InputError) as error:
        om.io.read(**{"path": CASES / "counts.tsv", "metadata": SHEET, argument: path})
    assert (error.value.message.argument, error.value.message.file) == (argument, path)


def test_reading_is_a_step_that_names_no_folder():
    adata = om.io.read(CASES / "taxpasta.tsv", metadata=SHEET, rank="species")
    assert adata.uns["omistat"]["steps"] == [
        "A table of 12 samples and 3 features at the rank of species was read from taxpasta.tsv, "
        "with metadata from samples.tsv."
    ]


def test_the_ids_may_come_last(saved):
    assert_counts(om.io.read(saved(COUNTS.assign(sample=SAMPLES), index=False)))
    assert_counts(om.io.read(saved(COUNTS.T.assign(**{"OTU ID": list(COUNTS)}), index=False)))
    assert_counts(
        om.io.read(
            saved(COUNTS.assign(g=GROUP, id=SAMPLES).iloc[:, [5, 0, 1, 2, 3, 4, 6]], index=False),
            samples="rows",
        )
    )
    sheet = pd.DataFrame({"age": AGE, "patient": SAMPLES})
    assert obs_of(saved(sheet, index=False))["age"].tolist() == list(AGE)


@pytest.mark.parametrize("heading", ["sample", "tube"])
def test_filtered_frames_keep_their_ids(heading):
    frame = COUNTS.rename_axis(heading).reset_index()
    assert list(om.io.read(frame[AGE % 5 < 2]).obs_names) == list(np.array(SAMPLES)[AGE % 5 < 2])
    sheet = pd.DataFrame({heading: SAMPLES, "age": AGE})[AGE > 31]
    assert om.io.read(COUNTS[2:], metadata=sheet).obs["age"].tolist() == list(AGE[2:])


def test_humanns_strata_in_another_format():
    table = pd.read_csv(CASES / "pathabundance.tsv", sep="\t", index_col=0).T
    assert om.io.read(table).n_vars == 12 and om.io.read(table, strata=True).n_vars == 24


def test_a_sum_before_other_columns(saved):
    table = COUNTS.assign(N=COUNTS.sum(axis=1), age=AGE)
    adata = om.io.read(saved(table))
    assert "N" not in adata.var_names and adata.obs["N"].equals(table["N"])


def test_long_tables_under_other_headings(saved):
    long = COUNTS.rename_axis(index="mouse", columns="metabolite").stack().rename("level")
    long = long.reset_index()
    assert_counts(om.io.read(saved(long, index=False), metadata=SHEET))
    long.insert(1, "diet", long["mouse"].map(dict(zip(SAMPLES, GROUP, strict=True))))
    adata = om.io.read(saved(long.rename(columns={"level": "value"}), index=False))
    assert_counts(adata)
    assert adata.obs["diet"].tolist() == GROUP


def test_ordinary_tables_are_taken_for_nothing_else(saved):
    soil = pd.DataFrame({"P": [1, 1, 2] * 4, "K": [3, 4] * 6, "N": AGE}, SAMPLES)
    for table in (soil, soil.reset_index(drop=True), saved(soil)):
        assert om.io.read(table).X.tolist() == soil.to_numpy().tolist()
    names = [f"group_{letter}" for letter in "abcdefghijkl"]
    numbers = pd.DataFrame(dict.fromkeys("uvwxyz", AGE), names)
    assert om.io.read(saved(COUNTS.set_axis(names).T, index_label=""), metadata=numbers).n_obs == 12
    otus = COUNTS.set_axis(names).T.set_axis([f"OTU{i}" for i in range(1, 6)])
    with pytest.raises(om.InputError, match="share no sample ids"):
        om.io.read(saved(otus, index_label=""), metadata=numbers[:5].set_axis(list("12345")))


def test_the_cells_of_a_long_table(tmp_path):
    text = "sample;OTU;count;age\n007 ;NA;1,5;3\n007;g;NA;3\n;;;\nb;NA;1 200;4\nb;g;2;4\n"
    (path := tmp_path / "long.csv").write_text(text)
    adata = om.io.read(path)
    assert adata.obs["age"].to_dict() == {"007": 3, "b": 4} and list(adata.var_names) == ["NA", "g"]
    np.testing.assert_array_equal(adata.X, [[1.5, np.nan], [1200, 2]])
    path.write_text(text.replace("1 200", "<5"))
    with pytest.raises(om.InputError, match="'<5' among its numbers"):
        om.io.read(path)


@pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")
@pytest.mark.parametrize(
    ("taxa", "samples"),
    [(["mouse", "rat"], ["a", "b"]), (["k__Bacteria;p__A", "k__Bacteria;p__B"], ["x", "y"])],
)
def test_a_taxonomy_column_overrules_a_sample_heading_only_with_lineages(taxa, samples, tmp_path):
    (tmp_path / "t.csv").write_text(f"sample,taxonomy,x,y\na,{taxa[0]},1,2\nb,{taxa[1]},3,4\n")
    assert list(om.io.read(tmp_path / "t.csv").obs_names) == samples
