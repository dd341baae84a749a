"""Numba decorators for code that allocates nothing.

Without reference counts, passing a tuple of arrays costs nothing, which halves the time of a walk.
"""

from typing import cast

from numba import njit

from swaygraph.core.kernels import Function


def kernel(function: Function) -> Function:
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function))


def helper(function: Function) -> Function:
    """Compile for calls from kernels only. LLVM inlines it into them."""
    compiler = njit(
        error_model="numpy", _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )
    return cast(Function, compiler(function))
