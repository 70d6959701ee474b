"""FAMT runs in words."""

import numpy as np

from omistat_containers.errors import counted
from omistat_containers.runs import Run
from omistat_methods.common.feature_tests import strongest

CITATION = (
    "Friguet C, Kloareg M, Causeur D (2009). A factor model approach to multiple testing under "
    "dependence. Journal of the American Statistical Association 104:1406-1415."
)
_READINGS = {
    "both": "Each feature is given the larger of its two p-values, which is valid either way.",
    "raw": "As asked, the factors are read as biology, and the raw test is reported.",
    "factor_adjusted": "As asked, they are read as confounders, and the adjusted test is reported.",
}


def findings(run: Run) -> list[str]:
    """What a run found."""
    fdr, tested = run.params["fdr"], int(np.sum(run["status"] == "tested"))
    raw, adjusted = run["qvalue_raw"] <= fdr, run["qvalue_factor_adjusted"] <= fdr
    counts = (
        f"Significant with and without the factors: {np.sum(raw & adjusted):,}; only with them "
        f"removed: {np.sum(adjusted & ~raw):,}; only with them left in: "
        f"{np.sum(raw & ~adjusted):,}."
    )
    lines = [
        f"{run['significant'].sum():,} of {counted(tested, 'feature')} significant at a false "
        f"discovery rate of {fdr:g} ({run.question})."
    ]
    if run.params["mode"] == "robust" and run["ambiguous"]:
        lines += [
            f"The hidden factors overlap the tested variable. {counts}",
            "The data cannot tell whether the factors are confounders or part of the effect. "
            + _READINGS[run["reported_test"]],
        ]
        if run["reported_test"] == "both":
            lines.append(
                'If the groups may differ in batch or handling, overlap="confounding" gives '
                f"{adjusted.sum():,}. If the design is randomised, or broad differences are what "
                f'you study (tumour against normal), overlap="biology" gives {raw.sum():,}. '
                "Known null features (control_genes=) settle it."
            )
    elif run["n_factors"]:
        lines.append(counts)
    if top := strongest(run):
        lines.append(f"Strongest: {top}.")
    lines.append(_factors(run))
    if untested := int(np.sum(~np.isin(run["status"], ["tested", "masked"]))):
        lines.append(f"Not tested, for lack of variation: {counted(untested, 'feature')}.")
    if run.params["mode"] == "published" and run["n_factors"]:
        lines.append("Published mode exceeds the stated false discovery rate in small studies.")
    return lines


def _factors(run: Run) -> str:
    null_share = f"Estimated share of null features: {run['pi0']:.2f}."
    if not run["n_factors"]:
        return f"No hidden factors were removed. {null_share}"
    r2 = run["r2_with_test"]
    shown = ", ".join(f"{value:.2f}" for value in r2[:12]) + (", …" if len(r2) > 12 else "")
    return (
        f"{counted(run['n_factors'], 'hidden factor')}, with {run['variance_share'].sum():.0%} of "
        f"the residual variance; R² with the tested variable: {shown}. {null_share}"
    )


def procedure(run: Run) -> str:
    """What a run did."""
    params, factors = run.params, counted(run["n_factors"], "hidden factor")
    if params["mode"] == "published":
        chosen = ", chosen by the variance inflation criterion," * (params["n_factors"] is None)
        fit = (
            f"A model with {factors}{chosen} was fitted by EM in two passes, as in the R package "
            "FAMT 2.6, and the adjusted data were tested by F tests."
        )
    else:
        chosen = ", chosen by an eigenvalue threshold," * (params["n_factors"] is None)
        across = "features" if params["control_genes"] is None else "control features"
        fit = (
            f"A model with {factors}{chosen} was fitted to the residuals by principal components. "
            f"The factors' association with the tested variable was estimated by robust regression "
            f"across {across} (Wang et al. 2017), and variances were moderated (Smyth 2004). "
        ) + {
            "factor_adjusted": "F tests allowed for the error of the estimated factors.",
            "rescaled": "F tests allowed for the error of the estimated factors.",
            "raw": "The factors overlapped the tested variable and were taken to be part of its "
            "effect, so the F tests without factors were reported.",
            "both": "The factors overlapped the tested variable, so the larger of the p-values "
            "with and without factors was reported, or 1 if the two effects were opposed.",
        }[run["reported_test"]]
        if run["inflation"] > 1 and run["reported_test"] in ("rescaled", "both"):
            fit += (
                f" The factor-adjusted statistics were divided by {run['inflation']:.2f}, the "
                "inflation of their median by a confounder too weak to remove."
            )
    assumed = f", assuming a share {run['pi0_used']:.3g} of null features" * (run["pi0_used"] < 1)
    return (
        f"Each feature was tested in a linear model ({run.question}) by factor analysis for "
        f"multiple testing. {fit} The false discovery rate was set to {params['fdr']:g} by the "
        f"Benjamini-Hochberg procedure{assumed}."
    )


def removal_findings(run: Run) -> list[str]:
    """What a run found."""
    return [
        f"Removed {counted(run['n_factors'], 'hidden factor')} ({run.question}). "
        f"The adjusted data are in layers[{run.key!r}]."
    ]


def removal_procedure(run: Run) -> str:
    """What a run did."""
    return (
        f"Each sample's scores on {counted(run['n_factors'], 'previously fitted factor')} were "
        "estimated by weighted least squares on null features, and their contribution subtracted."
    )
