"""Decide which test to report, when the data cannot say what the hidden factors are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.errors import warn
from omistat_methods.famt.linear_model import Test
from omistat_methods.famt.robust import RobustFit


@dataclass(frozen=True)
class Reported:
    """The test that a run reports, with the 95% limits of its effects."""

    name: str
    test: Test
    lower: Floats
    upper: Floats

    @classmethod
    def plain(cls, name: str, test: Test) -> Self:
        """One test, with its own limits."""
        return cls(name, test, test.effect - test.margin, test.effect + test.margin)


def choose_test(fit: RobustFit, overlap: str | None) -> Reported:
    """The test for the user's reading of the factors, or else one that is valid under either."""
    if overlap == "biology" and fit.ambiguous:
        return Reported.plain("raw", fit.raw)
    adjusted = Reported.plain("factor_adjusted", fit.adjusted)
    if fit.inflation > 1 and overlap != "biology":
        warn(
            "A hidden factor too weak to remove overlaps the tested variable, and inflates the "
            f"test statistics {fit.inflation:.2f}-fold. "
            + (
                "They were not rescaled, so expect more false discoveries than stated."
                if overlap
                else 'They were rescaled; if it is part of the effect, pass overlap="biology".'
            )
        )
        if overlap is None:
            adjusted = Reported.plain("rescaled", fit.adjusted.deflated(fit.inflation))
    if overlap or not fit.ambiguous:
        return adjusted
    warn(
        "The hidden factors overlap the tested variable, so only features that are significant "
        "both with and without them are reported. See om.get.summary for how to choose overlap=."
    )
    return _weaker(fit, Reported.plain("raw", fit.raw), adjusted)


def _weaker(fit: RobustFit, first: Reported, second: Reported) -> Reported:
    """Each feature's larger p-value, or 1 if the effects are opposed, and limits covering both."""
    one, other = first.test, second.test
    weaker = one.pvalue > other.pvalue
    test = Test(
        np.where(weaker, one.statistic, other.statistic) * fit.agree,
        np.where(fit.agree, np.maximum(one.pvalue, other.pvalue), 1),
        np.where(weaker[:, None], one.effect, other.effect),
        np.where(weaker[:, None], one.margin, other.margin),
        np.nan,
    )
    limits = np.minimum(first.lower, second.lower), np.maximum(first.upper, second.upper)
    return Reported("both", test, *limits)
