"""Replace the zeros of a count table, so that its logarithms exist."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from omistat_containers.arrays import Bools, Floats
from omistat_containers.counts import check_counts, replace_values
from omistat_containers.errors import InputError, check_number, listing
from omistat_containers.messages import Argument, Function
from omistat_containers.notes import note_step
from omistat_containers.selection import Container, modality, select
from omistat_methods.common.public import public

Zeros = Literal["gbm", "pseudocount"]

PSEUDOCOUNT = 0.5
_SHARE_OF_SMALLEST = 0.65


@dataclass(frozen=True)
class ZeroPrior:
    """What geometric Bayesian multiplicative (GBM) replacement learns from a table."""

    totals: Floats
    smallest: Floats
    """Each feature's smallest positive proportion."""

    @classmethod
    def learn(cls, counts: Floats) -> Self:
        """From a table in which every feature occurs."""
        proportions = counts / counts.sum(axis=1, keepdims=True)
        return cls(counts.sum(axis=0), proportions.min(axis=0, where=counts > 0, initial=1))

    def replace(self, counts: Floats, learnt_from: Bools | bool = True) -> Floats:
        """Positive proportions. Samples that were `learnt_from` are left out of their own prior."""
        depth = counts.sum(axis=1, keepdims=True)
        # A feature seen in one sample only would otherwise give that sample a prior of zero.
        prior = np.maximum(self.totals - counts * np.reshape(learnt_from, (-1, 1)), PSEUDOCOUNT)
        prior /= prior.sum(axis=1, keepdims=True)
        strength = np.exp(-np.log(prior).mean(axis=1, keepdims=True))
        filled = prior * (strength / (depth + strength))
        filled = np.where(filled > self.smallest, _SHARE_OF_SMALLEST * self.smallest, filled)
        filled *= counts == 0
        return filled + counts / depth * (1 - filled.sum(axis=1, keepdims=True))


def with_pseudocount(counts: Floats, pseudocount: float = PSEUDOCOUNT) -> Floats:
    """Proportions after adding to every cell."""
    raised = counts + pseudocount
    return raised / raised.sum(axis=1, keepdims=True)


def replacement_words(method: Zeros, pseudocount: float = PSEUDOCOUNT) -> str:
    """What was done about zeros, for a methods section."""
    if method == "gbm":
        return "geometric Bayesian multiplicative replacement of zeros"
    return f"adding {pseudocount:g} to every count"


@public
def replace_zeros(
    data: Container,
    method: Zeros = "gbm",
    *,
    pseudocount: float = PSEUDOCOUNT,
    mod: str | None = None,
    layer: str | None = None,
    copy: bool = False,
) -> Container | None:
    """Turn counts into proportions without zeros.

    `om.tl.survbal` does this itself, from the counts.

    Parameters
    ----------
    method
        `"gbm"` is geometric Bayesian multiplicative replacement: it fills each zero from the
        other samples' composition and keeps the ratios of positive counts. `"pseudocount"` adds
        a constant to every count.
    pseudocount
        The constant.

    Returns
    -------
    None, or a copy if `copy`. `X` holds positive proportions that add up to 1 in each
    sample, and `layers["counts"]` the counts.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.survival(30, 8)
    >>> om.pp.replace_zeros(adata)
    >>> bool(adata.X.min() > 0)
    True
    """
    check_number("pseudocount", pseudocount, 0, exclusive=True)
    selection = select(data, mod=mod, layer=layer)
    check_counts(selection)
    counts = selection.matrix.dense()
    if method == "pseudocount":
        proportions = with_pseudocount(counts, pseudocount)
    elif (absent := ~counts.any(axis=0)).any():
        raise InputError(
            f"GBM cannot fill features that are zero in every sample: "
            f"{listing(selection.features[absent])}.",
            ("Remove them with ", Function("pp.filter_features"), "."),
            ("Or use ", Argument("method", "pseudocount"), "."),
        )
    else:
        proportions = ZeroPrior.learn(counts).replace(counts)
    changed = replace_values(selection, proportions, units="proportions", copy=copy)
    step = f"Counts were turned into proportions after {replacement_words(method, pseudocount)}."
    note_step(modality(data if changed is None else changed, selection.mod), step)
    return changed
