"""FAMT's declaration."""

from omistat_containers.runs import Run
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.feature_tests import LEGEND
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot
from omistat_methods.common.plots import usual_plots
from omistat_methods.famt import plots
from omistat_methods.famt.results import famt_df, wording
from omistat_methods.famt.tool import famt, remove_factors


def _contents(run: Run) -> Contents:
    table = run.call(famt_df)
    legend = "A row per feature. pvalue_raw is from the test that ignores the hidden factors."
    shown = [
        *usual_plots(run),
        Plot(plots.famt_rejections, "Discoveries with and without the hidden factors."),
        Plot(plots.famt_criterion, "The evidence for the number of hidden factors."),
        Plot(plots.famt_scores, "The samples on the hidden factors. Clusters suggest batches."),
    ]
    return Contents(table, f"{legend} {LEGEND}", shown, table["pvalue"])


FAMT = Method(
    name="famt",
    function=famt,
    title="FAMT: testing under hidden factors",
    citation=wording.CITATION,
    findings=wording.findings,
    procedure=wording.procedure,
    contents=_contents,
    command=Command(
        "Test expression against a variable, allowing for hidden factors.",
        "TABLE --metadata FILE --test NAME --out DIR [options]",
        [
            "expression.csv --metadata meta.csv --test fatness --adjust dam --out res",
            "counts.txt --metadata meta.csv --transform log-cpm --test group --out res",
        ],
    ),
    form=Form(
        "Which genes differ with a variable, allowing for hidden batch effects?",
        (
            *(m.MOD, m.TEST, m.REFERENCE, m.ADJUST, m.FDR, m.MISSING, m.MODE),
            Field("n_factors", "Hidden factors (empty: estimate)", "number", advanced=True),
            m.SEED,
        ),
    ),
    example=Example(
        "expression with batches", Call("sim.factor_expression", ()), {"test": "group"}
    ),
    prepares=True,
    one_sample=True,
)

REMOVE_FACTORS = Method(
    name="remove_factors",
    function=remove_factors,
    title="Removal of FAMT factors",
    citation=wording.CITATION,
    findings=wording.removal_findings,
    procedure=wording.removal_procedure,
)
