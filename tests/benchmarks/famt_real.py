"""om.tl.famt on public tables as they come, beside limma-voom, edgeR and sva: Markdown tables.

python tests/benchmarks/famt_real.py [known] [planted] [small] [zeros]

Needs Rscript with limma, edgeR and sva. Cells are FDR (standard error) / power, in percent.
"""

import functools
import sys
import warnings

import anndata as ad
import numpy as np
import pandas as pd
from famt_peers import peers, public_table
from measure import SHARED

import omistat as om
from omistat_methods.common.multiple_testing import adjust_pvalues

FDR, FEATURES, DRAWS, PEER_DRAWS = 0.05, 2000, 60, 15
table = functools.cache(public_table)


def ours(values, x, subjects=None, **options):
    obs = pd.DataFrame({"x": x, "subject": subjects}, index=map(str, range(len(x))))
    adata = ad.AnnData(values, obs=obs)
    om.tl.famt(adata, "x", subject=None if subjects is None else "subject", n_jobs=1, **options)
    return adata.varm["famt"]["significant"].to_numpy()


def theirs(draws, counts):
    methods = ["limma", "edgeR", "sva"] if counts else ["limma", "sva"]
    results = peers(draws, methods, counts=counts)
    return {m: [adjust_pvalues(row[1:]) <= FDR for row in rows] for m, rows in results.items()}


