"""The memory in which the stages work on one text, and hand it to each other.

It is one record of columns, each long enough for the longest text. So every column lies at a fixed distance
from every other, and the compiler can run a loop over them on many tokens at once. Pages that no text reaches
take address space, and no memory.
"""

import mmap
from contextlib import suppress

import numpy as np

from tonewire.compiled.compiling import inline
from tonewire.compiled.records import Array, Record, record_of
from tonewire.limits import MAX_TEXT_BYTES

# A token for each byte, and room for a loop to run on. With this margin, the columns also start on different
# lines of the processor's cache.
ROOM = MAX_TEXT_BYTES + 80
# Cleaning can lengthen a text: a few characters stand for three that are each as long.
_CLEAN_ROOM = 3 * ROOM + 144

# Each token ends up to four features: itself, its stem, a pair and a triple. Each of these kinds has its own
# part of the features' columns, which starts here.
PLACES = 4 * ROOM
SINGLES, STEMS, PAIRS, TRIPLES = range(0, PLACES, ROOM)
# No pair or triple ends at the first token, so the features for the first and last token go there.
OPENING, ENDING = PAIRS, TRIPLES

WORKSPACE = record_of(
    # For each byte of the clean text.
    clean=(np.uint8, _CLEAN_ROOM),
    letters=(np.uint8, _CLEAN_ROOM),  # ASCII letters that are spelt as they stand, and 0 for all else
    spelling=(np.int32, _CLEAN_ROOM),  # a token's cleaned code points are spelling[start:spelt_to]
    # For each character of a text that needed repair.
    code=(np.int32, _CLEAN_ROOM),
    code_start=(np.int32, ROOM),  # in the original's bytes
    code_end=(np.int32, ROOM),
    # For each token.
    packed=(np.int64, ROOM),  # the letters of a short, plain word, and 0 for any other token
    hash=(np.int64, ROOM),
    stem=(np.int64, ROOM),  # 0 for none
    start=(np.int32, ROOM),  # in the original's bytes
    end=(np.int32, ROOM),
    spelt_to=(np.int32, ROOM),
    clause=(np.int32, ROOM),
    weight=(np.float32, ROOM),
    pull=(np.float32, ROOM),  # its share of the score, along the axis of the evidence
    square=(np.float32, ROOM),  # its share of the squared norm
    # For each feature.
    key=(np.int64, PLACES),  # 0 where the token has no such feature
    amount=(np.float32, PLACES),  # what this occurrence adds to the feature's value
    total=(np.float32, PLACES),  # the feature's value with this occurrence
    row=(np.uint32, PLACES),  # in the model's table
    scale=(np.float32, PLACES),
    weights=(np.float32, (3, PLACES)),  # of three labels at a time
    seen=(np.uint32, 1 << PLACES.bit_length()),
    # For each token again.
    kind=(np.uint8, ROOM + 48),
    role=(np.uint8, ROOM + 48),
    negated=(np.uint8, ROOM + 48),
)

_LONG_BYTES, _CALLS_TO_KEEP_GROWN = 16_000, 10


@inline
def padded(count: int) -> int:
    """How far a loop over so many tokens runs: in whole vectors, and past the two that an n-gram reaches."""
    # The mask also shows the compiler that no index can be negative.
    return (count + 9) & 0xFFFFF8


@inline
def padded_bytes(size: int) -> int:
    """How far a loop over so many bytes runs: in whole vectors, and past the zero that follows them."""
    return (size + 32) & 0xFFFFE0


@inline
def move_token(work: Record, source: int, target: int) -> None:
    """Copies a token, with its clause, weight and negation, to another place."""
    work["hash"][target], work["stem"][target] = work["hash"][source], work["stem"][source]
    work["start"][target], work["end"][target] = work["start"][source], work["end"][source]
    work["spelt_to"][target], work["kind"][target] = work["spelt_to"][source], work["kind"][source]
    work["clause"][target], work["weight"][target] = work["clause"][source], work["weight"][source]
    work["role"][target], work["negated"][target] = work["role"][source], work["negated"][source]


def _make() -> Array:
    try:
        memory = mmap.mmap(-1, WORKSPACE.itemsize, access=mmap.ACCESS_COPY)
    except OSError as error:
        size = WORKSPACE.itemsize // 10**6
        raise MemoryError(f"each call that runs at the same time needs {size} MB of address space") from error
    if hasattr(mmap, "MADV_NOHUGEPAGE"):
        # A huge page for the start of each column would add up to 100 MB.
        with suppress(OSError):
            memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, WORKSPACE)


class WorkspacePool:
    """Lends workspaces, each an array of one record, so that there are only as many as calls at one time.

    Those that long texts have grown are kept apart, and dropped once such texts have stopped coming.
    """

    def __init__(self) -> None:
        self._small: list[Array] = []
        self._grown: list[Array] = []
        self._calls_since_long = 0

    def borrow(self, longest: int) -> Array:
        """For texts of up to so many bytes."""
        self._calls_since_long = 0 if longest > _LONG_BYTES else self._calls_since_long + 1
        if self._calls_since_long > _CALLS_TO_KEEP_GROWN:
            self._grown.clear()
        try:
            return (self._grown if longest > _LONG_BYTES else self._small).pop()
        except IndexError:
            return _make()

    def give_back(self, workspace: Array, longest: int) -> None:
        (self._grown if longest > _LONG_BYTES else self._small).append(workspace)


workspaces = WorkspacePool()
