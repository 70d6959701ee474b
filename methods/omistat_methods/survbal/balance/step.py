"""A balance of taxa and its fit."""

from dataclasses import dataclass

from omistat_containers.arrays import Floats, Ints


@dataclass(frozen=True)
class Step:
    """One step of a search."""

    taxa: tuple[int, ...]
    """In order of entry; none in the model without a balance."""
    side: Ints
    """For every taxon: 1 in the numerator, −1 in the denominator, else 0."""
    z: float
    theta: Floats

    def balance(self, logs: Floats) -> Floats:
        """The balance of each sample."""
        return logs @ balance_weights(self.side)

    def centred(self, logs: Floats) -> Floats:
        """The balance as it was fitted, given the samples that it was fitted on."""
        balance = self.balance(logs)
        return balance - balance.mean()


def balance_weights(side: Ints) -> Floats:
    """The contrast of log abundances that a balance is."""
    above, below = side > 0, side < 0
    return above / max(1, above.sum()) - below / max(1, below.sum())
