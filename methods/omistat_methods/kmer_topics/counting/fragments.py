"""Walk through mates together, though their batches end at different records."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, Self, TypeVar


class ReadRun(Protocol):
    """Consecutive reads, in any form that outlives their batch."""

    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> Self: ...


_Run = TypeVar("_Run", bound=ReadRun)


def split_mates(stream: Iterator[_Run]) -> list[Iterator[_Run]]:
    """The first and the second mates of an interleaved file."""
    return list(map(_every_other, itertools.tee(stream), (0, 1)))


def in_step(streams: Sequence[Iterator[_Run]]) -> Iterator[list[_Run]]:
    """Equally long runs, one from each stream that has not ended."""
    waiting: list[_Run | None] = [None] * len(streams)
    while True:
        waiting = [reads or next(s, None) for reads, s in zip(waiting, streams, strict=True)]
        if not (mates := [reads for reads in waiting if reads]):
            return
        size = min(map(len, mates))
        yield [reads[:size] for reads in mates]
        waiting = [reads and reads[size:] for reads in waiting]


def _every_other(stream: Iterable[_Run], first: int) -> Iterator[_Run]:
    for reads in stream:
        if first < len(reads):
            yield reads[first::2]
        first = (first + len(reads)) % 2
