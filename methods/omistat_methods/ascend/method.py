"""ASCEND's declaration."""

from omistat_containers.runs import Run
from omistat_methods.ascend import plots
from omistat_methods.ascend.results import ascend_df, wording
from omistat_methods.ascend.tool import ascend
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot


def _contents(run: Run) -> Contents:
    table = run.call(ascend_df)
    legend = (
        "A row per pair, claims first. Ancestor: the source is a cause of the target, perhaps "
        "through others. Non-descendant: they are related, and the target is no cause of the "
        "source. The pvalue is for their association, not for its direction."
    )
    shown = [
        Plot(plots.ascend_graph, "The claims, from causes to effects, without implied arrows."),
        Plot(plots.ascend_matrix, "What each row is to each column, in causal order."),
    ]
    order = {"ancestor": 0, "non-descendant": 1, "unresolved": 2, "unrelated": 3}
    return Contents(table, legend, shown, table["relation"].astype(object).map(order))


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
            "study.h5mu --background snps --foreground rna --out res",
        ],
    ),
    form=Form(
        "Which genes act on which? Needs two tables, such as expression and genotypes.",
        (
            Field("foreground", "Features to order (expression)", "modality", required=True),
            Field("background", "Features that come first (genotypes)", "modality", required=True),
            Field("mask_var", "Only these features, one per line", "ids"),
            *(m.ADJUST, m.MISSING, m.MODE),
            Field("alpha", "Significance level", "number", advanced=True),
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
