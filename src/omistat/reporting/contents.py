"""The table and the plots that present a run of each method."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pandas as pd
from anndata import AnnData

from omistat import get, pl
from omistat_containers.selection import Container

_MOST_CONTRASTS = 3
_TEST_LEGEND = (
    "The qvalue is the p-value adjusted for multiple testing; status says why a feature was not "
    "tested, or needs care."
)


@dataclass(frozen=True)
class Plot:
    """A plot that is yet to be drawn; `draw` returns its axes."""

    caption: str
    draw: Callable[[], Any]


@dataclass(frozen=True)
class Contents:
    """What to show of one run."""

    table: pd.DataFrame
    legend: str
    plots: list[Plot]
    sort_by: pd.Series | None = None
    """A value per row; readers see the smallest first."""


@dataclass(frozen=True)
class StoredRun:
    """A row of `get.runs`, with its container."""

    data: Container
    key: str
    mod: str | None
    method: str
    title: str
    question: str

    @property
    def adata(self) -> AnnData:
        """The table that holds the run."""
        return self.data if self.mod is None else self.data[self.mod]

    @property
    def record(self) -> Mapping[str, Any]:
        """The run's entry in `uns`. Unlike `get.dataset`, it copies no large arrays."""
        return self.adata.uns[self.key]

    @cached_property
    def params(self) -> dict[str, Any]:
        """The arguments of the call."""
        return json.loads(self.record["params"])

    def call(self, function: Callable[..., Any], **keywords: Any) -> Any:
        """Apply a getter or a plot to this run."""
        return function(self.data, key=self.key, mod=self.mod, **keywords)

    def plot(self, function: Callable[..., Any], caption: str, **keywords: Any) -> Plot:
        """A `pl` function on this run."""
        return Plot(caption, partial(self.call, function, **keywords))


def contents(run: StoredRun) -> Contents:
    """A run's table and plots. A method without its own choice gets its stored columns."""
    return _BY_METHOD.get(run.method, _stored_columns)(run)


def _stored_columns(run: StoredRun) -> Contents:
    dataset = run.call(get.dataset)
    for dim in ("feature", "sample"):
        if names := [name for name, values in dataset.items() if values.dims == (dim,)]:
            return Contents(dataset[names].to_dataframe(), f"A row per {dim}.", [])
    return Contents(pd.DataFrame(), "", [])


def _test_plots(run: StoredRun) -> list[Plot]:
    contrasts = range(min(len(run.record["contrast"]), _MOST_CONTRASTS))
    joint = " Significance is for all comparisons together, not this one alone."
    note = joint if len(contrasts) > 1 else ""
    volcano = f"The size of each effect against the evidence for it.{note}"
    effects = f"The effects with the smallest p-values. Filled points are significant.{note}"
    pvalues = "All p-values. True effects pile up near 0, and the rest should be level."
    return [
        *(run.plot(pl.volcano, volcano, contrast=position) for position in contrasts),
        *(run.plot(pl.effects, effects, contrast=position) for position in contrasts),
        run.plot(pl.pvalues, pvalues),
    ]


def _caft(run: StoredRun) -> Contents:
    table = run.call(get.caft_df)
    legend = "A row per taxon. A positive log2fc means more abundant, against the typical taxon."
    return Contents(table, f"{legend} {_TEST_LEGEND}", _test_plots(run), table["pvalue"])


def _survbal(run: StoredRun) -> Contents:
    table = run.call(get.survbal_df)
    legend = (
        "A row per taxon, those in the balance first. More of a taxon, relative to the other side, "
        "goes with the risk shown; step is its order of entry."
    )
    plots = [
        run.plot(pl.survbal_taxa, "The taxa on the two sides of the balance."),
        run.plot(pl.survbal_km, "Observed outcomes, by scores from balances chosen without them."),
        run.plot(pl.survbal_null, "The balance against those that the search finds in noise."),
        run.plot(
            pl.survbal_curves,
            "The model's curves at the quartiles of the balance. The gap is optimistic, as the "
            "same samples chose the balance.",
        ),
        run.plot(pl.survbal_path, "How the size of the balance was chosen."),
    ]
    return Contents(table, legend, plots, table["step"].where(table["side"] != 0).astype(float))


def _mirkats(run: StoredRun) -> Contents:
    return Contents(run.call(get.mirkats_df), "A row per measure of similarity (kernel).", [])


def _famt(run: StoredRun) -> Contents:
    table = run.call(get.famt_df)
    legend = "A row per feature. pvalue_raw is from the test that ignores the hidden factors."
    plots = [
        *_test_plots(run),
        run.plot(pl.famt_rejections, "Discoveries with and without the hidden factors."),
        run.plot(pl.famt_criterion, "The evidence for the number of hidden factors."),
        run.plot(pl.famt_scores, "The samples on the hidden factors. Clusters suggest batches."),
    ]
    return Contents(table, f"{legend} {_TEST_LEGEND}", plots, table["pvalue"])


def _ascend(run: StoredRun) -> Contents:
    table = run.call(get.ascend_df)
    legend = (
        "A row per pair, claims first. Ancestor: the source is a cause of the target, perhaps "
        "through others. Non-descendant: they are related, and the target is no cause of the "
        "source. The pvalue is for their association, not for its direction."
    )
    plots = [
        run.plot(pl.ascend_graph, "The claims, from causes to effects, without implied arrows."),
        run.plot(pl.ascend_matrix, "What each row is to each column, in causal order."),
    ]
    order = {"ancestor": 0, "non-descendant": 1, "unresolved": 2, "unrelated": 3}
    return Contents(table, legend, plots, table["relation"].astype(object).map(order))


def _topics(run: StoredRun) -> Contents:
    plots = [
        run.plot(pl.topics_structure, "Each sample's mix of topics, similar samples together."),
        run.plot(pl.topics_spectrum, "The evidence for the number of topics."),
    ]
    if run.record["model"] != "genomes":  # a genome's thousands of k-mers are all alike
        plots.append(run.plot(pl.topics_words, "The features that set each topic apart."))
    legend = "A row per sample, with each topic's share of its reads."
    return Contents(run.call(get.topics_df), legend, plots)


def _quantify(run: StoredRun) -> Contents:
    legend = (
        "A row per sample and genome. read_share is among the references, with its 95% interval "
        "from lower to upper; cell_share allows for the genomes' lengths."
    )
    plot = run.plot(pl.quantify_shares, "Each genome's share in each sample, with 95% intervals.")
    return Contents(run.call(get.quantify_df), legend, [plot])


_BY_METHOD: dict[str, Callable[[StoredRun], Contents]] = {
    "caft": _caft,
    "survbal": _survbal,
    "mirkats": _mirkats,
    "famt": _famt,
    "ascend": _ascend,
    "topics": _topics,
    "quantify": _quantify,
}
