"""Write a fitted model and its outcome as a run's variables, and read them back."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats, Ints
from omistat_containers.design import Design, as_factor, find_level
from omistat_containers.errors import InputError, check_choice, listing
from omistat_containers.outcome import COMPETING, Outcome, stratum_names
from omistat_containers.runs import SAMPLE, Run
from omistat_methods.survbal.curves import Predictor
from omistat_methods.survbal.regression import HAZARD_MODELS

_PREDICTOR_DIMS = {
    "centre": ("profile",),
    "coefs": ("cause", "term"),
    "covariances": ("cause", "term", "other_term"),
    "baseline_time": ("baseline_step",),
    "baseline_stratum": ("baseline_step",),
    "baseline": ("baseline_step", "cause", "baseline_sum"),
    "follow_up": ("stratum",),
}


def model_variables(
    predictor: Predictor, design: Design, strata: tuple[str, ...], params: Mapping[str, Any]
) -> dict[str, Any]:
    """What `StoredModel` reads. `params` holds `has_formula` and `strata_columns`."""
    terms = ["balance", *design.labels, "intercept", "log(scale)"][: predictor.coefs.shape[1]]
    coding = [
        {"name": term.name, "levels": term.levels, "width": len(term.labels)}
        for term in design.terms
    ]
    return {
        "model": predictor.model,
        "coding": json.dumps({"terms": coding, **params}),
        "term": ("term", terms),
        "stratum": ("stratum", list(strata)),
        **{name: (dims, getattr(predictor, name)) for name, dims in _PREDICTOR_DIMS.items()},
    }


def outcome_variables(outcome: Outcome) -> dict[str, Any]:
    """What `stored_outcome` reads, and the counts of events."""
    late = {"entry": (SAMPLE, outcome.entry)} if np.isfinite(outcome.entry).any() else {}
    return late | {
        "time": (SAMPLE, outcome.time),
        "event": (SAMPLE, outcome.status),
        "n_events": outcome.event.sum(),
        "n_competing": np.sum(outcome.status == COMPETING),
    }


def stored_outcome(run: Run) -> Outcome:
    """The outcome of every sample that the container has now; unused ones have a NaN time."""
    time = run["time"]
    entry = run["entry"] if "entry" in run else np.full(len(time), -np.inf)
    return Outcome(time, run["event"], entry, np.zeros(len(time), np.int64))


@dataclass(frozen=True)
class StoredModel:
    """The model in a run of `tl.survbal` or `tl.score_balance`."""

    run: Run

    @cached_property
    def predictor(self) -> Predictor:
        """The fit."""
        return Predictor(self.run["model"], **{name: self.run[name] for name in _PREDICTOR_DIMS})

    @cached_property
    def _coding(self) -> dict[str, Any]:
        return json.loads(self.run["coding"])

    @property
    def has_formula(self) -> bool:
        """Whether some covariates came from a formula, which is never run again."""
        return self._coding["has_formula"]

    @property
    def strata_columns(self) -> list[str]:
        """The columns that define the strata."""
        return self._coding["strata_columns"]

    @property
    def columns(self) -> list[str]:
        """The metadata that a prediction needs."""
        return [*(term["name"] for term in self._coding["terms"]), *self.strata_columns]

    @property
    def risk_direction(self) -> float:
        """1 if a higher balance means earlier events, else −1."""
        on_hazard = self.predictor.model in HAZARD_MODELS
        return float(np.sign(self.predictor.coefs[0, 0])) * (1 if on_hazard else -1)

    def variables(self) -> dict[str, Any]:
        """The model again, to store with other samples."""
        names = ["model", "coding", "term", "stratum", *_PREDICTOR_DIMS]
        return {
            name: (tuple(self.run.layout[name]["dims"]), np.array(self.run[name])) for name in names
        }

    def covariates(self, obs: pd.DataFrame) -> Floats:
        """Code metadata as in the fit. Absent columns are at their mean or reference level."""
        coded, start = np.tile(self.predictor.centre[1:], (len(obs), 1)), 0
        for term in self._coding["terms"]:
            name, levels, place = term["name"], term["levels"], slice(start, start + term["width"])
            start = place.stop
            if levels:
                codes = _codes(name, as_factor(obs[name]), levels) if name in obs else np.zeros(1)
                coded[:, place] = codes[:, None] == np.arange(1, len(levels))
            elif name in obs:
                numbers = pd.to_numeric(obs[name].astype(object), errors="coerce").to_numpy(float)
                if (bad := ~np.isfinite(numbers)).any():
                    raise InputError(
                        f"{name!r} is a number in the model, but is {listing(obs[name][bad])} here."
                    )
                coded[:, place] = numbers[:, None]
        return coded

    def strata_of(self, obs: pd.DataFrame) -> Ints:
        """Each sample's stratum; the first one if no column of the strata is given."""
        if not (given := [column for column in self.strata_columns if column in obs]):
            return np.zeros(len(obs), np.int64)
        names = pd.Series(stratum_names(obs, given), dtype="category")
        return _codes(", ".join(self.strata_columns), names, list(self.run["stratum"]))

    def profile(self, values: Mapping[str, object]) -> tuple[Floats, int]:
        """The covariates and stratum of one described person."""
        if self.has_formula and values.keys() - set(self.strata_columns):
            raise InputError("With a formula, a profile can only set the strata.")
        for name in values:
            check_choice("column in the profile:", name, self.columns)
        obs = pd.DataFrame({name: [value] for name, value in values.items()}, index=[0])
        if obs.isna().any(axis=None):
            raise InputError(f"The profile {dict(values)} has a missing value. Leave it out.")
        return self.covariates(obs)[0], int(self.strata_of(obs)[0])


def _codes(name: str, factor: pd.Series, levels: list[str]) -> Ints:
    known = np.array([find_level(name, level, levels) for level in factor.cat.categories])
    return known[factor.cat.codes.to_numpy()]
