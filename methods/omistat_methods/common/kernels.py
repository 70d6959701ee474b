"""The one policy for compiled code: nogil, cached on disk, and numba imported on first use."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, overload

_P = ParamSpec("_P")
_R = TypeVar("_R")


class _Kernel:
    """Stands in for a numba dispatcher, to Python and to other kernels, until one is needed."""

    __qualname__: str

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self.targetoptions = options

    @functools.cached_property
    def dispatcher(self) -> Any:
        from numba import njit  # noqa: TID251

        # numba's cache misses a change to a callee in another file, even across an upgrade. Its
        # files are named after the function, so the name stands for all the code within reach.
        folder = Path(self.py_func.__code__.co_filename).parent
        self.py_func.__qualname__ = f"{self.__qualname__}_{_digest(folder)}"
        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        compiler = functools.partial(njit, self.py_func, **self.targetoptions, **options)
        try:
            return compiler(cache=True)
        except RuntimeError:  # numba found no writable cache folder
            return compiler(cache=False)

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.dispatcher(*args, **kwargs)

    def __reduce__(self) -> str:
        return self.__qualname__  # workers import it by name, and so use their cache


@functools.cache
def _digest(folder: Path) -> str:
    """Of the modules in a folder, and the common ones."""
    files = [*sorted(folder.glob("*.py")), *sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]


@overload
def kernel(function: Callable[_P, _R], /) -> Callable[_P, _R]: ...
@overload
def kernel(
    *, reorder_sums: bool = ..., allocates: bool = ..., inline: bool = ...
) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]: ...
def kernel(
    function: Any = None,
    /,
    *,
    reorder_sums: bool = False,
    allocates: bool = True,
    inline: bool = False,
) -> Any:
    """Compile a module-level function with numba when it is first called.

    Division by zero gives inf or NaN, as in NumPy. `reorder_sums` lets sums be vectorised;
    NaN and inf keep their meaning. A kernel that never `allocates` an array, nor gets one from a
    call, is spared counting references to each of its arguments.

    numba compiles a kernel again for each level of callers above it. `inline` saves a level by
    making a kernel part of its caller, under the caller's options.
    """
    options = {
        "fastmath": {"reassoc", "contract", "nsz"} if reorder_sums else False,
        "_nrt": allocates,
        "inline": "always" if inline else "never",
    }
    if function is None:
        return functools.partial(_Kernel, options=options)
    return _Kernel(function, options)
