"""A stored run's matrices on the features that its container has now."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools, Floats, Ints
from omistat_containers.errors import unknown
from omistat_containers.messages import Argument
from omistat_containers.runs import Run, Variable, read_run
from omistat_containers.selection import Container
from omistat_containers.taxonomy import feature_labels
from omistat_methods.ascend.ancestry import ANCESTOR, NON_DESCENDANT, RULES
from omistat_methods.ascend.graph import reduction
from omistat_methods.ascend.tool import variables as v

Claim: TypeAlias = Literal["ancestor", "non-descendant"]
Relation: TypeAlias = Literal[Claim, "confounded", "unrelated", "unresolved"]
CLAIMS: tuple[Claim, ...] = get_args(Claim)
RELATIONS: tuple[Relation, ...] = get_args(Relation)


def readable(variable: Variable[Any], values: Array) -> Array:
    """Entries of a stored matrix as users see them: rules by name, and NaN for a count of 0."""
    if variable == v.RULE:
        return np.array([None, *RULES[1:]], object)[values]
    if variable in (v.SWEEP, v.VOTES):
        return np.where(values > 0, values, np.nan)
    return values.astype(float) if variable == v.ANCESTRAL else values


@dataclass(frozen=True)
class Nodes:
    """The run's features that are still there, in causal order."""

    run: Run
    features: Ints
    """Their positions in `var`."""
    stored: Ints
    """Their positions in the stored matrices."""

    @classmethod
    def read(
        cls, data: Container, key: str | None, mod: str | None, label: str | None = None
    ) -> Self:
        """Those of the ASCEND run under `key`."""
        return cls.of(read_run(data, key, mod=mod, methods=["ascend"], label=label))

    @classmethod
    def of(cls, run: Run) -> Self:
        """They are found through `varm`, which follows slicing and renaming."""
        position = run[v.POSITION]
        features = np.argsort(position, kind="stable")[np.count_nonzero(position == 0) :]
        return cls(run, features, position[features] - 1)

    @property
    def names(self) -> Array:
        """The features' ids."""
        return self.run.adata.var_names.to_numpy(object)[self.features]

    @property
    def is_weighed(self) -> bool:
        """Whether the run has probabilities, unlike the published mode and schema 1."""
        return v.PROBABILITY in self.run

    def labels(self, nodes: Array) -> list[str]:
        """Some of the nodes, named as the reader wants."""
        return feature_labels(self.run.adata, self.features[nodes], self.run.label)

    def find(self, feature: str) -> int:
        """The node with an id, or else with that label."""
        labels = self.labels(np.arange(len(self.features)))
        for names in (list(self.names), labels):
            if feature in names:
                return names.index(feature)
        raise unknown(Argument("feature", bare=True), feature, labels)

    def take(self, nodes: Array) -> Self:
        """Some of the nodes, by ascending position or by mask."""
        return type(self)(self.run, self.features[nodes], self.stored[nodes])

    def matrix(self, variable: Variable[Any]) -> Array:
        """A stored matrix, which may not be written to."""
        values = self.run[variable]
        whole = len(self.stored) == len(values)
        return values if whole else values[np.ix_(self.stored, self.stored)]

    @cached_property
    def relations(self) -> Array:
        """Each pair's position in `RELATIONS`, above the diagonal as all claims are; else -1."""
        ancestral = self.matrix(v.ANCESTRAL)
        confounded = self.matrix(v.CONFOUNDED) & self.is_weighed
        cases = [ancestral == ANCESTOR, ancestral == NON_DESCENDANT, confounded, ancestral == 0]
        codes = np.select(cases, list(np.arange(len(cases), dtype=np.int8)), np.int8(len(cases)))
        codes[np.tri(len(codes), dtype=bool)] = -1
        return codes

    def having(self, relations: Sequence[str]) -> Bools:
        """Above the diagonal, the pairs in one of the relations."""
        return np.array([*(name in relations for name in RELATIONS), False])[self.relations]

    def strength(self) -> Floats:
        """Above the diagonal, what ranks the pairs: the probability of the likelier direction.

        Runs without probabilities rank their claims by stability or votes.
        """
        if self.is_weighed:
            probability = self.matrix(v.PROBABILITY)
            above = self.relations >= 0
            strength = np.fmax(probability, probability.T, out=np.zeros(above.shape), where=above)
            return np.nan_to_num(strength, copy=False)
        backing = v.STABILITY if v.STABILITY in self.run else v.VOTES
        return np.where(self.having(CLAIMS), 1.0 + self.matrix(backing), 0)

    def strongest(self, count: int) -> Bools:
        """Above the diagonal, at most `count` pairs that have some strength."""
        strength = self.strength()
        cells = np.flatnonzero(strength > 0)
        if len(cells) > count:
            cells = cells[np.argpartition(-strength.flat[cells], count)[:count]]
        chosen = np.zeros(strength.shape, bool)
        chosen.flat[cells] = True
        return chosen

    def pairs(self, shown: Bools, *, reduced: bool = False) -> pd.DataFrame:
        """A row per pair shown, in its likelier direction; `source` and `target` are positions."""
        if reduced:
            claims = shown & self.having(CLAIMS)
            shown = shown & (~claims | reduction(claims))
        source, target = np.nonzero(shown)
        codes = self.relations[source, target]
        if self.is_weighed:
            probability = self.matrix(v.PROBABILITY)
            turned = probability[target, source] > probability[source, target]
            source, target = np.where(turned, [target, source], [source, target])
        columns = {
            "source": source,
            "target": target,
            "relation": np.array(RELATIONS, object)[codes],
        }
        cells = self.stored[source], self.stored[target]
        for variable in (v.PROBABILITY, v.QVALUE, v.RULE, v.SWEEP, v.VOTES, v.PVALUE):
            if variable in self.run:
                columns[variable.name] = readable(variable, self.run[variable][cells])
        if v.STABILITY in self.run:
            stability = self.run[v.STABILITY][cells]
            columns[v.STABILITY.name] = np.where(codes < len(CLAIMS), stability, np.nan)
        return pd.DataFrame(columns, copy=False)

    def named(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """The table with ids for positions."""
        names = self.names
        pairs["source"], pairs["target"] = names[pairs["source"]], names[pairs["target"]]
        return pairs
