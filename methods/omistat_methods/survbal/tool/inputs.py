"""Check and prepare what both SurvBal and MiRKAT-S start from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools, Ints
from omistat_containers.design import Design, build_design
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.messages import Argument, Function
from omistat_containers.outcome import COMPETING, SurvivalOutcome, build_outcome
from omistat_containers.selection import Container, Selection, as_columns, select
from omistat_methods.common.feature_tests import status_column
from omistat_methods.common.tasks import Rng, seeds
from omistat_methods.survbal.hazards.folds import deal
from omistat_methods.survbal.hazards.regression import LOG_TIME_MODELS, Regression
from omistat_methods.survbal.tool.abundances import (
    KeptReads,
    TaxonTable,
    refuse_empty_samples,
)
from omistat_methods.survbal.tool.options import SurvivalModel, TaxonFilter
from omistat_methods.survbal.tool.variables import FilterStatus

MOST_TAXA = 5_000
_FEW_EVENTS = 10
_DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class Patients:
    """The samples with their outcome, sorted by id so that no result depends on their order."""

    selection: Selection
    model: SurvivalModel
    outcome: SurvivalOutcome
    design: Design

    @cached_property
    def regression(self) -> Regression:
        """The outcome on the covariates."""
        return Regression(self.model.model, self.outcome, self.design.matrix)

    @property
    def words(self) -> str:
        """The outcome and covariates, for a run's question."""
        event, value = self.model.event, self.model.event_value
        ending = event if value is None else f"{event} = {value}"
        names = ", ".join(term.name for term in self.design.terms)
        return f"{self.model.time} to {ending}" + (f", adjusted for {names}" if names else "")


@dataclass(frozen=True)
class KeptTaxa:
    """The taxa that pass the filters, sorted by id."""

    table: TaxonTable
    columns: Ints
    """Positions in the selection."""
    status: pd.Categorical
    """For every selected feature."""
    given: KeptReads
    """For the balance and MiRKAT-S."""

    @property
    def names(self) -> pd.Index:
        """Their ids."""
        return self.table.selection.features[self.columns]

    @property
    def tested(self) -> Bools:
        """Which of the selected features they are."""
        return np.asarray(self.status == FilterStatus.TESTED)

    @cached_property
    def unit_free(self) -> KeptReads:
        """For the signature."""
        values = self.table.unit_free(self.columns, self.table.composition.kind)
        is_same = np.array_equal(values, self.given.values)
        return self.given if is_same else KeptReads(values, self.given.zeros)

    def in_table_order(self, values: Array) -> Array:
        """Values of the taxa, back in the selection's order."""
        return values[np.argsort(self.columns)]


def select_samples(data: Container, model: SurvivalModel, **where: Any) -> Selection:
    """In the order of their ids; `where` goes to `select`."""
    selection = select(data, columns=model.columns, **where)
    return selection.take_samples(np.argsort(selection.samples.to_numpy(object)))


def read_patients(selection: Selection, model: SurvivalModel) -> Patients:
    """Read the outcome and covariates."""
    outcome = build_outcome(
        selection.obs,
        model.time,
        model.event,
        event_value=model.event_value,
        censor_value=model.censor_value,
        entry=model.entry,
        strata=as_columns(model.strata),
        competing=model.model == "fine_gray",
    )
    design = build_design(
        selection.obs, as_columns(model.adjust), reference=model.reference, formula=model.formula
    )
    _check_events(outcome, design)
    _check_within_strata(outcome, design)
    _check_times(selection, outcome, model.model)
    return Patients(selection, model, outcome, design)


def _check_events(outcome: SurvivalOutcome, design: Design) -> None:
    n_events, needed = int(outcome.event.sum()), design.matrix.shape[1] + 3
    if n_events < needed:
        terms = f" with {listing(term.name for term in design.terms)}" if design.terms else ""
        raise InputError(
            f"Too few events: the {counted(len(outcome), 'sample')} have {n_events}, and a model"
            f"{terms} needs at least {needed}.",
            "Use more samples or fewer covariates.",
        )
    if n_events < _FEW_EVENTS:
        warn(f"There are only {n_events} events, so the estimates are very uncertain.")


