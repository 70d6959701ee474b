"""The declarations of SurvBal, its scoring of new samples, and MiRKAT-S."""

from dataclasses import replace

from omistat_containers.runs import SAMPLE, Run
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot
from omistat_methods.community.sources import KERNEL_TITLES
from omistat_methods.survbal.plots.outcomes import survbal_calibration, survbal_curves, survbal_km
from omistat_methods.survbal.plots.selection import survbal_null, survbal_path, survbal_taxa
from omistat_methods.survbal.results import findings, procedure
from omistat_methods.survbal.results.stored_model import has_signature
from omistat_methods.survbal.results.tables import mirkats_df, survbal_df
from omistat_methods.survbal.tool import variables as v
from omistat_methods.survbal.tool.mirkats import mirkats
from omistat_methods.survbal.tool.score_balance import score_balance
from omistat_methods.survbal.tool.survbal import survbal

_BALANCE_LEGEND = (
    "Side, risk and step describe the authors' balance: more of a taxon, relative to the other "
    "side, goes with the risk shown, and step is its order of entry."
)
_NULL_PLOT = Plot(survbal_null, "The evidence in the data against that in permuted data.")
_BALANCE_PLOTS = (
    Plot(survbal_taxa, "The authors' selection, bystanders included.", {"score": "balance"}),
    Plot(survbal_path, "How the size of the authors' balance was chosen."),
)


def _contents(run: Run) -> Contents:
    table = run.call(survbal_df)
    observed = Plot(survbal_km, "Observed outcomes, by scores that were fitted without them.")
    if not has_signature(run):
        optimistic = "Curves at the quartiles of the balance. Its selection widens their gap."
        shown = [*_BALANCE_PLOTS, observed, _NULL_PLOT, Plot(survbal_curves, optimistic)]
        return Contents(table, f"A row per taxon. {_BALANCE_LEGEND}", shown, table["step"])
    legend = (
        "A row per taxon, the surest first. Confidence is the probability that, given the other "
        "taxa, more of it goes with a higher (direction 1) or lower (−1) risk; weight is its part "
        f"in the risk score. {_BALANCE_LEGEND}"
    )
    shown = [
        Plot(survbal_taxa, "How sure each taxon's effect is, given the others."),
        observed,
        Plot(survbal_curves, "Predictions for new patients at the quartiles of the risk score."),
        _NULL_PLOT,
        *_BALANCE_PLOTS,
    ]
    return Contents(table, legend, shown, -table["confidence"])


def _scores(run: Run) -> Contents:
    shown = [
        Plot(survbal_km, "Observed outcomes of the new samples, by their scores."),
        Plot(survbal_calibration, "Predictions hold where the points lie on the diagonal."),
        Plot(survbal_curves, "Predictions at the quartiles of the new samples' scores."),
    ]
    columns = [c.name for c in (v.RISK_SCORE, v.BALANCE, v.TIME, v.EVENT) if c.name in run.layout]
    return Contents(run.frame(SAMPLE, columns), "A row per new sample.", shown)


def _kernels(run: Run) -> Contents:
    return Contents(run.call(mirkats_df), "A row per measure of similarity (kernel).")


