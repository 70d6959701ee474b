"""Build a time-to-event outcome from metadata columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.design import as_factor, find_level
from omistat_containers.errors import InputError, listing
from omistat_containers.messages import Argument

CENSORED, EVENT, COMPETING = 0, 1, 2

_NO, _YES = ("0", "0.0", "false"), ("1", "1.0", "true")
_CENSORING_NAMES = (*_NO, "censored", "censor")
_LEAVE_OUT = "Or leave these samples out with ", Argument("mask_obs"), "."


@dataclass(frozen=True)
class SurvivalOutcome:
    """Each sample is at risk after `entry` and up to `time`, within its stratum."""

    time: Floats
    status: Ints
    """CENSORED, EVENT or COMPETING."""
    entry: Floats
    """Minus infinity for samples followed from the start."""
    stratum: Ints
    strata: tuple[str, ...] = ("",)

    def __len__(self) -> int:
        return len(self.time)

    @property
    def event(self) -> Bools:
        """Whether follow-up ended in the event of interest."""
        return self.status == EVENT

    def take(self, samples: Array) -> Self:
        """Narrow or reorder the samples, by position or mask."""
        columns: list[Array] = [self.time, self.status, self.entry, self.stratum]
        time, status, entry, stratum = (column[samples] for column in columns)
        return type(self)(time, status, entry, stratum, self.strata)


def build_outcome(
    obs: pd.DataFrame,
    time: str,
    event: str,
    *,
    event_value: object = None,
    censor_value: object = None,
    entry: str | None = None,
    strata: list[str] | None = None,
    competing: bool = False,
) -> SurvivalOutcome:
    """Read an outcome from columns without gaps. `competing` demands that causes be told apart."""
    if time == event:
        raise InputError(
            f"The time and the event are both {time!r}.",
            "Name a column for each.",
            argument="event",
        )
    times = _times(obs[time])
    status = _status(obs[event], event_value, censor_value, competing)
    if not (status == EVENT).any():
        raise InputError(
            f"Column {event!r} has no events in the samples used: all are censored.",
            ("Check the column and ", Argument("event_value"), "."),
            column=event,
        )
    if np.ptp(times) == 0:
        raise InputError(
            f"Column {time!r} is constant.", "Name the column of follow-up times.", column=time
        )
    entries = np.full(len(obs), -np.inf) if entry is None else _times(obs[entry])
    if (late := entries >= times).any():
        raise InputError(
            f"Column {entry!r} is not before {time!r} for {listing(obs.index[late])}, so they "
            "were never at risk.",
            "Correct the times.",
            _LEAVE_OUT,
            column=entry,
        )
    if not strata:
        return SurvivalOutcome(times, status, entries, np.zeros(len(obs), np.int64))
    codes, names = pd.factorize(stratum_names(obs, strata), sort=True)
    if len(names) > len(obs) / 2:
        raise InputError(
            f"The strata of {listing(strata)} have nearly a level per sample ({listing(names)}).",
            "Choose columns that group the samples.",
            argument="strata",
        )
    return SurvivalOutcome(times, status, entries, codes.astype(np.int64), tuple(names))


def stratum_names(obs: pd.DataFrame, columns: list[str]) -> Array:
    """Each sample's combination of levels, as text."""
    levels = zip(*(as_factor(obs[column]) for column in columns), strict=True)
    return np.array([", ".join(combination) for combination in levels], object)


def _times(values: pd.Series) -> Floats:
    name = str(values.name)
    if values.dtype.kind in "mMb":
        raise InputError(
            f"Column {name!r} holds dates, durations or booleans.",
            "Give the follow-up time as a number, such as days.",
            column=name,
        )
    plain = values if values.dtype.kind in "iuf" else values.astype(object)
    times = pd.to_numeric(plain, errors="coerce").to_numpy(float)
    if (bad := ~np.isfinite(times)).any():
        raise InputError(
            f"Column {name!r} must hold times as finite numbers, but has "
            f"{listing(values[bad].unique())} for {listing(values.index[bad])}.",
            "Correct them.",
            column=name,
        )
    if (negative := times < 0).any():
        raise InputError(
            f"Column {name!r} has negative times, for {listing(values.index[negative])}.",
            "Correct them.",
            _LEAVE_OUT,
            column=name,
        )
    return times


def _status(values: pd.Series, event_value: object, censor_value: object, competing: bool) -> Ints:
    name, factor = str(values.name), as_factor(values)
    levels = list(factor.cat.categories)
    words = [level.strip().lower() for level in levels]
    is_binary = set(words) <= {*_NO, *_YES}
    if event_value is None and not is_binary:
        raise InputError(
            f"Column {name!r} is not 0/1 or True/False: its values are {listing(levels, 10)}.",
            ("Say which one is the event with ", Argument("event_value"), "."),
            argument="event_value",
        )
    wanted = "1" if event_value is None else str(event_value).lower()
    if is_binary and wanted in (*_NO, *_YES):
        is_event = np.isin(words, _YES if wanted in _YES else _NO)
    else:
        is_event = np.arange(len(levels)) == find_level(name, event_value, levels)

    if censor_value is None:
        is_censored = np.isin(words, _CENSORING_NAMES) & ~is_event
    elif str(censor_value) == "0" and "0" not in levels:  # nobody is censored
        is_censored = np.zeros(len(levels), bool)
    else:
        is_censored = np.arange(len(levels)) == find_level(name, censor_value, levels)
    if (is_event & is_censored).any():
        raise InputError(
            (Argument("censor_value", censor_value), " is the event."),
            "Name another value.",
            argument="censor_value",
        )
    if censor_value is None and not is_censored.any():
        if competing:
            raise InputError(
                f"Column {name!r} does not show which causes compete: {listing(levels, 10)}.",
                ("Name the one that means censored, or 0, with ", Argument("censor_value"), "."),
                argument="censor_value",
            )
        is_censored = ~is_event
    by_level = np.select([is_event, is_censored], [EVENT, CENSORED], COMPETING)
    return by_level[factor.cat.codes.to_numpy()].astype(np.int64)
