"""CAFT's runs in words."""

from collections import Counter

import numpy as np

from omistat_containers.errors import counted
from omistat_containers.messages import Function, Sentence
from omistat_containers.runs import Run
from omistat_methods.caft.detection.design import SubjectLayout
from omistat_methods.caft.tool import variables as v
from omistat_methods.caft.tool.variables import TaxonStatus
from omistat_methods.common.contrasts import CONTRAST_PVALUE, contrast_findings
from omistat_methods.common.feature_tests import PVALUE, SIGNIFICANT, STATUS
from omistat_methods.common.multiple_testing import CORRECTION_TITLES, WEIGHTED
from omistat_methods.common.pooling.results import pooled_findings, pooled_procedure
from omistat_methods.common.pooling.variables import is_pooled

CITATION = (
    "Satten GA, Li M, Zhao N (2025). CAFT: A Compositional Log-Linear Model for Microbiome Data "
    "with Zero Cells. bioRxiv, doi:10.1101/2025.11.26.690468."
)

_UNTESTED = {
    TaxonStatus.LOW_PREVALENCE: "too rare",
    TaxonStatus.ALL_ZERO: "never seen",
    TaxonStatus.TOO_FEW_SUBJECTS: "for lack of subjects",
    TaxonStatus.SINGULAR: "without variance",
    TaxonStatus.NOT_CONVERGED: "whose fit failed",
    "absent_in_all_groups": "absent from the groups compared",  # these two are omistat 0.1's
    "constant": "constant",
}
_CAUTIONS = {
    TaxonStatus.ABSENT_IN_GROUP: "absent from a group, whose fold change is only a bound",
    TaxonStatus.MIXED: "whose prevalence and amount moved in opposite directions",
}
_KINDS = {
    "counts": "counts of reads",
    "denoised": "counts from which the smallest were deleted",
    "profiles": "profiles, with a detection limit per sample",
}
_SUBJECTS = {
    SubjectLayout.BETWEEN: "Effects between subjects ({}) were tested on the subjects' means.",
    SubjectLayout.WITHIN: "Effects within subjects ({}) were adjusted for subject, and also had "
    "to pass a test that flips the subjects' signs.",
    SubjectLayout.WITHIN_FEW: "Effects within the few subjects ({}) were adjusted for subject, "
    "and concern these subjects only.",
}


def findings(run: Run) -> list[Sentence]:
    """What a test found."""
    if is_pooled(run):
        return pooled_findings(run)
    significant, status = run[SIGNIFICANT], run[STATUS]
    tested = counted(np.count_nonzero(~np.isnan(run[PVALUE])), "tested taxon", "tested taxa")
    lines: list[Sentence] = [
        f"{significant.sum():,} of {tested} differ in abundance at q ≤ {run.params['fdr']:g} "
        f"({run.question}).",
        *contrast_findings(run),
    ]
    found, everything = Counter(status[significant]), Counter(status)
    lines += [f"Significant taxa {why}: {found[s]:,}." for s, why in _CAUTIONS.items() if found[s]]
    if reasons := [f"{everything[s]:,} {why}" for s, why in _UNTESTED.items() if everything[s]]:
        lines.append(f"Not tested: {', '.join(reasons)}.")
    if v.TABLE_KIND in run:
        lines.append(f"The table was read as {_KINDS[run[v.TABLE_KIND]]}.")
    return [*lines, *_first_release(run)]


def fit_findings(run: Run) -> list[Sentence]:
    """What a fit holds."""
    taxa = counted(int(np.sum(run[STATUS] == TaxonStatus.FITTED)), "taxon", "taxa")
    uses = Function("tl.caft_test"), " tests hypotheses on this fit."
    return [(f"{taxa} fitted on {run.question}. ", *uses)]


