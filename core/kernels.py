"""Numba decorators that keep the function's type. Kernels release the GIL, so threads use all cores."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise, but NaN and infinity keep their meaning.
_REORDERED = {"fastmath": {"reassoc", "contract", "nsz", "arcp", "afn"}}
_CACHED = {"cache": True, "nogil": True}
_INLINED = {"forceinline": True, "no_cpython_wrapper": True}
_UNCOUNTED = {"_nrt": False}  # a private option, and the reason for the upper bound on Numba


def kernel(function: Function) -> Function:
    """Compile with exact floating point."""
    return _compiled(function, **_CACHED)


def helper(function: Function) -> Function:
    """Compile for calls from kernels only, which is quicker. LLVM inlines it into them."""
    return _compiled(function, **_INLINED, **_REORDERED)


def bare_kernel(function: Function) -> Function:
    """Compile without reference counts. It cannot allocate, but passes tuples of arrays around for free."""
    return _compiled(function, **_CACHED, **_UNCOUNTED)


def bare_helper(function: Function) -> Function:
    """Compile for calls from bare kernels only."""
    return _compiled(function, **_INLINED, **_UNCOUNTED)


def _compiled(function: Function, **options: object) -> Function:
    return cast(Function, njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function))
