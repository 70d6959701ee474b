"""CAFT's declaration."""

from omistat_containers.runs import Run
from omistat_methods.caft import results
from omistat_methods.caft.tool import caft, caft_estimate
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.feature_tests import LEGEND
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method
from omistat_methods.common.plots import usual_plots


def _contents(run: Run) -> Contents:
    table = run.call(results.caft_df)
    legend = "A row per taxon. A positive log2fc means more abundant, against the typical taxon."
    return Contents(table, f"{legend} {LEGEND}", usual_plots(run), table["pvalue"])


CAFT = Method(
    name="caft",
    function=caft,
    title="CAFT: differential abundance",
    citation=results.CITATION,
    findings=results.findings,
    procedure=results.procedure,
    contents=_contents,
    command=Command(
        "Find differentially abundant taxa in read counts.",
        "TABLE --metadata FILE --test NAME --out DIR [options]",
        [
            "table.qza --metadata meta.tsv --test smoker --adjust sex --out res",
            "table.biom --metadata meta.tsv --taxonomy taxa.tsv --rank genus \\\n"
            "      --contrast diet vegan mixed --out res",
        ],
    ),
    form=Form(
        "Which taxa differ with a variable? Needs read counts.",
        (
            *(m.MOD, m.TEST, m.REFERENCE, m.ADJUST, m.FDR, m.MISSING),
            *(m.PREVALENCE, m.MODE, m.SUBJECT),
            Field("intervals", "Confidence intervals", "switch", advanced=True),
            Field("n_boot", "Bootstrap replicates", "number", advanced=True),
            m.SEED,
        ),
    ),
    example=Example(
        "taxa in cases and controls",
        Call("sim.microbiome", ()),
        {"test": "group", "adjust": ["sex"], "intervals": True},
    ),
)

CAFT_ESTIMATE = Method(
    name="caft_estimate",
    function=caft_estimate,
    title="CAFT: fitted model",
    citation=results.CITATION,
    findings=results.fit_findings,
    procedure=results.model_text,
)
