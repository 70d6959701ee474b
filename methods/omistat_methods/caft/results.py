"""CAFT's table, and its runs in words."""

import numpy as np
import pandas as pd

from omistat_containers.errors import counted
from omistat_containers.runs import SAMPLE, Run, read_run
from omistat_containers.selection import Container
from omistat_methods.common.feature_tests import feature_table, strongest
from omistat_methods.common.multiple_testing import CORRECTION_TITLES
from omistat_methods.common.public import public

_COLUMNS = (
    "log2fc", "lower", "upper", "statistic", "pvalue", "qvalue", "significant", "status",
    "n_present", "pvalue_boot", "qvalue_boot", "pvalue_boot_chi", "qvalue_boot_chi",
)  # fmt: skip

_UNTESTED = {
    "low_prevalence": "too rare",
    "all_zero": "never seen",
    "absent_in_all_groups": "absent from the groups compared",
    "constant": "constant",
    "singular": "without variance",
    "not_converged": "whose fit failed",
}

CITATION = (
    "Satten GA, Li M, Zhao N (2025). CAFT: A Compositional Log-Linear Model for Microbiome Data "
    "with Zero Cells. bioRxiv, doi:10.1101/2025.11.26.690468."
)


@public
def caft_df(data: Container, *, key: str | None = None, mod: str | None = None) -> pd.DataFrame:
    """The results of :func:`omistat.tl.caft`, a row per taxon.

    Returns
    -------
    `log2fc` against the typical taxon (positive is more abundant; `log2fc[<contrast>]` each if
    there are several), `statistic`, `pvalue`, `qvalue`, `significant`, `status` and `n_present`;
    the intervals and bootstrap p-values if they were asked for; and the taxonomy.
    """
    return feature_table(read_run(data, key, mod=mod, methods=["caft"]), _COLUMNS)


def findings(run: Run) -> list[str]:
    """What a run found."""
    significant, status = run["significant"], run["status"]
    n_tested = np.count_nonzero(~np.isnan(run["pvalue"]))
    lines = [
        f"{significant.sum():,} of {counted(n_tested, 'tested taxon', 'tested taxa')} differ in "
        f"abundance at q < {run.params['fdr']:g} ({run.question})."
    ]
    if significant.any() and run["df"] == 1:
        effects = run["log2fc"][significant]
        unit = "" if " vs " in run["contrast"][0] else f" as {run['contrast'][0]} rises"
        lines.append(f"{(effects > 0).sum()} are more abundant{unit}, {(effects < 0).sum()} less.")
    if significant.any():
        lines.append(f"Strongest, with log2 fold changes: {strongest(run)}.")
    if bounded := np.count_nonzero(significant & (status == "absent_in_group")):
        lines.append(
            f"Significant taxa absent from a group, whose fold change is only a bound: {bounded}."
        )
    reasons = [f"{n:,} {why}" for s, why in _UNTESTED.items() if (n := np.sum(status == s))]
    if reasons:
        lines.append(f"Not tested: {', '.join(reasons)}.")
    if run["depth_corrected"]:
        least = run.frame(SAMPLE)["share_of_reads"].min()
        lines.append(
            f"Depth goes with the tested variable (p = {run['depth_pvalue']:.2g}), so deeper "
            f"samples were thinned, to no less than {least:.0%} of their reads."
        )
    if run["skew_corrected"]:
        lines.append(f"P-values allow for the variable's skewness ({run['skewness']:.2f}).")
    return lines


def model_text(run: Run) -> str:
    """What a run did."""
    return (
        f"Taxa present in more than {100 * run.params['min_prevalence']:g}% of the "
        f"{len(run.samples)} samples were analysed with CAFT ({run.params['mode']} mode), a rank "
        f"regression of log relative abundance that treats zeros as censored ({run.question})."
    )


def procedure(run: Run) -> str:
    """What a run did."""
    params = run.params
    null = "the median over taxa" if params["null"] is None else f"the value {params['null']}"
    sentences = {
        model_text(run): True,
        f"Effects were compared with {null} by a score test ({params['score']} variance).": True,
        "Effective sequencing depth was associated with the tested variable, so the test was "
        "averaged over binomial thinning to equal depth.": run["depth_corrected"],
        "P-values came from a Pearson type III distribution, to allow for the skewness of the "
        "tested variable.": run["skew_corrected"],
        f"Variances allowed for repeated measures of each {params['subject']}.": params["subject"],
        "95% confidence intervals were found by inverting the test.": params["intervals"],
        f"Bootstrap p-values used {params['n_boot']} replicates.": params["n_boot"],
        f"Taxa were called significant below {params['fdr']:g}, with "
        f"{CORRECTION_TITLES[params['correction'].lower()]} for multiple testing.": True,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def fit_findings(run: Run) -> list[str]:
    """What a run found."""
    taxa = counted(int(np.sum(run["status"] == "fitted")), "taxon", "taxa")
    return [f"{taxa} fitted on {run.question}. om.tl.caft_test tests hypotheses on this fit."]
