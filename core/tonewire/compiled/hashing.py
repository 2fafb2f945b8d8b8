"""Hashes of words and n-grams. Model files hold them, so they can never change.

Each function gives the same result on Python's integers as on the kernel's 64-bit ones.
"""

import numpy as np
from numba.extending import overload

from tonewire.compiled.compiling import inline

SEED = 0x2545F4914F6CDD1D
_ODD = 0x5851F42D4C957F2D
_63_BITS = 0x7FFFFFFFFFFFFFFF


def times(value: int, factor: int) -> int:
    """Only the product's low 64 bits mean anything."""
    return value * factor


@overload(times)
def _compile_times(value, factor):  # type: ignore[no-untyped-def]
    # The compiler assumes that a signed product never overflows.
    return lambda value, factor: np.int64(np.uint64(value) * np.uint64(factor))


@inline
def extend(state: int, value: int) -> int:
    return times(state ^ value, _ODD)


@inline
def finish(state: int) -> int:
    """Never 0, which stands for no feature."""
    state &= _63_BITS
    return (times(state ^ (state >> 31), _ODD) & _63_BITS) | 1


@inline
def join(left: int, right: int) -> int:
    return finish(extend(times(left, _ODD), right))


def hash_of(spelling: str) -> int:
    """The hash of a token with this cleaned spelling."""
    state = SEED
    for character in spelling:
        state = extend(state, ord(character))
    return finish(state)


# A word's stem is hashed from so many of its letters, and from this state in place of `SEED`.
STEM_LETTERS, STEM_SEED = 4, hash_of("STEM_")
