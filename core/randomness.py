"""SplitMix64 for kernels. The state is one integer that goes in and comes out."""

import numpy as np
from numpy.typing import NDArray

from swaygraph.core.arrays import Digests, Longs
from swaygraph.core.kernels import helper, kernel

_STEP = np.uint64(0x9E3779B97F4A7C15)


@helper
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def stream(seed: int, key: np.uint64) -> np.uint64:
    """The first state of the stream that belongs to this seed and key, such as a user's digest."""
    return scramble(scramble(np.uint64(seed) + _STEP) ^ np.uint64(key))


@helper
def next_bits(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The next state, and 64 random bits."""
    state += _STEP
    return state, scramble(state)


@helper
def next_uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """The next state, and a number strictly between 0 and 1."""
    state, bits = next_bits(state)
    return state, (float(np.int64(bits >> np.uint64(12))) + 0.5) * 2.0**-52


@kernel
def digest_texts(text: NDArray[np.uint8], ends: Longs) -> Digests:
    """A digest of each text in a run of UTF-8 texts. It is the same on every machine and release."""
    digests = np.empty(len(ends), np.uint64)
    start = 0
    for index in range(len(ends)):
        digest = _STEP
        for position in range(start, ends[index]):
            digest = scramble(digest + np.uint64(text[position]) + _STEP)
        digests[index] = digest
        start = ends[index]
    return digests