_OUTCOME_FIELDS = (
    m.MOD,
    Field("time", "Follow-up time", "column", required=True),
    Field("event", "Event indicator", "column", required=True),
    Field("event_value", "Value that means an event", "level", of="event"),
    m.ADJUST,
    Field("strata", "Groups with their own baseline hazard", "columns", advanced=True),
    Field("entry", "Time of entry, if delayed", "column", advanced=True),
    *(m.MISSING, m.PREVALENCE),
)
_PERMUTATIONS = Field("n_permutations", "Permutations", "number", advanced=True)
_KERNELS = Field(
    "kernels",
    "Distances for MiRKAT-S",
    "choices",
    advanced=True,
    labels={
        name: title[0].upper() + title[1:] + " (needs a tree)" * ("unifrac" in name)
        for name, title in KERNEL_TITLES.items()
    },
)
_FIELDS = (
    *_OUTCOME_FIELDS,
    Field("censor_value", "Value that means censored", "level", advanced=True, of="event"),
    Field(
        "model",
        "Model",
        "choice",
        labels={
            "lognormal": "Log-normal",
            "loglogistic": "Log-logistic",
            "fine_gray": "Fine-Gray (competing risks)",
        },
    ),
    m.FDR,
    Field("adjust_depth", "Adjust for sequencing depth", "switch", advanced=True),
    Field(
        "zeros",
        "Replace zeros by",
        "choice",
        advanced=True,
        labels={"gbm": "Bayesian-multiplicative estimates", "pseudocount": "A pseudocount"},
    ),
    Field(
        "selection",
        "Size of the authors' balance",
        "choice",
        advanced=True,
        labels={
            "min_decrement": "Until the gain is small",
            "min_pvalue": "Smallest p-value",
            "cv": "By cross-validation",
        },
    ),
    _PERMUTATIONS,
    Field("cv", "Cross-validation folds", "number", advanced=True),
    Field("community_test", "Test the whole community (MiRKAT-S)", "switch", advanced=True),
    _KERNELS,
    m.SEED,
)

SURVBAL = Method(
    name="survbal",
    function=survbal,
    title="SurvBal",
    citation=f"{procedure.SURVBAL}\n{procedure.MIRKATS}",
    findings=findings.survbal_findings,
    procedure=procedure.survbal_procedure,
    contents=_contents,
    command=Command(
        "Find the taxa that go with a time to event, test them, and fit a risk score.",
        "TABLE --metadata FILE --time NAME --event NAME --out DIR [options]",
        [
            "counts.csv --metadata meta.csv --time days --event died --out res",
            "counts.csv --metadata meta.csv --time days --event status \\\n"
            "      --event-value Dead --adjust age --model weibull --out res",
        ],
    ),
    form=Form("Which taxa predict the time to an event?", _FIELDS),
    example=Example(
        "taxa and survival",
        Call("sim.survival", (200, 30), {"n_signal": 4, "effect": 1.0}),
        {"time": "time", "event": "event"},
    ),
)

SCORE_BALANCE = Method(
    name="score_balance",
    function=score_balance,
    title="SurvBal in new samples",
    citation=procedure.SURVBAL,
    findings=findings.score_findings,
    procedure=procedure.score_procedure,
    contents=_scores,
    command=Command(
        "Score new samples by a saved SurvBal result, and with their outcome validate it.",
        "TABLE --fitted FILE [--metadata FILE --time NAME --event NAME] --out DIR [options]",
        [
            "new.csv --fitted res/result.h5ad --metadata meta.csv \\\n"
            "      --time days --event died --out validation",
        ],
    ),
    form=Form(
        "Does a SurvBal result hold in new patients?",
        (
            m.MOD,
            Field("fitted", "Saved SurvBal result", "file", required=True),
            Field("time", "Follow-up time", "column"),
            Field("event", "Event indicator, coded as in training", "column"),
            m.MISSING,
        ),
    ),
)

MIRKATS = Method(
    name="mirkats",
    function=mirkats,
    title="MiRKAT-S",
    citation=procedure.MIRKATS,
    findings=findings.community_findings,
    procedure=procedure.community_procedure,
    contents=_kernels,
    command=Command(
        "Test whether the community as a whole goes with a time to event.",
        "TABLE --metadata FILE --time NAME --event NAME --out DIR [options]",
        ["counts.csv --metadata meta.csv --time days --event died --adjust age --out res"],
    ),
    form=Form(
        "Does the community as a whole go with the time to an event?",
        (*_OUTCOME_FIELDS, replace(_KERNELS, advanced=False), _PERMUTATIONS, m.SEED),
    ),
)
