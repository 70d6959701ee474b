"""What either mode is given and gives back.

Variables are numbered with the foreground features first, then the background's candidates.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.matrix import Matrix
from omistat_methods.ascend.screening.columns import Transform

RULES = ("", "R1", "R2", "R3", "symmetry", "transitivity", "R3_final")
UNDECIDED, R1, R2, R3, SYMMETRY, TRANSITIVITY, R3_FINAL = range(len(RULES))
ANCESTOR, NON_DESCENDANT = 1.0, 0.5
FEWEST_SAMPLES = 10
"""Beyond the covariates' coefficients."""


@dataclass(frozen=True)
class ScreenedTiers:
    """The two tiers, once the background has been screened."""

    candidates: Matrix
    foreground: Matrix
    transform: Transform
    n_hypotheses: int
    """The background features that count in corrections for multiplicity."""
    prescreen: float
    cis: Bools
    """Foreground × candidates: whether the marker lies at the feature."""

    def on_samples(self, rows: Ints) -> Self:
        """The same features, on fewer samples."""
        transform = self.transform
        if transform.basis is not None:
            vectors, lengths, _ = np.linalg.svd(transform.basis[rows], full_matrices=False)
            transform = replace(transform, basis=vectors[:, lengths > 1e-8])
        return replace(
            self,
            candidates=replace(self.candidates, rows=self.candidates.rows[rows]),
            foreground=replace(self.foreground, rows=self.foreground.rows[rows]),
            transform=transform,
        )


@dataclass(frozen=True)
class Parents:
    """The members of every final blanket, each given the other members."""

    child: Ints
    parent: Ints
    correlation: Floats
    pvalue: Floats


@dataclass(frozen=True)
class Witnesses:
    """The evidence behind the claims that rest on no path."""

    source: Ints
    target: Ints
    witness: Ints
    pvalue_without: Floats
    pvalue_with: Floats


@dataclass(frozen=True)
class Ancestry:
    """A finished analysis. Matrices are source × target, and symmetric unless they say so."""

    ancestral: Array
    """1 if the source is an ancestor, 0.5 if a non-descendant, else 0; NaN if unresolved."""
    pvalue: Floats
    rule: Array
    sweep: Array
    votes: Array
    confounded: Bools
    parents: Parents
    witnesses: Witnesses
    statistics: dict[str, float]
    converged: bool
    n_sweeps: int
    probability: Floats | None = None
    """That the source is an ancestor of the target."""
    qvalue: Floats | None = None
