"""The likelihood of a pair's data under each rival explanation.

If a causes b, every witness of a moves b in one proportion, the *slope*: its t statistics (x, y)
for the two lie on a line. The residual correlation r then equals that slope. Each explanation says
which witnesses lie on the line, and what r should be.
"""

import math

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.common.kernels import kernel

INDEPENDENT, WEAK_HIDDEN, STRONG_HIDDEN = range(3)
CAUSE, CONFOUNDED_CAUSE, NOISY_CAUSE, PROXY, SHARED = range(3, 8)
REVERSE = 5
"""The last five have a direction. Adding this gives their row for second → first."""
EXPLANATION = np.r_[0:8, 3:8]
"""Of each row of a likelihood."""

_MISFIT = 0.02  # proportions hold only to 2%, however many samples there are
_N_SLOPES = 50
_SLOPES = (np.arange(_N_SLOPES) + 0.5) * 2 * _MISFIT - 1
_SLOPE_PRIOR = np.exp(-0.5 * (_SLOPES / 0.35) ** 2)  # strong effects are rarer than weak ones
_SLOPE_PRIOR /= _SLOPE_PRIOR.sum()
_CONFOUNDING = 0.25  # the spread that a hidden cause adds to a linked pair's correlation
_PROXY_REACH = 0.5  # of the slope; a proxy with a larger r cannot be told from the cause
_SHARED_WITNESSES = 0.5  # the share of a's witnesses that act through a shared cause
_NO_LINK_SPREADS = np.array([0.0, 0.1, 0.3])  # of r: no, weak and strong hidden causes


def weigh_explanations(
    r: Floats, freedom: Floats, starts: Ints, t: Floats, odds: Floats, cis: Bools
) -> Floats:
    """Explanations × pairs, relative to each pair's best.

    `starts` bounds each pair's witnesses. These have, for the first and the second feature, `t`
    statistics and `cis` marks. Their `odds` are of being no ancestor of the first, of the second,
    and of acting on both by themselves.
    """
    likelihood = np.zeros((len(r), len(EXPLANATION)))
    _weigh(r, freedom, starts, t, odds, cis, likelihood, np.empty((7, _N_SLOPES)))
    return (likelihood / np.maximum(likelihood.max(axis=1, keepdims=True), 1e-300)).T


@kernel(reorder_sums=True)
def _weigh(
    correlations: Floats,
    freedom: Floats,
    starts: Ints,
    t: Floats,
    odds: Floats,
    cis: Bools,
    likelihood: Floats,
    scratch: Floats,
) -> None:
    equal, near, smaller, much_smaller = scratch[0], scratch[1], scratch[2], scratch[3]
    every, all_but_cis, some = scratch[4], scratch[5], scratch[6]
    for pair in range(len(correlations)):
        r, out = correlations[pair], likelihood[pair]
        for row in range(CAUSE):
            out[row] = _normal(r, math.sqrt(_NO_LINK_SPREADS[row] ** 2 + 1 / freedom[pair]))
        # The density of r, for each slope: at it, near it, or uniform between 0 and some of it.
        sd = max((1 - r * r) / math.sqrt(freedom[pair]), _MISFIT)
        wide, unit = math.sqrt(sd**2 + _CONFOUNDING**2), 1 / (sd * math.sqrt(2))
        above_zero = math.erf(r * unit)
        for s in range(_N_SLOPES):
            equal[s], near[s] = _normal(r - _SLOPES[s], sd), _normal(r - _SLOPES[s], wide)
        for s in range(_N_SLOPES):
            slope, reach = _SLOPES[s], _PROXY_REACH * _SLOPES[s]
            smaller[s] = (math.erf((slope - r) * unit) + above_zero) / (2 * slope)
            much_smaller[s] = (math.erf((reach - r) * unit) + above_zero) / (2 * reach)
        for source in range(2):
            # The witnesses' densities, relative to no link.
            for s in range(_N_SLOPES):
                every[s] = all_but_cis[s] = some[s] = _SLOPE_PRIOR[s]
            for w in range(starts[pair], starts[pair + 1]):
                x, y = t[w, source], t[w, 1 - source]
                only_source = _on_line(x, y, r, 0.0)
                # A descendant mimics the slope r, and a witness that acts on both lies anywhere.
                stray = odds[w, source] * _on_line(x, y, r, r)
                stray += odds[w, 1 - source] * _on_line(y, x, r, r)
                stray += odds[w, 2] * math.sqrt(2 / math.pi / (x * x + y * y))
                weight = 1 / (only_source + _on_line(y, x, r, 0.0) + stray)
                # A cis marker acts on the feature itself, never through a hidden cause.
                indirect = 0.0 if cis[w, source] else 1.0
                for s in range(_N_SLOPES):
                    gain = (_on_line(x, y, r, _SLOPES[s]) - only_source) * weight
                    every[s] *= 1 + gain
                    all_but_cis[s] *= 1 + indirect * gain
                    some[s] *= 1 + indirect * _SHARED_WITNESSES * gain
            shift = source * REVERSE
            for s in range(_N_SLOPES):
                out[shift + CAUSE] += every[s] * equal[s]
                out[shift + CONFOUNDED_CAUSE] += every[s] * near[s]
                out[shift + NOISY_CAUSE] += every[s] * smaller[s]
                out[shift + PROXY] += all_but_cis[s] * much_smaller[s]
                out[shift + SHARED] += some[s] * smaller[s]


@kernel(reorder_sums=True)
def _on_line(x: float, y: float, r: float, slope: float) -> float:
    """The density of a witness's (x, y) if truly y = slope · x. Their errors correlate by r."""
    variance = (1 - 2 * r * slope + slope**2) / (1 + slope**2) + _MISFIT**2 * (x * x + y * y)
    return math.exp(-0.5 * (y - slope * x) ** 2 / (1 + slope**2) / variance) / math.sqrt(variance)


@kernel(reorder_sums=True)
def _normal(deviation: float, sd: float) -> float:
    return math.exp(-0.5 * (deviation / sd) ** 2) / (sd * math.sqrt(2 * math.pi))
