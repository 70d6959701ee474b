"""The one task runner: threads, a `concurrent.futures` executor or a Dask client.

Results come back in the order of the tasks. They cannot depend on the workers as long as the
tasks do not: cut work by the size of the data alone, and give each task its own seed. A task
should take well under a second, because Ctrl-C takes effect between tasks.
"""

import os
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from omistat_containers.errors import InputError, check_number
from omistat_containers.messages import Argument
from omistat_methods.common.blas import single_threaded_blas
from omistat_methods.common.progress import Progress

if TYPE_CHECKING:
    from distributed import Client

Rng: TypeAlias = int | np.random.Generator | None
AnyExecutor: TypeAlias = "Executor | Client | None"

_T = TypeVar("_T")

_UNKNOWN_WORKERS = 64  # assumed of an executor that does not tell; tasks beyond its size queue


def seeds(rng: Rng, count: int) -> list[np.random.SeedSequence]:
    """An independent seed per task, for `np.random.default_rng`."""
    return np.random.SeedSequence(generator(rng).integers(2**63, size=2).tolist()).spawn(count)


def generator(rng: Rng) -> np.random.Generator:
    """The user's `rng` as a Generator."""
    if isinstance(rng, int):
        check_number("rng", rng, 0, whole=True)
    return np.random.default_rng(rng)


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into runs of at most `size`, and at least one."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Runner:
    """Runs tasks on `n_jobs` threads (None or -1: all cores), or on the user's executor."""

    n_jobs: int | None = None
    executor: AnyExecutor = None

    def __post_init__(self) -> None:
        if self.n_jobs not in (None, -1):
            check_number("n_jobs", self.n_jobs, 1, 4096, whole=True)
        if self.executor is not None and not hasattr(self.executor, "submit"):
            need = " must be a concurrent.futures.Executor or a Dask Client."
            raise InputError((Argument("executor", bare=True), need))

    def map(
        self, function: Callable[..., _T], tasks: Iterable[Any], *shared: Any, label: str
    ) -> list[_T]:
        """`[function(task, *shared) for task in tasks]`, for a module-level function."""
        return list(self.stream(function, tasks, *shared, label=label))

    def stream(
        self,
        function: Callable[..., _T],
        tasks: Iterable[Any],
        *shared: Any,
        label: str,
        total: int | None = None,
    ) -> Generator[_T]:
        """Like `map`, but lazy: few tasks run ahead, and leaving the loop cancels the rest."""
        total = len(tasks) if isinstance(tasks, Sized) else total
        with Progress(label, total) as progress:
            for result in self._results(function, tasks, shared, total):
                progress.advance()
                yield result

    def _results(
        self,
        function: Callable[..., _T],
        tasks: Iterable[Any],
        shared: tuple[Any, ...],
        total: int | None,
    ) -> Iterator[_T]:
        if self.executor is None and (total == 1 or self._width() == 1):
            yield from (_run(function, shared, task) for task in tasks)
            return
        pending: deque[Any] = deque()
        most_pending = 2 * self._width() + 1
        with self._submitter(function, shared) as submit:
            try:
                for task in tasks:
                    pending.append(submit(task))
                    if len(pending) >= most_pending:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                for future in pending:
                    future.cancel()

    def _width(self) -> int:
        if hasattr(self.executor, "nthreads"):
            return max(1, sum(self.executor.nthreads().values()))  # type: ignore[union-attr]
        if self.executor is not None:  # the interface has no size, but pools keep theirs here
            return getattr(self.executor, "_max_workers", _UNKNOWN_WORKERS)
        if self.n_jobs is not None and self.n_jobs > 0:
            return self.n_jobs
        return usable_cores()

    @contextmanager
    def _submitter(
        self, function: Callable[..., Any], shared: tuple[Any, ...]
    ) -> Iterator[Callable[[Any], Any]]:
        if self.executor is None:
            pool = ThreadPoolExecutor(self._width(), thread_name_prefix="omistat")
            try:
                yield lambda task: pool.submit(_run, function, shared, task)
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
        elif isinstance(executor := self.executor, Executor):
            yield lambda task: executor.submit(_run, function, shared, task)
        else:
            # A task, unlike scattered data, is recomputed if the worker that holds it dies.
            sent_once = _submit_to_dask(self.executor, _Sealed.open, _Sealed(shared))
            yield lambda task: _submit_to_dask(
                self.executor, _run_sealed, function, sent_once, _Sealed(task)
            )


def _run(function: Callable[..., _T], shared: tuple[Any, ...], task: Any) -> _T:
    with single_threaded_blas():
        return function(task, *shared)


class _Sealed:
    """Hides a value from Dask, which would search tuples and dataclasses for tasks to run."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        # Dask would leave arrays at odd addresses of its buffer, where NumPy rounds differently.
        return _resealed, (cloudpickle.dumps(self._value, protocol=4),)


def _resealed(pickled: bytes) -> _Sealed:
    return _Sealed(pickle.loads(pickled))


def _run_sealed(function: Callable[..., _T], shared: tuple[Any, ...], task: _Sealed) -> _T:
    return _run(function, shared, task.open())


def _submit_to_dask(client: Any, function: Callable[..., Any], *args: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(function, *args, pure=False)
