"""FAMT's declaration."""

from omistat_containers.runs import Run
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.contrasts import CONTRASTS, read_contrast
from omistat_methods.common.feature_tests import LEGEND, STATUS
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot
from omistat_methods.common.plots import usual_plots
from omistat_methods.common.pooling.forest import pooled_contents
from omistat_methods.common.pooling.variables import is_pooled
from omistat_methods.famt import plots
from omistat_methods.famt.results import famt_df, methods_text, wording
from omistat_methods.famt.tool.famt import famt
from omistat_methods.famt.tool.remove_factors import remove_factors
from omistat_methods.preprocessing.scale import SCALE_FIELD


def _contents(run: Run, *, pair: str | None = None) -> Contents:
    """What to show of a run.

    Parameters
    ----------
    pair
        One comparison to present, such as "diet: vegan vs mixed", if the test has several.
    """
    if is_pooled(run):
        return pooled_contents(run)
    labels = list(run[CONTRASTS])
    choices = {"pair": labels} if len(labels) > 1 else {}
    shown = [
        *usual_plots(run, pair),
        Plot(plots.famt_rejections, "Discoveries with and without the hidden factors."),
        Plot(plots.famt_criterion, "The evidence for the number of hidden factors."),
        Plot(plots.famt_scores, "The samples on the hidden factors. Clusters suggest batches."),
    ]
    if pair is None:
        table, found = run.call(famt_df), []
        legend = "A row per feature. pvalue_raw is from the test that ignores the hidden factors."
    else:
        own = read_contrast(run, pair)
        table, found = own.table({STATUS.name: run[STATUS]}), [f"{own.label}: {own.tally()}."]
        legend = f"A row per feature, for {own.label}."
    return Contents(table, f"{legend} {LEGEND}", shown, table["pvalue"], choices, found)


FAMT = Method(
    name="famt",
    function=famt,
    title="FAMT: testing under hidden factors",
    citation=methods_text.CITATION,
    findings=wording.findings,
    procedure=methods_text.procedure,
    contents=_contents,
    command=Command(
        "Test expression against a variable, allowing for hidden factors.",
        "TABLE --metadata FILE --test NAME --out DIR [options]",
        [
            "expression.csv --metadata meta.csv --test fatness --adjust dam --out res",
            "counts.txt --metadata meta.csv --test treatment --subject donor --out res",
        ],
    ),
    form=Form(
        "Which genes differ with a variable, allowing for hidden batch effects?",
        (
            *(m.MOD, m.TEST, m.REFERENCE, m.ADJUST, m.FDR, m.MISSING),
            Field(
                "overlap",
                "Overlapping hidden factors",
                "choice",
                labels={
                    "biology": "Part of the effect",
                    "confounding": "Confounders",
                },
            ),
            *(m.SUBJECT, m.COHORT, SCALE_FIELD),
            Field(
                "min_effect", "Least effect to test for (log₂ fold change)", "number", advanced=True
            ),
            Field("control_genes", "Features known not to change", "ids", advanced=True),
            m.MODE,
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
    citation=methods_text.CITATION,
    findings=wording.removal_findings,
    procedure=methods_text.removal_procedure,
)
