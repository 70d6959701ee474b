"""Genomes, shares and bins from reads, with default settings, beside scikit-learn's LDA.

    python tests/benchmarks/topics_accuracy.py [case[:draws] ...]

scikit-learn is given the true number of genomes, and the words that omistat keeps.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import LatentDirichletAllocation
from threadpoolctl import threadpool_limits
from topics_cases import CASES, Ideal, l1
from xopen import xopen

import omistat as om

BINNED = ("30_in_16", "art", "art_whole")
BESIDE_LDA = ("base", "everything")


def n_recovered(adata, genomes):
    """Genomes with a topic that is 90% theirs, and has half as many words as a strain."""
    matches = om.get.topic_matches(adata, genomes).dropna(subset="genome")
    strains = [np.atleast_1d(np.array(genomes[name], object)) for name in matches["genome"]]
    sizes = [np.mean([len(s) for s in own]) / adata.uns["topics"]["scaled"] for own in strains]
    n_words = (adata.varm["topics__copy_number"] > 0).sum(axis=0)
    whole = pd.Series(n_words, om.get.topics_df(adata).columns)[matches.index] >= np.divide(
        sizes, 2
    )
    return matches["genome"][whole & (matches["purity"] >= 0.9)].nunique()


def bin_quality(adata, study):
    """Of binned fragments, those of their bin's main genome; of all genomes', those in its bin.

    A good bin is 90% one genome's, and has half of that genome's fragments.
    """
    n_genomes, tallies = study.shares.shape[1], []
    with tempfile.TemporaryDirectory() as folder:
        om.io.bin_reads(adata, study.reads, folder)
        for file in Path(folder).glob("*_R1.fasta.gz"):
            with xopen(file, threads=0) as text:
                names = (name[1:].rsplit("_", 1) for name in text.read().split()[::2])
            origins = [study.origins[sample][int(number) - 1] for sample, number in names]
            tallies.append(np.bincount(np.add(origins, 1, dtype=int), minlength=n_genomes + 1))
    genomes = np.array(tallies)[:, 1:]
    main = genomes * (genomes == genomes.max(axis=1, keepdims=True))
    n_own = sum(np.bincount(o[o >= 0], minlength=n_genomes) for o in study.origins.values())
    good = (main >= 0.9 * np.sum(tallies, axis=1)[:, None]) & (main >= 0.5 * n_own)
    return {
        "good bins": good.any(axis=0).sum(),
        "precision": main.sum() / np.sum(tallies),
        "recall": main.max(axis=0).sum() / n_own.sum(),
    }


def measured(name, seed):
    study = CASES[name].study(seed)
    adata = om.io.count_kmers(
        study.reads, scaled=10 if isinstance(CASES[name], Ideal) else "auto", n_jobs=1
    )
    start = time.process_time()
    om.tl.topics(adata, n_jobs=1)
    row = {
        "seconds": time.process_time() - start,
        "model": adata.uns["topics"]["genome_model"],
        "topics": adata.uns["topics"]["n_topics"],
        "recovered": n_recovered(adata, study.genomes),
        "L1": l1(adata.obsm["topics"], study.shares),
    }
    if name in BESIDE_LDA and seed == FIRST_SEED:
        common = adata.X[:, np.asarray(adata.X.sum(axis=0)).ravel() >= 10]
        start = time.process_time()
        lda = LatentDirichletAllocation(study.shares.shape[1], random_state=0).fit_transform(common)
        row |= {"LDA seconds": time.process_time() - start, "LDA L1": l1(lda, study.shares)}
    return row | (bin_quality(adata, study) if name in BINNED else {})


FIRST_SEED = 100  # the constants were tuned on seeds 0 and 1

if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    threadpool_limits(1)
    for name, _, n_draws in (case.partition(":") for case in sys.argv[1:] or CASES):
        for seed in range(FIRST_SEED, FIRST_SEED + int(n_draws or 1)):
            row = measured(name, seed).items()
            print(
                f"{name:15}",
                *(f"{k} {v:.3f}" if isinstance(v, float) else f"{k} {v}" for k, v in row),
                sep="  ",
                flush=True,
            )