def show(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def cell(found, truths):
    if found is None:
        return "–"
    pairs = list(zip(found, truths, strict=False))
    false = [100 * np.sum(f & ~t) / max(1, f.sum()) for f, t in pairs]
    power = np.mean([100 * np.sum(f & t) / max(1, t.sum()) for f, t in pairs])
    return f"{np.mean(false):.1f} ({np.std(false) / len(false) ** 0.5:.1f}) / {power:.0f}"


def known():
    """Real labels."""
    rows = []
    for name, test, subject in [
        ("airway", "dex", "celltype"),
        ("prostate_paired", "prepost", "replicate"),
    ]:
        adata = table(name)
        x, blocks = (pd.factorize(adata.obs[column])[0] for column in (test, subject))
        found = theirs([(adata.X, x, blocks)], counts=True).values()
        rows.append([name, ours(adata.X, x, blocks).sum(), *(f[0].sum() for f in found)])
    show(["Discoveries", "omistat", "voom", "edgeR", "sva + voom"], rows)

    adata, rows = table("ecoli_spikein"), []
    ecoli = pd.read_csv(SHARED / "data/ecoli_spikein/features.csv.gz")["ecoli"].to_numpy(bool)
    for low, high in ["ab", "bc", "cd", "de", "ac", "ae"]:
        part = adata[adata.obs["level"].isin([low, high])]
        values, x = part.X.toarray(), (part.obs["level"] == high).to_numpy(int)
        found = [ours(values, x), ours(np.nan_to_num(2**values), x)]
        found += [f[0] for f in theirs([(values, x, 0 * x)], counts=False).values()]
        shares = [f"{np.mean(~ecoli[f]):.1%} / {np.mean(f[ecoli]):.0%}" for f in found]
        rows.append([f"{high} against {low}", *shares])
    show(["Human share / E. coli recall", "omistat", "raw, zeros for gaps", "limma", "sva"], rows)


def subset(name, n, random):
    adata = table(name)
    if name == "yeast_snf2":
        adata = adata[adata.obs["strain"] == adata.obs["strain"].iloc[0]]
    rows = random.permutation(adata.n_obs)[:n]
    return adata.X[np.ix_(rows, random.permutation(adata.n_vars)[:FEATURES])]


def thinned(counts, x, random, size, share=0.1, one_sided=False):
    """Remove reads from a share of the genes in one group, which keeps all real variation."""
    changed = np.arange(FEATURES) < share * FEATURES
    side = 0 if one_sided else random.integers(2, size=FEATURES)
    kept = np.where(changed & (x[:, None] == side), 2 ** -random.uniform(0.5, 1.5, FEATURES), 1)
    return random.binomial(counts.astype(int), kept**size).astype(float), changed


def two_groups(random, name, n, size=1.0, depth=1.0, **options):
    x = np.arange(n) % 2
    counts = random.binomial(subset(name, n, random).astype(int), depth ** x[:, None])
    return *thinned(counts, x, random, size, **options), x, None


def repeated(random, within):
    adata = table("pdc_repeated")
    subjects = pd.factorize(adata.obs["subject"])[0]
    rows = np.arange(adata.n_obs)
    if within:
        members = [np.flatnonzero(subjects == s) for s in np.unique(subjects)]
        rows = np.concatenate([random.permutation(m)[:2] for m in members if len(m) > 1])
    x = (
        np.arange(len(rows)) % 2
        if within
        else (random.permutation(subjects.max() + 1) % 2)[subjects]
    )
    counts = adata.X[np.ix_(rows, random.permutation(adata.n_vars)[:FEATURES])]
    return *thinned(counts, x, random, 1.5), x, subjects[rows]


def gappy(random, censored):
    """Human proteins with their real gaps, or arrays whose lowest fifth is lost."""
    x, changed = np.arange(20) % 2, np.arange(FEATURES) < 0.1 * FEATURES
    if censored:
        values = subset("bladder", 20, random)
    else:
        human = ~pd.read_csv(SHARED / "data/ecoli_spikein/features.csv.gz")["ecoli"].to_numpy(bool)
        columns = random.permutation(np.flatnonzero(human))[:FEATURES]
        values = table("ecoli_spikein").X[np.ix_(random.permutation(20), columns)]
    size = random.choice([-1, 1], FEATURES) * random.uniform(0.5, 1.5, FEATURES) * changed
    values = values + np.outer(x, size * (0.8 if censored else 0.3))
    if censored:
        values[values + random.normal(0, 0.5, values.shape) < np.quantile(values, 0.2)] = np.nan
    return values, changed, x, None


def compare(settings, draws=DRAWS, peer_draws=PEER_DRAWS):
    for name, draw in settings.items():
        drawn = [draw(np.random.default_rng(seed)) for seed in range(draws)]
        found, truths = [ours(y, x, s) for y, _, x, s in drawn], [d[1] for d in drawn]
        for_peers = []
        for y, _, x, subjects in drawn[:peer_draws]:
            if name == "Between subjects":  # the peers get each subject's summed counts
                members = np.eye(subjects.max() + 1)[subjects].T
                y, x, subjects = members @ y, members @ x > 0, None
            for_peers.append((y, x, 0 * x if subjects is None else subjects))
        others = theirs(for_peers, counts=not np.isnan(drawn[0][0]).any())
        columns = [found, found[:peer_draws], *map(others.get, ["limma", "edgeR", "sva"])]
        yield name, *(cell(column, truths) for column in columns)


HEADER = ["Setting", "omistat", "omistat, peers' draws", "limma or voom", "edgeR", "sva"]
P = functools.partial


def planted():
    """Random labels, with a tenth of the features changed."""
    settings = {
        "Human, 5 against 5": P(two_groups, name="pickrell", n=10, size=1.5),
        "Human, 15 against 15": P(two_groups, name="pickrell", n=30),
        "Yeast, 6 against 6": P(two_groups, name="yeast_snf2", n=12, size=0.5),
        "Fivefold depth": P(two_groups, name="pickrell", n=30, depth=0.2),
        "A quarter raised": P(two_groups, name="pickrell", n=30, share=0.25, one_sided=True),
        "Paired": P(repeated, within=True),
        "Between subjects": P(repeated, within=False),
        "Real gaps": P(gappy, censored=False),
        "Censored": P(gappy, censored=True),
    }
    show(HEADER, compare(settings))


def small():
    settings = {
        "Human, 3 against 3": P(two_groups, name="pickrell", n=6, size=2),
        "Yeast, 3 against 3": P(two_groups, name="yeast_snf2", n=6),
    }
    show(HEADER, compare(settings, draws=200))


def zero_heavy(random, real):
    """157 samples of stool proportions, or censored intensities."""
    if real:
        values = proportions()
        return 1e6 * values[random.permutation(len(values))[:157]]
    logs = om.sim.factor_expression(157, 1000, n_factors=5, non_null=0, rng=random).X
    limits = np.quantile(logs, np.linspace(0, 0.95, 20), axis=0)[np.arange(1000) % 20, range(1000)]
    return np.where(logs < limits, 0, 1e3 * 2**logs)


@functools.cache
def proportions():
    return pd.read_csv(SHARED / "data/hmp2/proportions.csv.gz", index_col=0).to_numpy()


def zeros():
    """Random labels, 30 against 127, with nothing changed."""
    x, rows = 1 * (np.arange(157) < 30), []
    for name, real in [("Stool species (68% zeros)", True), ("Simulated (48% zeros)", False)]:
        draws = (zero_heavy(np.random.default_rng(seed), real) for seed in range(200))
        share = np.mean([ours(values, x).any() for values in draws])
        rows.append([name, f"{share:.1%} ({100 * np.sqrt(share * (1 - share) / 200):.1f})"])
    show(["Table", "Runs with a discovery"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    parts = {part.__name__: part for part in (known, planted, small, zeros)}
    for name in sys.argv[1:] or parts:
        parts[name]()
