"""Decide which test to report, when the data cannot say what the hidden factors are."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np
import scipy

from omistat_containers.arrays import Bools, Floats
from omistat_containers.errors import warn
from omistat_containers.messages import Argument
from omistat_methods.common.multiple_testing import adjust_pvalues
from omistat_methods.famt.model.f_test import FTest
from omistat_methods.famt.testing.diagnostics import MIRRORED, chi_squared
from omistat_methods.famt.testing.robust import RobustFit

_FROM_EFFECTS = 1.25  # the inflation that a tenth of features with weak true effects can cause
_BROAD = 2  # an inflation beyond what a factor too weak to find can cause
_BROAD_WITHOUT_FACTORS = 3  # real effects align with leftover structure, but here there is little
_EVIDENT, CLEAR, _CERTAIN = 0.05, 0.01, 1e-6  # levels of evidence, as p-values


class Reading(StrEnum):
    """The tests that a run may report."""

    RAW = "raw"
    ADJUSTED = "factor_adjusted"
    RESCALED = "rescaled"
    CONFIRMED = "confirmed"
    BOTH = "both"
    """The larger of the two p-values, in runs of schema 1."""


@dataclass(frozen=True)
class Reported:
    """The test that a run reports, with the 95% limits of its effects."""

    reading: Reading
    test: FTest
    limits: tuple[Floats, Floats]

    @classmethod
    def plain(cls, reading: Reading, test: FTest) -> Self:
        """One test, with its own limits."""
        return cls(reading, test, test.limits())


def is_confounded(fit: RobustFit) -> bool:
    """Whether the adjusted statistics are inflated by something other than true effects."""
    overlap, most = fit.overlap, _BROAD if fit.n_factors else _BROAD_WITHOUT_FACTORS
    associated = overlap.association_pvalue < _EVIDENT and overlap.inflation > _FROM_EFFECTS
    evident = associated or overlap.alignment_pvalue < _EVIDENT
    return overlap.alignment_pvalue < _CERTAIN or (1 < overlap.inflation <= most and evident)


def is_ambiguous(fit: RobustFit) -> bool:
    """Whether the data leave it open if the factors are confounders or part of the effect."""
    broad = fit.overlap.inflation > _BROAD and fit.overlap.association_pvalue < _EVIDENT
    mirrored = fit.overlap.inflation <= _BROAD and fit.discovery_r2 > MIRRORED
    return fit.n_factors > 0 and (broad or mirrored or is_confounded(fit))


def choose_test(fit: RobustFit, overlap: str | None, fdr: float) -> Reported:
    """The test for the user's reading of the factors, or else one that holds under either."""
    inflation, confounded = fit.overlap.inflation, is_confounded(fit)
    if overlap == "confounding":
        if confounded:
            warn(
                "A hidden factor that could not be removed overlaps the tested variable, and "
                f"inflates the test statistics {inflation:.2f}-fold. They were not rescaled, so "
                "expect more false discoveries than stated."
            )
        return Reported.plain(Reading.ADJUSTED, fit.adjusted)
    doubtful = confounded or is_ambiguous(fit)
    if overlap == "biology" and (doubtful or fit.overlap.association_pvalue < CLEAR):
        return Reported.plain(Reading.RAW, fit.raw)
    if overlap == "biology" or not doubtful:
        if inflation > _BROAD:  # most features change, so the factors' values cannot be told
            return Reported.plain(Reading.RAW, fit.raw)
        return Reported.plain(Reading.ADJUSTED, fit.adjusted)

    test = _deflated(fit.adjusted, inflation, fit.n_tested) if confounded else fit.adjusted
    as_biology = "If that is part of the effect, choose ", Argument("overlap", "biology"), "."
    if not fit.n_factors:
        warn(
            "A hidden factor too weak to remove overlaps the tested variable. The test statistics "
            f"were divided by {inflation:.2f}, its inflation of them.",
            as_biology,
        )
        return Reported(Reading.RESCALED, test, test.limits())
    warn(
        "The hidden factors overlap the tested variable, so only differences that they cannot "
        "explain are called significant.",
        as_biology,
    )
    agreement = test.effect * fit.raw.effect / fit.raw.se**2
    pairs = zip(test.effect_pvalue.T, fit.raw.effect_pvalue.T, agreement.T > 0, strict=True)
    confirmed = replace(
        test,
        pvalue=_confirmed(test.pvalue, fit.raw.pvalue, np.nansum(agreement, axis=1) > 0, fdr),
        effect_pvalue=np.column_stack([_confirmed(*pair, fdr) for pair in pairs]),
    )
    (low, high), (raw_low, raw_high) = test.limits(), fit.raw.limits()
    limits = np.minimum(low, raw_low), np.maximum(high, raw_high)
    if fit.rival is not None:  # either may be the true one, so a discovery must pass both
        confirmed = replace(
            confirmed,
            pvalue=_larger(confirmed.pvalue, fit.rival.pvalue),
            effect_pvalue=_larger(confirmed.effect_pvalue, fit.rival.effect_pvalue),
        )
        low, high = fit.rival.limits()
        limits = np.where(low < limits[0], low, limits[0]), _larger(limits[1], high)
    return Reported(Reading.CONFIRMED, confirmed, limits)


def _larger(values: Floats, others: Floats) -> Floats:
    """The maximum, with NaN just where `values` has it."""
    return np.where(others > values, others, values)


def _deflated(test: FTest, inflation: float, d: int) -> FTest:
    """The test with its χ² statistics divided by `inflation`."""
    return replace(
        test,
        statistic=test.statistic / inflation,
        se=test.se * np.sqrt(inflation),
        pvalue=scipy.special.chdtrc(d, chi_squared(test.pvalue, d) / inflation),
        effect_pvalue=scipy.special.chdtrc(1, chi_squared(test.effect_pvalue, 1) / inflation),
    )


def _confirmed(pvalues: Floats, raw: Floats, agree: Bools, fdr: float) -> Floats:
    """P-values whose discoveries also pass the raw test, one-sided and corrected among them."""
    known = ~np.isnan(pvalues)
    share = max(int(np.sum(adjust_pvalues(pvalues) <= fdr)), 1) / max(int(known.sum()), 1)
    return np.where(agree | ~known, np.maximum(pvalues, raw / 2 * share), 1)
