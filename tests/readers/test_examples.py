"""Files as the tools wrote them, against totals computed with R, awk and PLINK."""

import numpy as np
import pytest
from scipy import sparse

import omistat as om
from support import public_data, reloaded

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")


def read(name, **options):
    folder = public_data("formats")
    files = {k: folder / v for k, v in options.items() if k in ("metadata", "taxonomy", "tree")}
    path = folder / name if isinstance(name, str) else [folder / each for each in name]
    return om.io.read(path, **options | files)


@pytest.mark.parametrize(
    ("name", "options", "shape", "total"),
    [
        ("biom/mouse_json.biom", {}, (27, 151), 485_932),
        ("biom/rich_dense_json.biom", {}, (6, 5), 27),
        ("biom/rich_hdf5.biom", {}, (6, 5), 27),
        ("biom/moving_pictures_hdf5.biom", {}, (34, 770), 153_884),
        ("biom/moving_pictures_from_biom.tsv", {}, (34, 770), 153_884),
        ("biom/otu_table_from_biom.txt", {}, (200, 299), 464_206),
        ("biom/qiime1_classic.txt.gz", {}, (28, 500), 1_397_640),
        ("qiime2/table.qza", {}, (34, 770), 153_884),
        ("metaphlan/v3_merged.txt", {}, (6, 16), 600.00001),
        ("metaphlan/v4_merged.txt", {}, (2, 234), 199.99999),
        ("metaphlan/v4_merged.txt", {"rank": "genus"}, (2, 209), 199.74988),
        ("metaphlan/v4_ERR7569997.txt.gz", {}, (1, 226), 99.99999),
        ("metaphlan/v4_ERR7569998.txt.gz", {}, (1, 204), 100),
        ("metaphlan/v3_all_unknown.txt", {}, (1, 0), 0),
        ("kraken/2611_se-ERR5766174.kraken2.report.txt", {}, (1, 2), 119),
        ("kraken/2612_pe-ERR5766176.kraken2.report.txt", {}, (1, 2), 168),
        ("kraken/combined_kreports.txt", {}, (2, 2), 287),
        ("kraken/minimizers.kreport.txt", {}, (1, 2), 46),
        ("kraken/kraken1.report.txt", {}, (1, 41), 635_508),
        ("kraken/bracken_species.tsv", {}, (1, 196), 1_188_336),
        ("kraken/bracken_species.kreport.txt", {}, (1, 196), 1_188_336),
        ("kraken/combined_bracken.tsv", {}, (5, 2), 576),
        ("kraken/combined_mpa.txt.gz", {}, (16, 4015), 14_017_154),
        ("kraken/combined_mpa.txt.gz", {"rank": "genus"}, (16, 1181), 16_607_721),
        ("mothur/final.opti_mcc.shared", {}, (2, 345), 3000),
        ("mothur/esophagus.fn.shared.gz", {"label": "0.03"}, (3, 87), 677),
        ("dada2/seqtab.rds", {"taxonomy": "dada2/taxa.rds"}, (20, 232), 124_225),
        ("dada2/seqtab.csv", {"metadata": "dada2/samdata.txt"}, (20, 232), 124_225),
        ("r/write_table.tsv", {}, (20, 232), 124_225),
        ("r/write_table_default.txt", {}, (20, 232), 124_225),
        ("r/write_csv2_proportions.csv", {}, (20, 232), 20),
        ("r/phyloseq_dada2.rds", {}, (20, 232), 124_225),
        ("r/phyloseq_globalpatterns.rds", {}, (26, 300), 20_876_397),
        ("featurecounts/counts.txt", {}, (3, 7), 628),
        ("geo/GSE19161_series_matrix.txt.gz", {}, (61, 658), 269_210.401285),
        ("genotypes/pinf.vcf.gz", {}, (18, 491), 2622),
        ("genotypes/pinf.bed", {}, (18, 491), 2266),
    ],
)
def test_shape_and_total_also_after_saving(name, options, shape, total, tmp_path):
    adata = read(name, **options)
    for table in (adata, reloaded(adata, "h5ad", tmp_path)):
        assert table.shape == shape
        assert np.nansum(table.to_df()) == pytest.approx(total, abs=1e-6)
    assert sparse.issparse(adata.X) == name.endswith((".biom", ".qza"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("featurecounts/counts.txt.summary", "not a count table"),
        ("geo/GSE99709_series_matrix.txt.gz", "supplementary"),
        ("mothur/esophagus.fn.shared.gz", "'0.10'.*label="),
        ("mothur/final.opti_mcc.0.03.cons.taxonomy", "taxonomy="),
        ("qiime2/taxonomy.qza", "taxonomy="),
    ],
)
def test_refusals(name, message):
    with pytest.raises(om.InputError, match=message):
        read(name)


