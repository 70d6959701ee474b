"""A screen of pairs in words."""

from omistat_containers.errors import counted
from omistat_containers.messages import Sentence
from omistat_containers.runs import Run
from omistat_methods.associate.results.tables import pair_labels, pair_table
from omistat_methods.associate.tool import variables as v

CITATION = (
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57:289-300."
)

_MOST_NAMED = 5
_AS_LINEAR = {
    "counts": "taken as read counts, normalised for depth and analysed as log2",
    "log": "taken as raw intensities and analysed as log2",
    "as_is": "analysed as given",
}
_BESIDE_COMPOSITION = {
    "composition": "analysed as a composition",
    "counts": "normalised for depth and ranked",
    "log": "ranked",
    "as_is": "ranked",
}


def has_composition(run: Run) -> bool:
    """Whether either table went through the detection scores."""
    return "composition" in (run[v.FIRST_TREATMENT], run[v.SECOND_TREATMENT])


def findings(run: Run) -> list[Sentence]:
    """How many pairs are associated, the strongest, and how the tables were read."""
    found, n_found = pair_table(run, only_significant=True), run[v.N_SIGNIFICANT]
    if run.adata.n_vars < len(run.features):
        n_found = len(found)
    sentences: list[Sentence] = [
        f"{n_found:,} of {counted(run[v.N_PAIRS], 'pair')} {'is' if n_found == 1 else 'are'} "
        f"associated at a false discovery rate of {run.params['fdr']:g} ({run.question}; "
        f"{counted(len(run.samples), 'sample')})."
    ]
    if len(top := found[:_MOST_NAMED]):
        names = pair_labels(run, list(top["feature"]), list(top["partner"]))
        pairs = (f"{a} with {b} ({r:+.2f})" for a, b, r in zip(*names, top["effect"], strict=True))
        sentences += [
            f"They involve {counted(found['feature'].nunique(), 'feature')} of the first table "
            f"and {found['partner'].nunique():,} of the second.",
            f"Strongest, with partial correlations: {'; '.join(pairs)}.",
        ]
    sentences.append(_treatments(run))
    if run[v.N_STORED] < run[v.N_PAIRS]:
        sentences.append(f"The table holds the {counted(run[v.N_STORED], 'leading pair')}.")
    return sentences


def procedure(run: Run) -> str:
    """The methods paragraph."""
    if has_composition(run):
        test = (
            "Pairs were screened by partial correlations with four detection scores of the "
            "composition, adjusted for its depth. The p-values of discoveries were raised to the "
            "tail of the permutation distribution, and to at least a twentieth of those of "
            "omistat's full detection test, which allows for shifts of the whole composition. Rare "
            "parts of the composition had less weight in the adjustment of p-values."
        )
    else:
        test = (
            "Each pair was tested by a linear model. Where neither feature of a discovery looked "
            "normal, its p-value was raised to the tail of the permutation distribution."
        )
    subjects = (
        f" Samples were grouped by {run.params['subject']}, and each pair was tested both between "
        "and within subjects, with the two p-values combined by Fisher's method."
    )
    return (
        f"We tested every feature of {run.question}. {_treatments(run)} {test}"
        f"{subjects if run.params['subject'] else ''} The false discovery rate was controlled at "
        f"{run.params['fdr']:g} over all {counted(run[v.N_PAIRS], 'pair')} by the "
        "Benjamini-Hochberg procedure. This screen is omistat's own, and unreviewed."
    )


def _treatments(run: Run) -> str:
    words = _BESIDE_COMPOSITION if has_composition(run) else _AS_LINEAR
    first, second = words[run[v.FIRST_TREATMENT]], words[run[v.SECOND_TREATMENT]]
    if first == second:
        return f"Both tables were {first}."
    return f"The first table was {first}, and the second was {second}."
