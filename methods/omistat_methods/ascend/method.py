"""ASCEND's declaration."""

from omistat_containers.runs import Run
from omistat_methods.ascend import plots
from omistat_methods.ascend.results import wording
from omistat_methods.ascend.results.nodes import CLAIMS, RELATIONS, Nodes
from omistat_methods.ascend.tool.ascend import ascend
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot
from omistat_methods.preprocessing.scale import SCALE_FIELD

_MOST_PAIRS, _ROWS_BEYOND = 2_000_000, 100_000  # a longer table would be mostly noise
_WEIGHED = (
    "A row per pair, the most probable first. Ancestor: the source is claimed to cause the target, "
    "perhaps through others. Confounded: only a hidden cause links them. Unrelated: no sign of a "
    "link. Unresolved: the data cannot tell. The probability is that of ancestry, and the qvalue "
    "the estimated share of false claims among pairs at least as probable. A claim rests on its "
    "votes, the source's witnesses (rule R1), or on a path of links (transitivity). The pvalue is "
    "for the pair's association, not for its direction; sweep is the last round that weighed it."
)
_VOTED = (
    "A row per pair, claims first. Ancestor: the source is a cause of the target, perhaps "
    "through others. Non-descendant: they are related, and the target is no cause of the "
    "source. The pvalue is for their association, not for its direction."
)


def _contents(run: Run, *, feature: str | None = None) -> Contents:
    """The pairs, the graph and the matrix.

    Parameters
    ----------
    feature
        Draw this feature's neighbourhood instead of the strongest claims.
    """
    nodes = Nodes.of(run)
    listed, legend = nodes.having(RELATIONS), _WEIGHED if nodes.is_weighed else _VOTED
    if listed.sum() > _MOST_PAIRS:
        listed = nodes.having(CLAIMS) | nodes.strongest(_ROWS_BEYOND)
        legend += f" Only the {listed.sum():,} most probable pairs are listed."
    table = nodes.named(nodes.pairs(listed))
    if feature is not None:
        nodes.find(feature)  # a plot's own error would only drop the plot
    around = {"feature": feature}
    shown = [
        Plot(
            plots.ascend_graph,
            "The claims, from causes to effects, without implied arrows.",
            around,
        ),
        Plot(plots.ascend_matrix, "What each row is to each column, in causal order.", around),
    ]
    order = {"ancestor": 0, "non-descendant": 1, "unresolved": 2, "unrelated": 3}
    rank = (
        -table["probability"] if nodes.is_weighed else table["relation"].astype(object).map(order)
    )
    return Contents(table, legend, shown, rank)


ASCEND = Method(
    name="ascend",
    function=ascend,
    title="ASCEND",
    citation="Asiedu S, Watson D. Causal ASCEND: scalable two-tier causal discovery on "
    "high-dimensional multi-omics data. https://github.com/SparkAILab/causalASCEND",
    findings=wording.findings,
    procedure=wording.procedure,
    contents=_contents,
    command=Command(
        "Find which features are causal ancestors of which.",
        "{BACKGROUND_TABLE FOREGROUND_TABLE | TABLE} --out DIR [options]",
        [
            "genotypes.vcf.gz expression.csv --mask-var @genes.txt --out res",
            "genotypes.vcf.gz counts.csv --positions genes.bed --cis-window 1000000 --out res",
            "study.h5mu --background snps --foreground rna --out res",
        ],
    ),
    form=Form(
        "Which genes act on which? Needs two tables, such as expression and genotypes.",
        (
            Field("foreground", "Features to order (expression)", "modality", required=True),
            Field("background", "Features that come first (genotypes)", "modality", required=True),
            Field("mask_var", "Only these features, one per line", "ids"),
            Field("positions", "Gene positions (id, chromosome, start, end)", "file"),
            Field(
                "background_positions", "Marker positions, unless from a VCF or PLINK file", "file"
            ),
            Field("cis_window", "Greatest distance from a gene to its own (cis) markers", "number"),
            *(m.ADJUST, m.FDR, m.MISSING, SCALE_FIELD, m.MODE),
            Field("alpha", "Significance level (as published only)", "number", advanced=True),
        ),
    ),
    example=Example(
        "two tiers of variables",
        Call("sim.two_tier", (2000, 30, 10), {"sparsity": 0.8}),
        {"background": "background", "foreground": "foreground"},
    ),
    tables=("background", "foreground"),
    host="foreground",
)
