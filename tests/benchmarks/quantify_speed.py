"""`io.quantify_genomes` on one thread, from files to shares, in warm CPU seconds, beside sylph.

pysylph reads no files, so dnaio reads them for it. Name the parts to run: sylph, references
(300 against 3,000 genomes). By default both.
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


def references(folder):
    """Families of ten relatives of 200 kb, of which 100 genomes are present at 98% identity."""
    families = [om.sim.genomes(10, 200_000, height=0.05, rng=i) for i in range(300)]
    genomes = {f"{i}_{name}": one[name] for i, one in enumerate(families) for name in one}
    present = {name: genomes[name] for name in list(genomes)[:300:3]}
    community = om.sim.community(present, 2, identity=0.98)
    reads = om.sim.reads(community, 300_000, paired=True, n_jobs=1)
    for n_genomes in (300, 3000):
        some = dict(list(genomes.items())[:n_genomes])
        before, start = peak_mib(reset=True), time.process_time()
        fit = om.io.quantify_genomes(reads, some, n_jobs=1)
        seconds, memory = time.process_time() - start, peak_mib() - before
        truth = reads.truth.to_df().reindex(columns=fit.var_names, fill_value=0).to_numpy()
        error, n_false = np.abs(fit.X - truth).sum(axis=1).mean(), (fit.X[truth == 0] > 0).sum()
        print(
            f"{n_genomes:,} references: {seconds:.1f} s, {memory:,.0f} MiB, L1 {error:.3f}, "
            f"false {n_false}/{(truth == 0).sum()}, missed {(fit.X[truth > 0] == 0).sum()}/200"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in (sylph, references):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
