import gzip
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import omistat as om
from omistat_methods.kmer_topics.binning import bin_files
from omistat_methods.kmer_topics.counting import sequence_files

pytestmark = pytest.mark.filterwarnings("ignore:Fewer than 200 words")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Four unrelated genomes, with few enough words in the table that labels have to spread."""
    genomes = {f"g{i}": om.sim.genomes(1, 12_000, rng=i)["genome1"] for i in range(4)}
    community = om.sim.community(genomes, 10, alpha=0.6, identity=0.995, islands=0.02)
    folder = tmp_path_factory.mktemp("reads")
    reads = om.sim.reads(community, 1500, paired=True, host_share=0.1, folder=folder)
    return om.io.count_kmers(reads, scaled=100).om.topics(), reads


def records(path, n_lines=4):
    lines = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
    return [b"".join(lines[i : i + n_lines]) for i in range(0, len(lines), n_lines)]


def test_bins_hold_their_genomes_pairs_unchanged(study, tmp_path, monkeypatch):
    monkeypatch.setattr(bin_files, "_BUFFERED_BYTES", 2**18)
    adata, reads = study
    table = om.io.bin_reads(adata, reads, tmp_path / "new" / "bins")
    origin = {
        pair: genome
        for sample, files in reads.items()
        for pair, genome in zip(zip(*map(records, files)), reads.origins[sample])  # noqa: B905
    }
    genome_of = om.get.topic_matches(adata, reads.truth)["genome"]
    assert sorted(genome_of) == ["g0", "g1", "g2", "g3"]
    assert len(list((tmp_path / "new" / "bins").iterdir())) == 8
    for topic, n_fragments in table.sum().items():
        mates = (records(tmp_path / f"new/bins/{topic}_R{mate}.fastq.gz") for mate in (1, 2))
        found = Counter(origin[pair] for pair in zip(*mates, strict=True))
        genome = int(genome_of[topic][1:])
        assert found.total() == n_fragments
        assert found[genome] > 0.99 * n_fragments
        assert found[genome] > 0.95 * reads.truth.layers["n_reads"][:, genome].sum()
    assert_array_equal(table.sum(axis=1) + list(table.attrs["unbinned"].values()), 1500)


@pytest.mark.parametrize("layout", ["uneven_lengths", "interleaved", "fasta", "single"])
def test_other_layouts(study, tmp_path, monkeypatch, layout):
    monkeypatch.setattr(sequence_files, "BLOCK_BYTES", 2**14)
    adata, reads = study
    first, second = map(records, reads["sample01"])
    if layout == "uneven_lengths":
        second = [r.replace(b"\n", b" a comment\r\n", 1) for r in second]
        contents = [b"\n".join(first), b"".join(second)[:-1]]
    elif layout == "interleaved":
        contents = [b"".join(a + b for a, b in zip(first, second, strict=True))]
    elif layout == "fasta":
        first, second = (
            [b">%b\n%b\n" % (r.split()[0][1:], r.split()[1]) for r in m] for m in (first, second)
        )
        contents = [b"".join(first), b"".join(second)]
    else:
        contents = [b"".join(first)]
    files = [tmp_path / f"a_R{mate}.fq" for mate in (1, 2)][: len(contents)]
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)
    table = om.io.bin_reads(adata, files, tmp_path / "bins")
    kind, n_lines = ("fasta", 2) if layout == "fasta" else ("fastq", 4)
    mates = {"": first} if layout == "single" else {"_R1": first, "_R2": second}
    given, written = set(zip(*mates.values(), strict=True)), []
    for topic in table.columns[table.any()]:
        parts = (records(tmp_path / f"bins/{topic}{mate}.{kind}.gz", n_lines) for mate in mates)
        written += zip(*parts, strict=True)
    assert set(written) <= given
    assert len(set(written)) == table.to_numpy().sum() > 0.7 * 1500


def test_relatives_share_a_bin_and_arrays_become_fasta(tmp_path):
    genomes = om.sim.genomes(length=3000, tree="((a:0.01,b:0.01):1,c:1);")
    reads = om.sim.reads(om.sim.community(genomes, 16), 400)
    adata = om.io.count_kmers(reads).om.topics()
    with pytest.warns(UserWarning, match="share the first one's bin"):
        table = om.io.bin_reads(adata, reads, tmp_path)
    genome_of = om.get.topic_matches(adata, genomes)["genome"]
    bins = {"".join(sorted(genome_of[topics])): b for b, topics in table.attrs["topics"].items()}
    assert np.abs(table[bins["c"]] - reads.truth.layers["n_reads"][:, 2]).max() <= 4
    assert len(records(tmp_path / f"{bins['ab']}.fasta.gz", 2)) == table[bins["ab"]].sum()


def test_nothing_is_replaced(study, tmp_path):
    (tmp_path / "topic_9.fasta.gz").write_text("mine")
    with pytest.raises(om.InputError, match="already holds 'topic_9"):
        om.io.bin_reads(*study, tmp_path)
    with pytest.raises(om.InputError, match="not a folder"):
        om.io.bin_reads(*study, tmp_path / "topic_9.fasta.gz" / "bins")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("short", "no mate"),
        ("shifted", "no mate"),
        ("cut", "malformed"),
        ("foreign", "No read"),
        ("full", "No space"),
    ],
)
def test_a_failure_leaves_nothing(study, tmp_path, monkeypatch, fault, message):
    adata, reads = study
    first, second = reads["sample10"]
    broken = tmp_path / "b_R2.fq"
    broken.write_bytes(b"".join(records(second)[:-1])[: -9 if fault == "cut" else None])
    given = {**reads, "sample10": [first, broken]}
    if fault == "shifted":
        broken.write_bytes(b"".join(records(second)[i] for i in [0, 1, 2, *range(4, 1500), 3]))
    elif fault == "foreign":
        given = om.sim.reads(om.sim.community(om.sim.genomes(1, 500, rng=9), 1), 10)
    elif fault == "full":
        given, flush = reads, bin_files.BinFiles.flush

        def fill_the_disk(files):
            flush(files)
            raise OSError(28, "No space left on device")

        monkeypatch.setattr(bin_files.BinFiles, "flush", fill_the_disk)
    with pytest.raises(om.InputError, match=message):
        om.io.bin_reads(adata, given, tmp_path / "bins")
    assert list(tmp_path.iterdir()) == [broken]


def test_only_genomes_have_reads(study, tmp_path):
    taxa = om.sim.microbiome(20, 20).om.topics(2, n_starts=0)
    with pytest.raises(om.InputError, match="not genomes"):
        om.io.bin_reads(taxa, study[1], tmp_path)
