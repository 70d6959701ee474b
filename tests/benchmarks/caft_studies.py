"""Studies with a known answer, made from real tables by random labels and spiked changes."""

import functools
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.append(str(Path(__file__).parents[1]))
from support import public_data

COUNT_TABLES = ("urt_throat", "twins_stool", "elderly_stool", "hmp_tongue", "soil", "vagina")
FOLD = 4


@dataclass
class KnownStudy:
    values: np.ndarray
    obs: pd.DataFrame
    """`x` is tested."""
    log2fc: np.ndarray
    """The truth: 0 for unchanged taxa."""
    arguments: dict = field(default_factory=dict)


@functools.cache
def real(name):
    """Whole numbers by sample, and the metadata. Profiles come as shares times depth."""
    folder = public_data(name)
    obs = pd.read_csv(folder / "samples.csv.gz", index_col=0)
    if name == "hmp2":
        shares = pd.read_csv(folder / "proportions.csv.gz", index_col=0).to_numpy()
        return np.rint(shares * obs[["reads"]].to_numpy()).astype(np.int64), obs
    return pd.read_csv(folder / "counts.csv.gz", index_col=0).to_numpy(np.int64), obs


def samples(rng, table, n):
    if table == "hmp2":  # one visit each
        values, obs = real(table)
        order = rng.permutation(len(obs))
        values = values[order[~obs["participant_id"].iloc[order].duplicated().to_numpy()]]
    else:
        values = real(table)[0]
    values = values[rng.permutation(len(values))[:n]]
    return values[:, values.any(axis=0)]


def thinned(rng, values, keep, kind):
    """Counts lose reads at random. Profiles shrink, and lose what falls below their limit."""
    if kind != "profiles":
        return rng.binomial(values, keep)
    # A limit differs by taxon; that of a reported value lies below the value.
    smallest = np.where(values > 0, values, np.inf).min(axis=1, keepdims=True)
    limit = np.minimum(values, 2 * smallest * rng.lognormal(0, 0.7, values.shape))
    return np.where(values * keep >= limit, np.rint(values * keep), 0).astype(np.int64)


def revisited(rng, values, visits, noise=0.7):
    """Several samples of each subject: its own composition, with noise."""
    values = np.repeat(values, visits, axis=0)
    shares = values * rng.lognormal(0, noise, values.shape)
    return rng.multinomial(values.sum(axis=1), shares / shares.sum(axis=1, keepdims=True))


