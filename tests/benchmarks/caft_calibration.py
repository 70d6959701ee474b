"""The tables of docs/validation/caft.md.

python tests/benchmarks/caft_calibration.py nulls|signals|effects|halves [SETS] [METHOD ...]

A method is omistat (the default), published, ancombc, wilcoxon or linda. To measure another
release of omistat, put it first on PYTHONPATH.
"""

import sys
import warnings
from functools import partial

import anndata as ad
import caft_studies as studies
import numpy as np
import pandas as pd
from scipy import stats

import omistat as om


def omistat(study, **options):
    adata = ad.AnnData(study.values, obs=study.obs)
    om.tl.caft(adata, **study.arguments, n_jobs=1, **options)
    return om.get.caft_df(adata).reset_index(drop=True)


def peer(test):
    """Give a peer the taxa that CAFT tests, and adjust its p-values."""

    def run(study):
        taxa = np.flatnonzero((study.values > 0).mean(axis=0) > 0.05)
        effect, p = test(study, taxa)
        p = np.nan_to_num(p, nan=1)
        found = {"log2fc": effect, "pvalue": p, "qvalue": stats.false_discovery_control(p)}
        return pd.DataFrame(found, index=taxa).reindex(range(study.values.shape[1]))

    return run


def coded(study, obs, *more):
    """The tested columns, and the whole design with them first."""
    tested, adjust = study.arguments["test"], study.arguments.get("adjust", [])
    x = pd.get_dummies(obs[[tested]], drop_first=True)
    others = [pd.get_dummies(obs[[c]], drop_first=True) for c in [*np.atleast_1d(adjust), *more]]
    return x.shape[1], pd.concat([x, *others], axis=1).astype(float)


def by_subject(study, values):
    """Peers get the usual remedies: subjects' means, or else a term for the subject."""
    subject, tested = study.arguments.get("subject"), study.arguments["test"]
    if subject is None:
        return values, study.obs, []
    groups = study.obs[subject].astype(str)
    if study.obs.groupby(subject)[tested].nunique().max() > 1:
        return values, study.obs.assign(**{subject: groups}), [subject]
    means = pd.DataFrame(values).groupby(groups.to_numpy()).mean().to_numpy()
    return means, study.obs.groupby(groups).first(), []


@peer
def ancombc(study, taxa):
    from skbio.stats.composition import ancombc

    values, obs, more = by_subject(study, study.values[:, taxa])
    d, design = coded(study, obs, *more)
    design.columns = names = [f"c{k}" for k in range(design.shape[1])]
    counts = pd.DataFrame(values + 1, index=design.index)
    table = ancombc(counts, design, "+".join(names), p_adjust="bh").result
    parts = [table.xs(name, level=1).loc[counts.columns] for name in names[:d]]
    least = np.min([part["pvalue"] for part in parts], axis=0)
    return parts[0].iloc[:, 0].to_numpy(), np.minimum(1, d * least)


@peer
def wilcoxon(study, taxa):
    """On proportions: Kruskal-Wallis for levels, Spearman for a number, signed ranks for pairs."""
    shares = (study.values / study.values.sum(axis=1, keepdims=True))[:, taxa]
    shares, obs, paired = by_subject(study, shares)
    x = obs[study.arguments["test"]].to_numpy()
    if paired:
        means = [
            pd.DataFrame(shares[x == k]).groupby(obs[paired[0]].values[x == k]) for k in (0, 1)
        ]
        change = (means[1].mean() - means[0].mean()).dropna()
        return change.mean().to_numpy(), stats.wilcoxon(change, method="approx").pvalue
    if x.dtype == float:
        found = stats.pearsonr(stats.rankdata(shares, axis=0), stats.rankdata(x)[:, None])
        return found.statistic, found.pvalue
    groups = [shares[x == level] for level in np.unique(x)]
    if len(groups) > 2:
        return np.zeros(len(taxa)), stats.kruskal(*groups).pvalue
    found = stats.mannwhitneyu(groups[1], groups[0], method="asymptotic")
    return found.statistic - len(groups[0]) * len(groups[1]) / 2, found.pvalue


@peer
def linda(study, taxa):
    """Zhou et al. (2022), Genome Biology 23:95: regress log ratios, and subtract the mode."""
    counts = study.values[:, taxa].astype(float)
    depth, (d, design) = counts.sum(axis=1, keepdims=True) + 1, coded(study, study.obs)
    if regress(np.log(depth), design)[2][:d].min() < 0.1:  # zeros are imputed by depth
        counts = np.where(counts > 0, counts, depth / np.max(depth * (counts == 0), 0).clip(1))
    else:
        counts += 0.5
    logs = np.log2(counts)
    ratios, obs, more = by_subject(study, logs - logs.mean(axis=1, keepdims=True))
    d, design = coded(study, obs, *more)
    effect, se, _ = regress(ratios, design)
    for row in effect[:d]:
        grid = np.linspace(*np.quantile(row, [0.05, 0.95]), 200)
        row -= grid[np.argmax(stats.gaussian_kde(row, "silverman")(grid))]
    p = 2 * stats.t.sf(np.abs(effect[:d] / se[:d]), len(design) - design.shape[1] - 1)
    return effect[0], np.minimum(1, d * p.min(axis=0))


