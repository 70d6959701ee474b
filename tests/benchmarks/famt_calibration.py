"""False discovery rate and power of om.tl.famt at a nominal 5%, as Markdown tables.

python tests/benchmarks/famt_calibration.py [PART ...]

The parts are grid, real, dense, mirrored, weak, designs and figure.
The columns for sva + limma need Rscript with both packages.
"""

import functools
import sys
import warnings
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from famt_peers import peers
from measure import SHARED

import omistat as om
from omistat_methods.common.drawing import BLUE, RED
from omistat_methods.common.multiple_testing import adjust_pvalues

FDR, FEATURES, SVA_DRAWS = 0.05, 2000, 8
FIGURE = Path(__file__).parents[2] / "docs/validation/famt_dependence.png"


def discoveries(adata, published, test="group", **options):
    """Each method's significant features."""
    om.tl.famt(adata, test, n_jobs=1, **options)
    table = adata.varm["famt"]
    names = {"raw": "qvalue_raw", "adjusted": "qvalue_factor_adjusted", "default": "qvalue"}
    found = {name: table[column].to_numpy() <= FDR for name, column in names.items()}
    if published:
        om.tl.famt(adata, test, mode="published", n_jobs=1)
        table = adata.varm["famt"]
        found["published"] = table["significant"].to_numpy()
    return found


def sva_discoveries(tables):
    draws = [(adata.X, treated(adata), np.zeros(adata.n_obs)) for adata in tables]
    return [adjust_pvalues(row[1:]) <= FDR for row in peers(draws, ["sva"], counts=False)["sva"]]


def errors(found, adata):
    """The false discovery proportion, power and non-discovery proportion, in percent."""
    true = adata.var["changed"].to_numpy()
    power = np.sum(found & true) / max(1, true.sum())
    return 100 * np.array([np.sum(found & ~true) / max(1, found.sum()), power, 1 - power])


def study(draw, draws, *, published=0, sva=False, **options):
    """By method, draws × errors. The slower methods get only the first draws."""
    results = {}
    for seed in range(draws):
        adata = draw(seed)
        for method, found in discoveries(adata, seed < published, **options).items():
            results.setdefault(method, []).append(errors(found, adata))
    if sva:
        tables = [draw(seed) for seed in range(SVA_DRAWS)]
        results["sva + limma"] = list(map(errors, sva_discoveries(tables), tables))
    return {method: np.array(rows) for method, rows in results.items()}


def show(studies):
    """A row per setting, with FDR (sd of the proportion) / power."""
    for row, (setting, results) in enumerate(studies):
        if row == 0:
            print(f"\n| Setting | {' | '.join(results)} |\n|{'---|' * (len(results) + 1)}")
        cells = [
            f"{r[:, 0].mean():.1f} ({r[:, 0].std():.0f}) / {r[:, 1].mean():.0f}"
            for r in results.values()
        ]
        print(f"| {setting} | {' | '.join(cells)} |", flush=True)


def treated(adata):
    return (adata.obs["group"] == "treated").to_numpy(float)


def simulated(seed, n, **options):
    return om.sim.factor_expression(n, FEATURES, rng=seed, **options)


def spiked(values, x, effects):
    adata = ad.AnnData(values + np.outer(x, effects))
    adata.obs["group"] = np.where(x, "treated", "control")
    adata.var["changed"] = effects != 0
    return adata


@functools.cache
def real_table(name):
    ids = None if name == "yeast_brem2005" else 0
    table = pd.read_csv(SHARED / "data" / name / "expression.csv.gz", index_col=ids)
    if name != "lymphoma_alizadeh":
        return table.to_numpy(), None
    classes = pd.read_csv(SHARED / "data" / name / "covariates.csv", index_col=0)["class"]
    dlbcl = table[classes == "DLBCL"]
    return dlbcl.to_numpy(), (dlbcl.mean() - table[classes != "DLBCL"].mean()).to_numpy()


