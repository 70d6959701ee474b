"""The base case from FASTQ files beside scikit-learn's LDA, and the general model's times.

    python tests/benchmarks/topics_speed.py [scaled]

scikit-learn gets the true number of topics and only the words that omistat keeps.
"""

import sys
import time

import anndata as ad
import numpy as np
from measure import show_ratio, warm_seconds
from sklearn.decomposition import LatentDirichletAllocation
from threadpoolctl import threadpool_limits
from topics_accuracy import CASES, counted_community, l1

import omistat as om

threadpool_limits(1)
scaled = sys.argv[1] if sys.argv[1:] else "auto"
adata, truth, _ = counted_community(
    CASES["base"], scaled=int(scaled) if scaled.isdigit() else scaled
)
ours = warm_seconds(lambda: om.tl.topics(adata, n_jobs=1), repeats=2)
error = l1(adata.obsm["topics"], truth)
common = adata.X[:, np.asarray(adata.X.sum(axis=0)).ravel() >= 10]
for iterations in (10, 30):
    start = time.process_time()
    shares = LatentDirichletAllocation(12, max_iter=iterations, random_state=0).fit_transform(
        common
    )
    show_ratio(
        f"genomes, scikit-learn at {iterations} iterations", ours, time.process_time() - start, 5
    )
    print(f"    L1 {error:.3f} against {l1(shares, truth):.3f} (target: a third)")

rng = np.random.default_rng(0)
for n_samples, n_taxa, depth in ((60, 800, 2000), (1000, 3000, 500)):
    mixtures = rng.dirichlet([0.3] * 6, n_samples) @ rng.dirichlet([0.03] * n_taxa, 6)
    taxa = ad.AnnData(rng.multinomial(depth, mixtures))
    for n_topics in (6, None):
        seconds = warm_seconds(lambda: om.tl.topics(taxa, n_topics, n_jobs=1), repeats=1)  # noqa: B023
        print(f"general, {n_samples} x {n_taxa}, n_topics={n_topics}: {seconds:.2f} s")
