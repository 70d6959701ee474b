"""Coverage of quantify_genomes' 95% intervals, and the calibration of k-mer variances."""

import numpy as np

import omistat as om

SHARES = [0.4, 0.25, 0.17, 0.1, 0.05, 0.028, 0.002, 0]
CASES = {
    "single": ({}, {}, 0.1),
    "paired": ({"paired": True}, {}, 0.1),
    "single, scaled 20": ({}, {"scaled": 20}, 0.1),
    "paired, scaled 20": ({"paired": True}, {"scaled": 20}, 0.1),
    "paired, overlapping": ({"paired": True, "fragment_length": 200}, {}, 0.1),
    "2% errors": ({"error_rate": 0.02}, {}, 0.1),
    "strains, paired": ({"paired": True}, {}, 0.01),
}


def coverage(replicates=100):
    print("true read shares:", SHARES)
    for seed, (name, (sequencing, options, height)) in enumerate(CASES.items()):
        genomes = om.sim.genomes(len(SHARES), 10_000, height=height, rng=seed)
        community = om.sim.community(genomes, read_share=[SHARES] * replicates)
        reads = om.sim.reads(community, 3000, rng=seed, n_jobs=1, **sequencing)
        fit = om.io.quantify_genomes(reads, genomes, n_jobs=1, **options)
        covered = (fit.layers["lower"] <= reads.truth.X) & (fit.layers["upper"] >= reads.truth.X)
        error = np.abs(fit.X - reads.truth.X).sum(axis=1).mean()
        lowest, n_false = covered.mean(axis=0).min(), (fit.X[:, -1] > 0).sum()
        print(f"{name:22}L1 {error:.3f} coverage {covered.mean():.3f} lowest {lowest:.2f}", n_false)


def variances(replicates=1000):
    community = om.sim.community(om.sim.genomes(3, 20_000), read_share=[[5, 3, 2]] * replicates)
    for rate in (0, 0.02):
        reads = om.sim.reads(community, 200, error_rate=rate, n_jobs=1)
        seen = om.io.count_kmers(reads, k=5, n_jobs=1).to_df().var() / (200 * 146) ** 2
        ratio = seen / om.get.expected_kmers(community, n_reads=200, error_rate=rate)["variance"]
        print(f"errors {rate}: simulated over stated variance", ratio.quantile([0, 0.5, 1]).values)


if __name__ == "__main__":
    coverage()
    variances()