def _check_within_strata(outcome: SurvivalOutcome, design: Design) -> None:
    """Strata absorb whatever differs only between them."""
    if len(outcome.strata) == 1 or not design.terms:
        return
    frame = pd.DataFrame(design.matrix)
    within = (frame - frame.groupby(outcome.stratum).transform("mean")) / frame.std()
    lost = np.abs(np.diag(np.linalg.qr(within.to_numpy())[1])) < 1e-7
    if lost.any():
        raise InputError(
            f"Term {listing(np.array(design.labels)[lost])} is confounded with the strata, so its "
            "effect cannot be estimated.",
            "Remove it from the model.",
        )


def _check_times(selection: Selection, outcome: SurvivalOutcome, model: str) -> None:
    if model in LOG_TIME_MODELS and not outcome.time.all():
        raise InputError(
            f"The {model} model needs times above zero, but they are zero for "
            f"{listing(selection.samples[outcome.time == 0])}.",
            "Correct them.",
            ("Or choose ", Argument("model", "cox"), "."),
            argument="time",
        )
    if model == "fine_gray" and not (outcome.status == COMPETING).any():
        warn("There are no competing events, so Fine-Gray is a Cox model with Breslow's ties.")


def deal_folds(patients: Patients, cv: int, rng: Rng) -> Ints:
    """Each sample's fold. The signature needs folds even when `cv` is 0."""
    n = len(patients.outcome)
    if cv == 1 or cv > n // 2:
        raise InputError(
            (Argument("cv", cv), f" cannot split {n} samples into 2 or more folds of 2 or more."),
            "Choose another number of folds, or 0.",
            argument="cv",
        )
    outcome, count, seed = patients.outcome, cv or min(_DEFAULT_FOLDS, n), seeds(rng, 1)[0]
    n_strata = len(outcome.strata)
    if n_strata >= count and n < 2 * count * n_strata:
        # Matched sets stay whole, or no two samples would share both a fold and a stratum.
        return (np.random.default_rng(seed).permutation(n_strata) % count)[outcome.stratum]
    return deal(outcome, count, seed)


def keep_taxa(table: TaxonTable, rule: TaxonFilter, most: float = np.inf) -> KeptTaxa:
    """Filter the table."""
    selection = table.selection
    values, n = table.composition.values, len(selection.samples)
    prevalence, totals = table.composition.n_present / n, values.sum(axis=1)
    everywhere, constant = np.flatnonzero(prevalence == 1), np.zeros(len(prevalence), bool)
    constant[everywhere] = np.ptp(table.as_given(everywhere), axis=0) == 0
    faults = {
        FilterStatus.ALL_ZERO: prevalence == 0,
        FilterStatus.CONSTANT: constant,
        FilterStatus.LOW_PREVALENCE: prevalence < rule.min_prevalence,
        FilterStatus.LOW_ABUNDANCE: (1 / np.where(totals, totals, 1)) @ values
        < n * rule.min_abundance,
    }
    status = status_column(len(prevalence), FilterStatus.TESTED, faults)
    kept = np.flatnonzero(status == FilterStatus.TESTED)
    _check_count(len(kept), len(status), most)
    kept = kept[np.argsort(selection.features[kept].to_numpy(object))]
    given = np.ascontiguousarray(table.as_given(kept))
    refuse_empty_samples(selection, given, "the taxa that pass the filters")
    return KeptTaxa(table, kept, status, KeptReads(given, rule.zeros))


def _check_count(n_kept: int, n_features: int, most: float) -> None:
    prevalence, abundance = (Argument(f"min_{x}", bare=True) for x in ("prevalence", "abundance"))
    if n_kept < 2:
        raise InputError(
            f"Only {counted(n_kept, 'taxon', 'taxa')} of {n_features:,} varies and passes the "
            "filters, and at least 2 are needed.",
            ("Lower ", prevalence, "."),
            ("Lower ", abundance, ", if it is set."),
        )
    if n_kept > most:
        raise InputError(
            f"{n_kept:,} taxa pass the filters; the limit is {most:,}.",
            ("Raise ", prevalence, "."),
            ("Or merge taxa with ", Function("pp.agglomerate"), "."),
        )