def relabelled(seed, name, n, share=0.1):
    """Real samples in random groups, with a share of the features shifted."""
    random, (table, _) = np.random.default_rng(seed), real_table(name)
    values = table[random.permutation(len(table))[:n]]
    values = values[:, random.choice(table.shape[1], FEATURES, replace=False)]
    shifts = random.choice([-6, 6], FEATURES) / np.sqrt(n) * values.std(axis=0, ddof=1)
    return spiked(values, np.arange(n) % 2, shifts * (np.arange(FEATURES) < share * FEATURES))


def real_differences(seed, share):
    """DLBCL samples in random groups, with the largest of their differences from other classes."""
    table, differences = real_table("lymphoma_alizadeh")
    largest = np.abs(differences) >= np.quantile(np.abs(differences), 1 - share)
    x = np.random.default_rng(seed).permutation(len(table)) % 2
    return spiked(table, x, differences * largest)


def dense_effects(seed, kind, n=40):
    random = np.random.default_rng(seed)
    scores, loadings = random.normal(size=(n, 2)), random.normal(0, 0.5**0.5, (2, FEATURES))
    effects = random.choice([-7, 7], FEATURES) / np.sqrt(n)
    if kind == "one-sided, positive loadings":
        effects, loadings = np.abs(effects), np.abs(loadings)
    elif kind == "proportional to loadings":
        effects = 7 / np.sqrt(n) * loadings[0] / loadings[0].std()
    values = scores @ loadings + random.normal(size=(n, FEATURES))
    adata = spiked(values, np.arange(n) % 2, effects * (np.arange(FEATURES) < 0.6 * FEATURES))
    adata.X *= random.lognormal(0, 0.4, FEATURES)
    return adata


def along_a_factor(seed, share, imbalance):
    """Effects in proportion to the loadings of a factor whose groups differ by `imbalance`."""
    adata = simulated(seed, 40, non_null=0)
    adata.var["changed"] = changed = np.arange(FEATURES) < share * FEATURES
    x, loadings = treated(adata), adata.varm["true_loadings"][:, 0]
    chance = np.polyfit(x, adata.obsm["true_scores"][:, 0], 1)[0]
    adata.X += np.outer(x, loadings * (1.6 * changed - chance + imbalance))
    return adata


def weakly_confounded(seed, n, n_factors, size, correlation):
    """One more factor, with loadings of sd `size` in units of the noise."""
    adata, random = simulated(seed, n, n_factors=n_factors), np.random.default_rng([seed, 1])
    x = treated(adata)
    known = adata.obsm["true_scores"] @ adata.varm["true_loadings"].T
    noise = (adata.X - known - np.outer(x, adata.var["true_effect"])).std(axis=0)
    scores = correlation * (2 * x - 1) + np.sqrt(1 - correlation**2) * random.normal(size=n)
    adata.X += np.outer(scores, random.normal(0, size, FEATURES) * noise)
    return adata


def other_design(seed, x, m=FEATURES):
    """Differences of pairs of null samples, which have mean 0, with effects along `x`."""
    pairs = om.sim.factor_expression(2 * len(x), m, non_null=0, rng=seed).X
    adata = ad.AnnData(pairs[::2] - pairs[1::2])
    signal = (x - x.mean()) / x.std() if np.ptp(x) else x
    adata.var["changed"] = changed = np.arange(m) < m / 10
    signs = np.random.default_rng([seed, 1]).choice([-3, 3], m) * changed
    adata.X += np.outer(signal, signs / np.sqrt(len(x)) * adata.X.std(axis=0))
    adata.obs["group"] = pd.Categorical(x) if x.dtype.kind == "i" else x
    return adata


def grid():
    for n in (20, 40):
        for q, r in [(5, 0), (2, 0.6)]:
            draw = functools.partial(simulated, n=n, n_factors=q, confounding=r)
            setting = f"n = {n}, {q} factors" + ", confounded" * bool(r)
            yield setting, study(draw, 100, published=10, sva=True)


