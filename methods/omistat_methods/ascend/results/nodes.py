"""A stored run's matrices on the features that its container has now."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Ints
from omistat_containers.errors import check_choice
from omistat_containers.runs import Run, read_run
from omistat_containers.selection import Container
from omistat_methods.ascend.graph import reduction
from omistat_methods.ascend.verdicts import ANCESTOR, NON_DESCENDANT, RULES

RELATIONS = ("ancestor", "non-descendant", "unrelated", "unresolved")
CLAIMS = RELATIONS[:2]


def readable(name: str, values: Array) -> Array:
    """Entries of a stored matrix as users see them: rules by name, and NaN for a count of 0."""
    if name == "rule":
        return np.array([None, *RULES[1:]], object)[values]
    return np.where(values > 0, values, np.nan) if name in ("sweep", "votes") else values


@dataclass(frozen=True)
class Nodes:
    """The run's features that are still there, in causal order."""

    run: Run
    features: Ints
    """Their positions in `var`."""
    stored: Ints
    """Their positions in the stored matrices."""

    @classmethod
    def read(cls, data: Container, key: str | None, mod: str | None) -> Self:
        """Those of the ASCEND run under `key`."""
        return cls.of(read_run(data, key, mod=mod, methods=["ascend"]))

    @classmethod
    def of(cls, run: Run) -> Self:
        """They are found through `varm`, which follows slicing and renaming."""
        position = run["position"]
        features = np.argsort(position, kind="stable")[np.count_nonzero(position == 0) :]
        return cls(run, features, position[features] - 1)

    @property
    def names(self) -> Array:
        """The features' ids."""
        return self.run.adata.var_names.to_numpy(object)[self.features]

    def matrix(self, name: str) -> Array:
        """A copy of a stored matrix."""
        return self.run[name][np.ix_(self.stored, self.stored)]

    def relations(self) -> Ints:
        """Above the diagonal, each pair's position in `RELATIONS`."""
        ancestral = self.matrix("ancestral")
        cases = [ancestral == ANCESTOR, ancestral == NON_DESCENDANT, ancestral == 0]
        return np.select(cases, list(range(len(cases))), len(cases))

    def pairs(self, relations: Sequence[str], *, reduced: bool = False) -> pd.DataFrame:
        """A row per pair in one of the relations; `source` and `target` are positions."""
        for relation in relations:
            check_choice("relation", relation, RELATIONS)
        codes = self.relations()
        claimed = codes < len(CLAIMS)
        # In causal order every claim lies above the diagonal.
        shown = np.triu(np.isin(codes, [RELATIONS.index(name) for name in relations]), 1)
        if reduced:
            claims = shown & claimed
            shown &= ~claims | reduction(claims)
        cells = np.nonzero(shown)
        stored = (self.stored[cells[0]], self.stored[cells[1]])
        columns = {
            "source": cells[0],
            "target": cells[1],
            "relation": np.array(RELATIONS, object)[codes[cells]],
        }
        for name in ("rule", "sweep", "votes", "pvalue"):
            columns[name] = readable(name, self.run[name][stored])
        if "stability" in self.run:
            columns["stability"] = np.where(claimed[cells], self.run["stability"][stored], np.nan)
        return pd.DataFrame(columns)
