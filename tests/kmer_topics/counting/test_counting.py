import bz2
import gzip
import json
import lzma
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_methods.kmer_topics.counting import sequence_files, words
from omistat_methods.kmer_topics.counting import tally as counting
from support import FILE_FORMATS, reloaded

REFERENCE = Path(__file__).parent / "reference"
EXPECTED = pd.read_csv(REFERENCE / "counts.csv.gz").groupby(["case", "k", "mode"])
CASES = json.loads((REFERENCE / "counts_summary.json").read_text())
RECORD = b"@r\nACGTACGT\n+\nIIIIIIII\n"


def row(adata, i=0):
    return dict(zip(adata.var_names[adata.X[i].indices], adata.X[i].data, strict=True))


def assert_same(first, second):
    assert list(first.var_names) == list(second.var_names)
    assert (first.X != second[first.obs_names].X).nnz == 0


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    community = om.sim.community(om.sim.genomes(3, 3000), 4)
    return om.sim.reads(community, 200, paired=True, folder=tmp_path_factory.mktemp("reads"))


@pytest.mark.parametrize("block", [97, 2**19])
@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['case']}-{c['k']}-{c['mode']}")
def test_counts_equal_the_reference(case, block, monkeypatch):
    monkeypatch.setattr(sequence_files, "BLOCK_BYTES", block)
    monkeypatch.setattr(counting, "SMALLEST_BUFFER", block)
    files = {"s": [REFERENCE / name for name in case["files"]]}
    adata = om.io.count_kmers(files, k=case["k"], canonical=case["mode"] == "canonical")
    expected = EXPECTED.get_group((case["case"], case["k"], case["mode"]))
    assert row(adata) == dict(zip(expected["kmer"], expected["count"], strict=True))
    assert adata.obs["n_kmers"].item() == case["total"]


@pytest.mark.parametrize("canonical", [True, False])
@pytest.mark.parametrize("k", [1, 4, 8, 9, 12, 13])
def test_every_counter_equals_a_plain_count(k, canonical, tmp_path):
    rng, lengths = np.random.default_rng(k), [0, 3, 191, 192, 193, 384, 1000]
    lines = ["".join(rng.choice(list("ACGTacgt" * 9 + "N"), n)) for n in lengths] + ["A" * 300]
    (tmp_path / "s.fq").write_text("".join(f"@r\n{x}\n+\n{'I' * len(x)}\n" for x in lines))
    found = [x.upper()[i : i + k] for x in lines for i in range(len(x) - k + 1)]
    other = str.maketrans("ACGT", "TGCA")
    found = [min(w, w.translate(other)[::-1]) if canonical else w for w in found if "N" not in w]
    assert row(om.io.count_kmers(tmp_path / "s.fq", k=k, canonical=canonical)) == Counter(found)


@pytest.mark.parametrize("largest", [0, 20_000, 10**6])
def test_the_first_buffer_s_size_changes_nothing(largest, monkeypatch):
    monkeypatch.setattr(sequence_files, "BLOCK_BYTES", 500)
    monkeypatch.setattr(counting, "SMALLEST_BUFFER", 1000)
    monkeypatch.setattr(counting, "_LARGEST_FIRST_BUFFER", largest)
    letters = np.tile(np.random.default_rng(0).choice(words.ALPHABET, (400, 100)), (2, 1))
    lines = [read.tobytes().decode() for read in letters]
    expected = Counter(line[i : i + 21] for line in lines for i in range(80))
    assert row(om.io.count_kmers({"s": letters}, canonical=False, scaled=1)) == expected


def test_hashes_equal_the_reference():
    for case in json.loads((REFERENCE / "hash.json").read_text()):
        codes = words.encode_words([case["kmer"]])
        assert (codes[0], words.word_hashes(codes)[0]) == (case["code"], int(case["hash"]))


@pytest.mark.parametrize("k", [6, 8, 10, 21])
def test_subsampling_and_min_count_filter_the_full_table(reads, k):
    full = om.io.count_kmers(reads, k=k)
    kept = words.kept_by_hash(words.encode_words(full.var_names), 7) & (full.X.sum(0).A1 >= 3)
    assert_same(om.io.count_kmers(reads, k=k, scaled=7, min_count=3), full[:, kept])


@pytest.mark.parametrize("k", [8, 10, 21])
def test_auto_ignores_order_and_workers(reads, k, monkeypatch):
    monkeypatch.setattr(sequence_files, "BLOCK_BYTES", 4000)
    monkeypatch.setattr(counting, "SMALLEST_BUFFER", 100)
    auto = om.io.count_kmers(reads, k=k, max_words=1000, n_jobs=1)
    fixed = (om.io.count_kmers(reads, k=k, scaled=s) for s in (1, 2, 5, 10, 20, 50, 100))
    first = next(table for table in fixed if table.n_vars <= 1000)
    assert auto.uns["omistat"]["scaled"] == first.uns["omistat"]["scaled"] > 1
    assert_same(auto, first)
    backwards = {name: files[::-1] for name, files in reversed(reads.items())}
    assert_same(auto, om.io.count_kmers(backwards, k=k, max_words=1000, n_jobs=2))


def test_other_processes_give_the_same_table(reads):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        assert_same(om.io.count_kmers(reads, executor=pool), om.io.count_kmers(reads))


