"""The one policy for compiled code: nogil, cached on disk, and numba imported on first use."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast, overload

_P = ParamSpec("_P")
_R = TypeVar("_R")


class _Kernel:
    """Stands in for a numba dispatcher, to Python and to other kernels, until one is needed."""

    def __init__(self, function: Callable[..., Any], reorder_sums: bool) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self._fastmath = {"reassoc", "contract", "nsz"} if reorder_sums else False

    @functools.cached_property
    def dispatcher(self) -> Any:
        from numba import njit  # noqa: TID251

        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        compiler = functools.partial(njit, self.py_func, fastmath=self._fastmath, **options)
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
        return self.py_func.__qualname__  # workers import it by name, and so use their cache


@overload
def kernel(function: Callable[_P, _R], /) -> Callable[_P, _R]: ...
@overload
def kernel(*, reorder_sums: bool) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]: ...
def kernel(function: Any = None, /, *, reorder_sums: bool = False) -> Any:
    """Compile a module-level function with numba when it is first called.

    Division by zero gives inf or NaN, as in NumPy. `reorder_sums` lets sums be vectorised;
    NaN and inf keep their meaning.
    """
    if function is None:
        return functools.partial(kernel, reorder_sums=reorder_sums)
    return cast(Any, _Kernel(function, reorder_sums))
