"""CAFT's declaration."""

from omistat_containers.runs import Run
from omistat_methods.caft.results import wording
from omistat_methods.caft.results.table import caft_df
from omistat_methods.caft.tool.caft import caft
from omistat_methods.caft.tool.caft_estimate import caft_estimate
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.contrasts import CONTRAST_PVALUE, CONTRASTS, read_contrast
from omistat_methods.common.feature_tests import LEGEND
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method
from omistat_methods.common.plots import usual_plots
from omistat_methods.common.pooling.forest import pooled_contents
from omistat_methods.common.pooling.variables import is_pooled


def _contents(run: Run, *, pair: str | None = None) -> Contents:
    """The table and plots of a run.

    Parameters
    ----------
    pair
        Show one comparison of a variable with several levels, such as "site: tongue vs gut".
    """
    if is_pooled(run):
        return pooled_contents(run)
    table = run.call(caft_df, contrast=pair)
    legend = "A row per taxon. A positive log2fc means more abundant, against the typical taxon."
    has_pairs = CONTRAST_PVALUE in run
    if has_pairs and pair is None:
        legend += " pvalue tests all comparisons together, and pvalue[…] each by itself."
    return Contents(
        table,
        f"{legend} {LEGEND}",
        usual_plots(run, pair),
        table["pvalue"],
        choices={"pair": list(run[CONTRASTS])} if has_pairs else {},
        findings=read_contrast(run, pair).findings() if pair else (),
    )


CAFT = Method(
    name="caft",
    function=caft,
    title="CAFT: differential abundance",
    citation=wording.CITATION,
    findings=wording.findings,
    procedure=wording.procedure,
    contents=_contents,
    command=Command(
        "Find differentially abundant taxa, in counts or relative abundances.",
        "TABLE --metadata FILE --test NAME --out DIR [options]",
        [
            "table.qza --metadata meta.tsv --test smoker --adjust sex --out res",
            "table.biom --metadata meta.tsv --taxonomy taxa.tsv --rank genus \\\n"
            "      --contrast diet vegan mixed --out res",
        ],
    ),
    form=Form(
        "Which taxa differ with a variable? Takes counts or relative abundances.",
        (
            *(m.MOD, m.TEST, m.REFERENCE, m.ADJUST, m.FDR, m.MISSING),
            *(m.SUBJECT, m.COHORT, m.PREVALENCE, m.MODE),
            Field("intervals", "Confidence intervals (as published)", "switch", advanced=True),
            Field("n_boot", "Bootstrap replicates (as published)", "number", advanced=True),
            m.SEED,
        ),
    ),
    example=Example(
        "taxa in cases and controls",
        Call("sim.microbiome", ()),
        {"test": "group", "adjust": ["sex"]},
    ),
)

CAFT_ESTIMATE = Method(
    name="caft_estimate",
    function=caft_estimate,
    title="CAFT: fitted model",
    citation=wording.CITATION,
    findings=wording.fit_findings,
    procedure=wording.model_text,
)