@pytest.mark.parametrize("block", [97, 2**19])
def test_a_row_for_each_record(block, monkeypatch):
    monkeypatch.setattr(sequence_files, "BLOCK_BYTES", block)
    path = REFERENCE / "awkward.fasta"
    adata = om.io.count_kmers(path, k=5, per_record=True)
    for i, record in enumerate(path.read_text().split(">")[1:]):
        header, *lines = record.splitlines()
        codes, counts = words.sequence_words("".join(lines), 5)
        assert row(adata, i) == dict(zip(words.decode_words(codes, 5), counts, strict=True))
        assert adata.obs_names[i].removesuffix("-1") == header.split()[0]
        assert adata.obs["n_bases"].iloc[i] == len("".join(lines))


def test_lists_folders_and_sheets_name_the_same_samples(reads):
    expected = om.io.count_kmers(reads, k=6)
    folder = reads["sample1"][0].parent
    lines = [f"{name},{one.name},{two.name},CD/UC" for name, (one, two) in reads.items()]
    (folder / "sheet.csv").write_text("\n".join(["sample,fastq_1,fastq_2,group", *lines]))
    ages = pd.DataFrame({"age": [4, 3, 2, 1]}, index=list(reads)[::-1])
    for given in (folder, sorted(folder.glob("*.gz")), folder / "sheet.csv"):
        adata = om.io.count_kmers(given, k=6, metadata=ages)
        assert_same(adata, expected)
        assert adata.obs["age"].tolist() == [1, 2, 3, 4]
    assert set(adata.obs["group"]) == {"CD/UC"}
    with pytest.raises(om.InputError, match="no row for 'sample1'"):
        om.io.count_kmers(reads, metadata=ages[:3])


def test_numbered_samples_are_not_taken_for_mates(tmp_path):
    for number in "12":
        (tmp_path / f"gut_{number}.fq").write_bytes(RECORD.replace(b"@r", f"@{number}x".encode()))
    assert om.io.count_kmers(tmp_path, k=3).obs_names.tolist() == ["gut_1", "gut_2"]


@pytest.mark.parametrize(
    ("stems", "n_reads"),
    [
        (["gut_S1", "gut_S2", "skin_S3"], {"gut_S1": 1, "gut_S2": 1, "skin": 1}),
        (["gut_R1", "gut_R2", "gut_R3"], {"gut_R1": 1, "gut_R2": 1, "gut_R3": 1}),
        (
            [f"gut_S{s}_L00{lane}_R{r}_001" for s in "12" for lane in "12" for r in "12"],
            {"gut_S1": 4, "gut_S2": 4},
        ),
        (["gut_S1_L001_R1_001", "gut_S1_L002_R1_001"], {"gut": 2}),
    ],
)
def test_only_lanes_and_mates_are_joined(stems, n_reads, tmp_path):
    for stem in stems:
        (tmp_path / f"{stem}.fq").write_bytes(RECORD)
    assert om.io.count_kmers(tmp_path, k=3).obs["n_reads"].to_dict() == n_reads


def test_reads_in_memory_count_beside_paired_files(reads):
    mates, array = list(reads["sample1"]), np.full((7, 10), ord("A"), np.uint8)
    n_reads = om.io.count_kmers({"a": mates, "b": [*mates, array]}, k=3).obs["n_reads"]
    assert n_reads["b"] == n_reads["a"] + 7


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files_whole_and_truncated(module, tmp_path):
    path = tmp_path / "reads"
    path.write_bytes(module.compress(RECORD * 50) + module.compress(RECORD.rstrip()))
    assert om.io.count_kmers(path, k=3).obs["n_reads"].item() == 51
    path.write_bytes(module.compress(RECORD * 50)[:-9])
    with pytest.raises(om.InputError, match=r"reads is truncated.*record"):
        om.io.count_kmers(path, k=3)


@pytest.mark.parametrize(
    "text",
    [
        *(RECORD * 2 + RECORD[:cut] for cut in range(1, len(RECORD) - 1)),
        RECORD * 2 + RECORD[1:],
        RECORD * 2 + RECORD.replace(b"+", b"A"),
        b">a\nAC\n>b\nAC\n>c\nAC\0\0",
        b">a\nAC\n>b\nAC\n>c\nAC\n" + RECORD,
    ],
)
def test_malformed_records_are_named(text, tmp_path):
    (tmp_path / "bad.fq").write_bytes(text)
    with pytest.raises(om.InputError, match=r"Record 3 of .*bad\.fq"):
        om.io.count_kmers(tmp_path / "bad.fq", k=3)


def test_empty_samples_and_uneven_mates_warn(tmp_path):
    for name, n_records in (("a_R1.fq", 3), ("a_R2.fq", 2), ("b.fq", 0)):
        (tmp_path / name).write_bytes(RECORD * n_records)
    with pytest.warns(UserWarning) as caught:
        adata = om.io.count_kmers(tmp_path, k=3)
    assert adata.obs["n_reads"].tolist() == [5, 0]
    assert "3 and 2 reads" in str(caught[0].message)
    assert "found in 'b'" in str(caught[1].message)


@pytest.mark.parametrize("bad", [{"k": 0}, {"k": 32}, {"scaled": "all"}, {"min_count": 0}])
def test_bad_arguments(reads, bad):
    with pytest.raises(om.InputError, match=next(iter(bad))):
        om.io.count_kmers(reads, **bad)


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_saving(reads, file_format, tmp_path):
    adata = om.io.count_kmers(reads, scaled=10)
    back = reloaded(adata, file_format, tmp_path)
    back = back["only"] if file_format == "h5mu" else back
    assert_same(adata, back)
    assert back.uns["omistat"] == adata.uns["omistat"]
    assert np.array_equal(back.obs, adata.obs)
