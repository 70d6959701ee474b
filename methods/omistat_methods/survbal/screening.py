"""Rank candidates by an expansion of the likelihood, without fitting them."""

import math

import numpy as np

from omistat_methods.common.kernels import kernel
from omistat_methods.survbal.candidates import Candidates
from omistat_methods.survbal.expansion import CROSS, PULL, SCALE, TARGET, Expansion
from omistat_methods.survbal.newton import NO_INFORMATION


@kernel
def shortlist(
    expansion: Expansion, candidates: Candidates, firsts: tuple[int, int], is_pair: bool, size: int
) -> Candidates:
    """The `size` candidates with the largest predicted |z|, from the largest down.

    A candidate's fit is one Newton step Δ in η away. H differs there, which changes z² by about
    (u + Δ)ᵀH′Δ. The part of that which all candidates share is left out.
    """
    first, second, weight = candidates
    products, own = expansion.products, expansion.own
    ranked, strength = np.zeros(size, np.int64), np.zeros(size)
    for place in range(size):
        strength[place] = -math.inf
    for c in range(len(first)):
        i, j, w = first[c], second[c], weight[c]
        cross = CROSS + i - firsts[0]
        information = products[i, cross] + w * (2 * products[j, cross] + w * own[0, j])
        if not information > NO_INFORMATION:
            continue
        variance = 1 / information
        coefficient = (products[i, TARGET] + w * products[j, TARGET]) * variance
        if expansion.precision_variance:  # the delta method, for the coefficient over 1 / σ
            shift = products[i, SCALE] + w * products[j, SCALE]
            ratio = coefficient / (expansion.precision + shift * coefficient)
            variance *= (1 - ratio * shift) * (1 - ratio * shift)
            variance += ratio * ratio * expansion.precision_variance
            z_squared = coefficient * coefficient / variance
        else:
            z_squared = coefficient * coefficient * information
        if not is_pair:
            cross += firsts[1] - firsts[0]
            change = products[i, cross] + w * (2 * products[j, cross] + w * own[1, j])
            pull = products[i, PULL] + w * products[j, PULL]
            z_squared += coefficient * (coefficient * change + pull)

        place = size - 1
        if z_squared > strength[place]:
            while place > 0 and z_squared > strength[place - 1]:
                ranked[place], strength[place] = ranked[place - 1], strength[place - 1]
                place -= 1
            ranked[place], strength[place] = c, z_squared

    chosen = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size)
    for place in range(size):
        c = ranked[place]
        chosen[0][place], chosen[1][place], chosen[2][place] = first[c], second[c], weight[c]
    return chosen