def test_qiime2(tmp_path):
    files = {"taxonomy": "qiime2/taxonomy.qza", "tree": "qiime2/tree.qza"}
    adata = read("qiime2/table.qza", metadata="qiime2/sample-metadata.tsv", **files)
    assert adata["L1S105"].X.sum() == 7788
    assert adata.obs["body-site"].value_counts(sort=False).tolist() == [8, 8, 9, 9]
    assert adata.var["genus"].isna().sum() == 245  # `g__1-68` is a genus
    assert reloaded(adata, "h5ad", tmp_path).uns["tree"].count(",") == 769
    genera = om.pp.agglomerate(adata, "genus")
    assert genera.X.sum() == 153_884
    assert (genera.var["genus"] == "Clostridium").sum() == 2


def test_annotations():
    assert read("dada2/seqtab.csv", taxonomy="dada2/taxa.csv").var["genus"].isna().sum() == 98
    assert list(read("r/phyloseq_dada2.rds").obs["When"].cat.categories) == ["Late", "Early"]
    assert read("r/phyloseq_globalpatterns.rds").uns["tree"].count(",") == 299
    assert read("kraken/kraken1.report.txt").obs["unclassified"].item() == 120_098
    assert read("metaphlan/v3_all_unknown.txt").obs["unclassified"].item() == 100
    assert read("metaphlan/v3_merged.txt", rank="genus").n_vars == 13
    assert read("metaphlan/v4_merged.txt", rank="strain").n_vars == 237
    events = read("geo/GSE19161_series_matrix.txt.gz").obs["event indicator"]
    assert events.value_counts().to_dict() == {"event": 32, "censored": 29}
    taxonomy = "mothur/final.opti_mcc.0.03.cons.taxonomy"
    var = read("mothur/final.opti_mcc.shared", taxonomy=taxonomy).var
    assert var.loc["Otu003", "genus"] == "Sphingobacterium"
    vcf, bed = read("genotypes/pinf.vcf.gz"), read("genotypes/pinf.bed")
    assert np.isnan(vcf.X).sum() == np.isnan(bed.X).sum() == 2067
    assert (
        vcf.var["counted_allele"].to_numpy() != bed.var["counted_allele"].to_numpy()
    ).sum() == 37


@pytest.mark.parametrize(
    ("parts", "merged"),
    [
        (
            ["metaphlan/v4_ERR7569997.txt.gz", "metaphlan/v4_ERR7569998.txt.gz"],
            "metaphlan/v4_merged.txt",
        ),
        (
            [
                f"kraken/{n}.kraken2.report.txt"
                for n in ("2611_se-ERR5766174", "2612_pe-ERR5766176")
            ],
            "kraken/combined_kreports.txt",
        ),
    ],
)
def test_a_list_of_files_equals_the_tools_own_merge(parts, merged):
    ours, theirs = read(parts), read(merged)
    assert ours.shape == theirs.shape
    np.testing.assert_array_equal(ours.to_df()[theirs.var_names], theirs.X)
