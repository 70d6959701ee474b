"""MiRKAT's declaration."""

from omistat_containers.runs import Run
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot
from omistat_methods.community.sources import KERNEL_TITLES
from omistat_methods.mirkat.plots.shares import mirkat_shares
from omistat_methods.mirkat.results import wording
from omistat_methods.mirkat.results.tables import mirkat_df
from omistat_methods.mirkat.tool.mirkat import mirkat
from omistat_methods.mirkat.tool.variables import METHOD


def _contents(run: Run) -> Contents:
    legend = (
        "A row per distance. r2 is the share of the variance between samples that the variable "
        "explains beyond the covariates. Report the omnibus p-value, which allows for trying "
        "several distances."
    )
    shown = [Plot(mirkat_shares, "The share of variance explained, by distance.")]
    return Contents(run.call(mirkat_df), legend, shown)


MIRKAT = Method(
    name=METHOD,
    function=mirkat,
    title="MiRKAT: community test",
    citation=wording.CITATION,
    findings=wording.findings,
    procedure=wording.procedure,
    contents=_contents,
    command=Command(
        "Test whether the whole community goes with a variable.",
        "TABLE --metadata FILE --test NAME --out DIR [options]",
        [
            "table.qza --metadata meta.tsv --test diet --adjust age --out res",
            "table.biom --metadata meta.tsv --tree tree.nwk --test week --subject mouse \\\n"
            "      --kernels bray_curtis weighted_unifrac --out res",
        ],
    ),
    form=Form(
        "Does the whole community differ with a variable? Takes counts or relative abundances.",
        (
            *(m.MOD, m.TEST, m.ADJUST),
            Field("kernels", "Distances (UniFrac needs a tree)", "choices", labels=KERNEL_TITLES),
            *(m.MISSING, m.SUBJECT),
            Field("n_permutations", "Permutations", "number", advanced=True),
            Field("equalise_depth", "Thin away unequal depth", "switch", advanced=True),
            m.SEED,
        ),
    ),
    example=Example(
        "communities of cases and controls",
        Call("sim.microbiome", (60, 40), {"n_changed": 10}),
        {"test": "group", "adjust": ["age"]},
    ),
)
