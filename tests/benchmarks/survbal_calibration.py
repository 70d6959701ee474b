"""Error rates, power, accuracy and calibration of SurvBal, on real tables with simulated outcomes.

Usage: python tests/benchmarks/survbal_calibration.py [STUDY] [cohorts]
STUDY is taxa, null or prediction. The last needs R with glmnet.
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import survbal_cohorts as cohorts

import omistat as om
from omistat_containers.outcome import build_outcome
from omistat_methods.common.tasks import Runner
from omistat_methods.preprocessing.zeros import ZeroPrior
from omistat_methods.survbal.hazards.concordance import concordance
from omistat_methods.survbal.hazards.observed import observed_curve
from omistat_methods.survbal.signature.adjustment import adjusted_model
from omistat_methods.survbal.signature.score_test import score_test
from omistat_methods.survbal.tool.abundances import read_taxa
from omistat_methods.survbal.tool.inputs import keep_taxa, read_patients, select_samples
from omistat_methods.survbal.tool.options import SurvivalModel, TaxonFilter

SIGNALS = {
    "Simulated counts, 150": ("Simulated", 150, {}),
    "GvHD, 63, four taxa": ("GvHD", 63, {"n_signal": 4}),
    "CRC, 150": ("CRC", 150, {}),
    "CRC, 400, confounded": ("CRC", 400, {"confounded": True}),
    "Elderly, 120, confounded": ("Elderly", 120, {"confounded": True}),
    "Tongue, 120, confounded": ("Tongue", 120, {"confounded": True}),
}
PREDICTED = {
    "CRC, sparse": ("CRC", 150, {}),
    "Tongue, sparse": ("Tongue", 120, {}),
    "Tongue, dense": ("Tongue", 120, {"n_signal": None}),
    "Elderly, sparse": ("Elderly", 120, {}),
    "CRC, dense": ("CRC", 150, {"n_signal": None}),
    "CRC, sparse and weak": ("CRC", 150, {"effect": 0.3}),
}
NULL_TABLES = (("GvHD", 63), ("CRC", 150), ("Tongue", 120))
GLMNET = """
suppressMessages({library(glmnet); library(survival)})
for (file in Sys.glob(file.path(commandArgs(TRUE), "*.csv"))) {
  d <- as.matrix(read.csv(file, header = FALSE)); set.seed(1)
  fold <- sample(rep_len(1:5, nrow(d)))
  fit <- function(a) coef(cv.glmnet(d[, -(1:2)], Surv(d[, 1], d[, 2]), family = "cox", alpha = a,
    foldid = fold, nlambda = 40, lambda.min.ratio = if (a) 0.1 else 0.001), s = "lambda.min")[, 1]
  write(suppressWarnings(sapply(c(0, 0.5, 1), fit)), paste0(file, ".coef"), 1)
}
"""


def analysed(table, n, truth, seed):
    random = np.random.default_rng(seed)
    train, new = cohorts.split(cohorts.population(table, random, **truth), n, random)
    options = {"adjust": "age"} if truth.get("confounded") else {}
    quick = {"n_permutations": 199, "community_test": False, "n_jobs": 1}
    om.tl.survbal(train, "time", "event", rng=seed, **quick, **options)
    return train, new


def show(rows):
    print(pd.DataFrame(rows).T.round(3).to_string(), flush=True)


def taxa(count=40):
    """The signature's and the balance's taxa. One on the wrong side counts as false."""
    rows, stated = {}, []
    for name, (table, n, truth) in SIGNALS.items():
        found = []
        for seed in range(count // 2 if n > 200 else count):
            train, _ = analysed(table, n, truth, seed)
            result, side = om.get.survbal_df(train), train.var["true_side"]
            right, row = (
                result["direction"] * side > 0,
                {"power": train.uns["survbal"]["significant"]},
            )
            for who, named, good in [
                ("", result["significant"], right),
                ("balance ", result["side"] != 0, result["side"] * side > 0),
            ]:
                row[f"{who}FDR"] = (named & ~good).sum() / max(named.sum(), 1)
                row[f"{who}recall"] = (named & good).sum() / side.abs().sum()
            found.append(row)
            stated.append(pd.DataFrame({"confidence": result["confidence"], "right": right}))
        found = pd.DataFrame(found).astype(float)
        rows[name] = {**found.mean(), "SE FDR": found["FDR"].sem(), "SE recall": found.recall.sem()}
    show(rows)
    stated = pd.concat(stated)
    bins = stated.groupby(pd.cut(stated["confidence"], [0.5, 0.7, 0.9, 1]), observed=True)
    print(bins.mean().assign(taxa=bins.size()).round(3))


def null_pvalue(adata, seed, model="cox", adjust=None, strata=None, entry=None):
    """The test of `tl.survbal`, without the stages that do not bear on it."""
    outcome = SurvivalModel("time", "event", 1, None, model, adjust, None, None, strata, entry)
    table = read_taxa(select_samples(adata, outcome))
    patients = read_patients(table.selection, outcome)
    kept = keep_taxa(table, TaxonFilter(0.1, 0.0, "gbm"))
    cox = adjusted_model(patients.regression, kept.table.depth)
    return score_test(cox, kept.unit_free.logs, 99, seed, Runner(1)).pvalue


def null(count=200):
    """Shares with p <= 0.05 when no taxon matters."""
    confounded, adjusted = {"confounded": True}, {"adjust": "age"}
    cases = {
        "Nothing matters": ({}, {}, {}),
        "Depth alone matters": ({"depth_effect": 0.8}, {}, {}),
        "Confounded": (confounded, {}, adjusted),
        "Censoring depends on age": (confounded, {"censoring_effect": 1.0}, adjusted),
        "Five distinct times": (confounded, {"n_times": 5}, adjusted),
        "Strata": ({}, {"stratum_effect": 1.5}, {"strata": "group"}),
        "Delayed entry": (confounded, {"late": True}, adjusted | {"entry": "entry"}),
        "Competing, cause-specific": (confounded, {"competing": 0.6}, adjusted),
        "Competing, Fine-Gray": ({}, {"competing": 0.6}, {"model": "fine_gray"}),
    }
    rows = {}
    for name, (truth, follow_up, options) in cases.items():
        rows[name] = {}
        for table, n in NULL_TABLES:
            pvalues = []
            for seed in range(count):
                random = np.random.default_rng([seed, len(rows)])
                whole = cohorts.population(table, random, effect=0, **truth)
                adata = whole[random.permutation(whole.n_obs)[:n]].copy()
                cohorts.follow(adata, random, **follow_up)
                pvalues.append(null_pvalue(adata, seed, **options))
            rows[name][table] = np.mean(np.array(pvalues) <= 0.05)
        rows[name]["all"] = np.mean(list(rows[name].values()))
    show(rows)


def log_ratios(train, new):
    """What glmnet gets: centred log-ratios of the kept taxa, after the usual zero replacement."""
    kept = (om.get.survbal_df(train)["status"] == "tested").to_numpy()
    prior = ZeroPrior.learn(train.X[:, kept])
    logs = np.log(prior.replace(train.X[:, kept])), np.log(prior.replace(new.X[:, kept], False))
    return [x - x.mean(axis=1, keepdims=True) for x in logs]


def judged(train, new):
    """Held-out C, the interval's coverage, and the predictions at the median time."""
    om.tl.score_balance(new, train, time="time", event="event")
    fitted, found = train.uns["survbal"], new.uns["score_balance"]
    scores, outcome = new.obsm["score_balance"], build_outcome(train.obs, "time", "event")
    score = scores["risk_score"].to_numpy()
    per_training_sd = train.obsm["survbal"]["risk_score"].std(ddof=0) / score.std()
    true_ratio = found["hazard_ratio"] ** per_training_sd
    time, curve = np.median(outcome.time), observed_curve(outcome)
    chance = np.exp(-time * np.exp(new.obs["eta"].to_numpy()))

    def brier(predicted):  # in expectation over the outcomes
        return np.mean(chance * (1 - chance) + (np.asarray(predicted) - chance) ** 2)

    predicted = {
        f"Brier {name}": brier(om.get.survbal_predictions(new, time, score=name)["survival"])
        for name in ("signature", "balance")
    }
    return predicted | {
        "Brier KM": brier(1 - curve.incidence_at(time)[0]),
        "signature": found["cindex_score"],
        "balance": found["cindex"],
        "coverage": fitted["hazard_ratio_lower"] <= true_ratio <= fitted["hazard_ratio_upper"],
        "slope": found["calibration_slope"],
        "spread": np.var(score * fitted["score_coefs"][0, 0]),
    }


