"""How a fit coded its covariates and strata, so that other samples can be coded alike."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats, Ints
from omistat_containers.design import (
    Design,
    Reference,
    as_factor,
    build_design,
    design_columns,
    find_level,
)
from omistat_containers.errors import InputError, listing, unknown
from omistat_containers.outcome import stratum_names
from omistat_containers.runs import Run
from omistat_methods.survbal.results import formulas
from omistat_methods.survbal.tool import variables as v

FIT_AGAIN = (
    "Fit the model again with this release, with a formula of splines, logarithms and arithmetic "
    "only."
)


def describe_coding(
    obs: pd.DataFrame, design: Design, reference: Reference, formula: str | None, strata: list[str]
) -> str:
    """What `CovariateCoding` reads. A formula's columns are kept whole: they place its knots."""
    terms = [
        asdict(term) | {"width": len(term.labels), "is_column": term.name in obs}
        for term in design.terms
    ]
    coding = {"terms": terms, "has_formula": formula is not None, "strata_columns": strata}
    if formula is None:
        return json.dumps(coding)
    training = {}
    for name in design_columns([], formula):
        own = {column: level for column, level in (reference or {}).items() if column == name}
        is_number = obs[name].infer_objects().dtype.kind in "iuf" and not own
        levels = () if is_number else build_design(obs, [name], reference=own).terms[0].levels
        values = _codes(name, as_factor(obs[name]), levels) if levels else _numbers(name, obs[name])
        training[name] = {"levels": levels, "values": values.tolist()}
    return json.dumps(coding | {"formula": formula, "training": training})


@dataclass(frozen=True)
class CovariateCoding:
    """That of a run of `tl.survbal` or `tl.score_balance`."""

    run: Run

    @cached_property
    def _stored(self) -> dict[str, Any]:
        return json.loads(self.run[v.CODING])

    @cached_property
    def is_repeatable(self) -> bool:
        """False for a formula that was not stored, or that calls unknown functions."""
        if formula := self._stored.get("formula"):
            return formulas.is_rerunnable(formula, self._stored["training"])
        return not self._stored["has_formula"]

    @property
    def strata_columns(self) -> list[str]:
        """The columns that define the strata."""
        return self._stored["strata_columns"]

    @property
    def columns(self) -> list[str]:
        """The metadata that a prediction needs."""
        training = self._stored.get("training", {})
        plain = [term["name"] for term in self._stored["terms"] if term.get("is_column", True)]
        return list(dict.fromkeys([*plain, *training, *self.strata_columns]))

    def covariates(self, obs: pd.DataFrame) -> Floats:
        """Code metadata as in the fit. Absent columns are at their mean or reference level."""
        coded, start = np.tile(self.run[v.OF_BALANCE.centre][1:], (len(obs), 1)), 0
        has_formula = self._stored["has_formula"] and self.is_repeatable
        by_formula = self._formula_columns(obs) if has_formula else None
        for term in self._stored["terms"]:
            name, levels, place = term["name"], term["levels"], slice(start, start + term["width"])
            start = place.stop
            if levels:
                codes = _codes(name, as_factor(obs[name]), levels) if name in obs else np.zeros(1)
                coded[:, place] = codes[:, None] == np.arange(1, len(levels))
            elif by_formula is not None and not term["is_column"]:
                coded[:, place] = by_formula[term["labels"]]
            elif name in obs:
                coded[:, place] = _numbers(name, obs[name])[:, None]
        return coded

    def _formula_columns(self, obs: pd.DataFrame) -> pd.DataFrame:
        formula, training, new = self._stored["formula"], {}, {}
        grouping = formulas.arguments_of("C", formula)
        given: Any
        for name, column in self._stored["training"].items():
            levels, values = column["levels"], np.array(column["values"])
            if levels:
                given = _codes(name, as_factor(obs[name]), levels) if name in obs else 0
            elif name in obs:
                given = _numbers(name, obs[name])
                if name in grouping and len(unseen := np.setdiff1d(given, values)):
                    raise unknown(f"level of {name!r}:", unseen[0].item(), np.unique(values))
            else:
                given = values.min() if name in grouping else values.mean()
            training[name], new[name] = (
                pd.Categorical.from_codes(x, levels) if levels else x
                for x in (values, np.broadcast_to(given, len(obs)))
            )
        return formulas.coded_like(formula, pd.DataFrame(training), pd.DataFrame(new, obs.index))

    def strata_of(self, obs: pd.DataFrame) -> Ints:
        """Each sample's stratum; the first one if no column of the strata is given."""
        if not (given := [column for column in self.strata_columns if column in obs]):
            return np.zeros(len(obs), np.int64)
        names = pd.Series(stratum_names(obs, given), dtype="category")
        return _codes(", ".join(self.strata_columns), names, list(self.run[v.STRATUM]))

    def profile(self, values: Mapping[str, object]) -> tuple[Floats, int]:
        """The covariates and stratum of one described person."""
        if not self.is_repeatable and values.keys() - set(self.strata_columns):
            raise InputError(
                "The model's formula cannot be run again, so a profile can only set the strata.",
                "Leave the other columns out.",
                argument="profiles",
            )
        for name in values.keys() - set(self.columns):
            raise unknown("column in the profile:", name, self.columns)
        obs = pd.DataFrame({name: [value] for name, value in values.items()}, index=["profile"])
        if obs.isna().any(axis=None):
            raise InputError(f"The profile {dict(values)} has a missing value.", "Leave it out.")
        return self.covariates(obs)[0], int(self.strata_of(obs)[0])


def _codes(name: str, factor: pd.Series, levels: Any) -> Ints:
    known = np.array([find_level(name, level, levels) for level in factor.cat.categories])
    return known[factor.cat.codes.to_numpy()]


def _numbers(name: str, column: pd.Series) -> Floats:
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    if (bad := ~np.isfinite(numbers)).any():
        raise InputError(
            f"{name!r} is a number in the model, but is {listing(column[bad])} here.",
            "Correct these values.",
            column=name,
        )
    return numbers
