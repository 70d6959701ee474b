"""False and true discoveries of `tl.associate`: real taxa against made-up, skewed features.

Usage: python tests/benchmarks/associate_calibration.py DATA_FOLDER [RUNS]
The folder holds crc_species, hmp2, twins_stool and urt_throat. Partners are log-normal, with 10% to
80% zeros.
The peer is Spearman's correlation of relative abundances, with the same adjustment over pairs.
"""

import sys
import warnings
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from scipy import stats

import omistat as om

DATA, RUNS = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100
N_PARTNERS, N_LINKS, CORRELATION = 100, 5, 0.6

CRC = pd.read_csv(DATA / "crc_species/counts.csv.gz", index_col=0).to_numpy()
THROAT = pd.read_csv(DATA / "urt_throat/counts.csv.gz", index_col=0).to_numpy()
TWINS = pd.read_csv(DATA / "twins_stool/counts.csv.gz", index_col=0).to_numpy()
HMP2 = pd.read_csv(DATA / "hmp2/proportions.csv.gz", index_col=0).to_numpy()
VISITS = pd.read_csv(DATA / "hmp2/samples.csv.gz", index_col=0)


def skewed(levels, rng):
    limits = np.array([np.quantile(x, rng.uniform(0.1, 0.8)) for x in levels.T])
    return np.exp(8 + 2 * levels) * (levels > limits)


def independent(table, n):
    def draw(rng):
        taxa = table[rng.choice(len(table), n, replace=False)]
        return taxa, rng.normal(size=(n, N_PARTNERS)), None

    return draw


def repeated(rng):
    """Partners differ between people, and drift over time in each one's own direction."""
    people = VISITS.participant_id
    rows = people.isin(rng.choice(people.unique(), 30, replace=False)) & (
        rng.random(len(people)) < 0.4
    )
    who, week = pd.factorize(people[rows])[0], stats.zscore(VISITS.week_num[rows].to_numpy())
    level, drift = rng.normal(size=(2, 30, N_PARTNERS))[:, who]
    levels = level * rng.uniform(0, 2, N_PARTNERS) + drift * week[:, None] / 2
    return HMP2[rows], stats.zscore(levels + rng.normal(size=levels.shape)), who


def deeper(rng):
    """A fifth of the partners follow the depth, which spans a factor of ten."""
    taxa, levels, _ = independent(TWINS, 60)(rng)
    depth = rng.normal(size=(60, 1))
    levels[:, -20:] = 0.8 * depth + 0.6 * levels[:, -20:]
    return rng.binomial(taxa, 0.1 ** stats.norm.cdf(depth)), levels, None


def blooming(rng):
    """A fifth of the partners follow a bloom, which is itself not tested."""
    taxa, levels, _ = independent(CRC, 100)(rng)
    bloom = rng.normal(size=(100, 1))
    levels[:, -20:] = 0.8 * bloom + 0.6 * levels[:, -20:]
    return np.hstack([taxa, np.rint(taxa.sum(axis=1)[:, None] * np.exp(2 * bloom))]), levels, None


def intensities(rng):
    return skewed(rng.normal(size=(100, 200)), rng), rng.normal(size=(100, N_PARTNERS)), None


def screens(draw, n_links, rng):
    """The significant pairs of omistat and of Spearman's test, and the planted ones."""
    first, levels, who = draw(rng)
    shares = first / first.sum(axis=1, keepdims=True)
    tested = np.arange(first.shape[1]) < first.shape[1] - (draw is blooming)
    prevalence = (first > 0).mean(axis=0) * tested
    sources = rng.choice(np.flatnonzero(prevalence > 0.5), n_links, replace=False)
    signal = stats.zscore(stats.rankdata(shares[:, sources], axis=0))
    levels[:, :n_links] = CORRELATION * signal + np.sqrt(1 - CORRELATION**2) * levels[:, :n_links]
    second = skewed(levels, rng)
    mdata = om.io.combine({"a": ad.AnnData(first), "b": ad.AnnData(second)})
    mdata.obs["who"] = who
    subject = None if who is None else "who"
    om.tl.associate(mdata, "a", "b", subject=subject, mask_var=tested, n_jobs=1)
    table = om.get.associate_df(mdata).query("significant")
    ours = set(zip(table.feature.astype(int), table.partner.astype(int), strict=True))

    common = np.flatnonzero(prevalence > 0.05)
    x, y = (stats.zscore(stats.rankdata(v, axis=0)) for v in (shares[:, common], second))
    r, df = x.T @ y / len(x), len(x) - 2
    p = 2 * stats.t.sf(np.abs(r) * np.sqrt(df / (1 - r**2)), df)
    rows, columns = np.nonzero(stats.false_discovery_control(p.ravel()).reshape(p.shape) <= 0.05)
    peer = set(zip(common[rows], columns, strict=True))
    return ours, peer, set(zip(sources, range(n_links), strict=True))


SCENARIOS = {
    "Stool profiles, 150 samples": independent(CRC, 150),
    "Throat counts, 50 samples": independent(THROAT, 50),
    "Stool counts, 60 samples, partners that follow depth": deeper,
    "Stool profiles, 100 samples, partners that follow a bloom": blooming,
    "Repeated stool samples of 30 people": repeated,
    "Zero-heavy intensities on both sides, 100 samples": intensities,
}

warnings.simplefilter("ignore", om.AnalysisWarning)
print("| First table | Null runs with a discovery | Spearman | Planted pairs found | Spearman |")
print("|---|---|---|---|---|")
for title, draw in SCENARIOS.items():
    rng = np.random.default_rng(0)
    null = np.mean([[bool(s) for s in screens(draw, 0, rng)[:2]] for _ in range(RUNS)], axis=0)
    planted = [screens(draw, N_LINKS, rng) for _ in range(RUNS // 5)]
    power = np.mean([[len(s & truth) / N_LINKS for s in both] for *both, truth in planted], axis=0)
    print(f"| {title} | " + " | ".join(f"{x:.0%}" for x in (*null, *power)) + " |", flush=True)
