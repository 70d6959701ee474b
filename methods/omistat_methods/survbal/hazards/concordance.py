"""Harrell's C-index."""

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_containers.outcome import COMPETING, SurvivalOutcome
from omistat_methods.common.tasks import spans

_TIE = 1e-9  # in standard deviations: equal scores can differ by rounding
_PAIRS_AT_ONCE = 2**16


def concordance(model: str, outcome: SurvivalOutcome, risk: Floats, fold: Ints | int = 0) -> float:
    """Over the pairs that share a stratum and a fold; NaN without any.

    Under Fine-Gray a competing event never ends the time at risk (Wolbers et al. 2009).
    """
    stays = (outcome.status == COMPETING) & (model == "fine_gray")
    time, event = np.where(stays, np.inf, outcome.time), outcome.event
    risk, group = risk / (np.nanstd(risk) or 1), outcome.stratum + fold * len(outcome.strata)
    order = np.lexsort((~event, time, group))
    agreeing = pairs = 0.0
    for members in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        failing = np.flatnonzero(event[members])
        for block in spans(len(failing), _PAIRS_AT_ONCE // len(members)):
            i, j = members[failing[block], None], members[failing[block.start] :]
            outlives = (time[j] > time[i]) | ((time[j] == time[i]) & ~event[j])
            comparable, gap = outlives & (outcome.entry[j] < time[i]), risk[i] - risk[j]
            pairs += np.count_nonzero(comparable)
            agreeing += sum(np.count_nonzero(comparable & (gap > x)) for x in (_TIE, -_TIE)) / 2
    return agreeing / pairs if pairs else np.nan