def labelled(rng, values, design):
    """The table, the metadata, the call's arguments, and each sample's exposure from 0 to 1."""
    n, arguments = len(values), {}
    obs = {"x": rng.permutation(n) % 2}
    if isinstance(design, tuple):  # the levels' shares
        edges = np.rint(np.cumsum(design) / sum(design) * n)
        obs["x"] = np.searchsorted(edges, np.arange(n), side="right")
        if len(design) > 2:
            obs["x"] = np.array(list("abcdef"))[obs["x"]]
            return values, obs, arguments, (obs["x"] == "b") * 1.0
    elif design == "skewed":
        obs["x"] = rng.lognormal(size=n)
        return values, obs, arguments, np.minimum(obs["x"], 4) / 4
    elif design == "covariates":
        obs |= {f"z{k}": rng.normal(size=n) + 0.3 * obs["x"] for k in range(8)}
        arguments["adjust"] = [f"z{k}" for k in range(8)]
    elif design in ("batches", "lopsided", "confounder"):
        count = 2 if design == "confounder" else 12
        batch = np.arange(n) % count
        chance = {"batches": [0.5, 0.5], "lopsided": [0.1, 0.9], "confounder": [0.3, 0.7]}[design]
        obs = {"x": (rng.random(n) < np.take(chance, batch % 2)) * 1, "batch": batch.astype(str)}
        obs["batch"] = np.char.add("b", obs["batch"])
        arguments["adjust"] = "batch"
        bias = rng.uniform(0.15, 1, (count, values.shape[1])) * rng.uniform(0.3, 1, (count, 1))
        values = rng.binomial(values, bias[batch])
    elif design in ("between", "within", "pairs", "3 subjects", "4 subjects"):
        subjects, visits = {"pairs": (15, 2), "3 subjects": (3, 12), "4 subjects": (4, 10)}.get(
            design, (40, 3) if design == "between" else (20, 4)
        )
        values, row = revisited(rng, values[:subjects], visits), np.arange(subjects * visits)
        obs = {"x": (row // visits if design == "between" else row) % 2, "subject": row // visits}
        arguments["subject"] = "subject"
    elif design in ("2 × 3", "2 × number"):  # both main effects, and no interaction
        z = np.arange(n) % 3 if design == "2 × 3" else rng.uniform(0, 2, n)
        for exposure in (obs["x"], z / 2):
            hit = rng.random(values.shape[1]) < 0.2
            values = rng.binomial(values, 1 / FOLD ** np.outer(exposure, hit))
        obs["z"] = np.array(list("abc"))[z] if design == "2 × 3" else z
        arguments |= {"test": "x:z", "formula": "x * z"}
    return values, obs, arguments, obs["x"] * 1.0


def spiked(rng, values, obs, exposure, signal, kind, fold, share):
    """Change a share of the taxa in more than a fifth of the samples, half of them each way."""
    prevalence = (values > 0).mean(axis=0)
    pool = prevalence > 0.2
    if signal == "rare":  # the rarest third of the tested taxa
        pool = (prevalence > 0.05) & (
            prevalence <= np.quantile(prevalence[prevalence > 0.05], 1 / 3)
        )
    count = min(round(share * np.sum(prevalence > 0.05)), pool.sum() * 2 // 3)
    changed = rng.choice(np.flatnonzero(pool), count, replace=False)
    if signal == "blocks":  # a taxon and those that go with it
        logs = np.log1p(values[:, pool]) + 1e-9 * rng.random((len(values), pool.sum()))
        nearest = np.argsort(-np.corrcoef(logs.T)[rng.integers(pool.sum())])
        changed = np.flatnonzero(pool)[nearest[:count]]
    up = np.arange(count) % 2 == 1
    if signal in ("one-sided", "blocks"):
        up[:] = rng.random() < 0.5
    log2fc, dose = np.zeros(values.shape[1]), np.zeros(values.shape)
    log2fc[changed] = np.where(up, 1, -1) * np.log2(fold)
    dose[:, changed] = np.where(up, 1 - exposure[:, None], exposure[:, None])
    if signal == "slopes":  # unchanged taxa differ by subject, but not on average
        slopes = rng.normal(0, 0.5, (obs["subject"].max() + 1, values.shape[1]))[obs["subject"]]
        dose += np.maximum(0, slopes * (2 * exposure[:, None] - 1))
    if signal == "multiplying":
        return values * np.where((log2fc != 0) & (dose == 0), fold, 1), log2fc
    if signal == "prevalence":
        return values * (rng.random(values.shape) > 0.7 * dose), log2fc
    return thinned(rng, values, 1 / fold**dose, kind), log2fc


def study(seed, *, kind="counts", design=None, signal=None, depth=1, n=100, fold=FOLD, share=0.1):
    """The `seed` also chooses the table."""
    rng = np.random.default_rng(seed)
    tables = ("crc_species", "hmp2") if kind == "profiles" else COUNT_TABLES
    if n > 200:
        tables = ("crc_species",) if kind == "profiles" else ("vagina",)
    values = samples(rng, tables[seed % len(tables)], n)
    if design == "deepest":  # each person gives their deepest or their shallowest visit
        values, people = real("hmp2")
        reads = people.reset_index().groupby("participant_id")["reads"]
        x = rng.permutation(reads.ngroups) % 2
        values, obs = values[np.where(x, reads.idxmax(), reads.idxmin())], {"x": x}
        arguments, exposure = {}, x
    elif design == "people":  # real repeated measures
        values, people = real("hmp2")
        rows = np.flatnonzero(people["week_num"] <= 8)
        subject = pd.factorize(people["participant_id"].iloc[rows])[0]
        exposure = (rng.permutation(subject.max() + 1) % 2)[subject]
        values, obs = values[rows], {"x": exposure, "subject": subject}
        arguments = {"subject": "subject"}
    else:
        values, obs, arguments, exposure = labelled(rng, values, design)
    log2fc = np.zeros(values.shape[1])
    if signal:
        values, log2fc = spiked(rng, values, obs, exposure, signal, kind, fold, share)
    if depth != 1:
        values = thinned(rng, values, 1 / depth ** exposure[:, None], kind)
    if signal == "bloom":  # one taxon takes three quarters of the reads in one group
        totals, taxon = values.sum(axis=1), np.argmax(log2fc)
        values = rng.binomial(values, 0.25 ** exposure[:, None])
        values[:, taxon] += totals - values.sum(axis=1)
    if kind in ("no singletons", "denoised"):  # DADA2 reports a variant from a few reads on
        least = 2 if kind == "no singletons" else 2 + rng.poisson(2, values.shape)
        values = values * (values >= least)
    seen = values.any(axis=1)
    obs = pd.DataFrame(obs, index=np.arange(len(values)).astype(str))
    return KnownStudy(values[seen], obs[seen], log2fc, {"test": "x", **arguments})


PROFILES = {"kind": "profiles"}
NULLS = {
    "Counts": {},
    "Counts, depth 4×": {"depth": 4},
    "Counts, depth 10×": {"depth": 10},
    "Profiles": PROFILES,
    "Profiles, depth 4×": PROFILES | {"depth": 4},
    "Profiles, depth 10×": PROFILES | {"depth": 10},
    "HMP2, deepest against shallowest visits": PROFILES | {"design": "deepest"},
    "Denoised counts, depth 4×": {"kind": "denoised", "depth": 4},
    "Singletons deleted, depth 4×": {"kind": "no singletons", "depth": 4},
    "Singletons deleted, depth 10×": {"kind": "no singletons", "depth": 10},
    "Levels of 202, 135 and 1": PROFILES | {"design": (202, 135, 1), "n": 338},
    "Levels of 40, 40 and 10": {"design": (40, 40, 10), "n": 90},
    "Levels of 40, 40 and 10, profiles": PROFILES | {"design": (40, 40, 10), "n": 90},
    "15 pairs": {"design": "pairs"},
    "3 subjects": {"design": "3 subjects"},
    "HMP2, between people": PROFILES | {"design": "people"},
    "8 covariates": {"design": "covariates"},
    "12 batches": {"design": "batches"},
    "12 lopsided batches": {"design": "lopsided"},
    "Skewed variable": {"design": "skewed"},
    "Skewed variable, profiles, depth 4×": PROFILES | {"design": "skewed", "depth": 4},
    "Interaction, 2 × 3 levels": {"design": "2 × 3", "n": 160},
    "Interaction, 2 levels × number": {"design": "2 × number"},
}
THINNING = {"signal": "thinning"}
SIGNALS = {
    "Thinning": THINNING,
    "Multiplying": {"signal": "multiplying"},
    "Prevalence": {"signal": "prevalence"},
    "Correlated blocks": {"signal": "blocks"},
    "Rare taxa": {"signal": "rare"},
    "A quarter, one way": {"signal": "one-sided", "share": 0.25},
    "20 samples": THINNING | {"n": 20, "fold": 16},
    "Depth 10×": THINNING | {"depth": 10},
    "Bloom": {"signal": "bloom"},
    "Groups of 1:4": THINNING | {"design": (4, 1)},
    "Skewed variable": THINNING | {"design": "skewed", "fold": 16},
    "Confounder": THINNING | {"design": "confounder"},
    "Three levels": THINNING | {"design": (1, 1, 1)},
    "Between subjects": THINNING | {"design": "between", "fold": 8},
    "Within subjects": THINNING | {"design": "within"},
    "Random slopes": {"signal": "slopes", "design": "within"},
    "Four subjects": THINNING | {"design": "4 subjects"},
    "Profiles": THINNING | PROFILES | {"fold": 8},
    "Profiles, depth 4×": THINNING | PROFILES | {"fold": 8, "depth": 4},
    "Profiles, a quarter one way": PROFILES | {"signal": "one-sided", "share": 0.25, "fold": 8},
}
REAL_LABELS = {
    "Colorectal cancer, by study": ("crc_species", {"test": "crc", "adjust": "study"}),
    "Vagina, Nugent score": ("vagina", {"test": "nugent_high"}),
    "Elderly stool": ("elderly_stool", {"test": "elderly"}),
    "Throat, smoking": ("urt_throat", {"test": "smoker"}),
    "Twins, obesity": ("twins_stool", {"test": "obese"}),
    "HMP2, dysbiosis": ("hmp2", {"test": "dysbiotic", "subject": "participant_id"}),
}


def halves(seed, name, arguments):
    """A real study in two halves that share no subject."""
    values, obs = real(name)
    rng = np.random.default_rng(seed)
    if name == "hmp2":
        obs = obs.assign(dysbiotic=(obs["dysbiosis_state"] != "none") * 1)
        person = pd.factorize(obs["participant_id"])[0]
        first = (rng.permutation(person.max() + 1) % 2 == 0)[person]
    else:
        first = np.empty(len(obs), bool)
        first[np.lexsort([rng.random(len(obs)), obs[arguments["test"]]])] = np.arange(len(obs)) % 2
    unknown = np.zeros(values.shape[1])
    return [KnownStudy(values[half], obs[half], unknown, arguments) for half in (first, ~first)]
