"""Two machine instructions that Numba lacks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _count_bits(_typing: Any, _word: Any) -> Any:
    return types.int64(types.uint64), lambda _context, builder, _signature, values: builder.ctpop(values[0])


def _prefetch(_typing: Any, array_type: Any, _index: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        array = context.make_array(array_type)(context, builder, values[0])
        address = builder.bitcast(builder.gep(array.data, [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading, into_every_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, into_every_cache, as_data])

    return types.void(array_type, types.int64), generate


count_bits: Callable[[np.uint64], int] = intrinsic(_count_bits)
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""Start loading an item of an array into the cache. An index past the end is harmless."""
