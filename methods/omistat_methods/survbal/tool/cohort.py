"""Check and prepare what both SurvBal and MiRKAT-S start from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Floats, Ints
from omistat_containers.counts import check_counts
from omistat_containers.design import Design, Reference, build_design, design_columns
from omistat_containers.errors import InputError, check_choice, check_number, counted, listing, warn
from omistat_containers.outcome import Outcome, build_outcome
from omistat_containers.selection import Columns, Container, Selection, as_columns, select
from omistat_methods.preprocessing.zeros import ZeroPrior, Zeros, with_pseudocount

_TESTED = "tested"
_FEW_EVENTS = 10


@dataclass(frozen=True)
class Cohort:
    """The samples and kept taxa, both sorted by id so that no result depends on their order."""

    selection: Selection
    rows: Ints
    columns: Ints
    """With `rows`, positions in the selection."""
    status: Array
    """For each selected feature, "tested" or why it is left out."""
    counts: Floats
    zeros: str
    outcome: Outcome
    design: Design

    @property
    def samples(self) -> pd.Index:
        """Ids of the rows."""
        return self.selection.samples[self.rows]

    @property
    def taxa(self) -> pd.Index:
        """Ids of the columns."""
        return self.selection.features[self.columns]

    @cached_property
    def prior(self) -> ZeroPrior:
        """What GBM replacement learns from these counts."""
        return ZeroPrior.learn(self.counts)

    @cached_property
    def logs(self) -> Floats:
        """Log proportions, after zero replacement."""
        is_gbm = self.zeros == "gbm"
        return np.log(self.prior.replace(self.counts) if is_gbm else with_pseudocount(self.counts))

    def by_sample(self, values: Array) -> Array:
        """Values of the rows, back in the selection's order."""
        return values[np.argsort(self.rows)]

    def by_feature(self, values: Array, fill: Any) -> Array:
        """Values of the columns, spread over all the selected features."""
        spread = np.full(len(self.status), fill, values.dtype)
        spread[self.columns] = values
        return spread


def prepare(
    data: Container,
    time: str,
    event: str,
    *,
    event_value: object,
    censor_value: object,
    entry: str | None,
    strata: Columns,
    competing: bool,
    adjust: Columns,
    reference: Reference,
    formula: str | None,
    zeros: str,
    min_prevalence: float,
    min_abundance: float,
    needs_counts: bool = True,
    **where: Any,
) -> Cohort:
    """Build the cohort; `where` goes to `select`."""
    check_choice("zeros", zeros, get_args(Zeros))
    check_number("min_prevalence", min_prevalence, 0, 1)
    check_number("min_abundance", min_abundance, 0, 1)
    adjust, strata = as_columns(adjust), as_columns(strata)
    covariates = design_columns(adjust, formula)
    if reused := {time, event} & {*covariates, *strata}:
        raise InputError(f"{listing(reused)} is the outcome, so it cannot also be adjusted for.")
    names = dict.fromkeys([time, event, *as_columns(entry), *strata, *covariates])
    selection = select(data, columns=names, **where)
    rows = np.argsort(selection.samples.to_numpy(object))
    obs = selection.obs.iloc[rows]
    outcome = build_outcome(
        obs,
        time,
        event,
        event_value=event_value,
        censor_value=censor_value,
        entry=entry,
        strata=strata,
        competing=competing,
    )
    design = build_design(obs, adjust, reference=reference, formula=formula)
    _check_events(outcome, design)
    _check_within_strata(outcome, design)
    if needs_counts:
        columns, status, counts = _kept_counts(selection, min_prevalence, min_abundance)
    else:
        columns, counts = np.empty(0, np.int64), np.empty((len(rows), 0))
        status = np.empty(0, object)
    counts = np.ascontiguousarray(counts[rows])
    return Cohort(selection, rows, columns, status, counts, zeros, outcome, design)


def _check_events(outcome: Outcome, design: Design) -> None:
    n_events, needed = int(outcome.event.sum()), design.matrix.shape[1] + 3
    if n_events < needed:
        terms = f" with {listing(term.name for term in design.terms)}" if design.terms else ""
        raise InputError(
            f"Too few events: the {counted(len(outcome), 'sample')} have {n_events}, and a model"
            f"{terms} needs at least {needed}. Use more samples or fewer covariates."
        )
    if n_events < _FEW_EVENTS:
        warn(f"There are only {n_events} events, so the estimates are very uncertain.")


def _check_within_strata(outcome: Outcome, design: Design) -> None:
    """Strata absorb whatever differs only between them."""
    if len(outcome.strata) == 1 or not design.terms:
        return
    frame = pd.DataFrame(design.matrix)
    within = (frame - frame.groupby(outcome.stratum).transform("mean")) / frame.std()
    lost = np.abs(np.diag(np.linalg.qr(within.to_numpy())[1])) < 1e-7
    if lost.any():
        raise InputError(
            f"Term {listing(np.array(design.labels)[lost])} is confounded with the strata, so its "
            "effect cannot be estimated. Remove it from the model."
        )


def _kept_counts(
    selection: Selection, min_prevalence: float, min_abundance: float
) -> tuple[Ints, Array, Floats]:
    depth = check_counts(selection)
    status = np.empty(selection.matrix.shape[1], object)
    for features, block in selection.matrix.blocks():
        values = block.dense()
        prevalence = np.count_nonzero(values, axis=0) / len(values)
        faults = {
            "all_zero": prevalence == 0,
            "constant": np.ptp(values, axis=0) == 0,
            "low_prevalence": prevalence < min_prevalence,
            "low_abundance": (1 / depth) @ values / len(values) < min_abundance,
        }
        status[features] = np.select(list(faults.values()), list(faults), _TESTED)
    kept = np.flatnonzero(status == _TESTED)
    if len(kept) < 2:
        raise InputError(
            f"Only {counted(len(kept), 'taxon', 'taxa')} of {len(status):,} varies and passes the "
            "filters, and at least 2 are needed. Lower min_prevalence or min_abundance."
        )
    counts = selection.matrix.take(kept).dense()
    if (empty := ~counts.any(axis=1)).any():
        raise InputError(
            f"After filtering taxa, these samples are empty: {listing(selection.samples[empty])}. "
            "Lower min_prevalence, or leave them out with mask_obs=."
        )
    by_name = np.argsort(selection.features[kept].to_numpy(object))
    return kept[by_name], status, counts[:, by_name]


def outcome_words(time: str, event: str, event_value: object, design: Design) -> str:
    """The outcome and covariates, for a run's question."""
    ending = event if event_value is None else f"{event} = {event_value}"
    names = ", ".join(term.name for term in design.terms)
    return f"{time} to {ending}" + (f", adjusted for {names}" if names else "")
