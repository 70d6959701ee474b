"""How often the community test rejects at 0.05, on real tables with made-up variables.

Usage: python tests/benchmarks/mirkat_calibration.py DATA_FOLDER [RUNS]
The folder holds crc_species, hmp2 and urt_throat. A confounder follows the table's first
principal coordinate, or is the study, whose tables differ in both location and spread.
"""

import sys
import warnings
from pathlib import Path

import anndata as ad
import caft_studies
import numpy as np
import pandas as pd
from scipy import special, stats

import omistat as om

DATA, RUNS = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 500


def load(name, table):
    values, obs = (pd.read_csv(DATA / name / f, index_col=0) for f in (table, "samples.csv.gz"))
    values = values.to_numpy()
    roots = np.sqrt(values / values.sum(axis=1, keepdims=True))
    axis = np.linalg.svd(roots - roots.mean(axis=0), full_matrices=False)[0][:, 0]
    return values, obs.assign(axis=stats.zscore(axis)).reset_index(drop=True).rename(index=str)


CRC, HMP2 = load("crc_species", "counts.csv.gz"), load("hmp2", "proportions.csv.gz")
THROAT = pd.read_csv(DATA / "urt_throat" / "counts.csv.gz", index_col=0).to_numpy()


def samples(table, rows):
    return ad.AnnData(table[0][rows], table[1].iloc[rows].copy())


def stool(rng, variable):
    adata = samples(CRC, rng.choice(len(CRC[0]), 100, replace=False))
    adata.obs["x"] = variable(adata.obs, rng)
    return adata


def visits(rng, variable):
    people = HMP2[1].participant_id
    chosen = people.isin(rng.choice(people.unique(), 20, replace=False))
    adata = samples(HMP2, np.flatnonzero(chosen & (rng.random(len(people)) < 0.5)))
    by_person = pd.factorize(adata.obs.participant_id)[0]
    adata.obs["x"] = variable(adata.obs, lambda: rng.normal(size=20)[by_person])
    return adata


def throat(rng, least):
    """One group has a quarter of the reads. Values below `least` go, as in denoising."""
    x = rng.permutation(len(THROAT)) % 2
    counts = rng.binomial(THROAT, np.where(x, 1, 1 / 4)[:, None])
    counts[counts < least] = 0
    return ad.AnnData(counts, pd.DataFrame({"x": x}).rename(index=str))


def profiles(rng, depth):
    """Stool profiles in which one group has a higher detection limit, which differs by taxon."""
    study = caft_studies.study(rng.integers(2**32), kind="profiles", depth=depth, n=60)
    return ad.AnnData(study.values, study.obs)


def binary(obs, rng):
    return rng.random(len(obs)) < special.expit(2 * obs.axis)


def skewed(obs, rng):
    return obs.axis + rng.lognormal(size=len(obs))


def levels(obs, rng):
    return pd.qcut(obs.axis + rng.normal(size=len(obs)), 3, labels=list("abc"))


def lopsided(obs, rng):
    return rng.random(len(obs)) < np.where(obs.study.str.startswith("Hannigan"), 0.5, 0.1)


def between(obs, draw):
    return draw() > np.median(draw())


def drifting(obs, draw):
    return obs.week_num * np.sign(draw()) + 3 * draw()


SUBJECT = {"subject": "participant_id"}
SCENARIOS = {
    "Binary, confounded": (stool, binary, {"adjust": "axis"}),
    "Skewed, confounded": (stool, skewed, {"adjust": "axis"}),
    "Three levels, confounded": (stool, levels, {"adjust": "axis"}),
    "Lopsided studies": (stool, lopsided, {"adjust": "study"}),
    "Between subjects": (visits, between, SUBJECT),
    "Drifting within subjects": (visits, drifting, SUBJECT),
    "Depth 4×, counts": (throat, 1, {}),
    "Depth 4×, no value below 3": (throat, 3, {}),
    "Depth 4×, profiles": (profiles, 4, {}),
    "Depth 10×, profiles": (profiles, 10, {}),
}


def rejects(adata, **options):
    done = om.tl.mirkat(adata, "x", n_jobs=1, copy=True, **options)
    return done.uns["mirkat"]["pvalue"] <= 0.05


warnings.simplefilter("ignore", om.AnalysisWarning)
print(
    f"| Null scenario | `tl.mirkat` ({RUNS} runs) | Plain PERMANOVA ({RUNS // 5}) |\n|---|---|---|"
)
for title, (draw, variable, options) in SCENARIOS.items():
    rng, ours, plain = np.random.default_rng(0), [], []
    for run in range(RUNS):
        while (adata := draw(rng, variable)).obs.x.nunique() < 2:
            pass
        ours.append(rejects(adata, rng=run, **options))
        if run % 5 == 0:
            plain.append(rejects(adata, rng=run, equalise_depth=False))
    print(f"| {title} | {np.mean(ours):.3f} | {np.mean(plain):.2f} |", flush=True)
