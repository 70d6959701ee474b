"""Visit a samples × features matrix block by block, so that a large one is never copied whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from omistat_containers.arrays import Array, Floats
from omistat_containers.matrix import Matrix
from omistat_methods.common.tasks import Runner

_T = TypeVar("_T")

# Wide enough for BLAS, and otherwise small enough for the processor's cache.
_WIDTH, _FEWEST_CELLS, _MOST_CELLS = 1024, 2**16, 2**21


@dataclass(frozen=True)
class FeatureBlocks:
    """A matrix and the workers that process its blocks of features."""

    matrix: Matrix
    runner: Runner
    steps: tuple[Callable[[Floats], Floats], ...] = ()
    """What is done to each block as it is read. A step may overwrite its argument."""
    n_rows: int | None = None
    """The rows that the steps leave, if they merge some."""

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and features."""
        return self.n_rows or self.matrix.shape[0], self.matrix.shape[1]

    def take(self, features: Array | slice) -> Self:
        """Narrow to some features."""
        return replace(self, matrix=self.matrix.take(features))

    def then(self, step: Callable[[Floats], Floats], n_rows: int | None = None) -> Self:
        """Add a step."""
        return replace(self, steps=(*self.steps, step), n_rows=n_rows or self.n_rows)

    def held(self) -> "FeatureBlocks":
        """The same values, with the steps done once for all if the matrix is small."""
        if not self.steps or not 0 < np.prod(self.shape) <= _MOST_CELLS:
            return self
        return FeatureBlocks(Matrix.whole(self.dense()), self.runner)

    def dense(self) -> Floats:
        """All the values."""
        return self.gather(_itself, [], label="Reading")[0]

    def stream(
        self, function: Callable[..., _T], by_feature: Sequence[Array], *shared: Any, label: str
    ) -> Iterator[tuple[slice, _T]]:
        """Each block's features and `function(values, *by_feature, *shared)`.

        The last axis of the `by_feature` arrays is cut to the block. `values` may be overwritten.
        """
        n, m = self.matrix.shape
        cells = int(np.clip(_WIDTH * n, _FEWEST_CELLS, _MOST_CELLS))
        tasks = (
            (features, block, [array[..., features] for array in by_feature])
            for features, block in self.matrix.blocks(cells)
        )
        total = -(-m // max(1, cells // n))
        return self.runner.stream(
            _visit, tasks, self.steps, function, *shared, label=label, total=total
        )

    def gather(
        self,
        function: Callable[..., tuple[Array, ...]],
        by_feature: Sequence[Array],
        *shared: Any,
        label: str,
    ) -> list[Array]:
        """Like `stream`, with the arrays that `function` returns joined along their last axis."""
        joined: list[Array] = []
        for features, parts in self.stream(function, by_feature, *shared, label=label):
            joined = joined or [np.empty((*p.shape[:-1], self.shape[1]), p.dtype) for p in parts]
            for whole, part in zip(joined, parts, strict=True):
                whole[..., features] = part
        return joined


def _visit(
    task: tuple[slice, Matrix, list[Array]],
    steps: Sequence[Callable[[Floats], Floats]],
    function: Callable[..., _T],
    *shared: Any,
) -> tuple[slice, _T]:
    features, block, by_feature = task
    values = np.array(block.dense(), order="C")  # one memory order for every kind of storage
    for step in steps:
        values = step(values)
    return features, function(values, *by_feature, *shared)


def _itself(values: Floats) -> tuple[Floats]:
    return (values,)
