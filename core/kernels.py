"""Numba decorators that keep the function's type. Kernels release the GIL, so threads use all cores."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise, but NaN and infinity keep their meaning.
_REORDERED_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}


def kernel(function: Function) -> Function:
    """Compile with exact floating point."""
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: Function) -> Function:
    """Compile with the freedom that vectorised sums need."""
    return cast(
        Function, njit(cache=True, nogil=True, error_model="numpy", fastmath=_REORDERED_MATH)(function)
    )


def helper(function: Function) -> Function:
    """Compile for calls from kernels only, which is quicker. LLVM inlines it into them."""
    compiler = njit(
        error_model="numpy",
        fastmath=_REORDERED_MATH,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(Function, compiler(function))
