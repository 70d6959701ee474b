"""The arguments of SurvBal and MiRKAT-S, in groups that check themselves."""

from dataclasses import dataclass

from omistat_containers.design import Reference, design_columns
from omistat_containers.errors import InputError, check_number, listing, warn
from omistat_containers.messages import Argument
from omistat_containers.selection import Columns, as_columns
from omistat_methods.common.shuffling import MOST_REPLICATES
from omistat_methods.preprocessing.zeros import Zeros
from omistat_methods.survbal.hazards.regression import HAZARD_MODELS, Model

DEFAULT_FDR = 0.1  # survival studies have few events, and at 0.05 would seldom name a taxon


@dataclass(frozen=True)
class SurvivalModel:
    """The outcome, and what it is modelled on besides the taxa."""

    time: str
    event: str
    event_value: str | int | None
    censor_value: str | int | None
    model: Model
    adjust: Columns
    reference: Reference
    formula: str | None
    strata: Columns
    entry: str | None

    def __post_init__(self) -> None:
        if as_columns(self.strata) and self.model not in HAZARD_MODELS:
            raise InputError(
                f"The {self.model} model cannot have strata.",
                ("Give these columns to ", Argument("adjust"), " instead."),
                ("Or choose ", Argument("model", "cox"), "."),
                argument="strata",
            )
        if self.entry is not None and self.model != "cox":
            raise InputError(
                f"The {self.model} model cannot have delayed entry.",
                ("Choose ", Argument("model", "cox"), "."),
                argument="entry",
            )
        if reused := {self.time, self.event} & {*self._adjusted}:
            raise InputError(
                f"{listing(reused)} is the outcome, so it cannot also be adjusted for.",
                "Leave it out of the covariates and strata.",
            )

    @property
    def _adjusted(self) -> list[str]:
        return [*as_columns(self.strata), *design_columns(as_columns(self.adjust), self.formula)]

    @property
    def columns(self) -> list[str]:
        """All the metadata that it needs."""
        names = [self.time, self.event, *as_columns(self.entry), *self._adjusted]
        return list(dict.fromkeys(names))


@dataclass(frozen=True)
class TaxonFilter:
    """Which taxa to keep, and what to make of their zeros."""

    min_prevalence: float
    min_abundance: float
    zeros: Zeros

    def __post_init__(self) -> None:
        check_number("min_prevalence", self.min_prevalence, 0, 1)
        check_number("min_abundance", self.min_abundance, 0, 1)


@dataclass(frozen=True)
class Inference:
    """How the signature and the balance are judged."""

    fdr: float
    alpha: float
    adjust_depth: bool
    n_permutations: int
    cv: int
    n_subsamples: int

    def __post_init__(self) -> None:
        check_number("fdr", self.fdr, 0, 1, exclusive=True)
        check_number("alpha", self.alpha, 0, 1, exclusive=True)
        check_number("n_permutations", self.n_permutations, 0, MOST_REPLICATES, whole=True)
        check_number("n_subsamples", self.n_subsamples, 0, MOST_REPLICATES, whole=True)
        check_number("cv", self.cv, 0, whole=True)
        if not self.has_signature and (self.fdr != DEFAULT_FDR or not self.adjust_depth):
            name = "fdr" if self.adjust_depth else "adjust_depth"
            raise InputError(
                (Argument(name, bare=True), " has no effect without permutations or folds."),
                "Leave it out.",
                ("Or fit the signature, with ", Argument("cv", 5), "."),
                argument=name,
            )
        if 0 < self.n_permutations < 1 / self.alpha - 1:
            warn(
                f"With {self.n_permutations} permutations the p-value cannot reach {self.alpha}.",
                ("Raise ", Argument("n_permutations", bare=True), "."),
            )

    @property
    def has_signature(self) -> bool:
        """Without a test or folds, only the authors' search is wanted."""
        return bool(self.n_permutations or self.cv)
