"""Names for array types, and helpers for rows stored back to back."""

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Digests = NDArray[np.uint64]
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]


def offsets_of(rows: Ints, row_count: int) -> Longs:
    """Where each row starts once the items are sorted by row, and where the last one ends.

    >>> offsets_of(np.array([2, 0, 2], np.int32), 3)
    array([0, 1, 1, 3])
    """
    return np.concatenate(([0], np.cumsum(np.bincount(rows, minlength=row_count))))


def spans(offsets: Longs, rows: Ints) -> Longs:
    """The positions of all items in these rows, row after row.

    >>> spans(np.array([0, 2, 2, 5]), np.array([2, 0], np.int32))
    array([2, 3, 4, 0, 1])
    """
    ends = offsets[rows + 1]
    lengths = ends - offsets[rows]
    positions: Longs = np.repeat(ends - np.cumsum(lengths), lengths)
    positions += np.arange(len(positions))
    return positions
