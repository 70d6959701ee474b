"""CAFT's arguments, as `tl.caft` documents them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.design import Reference
from omistat_containers.errors import InputError, check_number, counted
from omistat_containers.hypothesis import Contrast
from omistat_containers.messages import Argument
from omistat_methods.caft.gehan.score_test import Score
from omistat_methods.common.multiple_testing import Correction
from omistat_methods.common.public import Mode, only_in
from omistat_methods.common.tasks import Rng


@dataclass(frozen=True)
class CaftModel:
    """What is fitted, whatever is tested."""

    variables: list[str]
    reference: Reference
    formula: str | None
    library_size: str | None
    min_prevalence: float
    regularize: bool
    mode: Mode

    def __post_init__(self) -> None:
        check_number("min_prevalence", self.min_prevalence, 0, 1)


@dataclass(frozen=True)
class CaftQuestion:
    """What is tested, and how discoveries are called."""

    test: list[str]
    contrast: Contrast
    null: float | Sequence[float] | None
    subject: str | None
    fdr: float
    correction: Correction

    def __post_init__(self) -> None:
        check_number("fdr", self.fdr, 0, 1, exclusive=True)

    def null_values(self, n_rows: int) -> Floats | None:
        """The null value of each row of Γ, if one was given."""
        if self.null is None:
            return None
        values = np.ravel(self.null).astype(float)
        if len(values) not in (1, n_rows) or not np.isfinite(values).all():
            need = f" must be {counted(n_rows, 'finite number')}, not {self.null!r}."
            raise InputError((Argument("null", bare=True), need), argument="null")
        return np.resize(values, n_rows)


@dataclass(frozen=True)
class PublishedOptions:
    """The choices within the authors' test."""

    score: Score
    intervals: bool
    n_boot: int
    keep_replicates: bool
    residuals: bool
    rng: Rng

    def check(self, mode: Mode, question: CaftQuestion) -> None:
        """Refuse what the mode would ignore, and what does not suit the question."""
        _check_mode(
            mode=mode,
            score=self.score,
            n_boot=self.n_boot,
            keep_replicates=self.keep_replicates,
            residuals=self.residuals,
        )
        if self.n_boot != 0:
            check_number("n_boot", self.n_boot, 2, 10_000_000, whole=True)
        if question.subject is not None and (self.n_boot or self.score != "rank"):
            raise InputError(
                "The bootstrap and the other scores assume independent samples.",
                (
                    "With subjects, use ",
                    Argument("score", "rank"),
                    " and ",
                    Argument("n_boot", 0),
                    ".",
                ),
                argument="subject",
            )


@only_in("published", ["score", "n_boot", "keep_replicates", "residuals"])
def _check_mode(
    *,
    mode: Mode,
    score: Score = "rank",
    n_boot: int = 0,
    keep_replicates: bool = False,
    residuals: bool = False,
) -> None:
    """The decorator's check, here because `caft_test` has its mode from the fit."""
