"""The options of `tl.famt`, which check themselves."""

from dataclasses import dataclass

from omistat_containers.errors import InputError, check_number
from omistat_containers.messages import Argument
from omistat_containers.selection import Mask
from omistat_methods.preprocessing.scale import ScaleName

_MOST_CANDIDATES = 100


@dataclass(frozen=True, kw_only=True)
class FamtOptions:
    """How features are tested, as the arguments of the same names say."""

    n_factors: int | None
    overlap: str | None
    control_genes: Mask
    min_effect: float
    fdr: float
    pi0: float | None
    pi0_method: str
    max_factors: int
    tolerance: float
    criterion_genes: Mask

    def __post_init__(self) -> None:
        check_number("fdr", self.fdr, 0, 1, exclusive=True)
        check_number("pi0", 1 if self.pi0 is None else self.pi0, 0.001, 1)
        check_number("n_factors", self.n_factors or 0, 0, whole=True)
        check_number("min_effect", self.min_effect, 0)
        check_number("max_factors", self.max_factors, 1, _MOST_CANDIDATES, whole=True)
        check_number("tolerance", self.tolerance, 0, exclusive=True)
        if self.overlap == "biology" and self.control_genes is not None:
            raise InputError(
                "Control genes settle how the factors are read, so it cannot be chosen too.",
                ("Leave out ", Argument("overlap", "biology"), "."),
                ("Leave out ", Argument("control_genes", bare=True), "."),
                argument="overlap",
            )


def named_scale(scale: ScaleName | None, counts: bool | None) -> ScaleName | None:
    """The scale that the user asked for, by its name or by the shorthand."""
    if counts is None:
        return scale
    if scale is not None and (scale == "counts") != counts:
        raise InputError(
            (Argument("counts", counts), " contradicts ", Argument("scale", scale), "."),
            "Give one of them.",
            argument="counts",
        )
    return scale or ("counts" if counts else "as_is")


def refuse_with_cohort(**given: object) -> None:
    """Refuse the arguments that a pooled run would not use, if they are set."""
    for name in filter(given.get, given):
        raise InputError(
            (Argument(name, bare=True), " cannot be used when cohorts are pooled."),
            "Leave it out, or analyse one cohort at a time.",
            argument=name,
        )
