"""The declaration of `tl.associate`."""

from omistat_containers.runs import Run
from omistat_methods.associate.plots.heatmap import associate_heatmap
from omistat_methods.associate.plots.scatter import associate_scatter
from omistat_methods.associate.results import wording
from omistat_methods.associate.results.tables import associate_df
from omistat_methods.associate.tool.associate import associate
from omistat_methods.associate.tool.variables import METHOD
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot

_SCALES = {
    "composition": "Taxa, or another composition",
    "counts": "Other read counts",
    "log": "Raw intensities",
    "as_is": "Ready for a linear model",
}


def _contents(run: Run) -> Contents:
    table = run.call(associate_df).set_index("feature")
    legend = (
        "A row per pair. The effect is a partial correlation; the qvalue is the p-value adjusted "
        "over all the pairs that were tested."
    )
    shown = [
        Plot(associate_heatmap, "The features and partners of the strongest pairs."),
        Plot(associate_scatter, "The strongest pair, before any adjustment."),
    ]
    return Contents(table, legend, shown)


ASSOCIATE = Method(
    name=METHOD,
    function=associate,
    title="Associations between two tables",
    citation=wording.CITATION,
    findings=wording.findings,
    procedure=wording.procedure,
    contents=_contents,
    command=Command(
        "Relate every feature of one table to every feature of another.",
        "{FIRST_TABLE SECOND_TABLE | TABLE} --out DIR [options]",
        [
            "species.tsv metabolites.csv --metadata meta.tsv --adjust age diagnosis --out res",
            "study.h5mu --first taxa --second rna --subject patient --out res",
        ],
    ),
    form=Form(
        "Which features of one table go with which of another, such as taxa and metabolites?",
        (
            Field("first", "First table (taxa)", "modality", required=True),
            Field("second", "Second table (metabolites)", "modality", required=True),
            *(m.ADJUST, m.FDR, m.MISSING, m.SUBJECT, m.PREVALENCE),
            Field("scale", "The first holds", "choice", advanced=True, labels=_SCALES),
            Field("partner_scale", "The second holds", "choice", advanced=True, labels=_SCALES),
        ),
    ),
    example=Example(
        "taxa and metabolites",
        Call("sim.multiomics", ()),
        {"first": "taxa", "second": "metabolites", "adjust": ["age"]},
    ),
    tables=("first", "second"),
    host="first",
)
