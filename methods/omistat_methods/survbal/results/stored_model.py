"""Write a fitted model and its outcome as a run's variables, and read them back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError
from omistat_containers.messages import Argument
from omistat_containers.outcome import COMPETING, SurvivalOutcome
from omistat_containers.runs import Run, Variable
from omistat_methods.preprocessing.zeros import ZeroPrior
from omistat_methods.survbal.hazards.curves import Predictor
from omistat_methods.survbal.hazards.regression import HAZARD_MODELS
from omistat_methods.survbal.tool import variables as v

Score = Literal["signature", "balance"] | None


def _predictor_fields(of: v.ScoreVariables) -> dict[str, Variable[Any]]:
    return {
        "model": v.MODEL,
        "centre": of.centre,
        "coefs": of.coefs,
        "covariances": of.covariances,
        "baseline_time": v.BASELINE_TIME,
        "baseline_stratum": v.BASELINE_STRATUM,
        "baseline": of.baseline,
        "follow_up": v.LAST_TIME,
    }


def model_variables(
    of: v.ScoreVariables, predictor: Predictor, prior: ZeroPrior | None = None
) -> dict[Variable[Any], Any]:
    """What `StoredModel` reads."""
    stored = {var: getattr(predictor, name) for name, var in _predictor_fields(of).items()}
    if prior is not None:
        stored |= {of.taxon_total: prior.totals, of.taxon_smallest: prior.smallest}
    return stored


def outcome_variables(outcome: SurvivalOutcome) -> dict[Variable[Any], Any]:
    """What `stored_outcome` reads, and the counts of events."""
    return {
        **({v.ENTRY: outcome.entry} if np.isfinite(outcome.entry).any() else {}),
        v.TIME: outcome.time,
        v.EVENT: outcome.status,
        v.N_EVENTS: outcome.event.sum(),
        v.N_COMPETING: np.sum(outcome.status == COMPETING),
    }


def stored_outcome(run: Run) -> SurvivalOutcome:
    """The outcome of every sample that the container has now; unused ones have a NaN time."""
    time = run[v.TIME]
    entry = run[v.ENTRY] if v.ENTRY in run else np.full(len(time), -np.inf)
    return SurvivalOutcome(time, run[v.EVENT], entry, np.zeros(len(time), np.int64))


def has_signature(run: Run) -> bool:
    """False for the authors' search alone, and for runs of schema 1."""
    return v.RISK_SCORE in run


@dataclass(frozen=True)
class StoredModel:
    """The model of one score in a run of `tl.survbal` or `tl.score_balance`."""

    run: Run
    of: v.ScoreVariables

    @classmethod
    def chosen(cls, run: Run, score: Score = None) -> Self:
        """By default the signature's, if the run has one."""
        if score == "signature" and not has_signature(run):
            raise InputError(
                f"The run {run.key!r} has no signature.",
                ("Run SurvBal again with ", Argument("cv", 5, of="tl.survbal"), "."),
                argument="score",
            )
        return cls(
            run, v.OF_SIGNATURE if score != "balance" and has_signature(run) else v.OF_BALANCE
        )

    @property
    def is_signature(self) -> bool:
        """Otherwise it is the balance's."""
        return self.of is v.OF_SIGNATURE

    @cached_property
    def predictor(self) -> Predictor:
        """The fit."""
        return Predictor(
            **{name: self.run[var] for name, var in _predictor_fields(self.of).items()}
        )

    @property
    def prior(self) -> ZeroPrior:
        """The training data's, for replacing zeros."""
        return ZeroPrior(self.run[self.of.taxon_total], self.run[self.of.taxon_smallest])

    @property
    def values(self) -> Floats:
        """The samples' scores."""
        return self.run[self.of.values]

    @property
    def risk_direction(self) -> float:
        """1 if a higher score means earlier events, and −1 if later ones."""
        if self.is_signature:
            return 1.0
        on_hazard = self.predictor.model in HAZARD_MODELS
        return float(np.sign(self.predictor.coefs[0, 0])) * (1 if on_hazard else -1)
