"""A community test in words."""

from omistat_containers.messages import Sentence
from omistat_containers.runs import Run
from omistat_methods.community.sources import KERNEL_TITLES
from omistat_methods.mirkat.permutation.schemes import Exchange
from omistat_methods.mirkat.tool import variables as v

CITATION = (
    "Zhao N, Chen J, Carroll IM, et al. (2015). Testing in microbiome-profiling studies with "
    "MiRKAT, the microbiome regression-based kernel association test. American Journal of Human "
    "Genetics 96:797-807."
)

_LEVEL = 0.05
_EXCHANGES = {
    Exchange.SAMPLES: "permutations of the samples",
    Exchange.SUBJECTS: "permutations of the subjects, each taken as the mean of its samples",
    Exchange.SIGNS: "random reversals of each subject's changes",
    Exchange.VISITS: "permutations of the visits within each subject",
}


def kernel_titles(run: Run) -> list[str]:
    """The kernels' names, for people."""
    return [KERNEL_TITLES.get(name, name) for name in run[v.KERNEL]]


def findings(run: Run) -> list[Sentence]:
    """The omnibus test, each kernel's share of variance, and what was done about depth."""
    pvalue, count = run[v.OMNIBUS], run.params["n_permutations"]
    verdict = "is associated" if pvalue <= _LEVEL else "shows no clear association"
    subjects = f" of {run[v.N_SUBJECTS]:,} subjects" if run.params["subject"] else ""
    limit = f", the least that {count:,} permutations can give" * (pvalue * (count + 1) < 1.5)
    rows = zip(kernel_titles(run), run[v.KERNEL_SHARE], run[v.KERNEL_PVALUE], strict=True)
    shares = "; ".join(f"{name} {share:.1%} (p = {p:.3g})" for name, share, p in rows)
    sentences: list[Sentence] = [
        f"The community {verdict} with {run.question.removeprefix('community and ')} "
        f"(p = {pvalue:.3g}{limit}; {len(run.samples):,} samples{subjects}).",
        f"Share of the variance between samples that it explains: {shares}.",
    ]
    if (ratio := run[v.DEPTH_RATIO]) > 1:
        sentences.append(
            f"Sequencing depth goes with {run.params['test']}, by up to {ratio:.2g}-fold. The "
            "p-values are from samples thinned to remove this; the shares are from the whole table."
        )
    return sentences


def procedure(run: Run) -> str:
    """The methods paragraph."""
    own = []
    if run.params["adjust"] or run.params["formula"]:
        own.append("the variable was adjusted by least squares")
        if run[v.EXCHANGE] in (Exchange.SAMPLES, Exchange.SUBJECTS):
            own.append("permutations stayed within strata of the covariates")
    if run.params["subject"]:
        own.append(f"repeated measures were grouped by {run.params['subject']}")
    if run[v.DEPTH_RATIO] > 1:
        own.append("samples were thinned at random to remove a trend in sequencing depth")
    text = (
        f"We tested for an association between the {run.question}, by a kernel test after MiRKAT "
        f"on these distances: {', '.join(kernel_titles(run))}. The statistic was PERMANOVA's share "
        f"of variance. P-values came from {run.params['n_permutations']:,} "
        f"{_EXCHANGES[Exchange(run[v.EXCHANGE])]}, and the omnibus p-value from the smallest over "
        "the distances under the same draws."
    )
    return (
        f"{text} In steps that are omistat's own and unreviewed, {'; '.join(own)}." if own else text
    )
