import shlex

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat import cli


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    genomes = om.sim.genomes(3, 3000)
    genomes.write_fasta(folder / "genomes.fa")
    reads = om.sim.reads(om.sim.community(genomes, 12), 300, paired=True, folder=folder / "reads")
    rows = [(name, *(f"reads/{file.name}" for file in files), "x") for name, files in reads.items()]
    sheet = pd.DataFrame(rows, columns=["sample", "forward", "reverse", "site"])
    sheet.to_csv(folder / "sheet.csv", index=False)
    return folder, reads


@pytest.fixture
def omistat(study, tmp_path, monkeypatch):
    monkeypatch.chdir(study[0])
    return lambda line, out="res": cli.main([*shlex.split(line), "--out", str(tmp_path / out)])


def table(folder):
    return pd.read_csv(folder / "results.tsv", sep="\t", index_col=0)


@pytest.mark.parametrize("given", ["sheet.csv", "reads", None])
def test_kmers_from_a_sheet_a_folder_or_files(given, study, omistat, tmp_path):
    _, reads = study
    files = shlex.join(str(file) for pair in reads.values() for file in pair)
    assert omistat(f"kmers {given or files} --k 9 --no-canonical --scaled 2") == 0
    expected = om.io.count_kmers(reads, k=9, canonical=False, scaled=2)
    saved = ad.read_h5ad(tmp_path / "res/result.h5ad")
    assert list(saved.obs_names) == list(expected.obs_names)
    assert list(saved.var_names) == list(expected.var_names)
    assert (saved.X != expected.X).nnz == 0
    assert list(table(tmp_path / "res")["n_kmers"]) == list(expected.obs["n_kmers"])
    report = (tmp_path / "res/report.html").read_text("utf-8")
    assert f"{expected.n_vars:,} distinct stranded 9-mers in 12 samples" in report
    assert "One k-mer in 2 was kept" in report


def test_topics_from_reads_or_from_their_saved_counts(study, omistat, tmp_path):
    assert omistat("topics sheet.csv --k 17", "direct") == 0
    assert omistat("kmers sheet.csv --k 17", "counts") == 0
    assert omistat(f"topics {tmp_path}/counts/result.h5ad", "later") == 0
    counts = om.io.count_kmers(study[1], k=17)
    om.tl.topics(counts)
    for name in ("direct", "later"):
        np.testing.assert_allclose(table(tmp_path / name), om.get.topics_df(counts), atol=1e-12)
    assert set(ad.read_h5ad(tmp_path / "direct/result.h5ad").obs["site"]) == {"x"}


def test_topics_refuses_options_for_the_other_kind_of_input(omistat, capsys, tmp_path):
    (tmp_path / "table.csv").write_text("id,a.fq,b.fq\nx.fq,1,2\ny.fq,3,4\n")
    assert omistat(f"topics {tmp_path}/table.csv --k 5") == 1
    assert "a table, so leave out '--k'" in capsys.readouterr().err
    assert omistat("topics reads --rank genus") == 1
    assert "reads, so leave out '--rank'" in capsys.readouterr().err


def test_quantify_gives_the_python_calls_results(study, omistat, tmp_path):
    assert omistat("quantify sheet.csv --genomes genomes.fa --error-rate 0.005") == 0
    shares = om.io.quantify_genomes(study[1], "genomes.fa", error_rate=0.005)
    columns = ["read_share", "lower", "upper"]
    np.testing.assert_allclose(
        table(tmp_path / "res")[columns], om.get.quantify_df(shares)[columns]
    )
    assert "<img" in (tmp_path / "res/report.html").read_text("utf-8")


def test_a_truncated_file_is_named(omistat, capsys, tmp_path):
    (tmp_path / "cut.fq").write_text("@one\nACGT\n+\nIIII\n@two\nAC")
    assert omistat(f"kmers {tmp_path}/cut.fq --k 3") == 1
    assert "cut.fq" in capsys.readouterr().err
    assert not (tmp_path / "res").exists()


def test_topics_writes_bins_once(study, omistat, capsys, tmp_path):
    assert omistat("topics sheet.csv --bins --group site") == 0
    assert "fragments (" in capsys.readouterr().out
    written = {file.name: file.read_bytes() for file in (tmp_path / "res/bins").iterdir()}
    om.io.bin_reads(ad.read_h5ad(tmp_path / "res/result.h5ad"), study[1], tmp_path / "own")
    assert written == {file.name: file.read_bytes() for file in (tmp_path / "own").iterdir()}
    assert "topic_1_R2.fastq.gz" in written
    assert omistat("topics sheet.csv --bins --overwrite") == 1
    assert omistat(f"topics sheet.csv --bins {tmp_path}/own", "other") == 1
    assert omistat(f"topics {tmp_path}/res/result.h5ad --bins", "other") == 1
    errors = capsys.readouterr().err
    assert errors.count("already holds") == 2
    assert "needs the reads" in errors
    assert not (tmp_path / "other").exists()