def model_text(run: Run) -> str:
    """What was fitted."""
    taxa = (
        f"Taxa present in more than {100 * run.params['min_prevalence']:g}% of the "
        f"{len(run.samples):,} samples were analysed"
    )
    if not _is_detection(run):
        return (
            f"{taxa} with CAFT ({run.params['mode']} mode), a rank regression of log relative "
            f"abundance that treats zeros as censored ({run.question})."
        )
    kind = f" The table was read as {_KINDS[run[v.TABLE_KIND]]}." if v.TABLE_KIND in run else ""
    return (
        f"{taxa} under the compositional log-linear model of CAFT ({run.question}), with "
        "omistat's detection scores in place of the authors' rank regression. This procedure is "
        f"omistat's own and has not been peer reviewed.{kind}"
    )


def procedure(run: Run) -> str:
    """What a test did."""
    correction = run.params["correction"].lower()
    is_weighted = v.TABLE_KIND in run and correction in WEIGHTED
    steps = _detection_steps(run) if _is_detection(run) else _gehan_steps(run)
    called = (
        f"Taxa were called significant at {run.params['fdr']:g}, with "
        f"{CORRECTION_TITLES[correction]} for multiple testing"
        f"{', in which rare taxa had less weight' * is_weighted}."
    )
    return " ".join([model_text(run), *steps, called])


def _is_detection(run: Run) -> bool:
    return run.schema > 1 and run.params["mode"] != "published"


def _detection_steps(run: Run) -> list[str]:
    null = run.params["null"]
    target = "the weighted median taxon" if null is None else f"a taxon with the coefficient {null}"
    scores = (
        "Each value was replaced by the chance of detecting its taxon after thinning the samples "
        f"until {target} was unrelated to the tested variable."
    )
    effects = "Fold changes are the further thinning that balances a taxon's mid score."
    if is_pooled(run):
        return [scores, effects, pooled_procedure(run)]
    layouts = run[v.SUBJECT_LAYOUT].split(" or ")
    steps = [
        scores,
        "Four such scores were tested by a saddlepoint approximation to their permutation "
        "distribution, and their p-values were merged by a weighted Cauchy combination.",
        effects,
        *(text.format(run.params["subject"]) for s, text in _SUBJECTS.items() if s in layouts),
    ]
    if run[v.TABLE_KIND] == "profiles":
        steps.append("Any samples far shallower than the rest were allowed for by a covariate.")
    if not run[v.HAS_TYPICAL]:
        steps.append("Groups that shared few taxa were compared by relative abundance instead.")
    if run[v.HAS_INTERACTION]:
        steps.append("Interactions were tested by comparing fold changes fitted within levels.")
    if CONTRAST_PVALUE in run:
        steps.append(
            "Besides the joint test, each comparison was tested and adjusted by itself, a pair of "
            "levels on its own samples."
        )
    return steps


def _gehan_steps(run: Run) -> list[str]:
    params = run.params
    null = "the median over taxa" if params["null"] is None else f"the value {params['null']}"
    sentences = {
        f"Effects were compared with {null} by a score test ({params['score']} variance).": True,
        f"Variances allowed for repeated measures of each {params['subject']}, an addition of "
        "omistat's.": params["subject"],
        "95% confidence intervals were found by inverting the test.": params["intervals"],
        f"Bootstrap p-values used {params['n_boot']} replicates.": params["n_boot"],
    }
    return [*(sentence for sentence, applies in sentences.items() if applies), *_first_release(run)]


def _first_release(run: Run) -> list[str]:
    """The corrections that omistat 0.1 added to the rank test."""
    corrections = {
        v.DEPTH_CORRECTED: "Depth went with the tested variable, so omistat 0.1 averaged the test "
        "over samples thinned to equal depth.",
        v.SKEW_CORRECTED: "To allow for the skewness of the tested variable, omistat 0.1 took "
        "p-values from a Pearson type III distribution.",
    }
    return [corrections[flag] for flag in filter(run.__contains__, corrections) if run[flag]]
