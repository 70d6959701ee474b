"""`io.quantify_genomes` on one thread, from files to shares, in warm CPU seconds, beside sylph.

pysylph reads no files, so dnaio reads them for it. Name the parts to run: sylph, references
(300 against 3,000 genomes), strains. By default all.
"""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from kmers_accuracy import ONE_EACH, STRAINS
from measure import peak_mib, show_ratio, warm_seconds

import omistat as om


def run_sylph(reads, genomes):
    import dnaio
    import pysylph

    def sequences(path):
        with dnaio.open(path, open_threads=0) as records:
            yield from (record.sequence for record in records)

    sketcher = pysylph.Sketcher()
    sketches = [sketcher.sketch_genome(path.name, sequences(path)) for path in genomes]
    profiler = pysylph.Profiler(pysylph.Database(sketches))
    for name, mates in reads.items():
        profiler.profile(sketcher.sketch_paired(name, *map(sequences, mates)))


def sylph(folder):
    community = om.sim.community([STRAINS[name] for name in ("DH1", "ELS37", "N315", "H1")], 4)
    for compress in (False, True):
        path = folder / str(compress)
        reads = om.sim.reads(community, 250_000, paired=True, folder=path, compress=compress)
        for names in (ONE_EACH, STRAINS):
            genomes = [STRAINS[name] for name in names]
            ours = warm_seconds(partial(om.io.quantify_genomes, reads, genomes, n_jobs=1), 2)
            theirs = warm_seconds(partial(run_sylph, reads, genomes), 2)
            kind = "gzipped" if compress else "plain"
            show_ratio(f"a million pairs, {kind}, {len(genomes)} genomes", ours, theirs, 2)


def measure_references(name, reads, genomes, folder, **options):
    for genome, sequence in genomes.items():
        (folder / f"{genome}.fa").write_text(f">{genome}\n{sequence}\n")
    files = [folder / f"{genome}.fa" for genome in genomes]
    om.io.quantify_genomes({"warm": reads["sample1"][0][:100]}, files[:1])
    before, start = peak_mib(reset=True), time.process_time()
    fit = om.io.quantify_genomes(reads, files, n_jobs=1, **options)
    seconds, memory = time.process_time() - start, peak_mib() - before
    truth = reads.truth.to_df().reindex(columns=fit.var_names, fill_value=0).to_numpy()
    absent, common = truth == 0, truth > 0.001
    print(
        f"{name}, {fit.var['n_kmers'].sum():,} k-mers: {seconds:.1f} s, {memory:,.0f} MiB, "
        f"L1 {np.abs(fit.X - truth).sum(axis=1).mean():.3f}, "
        f"false {(fit.X[absent] > 0).sum()}/{absent.sum()}, "
        f"missed above 0.1% {(fit.X[common] == 0).sum()}/{common.sum()}"
    )


def references(folder):
    """Families of ten relatives of 200 kb, of which 100 genomes are present at 98% identity."""
    families = [om.sim.genomes(10, 200_000, height=0.05, rng=i) for i in range(300)]
    genomes = {f"{i}_{name}": one[name] for i, one in enumerate(families) for name in one}
    present = {name: genomes[name] for name in list(genomes)[:300:3]}
    reads = om.sim.reads(om.sim.community(present, 2, identity=0.98), 300_000, paired=True)
    measure_references("300 references", reads, dict(list(genomes.items())[:300]), folder)
    measure_references("3,000 references", reads, genomes, folder)
    # As many k-mers as 3,000 genomes of 2 Mb have by default.
    measure_references("3,000 references, scaled=20", reads, genomes, folder, scaled=20)


def strains(folder):
    """300 strains of one species, of which five are present."""
    genomes = om.sim.genomes(300, 200_000, height=0.01)
    present = {name: genomes[name] for name in list(genomes)[::60]}
    reads = om.sim.reads(om.sim.community(present, 2), 50_000, paired=True)
    measure_references("300 strains", reads, genomes, folder, scaled=20)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in (sylph, references, strains):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