def regress(y, design):
    inverse = np.linalg.pinv(x := np.column_stack([design, np.ones(len(design))]))
    effect, df = inverse @ y, len(x) - x.shape[1]
    se = np.sqrt(np.outer((inverse**2).sum(axis=1), ((y - x @ effect) ** 2).sum(axis=0) / df))
    return effect, se, 2 * stats.t.sf(np.abs(effect / se), df)


METHODS = {
    "omistat": omistat,
    "published": partial(omistat, mode="published"),
    "ancombc": ancombc,
    "wilcoxon": wilcoxon,
    "linda": linda,
}


def outcomes(method, scenario, n_sets, measure, **options):
    rows = []
    for seed in range(n_sets):
        study = studies.study(seed, **scenario)
        try:
            rows.append(measure(method(study, **options), study.log2fc))
        except om.InputError:
            continue
    return np.array(rows, float)


def with_error(values, digits=3):
    return f"{values.mean():.{digits}f} ({values.std(ddof=1) / len(values) ** 0.5:.{digits}f})"


def nulls(methods, n_sets):
    """Rejection at 0.05 / runs with a discovery."""

    def measure(found, _):
        return (found["pvalue"].dropna() < 0.05).mean(), (found["qvalue"] <= 0.05).any()

    for title, scenario in studies.NULLS.items():
        rates = [outcomes(method, scenario, n_sets, measure) for method in methods]
        yield title, *(f"{with_error(r[:, 0])} / {with_error(r[:, 1], 2)}" for r in rates)


def signals(methods, n_sets):
    """FDR / power."""

    def measure(found, truth):
        called = (found["qvalue"] <= 0.05).to_numpy()
        return np.sum(called & (truth == 0)) / max(called.sum(), 1), called[truth != 0].mean()

    def cells(rates):
        return (f"{with_error(r[:, 0])} / {with_error(r[:, 1])}" for r in rates)

    everything = []
    for title, scenario in studies.SIGNALS.items():
        everything.append([outcomes(method, scenario, n_sets, measure) for method in methods])
        yield title, *cells(everything[-1])
    yield "All", *cells(np.vstack(parts) for parts in zip(*everything, strict=True))


def effects(methods, n_sets):
    """Coverage of changed taxa / their mean estimate over the truth / share of finite limits."""

    def measure(found, truth):
        found = found.assign(truth=truth).query("truth != 0").dropna(subset="pvalue")
        covered = (found["lower"] <= found["truth"]) & (found["truth"] <= found["upper"])
        finite = np.isfinite(found["upper"] - found["lower"])
        return covered.mean(), (found["log2fc"] / found["truth"]).mean(), finite.mean()

    for title, scenario in {
        "Counts, 4-fold": {},
        "Counts, 32-fold": {"fold": 32},
        "Counts, depth 4×": {"depth": 4},
        "Between subjects": {"design": "between"},
        "Within subjects": {"design": "within"},
        "Profiles, 4-fold": studies.PROFILES,
        "Profiles, 32-fold": studies.PROFILES | {"fold": 32},
    }.items():
        scenario = studies.THINNING | scenario
        rates = [outcomes(m, scenario, n_sets, measure, intervals=True) for m in methods]
        yield title, *(" / ".join(map(with_error, r.T)) for r in rates)


def halves(methods, n_sets):
    """Discoveries in one half / confirmed / contradicted by the other at p < 0.05."""

    def tally(first, second):
        again = (first["qvalue"] <= 0.05) & (second["pvalue"] < 0.05)
        agree = first["log2fc"] * second["log2fc"] > 0
        return (first["qvalue"] <= 0.05).sum(), (again & agree).sum(), (again & ~agree).sum()

    def cell(counts):
        found, confirmed, contradicted = counts.T
        return f"{found.mean():.1f} / {with_error(confirmed, 1)} / {contradicted.mean():.2f}"

    total = 0
    for title, (name, arguments) in studies.REAL_LABELS.items():
        counts = np.zeros((len(methods), n_sets, 3))
        for k, method in enumerate(methods):
            for seed in range(n_sets):
                first, second = map(method, studies.halves(seed, name, arguments))
                counts[k, seed] = np.mean([tally(first, second), tally(second, first)], axis=0)
        total = total + counts
        yield title, *map(cell, counts)
    yield "All", *map(cell, total)


def main(table, n_sets="100", *names):
    warnings.simplefilter("ignore")
    names, rows = names or ["omistat"], globals()[table]
    print(f"{rows.__doc__} Standard errors in brackets.\n\n| | {' | '.join(names)} |")
    for row in rows([METHODS[name] for name in names], int(n_sets)):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
