"""Accuracy of `io.quantify_genomes` beside sylph and sourmash.

Usage: kmers_accuracy.py FOLDER [sylph] [sourmash]. FOLDER keeps the reads of ART between runs.
Needs Debian's ragout-examples and art-nextgen-simulation-tools, and pysylph for sylph.
"""

import gzip
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import omistat as om
from omistat_methods.kmer_topics.counting.genome_files import read_genomes

EXAMPLES = Path("/usr/share/doc/ragout/examples")
STRAINS = {p.name.split(".")[0]: p for p in sorted(EXAMPLES.glob("*/references/*.gz"))}
DRAFTS = {p.parent.name: p for p in sorted(EXAMPLES.glob("*/*contigs.fasta.gz"))}
SPECIES = {name: path.parts[-3] for name, path in STRAINS.items()}
ONE_EACH = ["MG1655-K12", "G27", "COL", "O395"]
HELD_OUT = ["DH1", "ELS37", "N315", "O1_biovar"]
POOL = 100_000


@dataclass
class Case:
    reads: dict
    genomes: dict
    truth: pd.DataFrame
    """Samples × references, or × species if `groups` gives each reference's."""
    groups: dict | None = None


def art_pool(folder, strain):
    """Mates × pairs × bases, from ART's HiSeq 2500 profile."""
    path = folder / f"{strain}.npy"
    if not path.exists():
        (folder / "g.fa").write_bytes(gzip.decompress(STRAINS[strain].read_bytes()))
        depth = 1.05 * POOL * 250 / (folder / "g.fa").stat().st_size
        command = f"art_illumina -ss HS25 -i g.fa -p -l 125 -f {depth} -m 350 -s 30 -na -rs 1 -o r"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        mates = [b"".join((folder / f"r{n}.fq").read_bytes().split(b"\n")[1::4]) for n in (1, 2)]
        np.save(path, np.frombuffer(b"".join(mates), np.uint8).reshape(2, -1, 125))
    return np.load(path, mmap_mode="r")


def art_samples(folder, choose, n_pairs):
    rng, reads, truth = np.random.default_rng(n_pairs), {}, {}
    for sample in map(str, range(16 if n_pairs >= POOL else 32)):
        strains = choose(rng)
        shares = rng.lognormal(0, 1, len(strains))
        shares /= shares.sum()
        pools = [art_pool(folder, strain) for strain in strains]
        sizes = rng.multinomial(n_pairs, shares)
        drawn = [p[:, rng.choice(p.shape[1], n, False)] for p, n in zip(pools, sizes, strict=True)]
        reads[sample] = list(np.concatenate(drawn, axis=1)[:, rng.permutation(n_pairs)])
        truth[sample] = dict(zip(strains, shares, strict=True))
    return reads, pd.DataFrame(truth).T.fillna(0)


def three_of(strains):
    """A strain from each of three of the four species."""
    groups = [[s for s in strains if SPECIES[s] == one] for one in DRAFTS]
    return lambda rng: [rng.choice(groups[i]) for i in rng.permutation(4)[:3]]


def art_cases(folder):
    others = [strain for strain in STRAINS if strain not in ONE_EACH]
    for n_pairs in (100_000, 10_000):
        reads, truth = art_samples(folder, three_of(others), n_pairs)
        truth = truth.T.groupby(SPECIES).sum().T
        genomes = {SPECIES[strain]: STRAINS[strain] for strain in ONE_EACH}
        yield f"other strains, {n_pairs:,}", Case(reads, genomes, truth)
        yield f"drafts, {n_pairs:,}", Case(reads, DRAFTS, truth)
        reads, truth = art_samples(folder, three_of(HELD_OUT), n_pairs)
        genomes = {name: path for name, path in STRAINS.items() if name not in HELD_OUT}
        truth = truth.T.groupby(SPECIES).sum().T
        yield f"12 other strains, {n_pairs:,}", Case(reads, genomes, truth, SPECIES)
        reads, truth = art_samples(folder, lambda rng: rng.choice([*STRAINS], 6, False), n_pairs)
        yield f"6 of 16 exact strains, {n_pairs:,}", Case(reads, STRAINS, truth)