def prediction(count=30):
    """In the table's other samples. The slope is the median, and that over all cohorts pooled."""
    for name, (table, n, truth) in PREDICTED.items():
        found, waiting = [], []
        with tempfile.TemporaryDirectory() as folder:
            for seed in range(count):
                train, new = analysed(table, n, truth, seed)
                found.append(judged(train, new))
                ratios, new_ratios = log_ratios(train, new)
                columns = np.column_stack([train.obs[["time", "event"]], ratios])
                np.savetxt(Path(folder, f"{seed}.csv"), columns, delimiter=",")
                waiting.append((new_ratios, build_outcome(new.obs, "time", "event")))
            Path(folder, "fit.R").write_text(GLMNET)
            subprocess.run(["Rscript", Path(folder, "fit.R"), folder], check=True)
            for seed, (ratios, outcome) in enumerate(waiting):
                fits = np.loadtxt(Path(folder, f"{seed}.csv.coef")).reshape(3, -1)
                for peer, coef in zip(("ridge", "elastic net", "lasso"), fits, strict=True):
                    found[seed][peer] = concordance("cox", outcome, ratios @ coef)
        found = pd.DataFrame(found).astype(float)
        best = found[["ridge", "elastic net", "lasso"]].mean().idxmax()
        row = dict(found.drop(columns=["slope", "spread"]).mean()) | {
            "SE of gap": (found["signature"] - found[best]).sem(),
            "slope": found["slope"].median(),
            "pooled": (found["slope"] * found["spread"]).sum() / found["spread"].sum(),
        }
        show({name: row})


if __name__ == "__main__":
    warnings.simplefilter("ignore", om.AnalysisWarning)
    studies = {"taxa": taxa, "null": null, "prediction": prediction}
    for study in sys.argv[1:2] or studies:
        studies[study](*map(int, sys.argv[2:3]))
