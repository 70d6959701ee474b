"""The declarations of SurvBal, its scoring of new samples, and MiRKAT-S."""

from omistat_containers.runs import Run
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot
from omistat_methods.survbal import plots
from omistat_methods.survbal.results import mirkats_df, survbal_df, wording
from omistat_methods.survbal.tool import mirkats, score_balance, survbal


def _contents(run: Run) -> Contents:
    table = run.call(survbal_df)
    legend = (
        "A row per taxon, those in the balance first. More of a taxon, relative to the other side, "
        "goes with the risk shown; step is its order of entry."
    )
    shown = [
        Plot(plots.survbal_taxa, "The taxa on the two sides of the balance."),
        Plot(plots.survbal_km, "Observed outcomes, by scores from balances chosen without them."),
        Plot(plots.survbal_null, "The balance against those that the search finds in noise."),
        Plot(
            plots.survbal_curves,
            "The model's curves at the quartiles of the balance. The gap is optimistic, as the "
            "same samples chose the balance.",
        ),
        Plot(plots.survbal_path, "How the size of the balance was chosen."),
    ]
    return Contents(table, legend, shown, table["step"].where(table["side"] != 0).astype(float))


def _kernels(run: Run) -> Contents:
    return Contents(run.call(mirkats_df), "A row per measure of similarity (kernel).")


_FIELDS = (
    m.MOD,
    Field("time", "Follow-up time", "column", required=True),
    Field("event", "Event indicator", "column", required=True),
    Field("event_value", "Value that means an event", "level", of="event"),
    Field("censor_value", "Value that means censored", "level", advanced=True, of="event"),
    m.ADJUST,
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
    *(m.MISSING, m.PREVALENCE),
    Field(
        "zeros",
        "Replace zeros by",
        "choice",
        advanced=True,
        labels={"gbm": "Bayesian-multiplicative estimates", "pseudocount": "A pseudocount"},
    ),
    Field(
        "selection",
        "Size of the balance",
        "choice",
        advanced=True,
        labels={
            "min_decrement": "Until the gain is small",
            "min_pvalue": "Smallest p-value",
            "cv": "By cross-validation",
        },
    ),
    Field("n_permutations", "Permutations", "number", advanced=True),
    Field("cv", "Cross-validation folds", "number", advanced=True),
    Field("community_test", "Test the whole community (MiRKAT-S)", "switch", advanced=True),
    Field(
        "kernels",
        "Distances for MiRKAT-S",
        "choices",
        advanced=True,
        labels={
            "bray_curtis": "Bray-Curtis",
            "jaccard": "Jaccard",
            "aitchison": "Aitchison",
            "unweighted_unifrac": "Unweighted UniFrac (needs a tree)",
            "weighted_unifrac": "Weighted UniFrac (needs a tree)",
        },
    ),
    m.SEED,
)

SURVBAL = Method(
    name="survbal",
    function=survbal,
    title="SurvBal",
    citation=f"{wording.SURVBAL}\n{wording.MIRKATS}",
    findings=wording.balance_findings,
    procedure=wording.balance_procedure,
    contents=_contents,
    command=Command(
        "Find the balance of taxa most associated with a time to event, and test it.",
        "TABLE --metadata FILE --time NAME --event NAME --out DIR [options]",
        [
            "counts.csv --metadata meta.csv --time days --event died --out res",
            "counts.csv --metadata meta.csv --time days --event status \\\n"
            "      --event-value Dead --adjust age --model weibull --out res",
        ],
    ),
    form=Form("Which balance of taxa predicts the time to an event? Needs read counts.", _FIELDS),
    example=Example(
        "taxa and survival",
        Call("sim.survival", (200, 30), {"n_signal": 4, "effect": 1.0}),
        {"time": "time", "event": "event"},
    ),
)

SCORE_BALANCE = Method(
    name="score_balance",
    function=score_balance,
    title="Balance scores",
    citation=wording.SURVBAL,
    findings=wording.score_findings,
    procedure=wording.score_procedure,
)

MIRKATS = Method(
    name="mirkats",
    function=mirkats,
    title="MiRKAT-S",
    citation=wording.MIRKATS,
    findings=wording.community_findings,
    procedure=wording.community_procedure,
    contents=_kernels,
)