def simulated_cases():
    """40 slices of 100 kb: 20 are present, 10 have a relative at 85 to 90%, 10 are absent."""
    whole = read_genomes([STRAINS[strain] for strain in ONE_EACH])
    slices = [c[0][i * 150_000 :][:100_000] for i in range(10) for c in whole.values()]
    genomes = {f"slice{i}": sequence for i, sequence in enumerate(slices)}
    living = dict(list(genomes.items())[:30])
    rng = np.random.default_rng(0)
    shares = rng.lognormal(0, 1.5, (12, 30))
    distant = rng.uniform(0.85, 0.9, 10)
    for name, close, n_pairs in (
        ("exact", np.ones(20), 40_000),
        ("95 to 99.9%", rng.uniform(0.95, 0.999, 20), 40_000),
        ("95 to 99.9%", rng.uniform(0.95, 0.999, 20), 4_000),
    ):
        community = om.sim.community(
            living,
            read_share=shares,
            identity=[*close, *distant],
            islands=0 if name == "exact" else 0.05,
            peak_to_trough=2.5,
        )
        biases = {"gc_bias": 0.3, "duplicate_rate": 0.1, "host_share": 0.1}
        reads = om.sim.reads(community, n_pairs, paired=True, n_jobs=1, **biases)
        origins = [np.bincount(one + 1, minlength=31)[1:21] for one in reads.origins.values()]
        truth = pd.DataFrame(origins, list(reads), list(living)[:20])
        truth = truth.div(truth.sum(axis=1), axis=0)
        yield f"slices, {name}, {n_pairs:,}", Case(dict(reads), genomes, truth)


def texts(reads):
    return [row.tobytes().decode() for row in reads]


def sylph(case):
    import pysylph

    # The slices are so short that sylph's default, one word in 200, would handicap it.
    genomes = read_genomes(case.genomes)
    sketcher = pysylph.Sketcher(
        c=200 if max(map(len, map("".join, genomes.values()))) > 1e6 else 20
    )
    sketches = [sketcher.sketch_genome(name, contigs) for name, contigs in genomes.items()]
    profiler, rows = pysylph.Profiler(pysylph.Database(sketches)), {}
    for sample, mates in case.reads.items():
        results = profiler.profile(sketcher.sketch_paired(sample, *map(texts, mates)))
        rows[sample] = {r.genome_sketch.name: r.sequence_abundance for r in results}
    return pd.DataFrame(rows, dtype=float).T


def sourmash(case):
    from sourmash import MinHash, SourmashSignature
    from sourmash.index import LinearIndex
    from sourmash.search import GatherDatabases

    def signature(name, sequences, **options):
        sketch = MinHash(0, 21, scaled=200, **options)
        sketch.add_sequence("N".join(sequences), force=True)
        return SourmashSignature(sketch, name=name).to_frozen()

    index = LinearIndex([signature(*genome) for genome in read_genomes(case.genomes).items()])
    rows = {}
    for sample, mates in case.reads.items():
        query = signature(sample, texts(np.vstack(mates)), track_abundance=True)
        results = GatherDatabases(query, [index.counter_gather(query, 5000)], threshold_bp=5000)
        rows[sample] = {r.match.name: r.f_unique_weighted for r in results}
    return pd.DataFrame(rows, dtype=float).T


def score(case, shares, limits=()):
    """Limits of a species are the sums of its references'."""
    tables = [table.reindex(case.truth.index).fillna(0) for table in (shares, *limits)]
    n_reported = (tables[0] > 0).sum(axis=1).mean()
    tables = [t.reindex(columns=list(case.genomes), fill_value=0) for t in tables]
    shares, *limits = (t.T.groupby(case.groups).sum().T if case.groups else t for t in tables)
    shares = shares.div(shares.sum(axis=1), axis=0).fillna(0)
    truth = case.truth.reindex(columns=shares.columns, fill_value=0)
    errors, present = (shares - truth).abs().sum(axis=1), truth.to_numpy() > 0
    found = shares.to_numpy() > 0
    text = f"L1 {errors.mean():.3f} ± {errors.sem():.3f}, {n_reported:.1f} reported, "
    text += f"false {found[~present].sum()}/{(~present).sum()}, "
    text += f"missed {(~found[present]).sum()}/{present.sum()}"
    if limits:
        covered = ((limits[0] <= truth) & (truth <= limits[1])).to_numpy()
        width = np.median(((limits[1] - limits[0]) / truth).to_numpy()[present])
        text += f", coverage {covered[present].mean():.2f}, relative width {width:.2f}"
    return text


def main(folder, peers):
    warnings.simplefilter("ignore", UserWarning)
    for cases in (art_cases(folder), simulated_cases()):
        for name, case in cases:
            fit = om.io.quantify_genomes(case.reads, case.genomes, n_jobs=1)
            limits = fit.to_df("lower"), fit.to_df("upper")
            print(f"{name} pairs\n  omistat  {score(case, fit.to_df(), limits)}", flush=True)
            for peer in (peer for peer in (sylph, sourmash) if peer.__name__ in peers):
                print(f"  {peer.__name__:8} {score(case, peer(case))}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
