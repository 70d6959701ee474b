"""Topics and bins of real reads: the honey-bee viruses of Debian's gasic-examples (SRR059298).

    python tests/benchmarks/topics_viruses.py FOLDER

The folder has reads.fasta.gz (mates interleaved) and genomes.fasta.gz. The run is one sample, in
which two parent viruses and their recombinants are mixed. So its pairs are sorted by the parent
whose words they have, and dealt into 12 samples in varying proportions. Errors and coverage are
real; the proportions are not.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from topics_cases import l1
from xopen import xopen

import omistat as om
from omistat_methods.kmer_topics.counting.genome_files import read_genomes
from omistat_methods.kmer_topics.counting.words import NO_WORD, window_words

N_SAMPLES = 12


def parents_of(pairs, parents):
    """Pairs × parents: whether the pair has more words of this parent than of the other."""
    spaced = np.pad(pairs, ((0, 0), (0, 0), (0, 1))).ravel()
    words = window_words(np.pad(spaced, (0, 20)), 21, True).reshape(len(pairs), -1)
    own = [np.setdiff1d(window_words(genome[0], 21, True), [NO_WORD]) for genome in parents]
    shared = np.column_stack([np.isin(words, each).sum(axis=1) for each in own])
    return shared > shared[:, ::-1]


def dealt(pairs, parent, rng):
    """Reads by sample, and the share of each parent."""
    odds = rng.dirichlet(np.ones(N_SAMPLES), 2)
    sample = np.where(parent[:, 0], *(rng.choice(N_SAMPLES, len(pairs), p=p) for p in odds))
    drawn = [(sample == s) & parent.any(axis=1) for s in range(N_SAMPLES)]
    reads = {f"s{s}": (pairs[own, 0], pairs[own, 1]) for s, own in enumerate(drawn)}
    return reads, np.array([parent[own].mean(axis=0) for own in drawn])


if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    folder = Path(sys.argv[1])
    with xopen(folder / "reads.fasta.gz", "rb", threads=0) as file:
        pairs = np.frombuffer(b"".join(file.read().splitlines()[1::2]), np.uint8).reshape(-1, 2, 72)
    parents = dict(list(read_genomes(folder / "genomes.fasta.gz").items())[:2])
    parent = parents_of(pairs, parents.values())
    for seed in range(3):
        reads, shares = dealt(pairs, parent, np.random.default_rng(seed))
        adata = om.io.count_kmers(reads, n_jobs=1).om.topics(n_jobs=1)
        with tempfile.TemporaryDirectory() as bins:
            binned = om.io.bin_reads(adata, reads, bins).to_numpy()
        print(
            f"L1 {l1(adata.obsm['topics'], shares):.3f};"
            f" binned {binned.sum() / parent.sum():.1%}, L1 of the bins' shares "
            f"{l1(binned / binned.sum(axis=1, keepdims=True), shares):.3f}"
        )
        matches = om.get.topic_matches(adata, parents).assign(
            share=adata.obsm["topics"].mean(axis=0)
        )
        print(matches[["genome", "completeness", "purity", "share"]].round(2))
