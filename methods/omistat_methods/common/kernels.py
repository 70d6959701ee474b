"""The one policy for compiled code: nogil, cached on disk, and numba imported on first use."""

import contextlib
import functools
import gc
import hashlib
import pickle
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ParamSpec, TypeVar, overload

import numpy as np

from omistat_methods.common.progress import Progress

_P = ParamSpec("_P")
_R = TypeVar("_R")

_NOTHING = contextlib.nullcontext()


class _Kernel:
    """Stands in for a numba dispatcher, to Python and to other kernels, until one is needed."""

    __qualname__: str

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self.targetoptions = options

    @functools.cached_property
    def dispatcher(self) -> Any:
        # numba's cache misses a change to a callee in another file, even across an upgrade. Its
        # files are named after the function, so the name stands for all the code within reach.
        self.py_func.__qualname__ = f"{self.__qualname__}_{self._digest()}"
        try:
            return self._compiler(cache=True)
        except RuntimeError:  # numba found no writable cache folder
            return self._compiler(cache=False)

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with _NOTHING if self.dispatcher.overloads else _first_call():
            try:
                return self.dispatcher(*args, **kwargs)
            except Exception as error:
                # Only loading, compiling and saving pass through numba's own Python code.
                frames = (frame.f_globals for frame, _ in traceback.walk_tb(error.__traceback__))
                if not any(frame.get("__name__", "").startswith("numba") for frame in frames):
                    raise
            for reached in self._reach():
                reached._abandon_cache()
            return self.dispatcher(*args, **kwargs)

    def __reduce__(self) -> str:
        return self.__qualname__  # workers import it by name, and so use their cache

    def _compiler(self, *, cache: bool) -> Any:
        from numba import njit  # noqa: TID251

        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        return njit(self.py_func, cache=cache, **self.targetoptions, **options)

    def _abandon_cache(self) -> None:
        """Compile afresh from now on, and let the next process rebuild the files."""
        if folder := self.dispatcher.stats.cache_path:
            with contextlib.suppress(OSError):
                for file in Path(folder).glob(f"*.{self.py_func.__qualname__}-*"):
                    file.unlink()
        self.dispatcher = self._compiler(cache=False)

    @functools.cached_property
    def _globals(self) -> list[Any]:
        """What the code names, also as an attribute of a module."""
        names = list(dict.fromkeys(_names(self.py_func.__code__)))
        spaces = [self.py_func.__globals__]
        spaces += [vars(m) for m in map(spaces[0].get, names) if isinstance(m, ModuleType)]
        return [space[name] for space in spaces for name in names if name in space]

    def _reach(self) -> list["_Kernel"]:
        """The kernel itself, and all that it can call."""
        found = [self]
        for caller in found:
            found += [k for k in caller._globals if isinstance(k, _Kernel) and k not in found]
        return found

    def _digest(self) -> str:
        """Of this policy, the kernels' files, and the constants that numba freezes into them."""
        kernels = self._reach()
        files = dict.fromkeys([__file__, *(k.py_func.__code__.co_filename for k in kernels)])
        digest = hashlib.sha256(b"".join(map(_source, files)))
        for value in (value for reached in kernels for value in reached._globals):
            if isinstance(value, int | float | str | tuple | np.generic | np.ndarray):
                digest.update(pickle.dumps(value))
            digest.update(repr(getattr(value, "_fields", "")).encode())
        return digest.hexdigest()[:8]


@contextlib.contextmanager
def _first_call() -> Iterator[None]:
    """Show the functions that numba compiles for this thread. Cached ones are not among them."""
    from numba.core import event

    thread = threading.get_ident()

    class Counting(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if threading.get_ident() == thread:
                progress.advance()

        def on_end(self, _: object) -> None: ...

    with (
        Progress("Compiling, only this once") as progress,
        event.install_listener("numba:compile", Counting()),
    ):
        was_collecting = gc.isenabled()
        gc.disable()  # collecting takes a sixth of the time to compile
        try:
            yield
        finally:
            if was_collecting:
                gc.enable()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for nested in code.co_consts:
        if isinstance(nested, CodeType):
            yield from _names(nested)


@functools.cache
def _source(file: str) -> bytes:
    return Path(file).read_bytes()


@overload
def kernel(function: Callable[_P, _R], /) -> Callable[_P, _R]: ...
@overload
def kernel(
    *, reorder_sums: bool = ..., inline: bool = ...
) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]: ...
def kernel(function: Any = None, /, *, reorder_sums: bool = False, inline: bool = False) -> Any:
    """Compile a module-level function with numba when it is first called.

    Division by zero gives inf or NaN, as in NumPy. `reorder_sums` lets sums be vectorised;
    NaN and inf keep their meaning.

    numba compiles a kernel again for each level of callers above it. `inline` saves a level by
    making a kernel part of its caller, under the caller's options.
    """
    options = {
        "fastmath": {"reassoc", "contract", "nsz"} if reorder_sums else False,
        "inline": "always" if inline else "never",
    }
    if function is None:
        return functools.partial(_Kernel, options=options)
    return _Kernel(function, options)
