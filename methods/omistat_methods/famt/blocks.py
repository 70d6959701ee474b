"""Visit a samples × features matrix block by block, so that it is never copied whole."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from omistat_containers.arrays import Array
from omistat_containers.matrix import Matrix
from omistat_methods.common.tasks import Runner

_T = TypeVar("_T")

# Wide enough for BLAS, and otherwise small enough for the processor's cache.
_WIDTH, _FEWEST_CELLS, _MOST_CELLS = 1024, 2**17, 2**21


@dataclass(frozen=True)
class Table:
    """A matrix and the workers that process its blocks of features."""

    matrix: Matrix
    runner: Runner

    @property
    def shape(self) -> tuple[int, int]:
        """Samples and features."""
        return self.matrix.shape

    def take(self, features: Array | slice) -> Self:
        """Narrow to some features."""
        return replace(self, matrix=self.matrix.take(features))

    def stream(
        self, function: Callable[..., _T], by_feature: Sequence[Array], *shared: Any, label: str
    ) -> Iterator[tuple[slice, _T]]:
        """Each block's features and `function(values, *by_feature, *shared)`.

        The last axis of the `by_feature` arrays is cut to the block. `values` may be overwritten.
        """
        n, m = self.shape
        cells = int(np.clip(_WIDTH * n, _FEWEST_CELLS, _MOST_CELLS))
        tasks = (
            (features, block, [array[..., features] for array in by_feature])
            for features, block in self.matrix.blocks(cells)
        )
        total = -(-m // max(1, cells // n))
        return self.runner.stream(_visit, tasks, function, *shared, label=label, total=total)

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
    task: tuple[slice, Matrix, list[Array]], function: Callable[..., _T], *shared: Any
) -> tuple[slice, _T]:
    features, block, by_feature = task
    # One memory order makes the rounding the same for every kind of storage.
    return features, function(np.array(block.dense(), order="C"), *by_feature, *shared)