def real():
    for name in ("chicken_liver", "lymphoma_alizadeh", "yeast_brem2005"):
        draw = functools.partial(relabelled, name=name, n=20)
        yield f"{name}, n = 20", study(draw, 100, published=10, sva=True)


def dense():
    for share in (0.4, 0.6):
        draw = functools.partial(real_differences, share=share)
        yield f"{share:.0%}, lymphoma's own differences", study(draw, 50)
    for kind in ("one-sided, positive loadings", "proportional to loadings", "unrelated"):
        yield f"60%, {kind}", study(functools.partial(dense_effects, kind=kind), 100)


def mirrored():
    for share, imbalance in [(0.1, 0), (0.3, 0), (0.4, 0), (0.6, -1.2), (0.75, -1.2)]:
        draw = functools.partial(along_a_factor, share=share, imbalance=imbalance)
        yield f"{share:.0%}, {'unbalanced' if imbalance else 'balanced'}", study(draw, 30)


def weak():
    settings = [(2, 0.2, 0.6), (2, 0.15, 0.9), (0, 0.1, 0.9)]
    for n in (40, 100):
        for q, size, r in settings:
            draw = functools.partial(weakly_confounded, n=n, n_factors=q, size=size, correlation=r)
            yield f"n = {n}, {q} factors, loadings {size}, correlation {r}", study(draw, 50)


def designs():
    for setting, x, m, test in [
        ("three groups, n = 30", np.arange(30) % 3, FEATURES, "group"),
        ("groups of 5 and 25", (np.arange(30) < 5).astype(int), FEATURES, "group"),
        ("skewed variable, n = 30", np.exp(np.linspace(-3, 3, 30)), FEATURES, "group"),
        ("one sample, n = 20", np.ones(20), FEATURES, None),
        ("n = 6", np.arange(6) % 2, FEATURES, "group"),
        ("n = 500, 100 features", np.arange(500) % 2, 100, "group"),
        ("n = 200, 30 features", np.arange(200) % 2, 30, "group"),
    ]:
        yield setting, study(functools.partial(other_design, x=x, m=m), 200, test=test)
    for name in ("chicken_liver", "lymphoma_alizadeh"):
        draw = functools.partial(relabelled, name=name, n=40, share=0)
        yield f"{name}, n = 40, nothing shifted", study(draw, 200)


def figure():
    from matplotlib.figure import Figure

    levels = np.linspace(0, 0.9, 10)
    draws = [functools.partial(simulated, n=60, n_factors=5, common_variance=v) for v in levels]
    studies = [study(draw, 100) for draw in draws]
    canvas = Figure(figsize=(9, 3.6), layout="constrained")
    panels = [(0, "false discovery proportion (%)"), (2, "non-discovery proportion (%)")]
    for ax, (column, label) in zip(canvas.subplots(1, 2), panels, strict=True):
        for method, name, colour in [("raw", "raw", RED), ("default", "factor-adjusted", BLUE)]:
            values = np.array([results[method][:, column] for results in studies])
            ax.plot(levels, values.mean(axis=1), "o-", color=colour, label=name)
            band = np.quantile(values, [0.05, 0.95], axis=1)
            ax.fill_between(levels, *band, color=colour, alpha=0.2, lw=0)
        ax.set(xlabel="share of variance due to hidden factors", ylabel=label, ylim=(0, None))
        ax.spines[["top", "right"]].set_visible(False)
    canvas.axes[0].axhline(100 * FDR, color="black", lw=0.8, ls=":")
    canvas.axes[0].legend(title="mean, 5% and 95% quantiles", frameon=False, loc="upper left")
    FIGURE.parent.mkdir(parents=True, exist_ok=True)
    canvas.savefig(FIGURE, dpi=120)
    return zip((f"common variance {level:.0%}" for level in levels), studies, strict=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    parts = {part.__name__: part for part in (grid, real, dense, mirrored, weak, designs, figure)}
    for name in sys.argv[1:] or parts:
        show(parts[name]())
