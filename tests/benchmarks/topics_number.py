"""How often the general model chooses the right number of topics.

python tests/benchmarks/topics_number.py
"""

import warnings
from collections import Counter

import anndata as ad
import numpy as np

import omistat as om

SEEDS = range(100, 110)


def chosen(adata):
    return om.tl.topics(adata, n_starts=0, n_jobs=1, copy=True).uns["topics"]["n_topics"]


def taxa(n_topics, n_samples, n_taxa, depth, shape, seed):
    rng = np.random.default_rng(seed)
    means = rng.dirichlet([0.3] * n_topics, n_samples) @ rng.dirichlet([0.1] * n_taxa, n_topics)
    if shape:
        means *= rng.gamma(shape, size=means.shape)
    return ad.AnnData(rng.multinomial(depth, means / means.sum(axis=1, keepdims=True)))


warnings.simplefilter("ignore", om.AnalysisWarning)
for setting in ((1, 40, 100, 2000, 2), (5, 60, 300, 3000, None), (4, 60, 300, 3000, 0.5)):
    found = Counter(chosen(taxa(*setting, seed)) for seed in SEEDS)
    print("{} topics, {} x {}, depth {}, gamma shape {}:".format(*setting), dict(found))
