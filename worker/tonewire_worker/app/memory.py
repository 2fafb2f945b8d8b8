"""Keeps a replica's memory level over weeks. Only glibc needs this, and elsewhere it does nothing."""

import ctypes

TRIM_SECONDS = 30.0
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before any thread starts, and not with librdkafka, whose threads allocate at the same time.

    Each replaced client has new threads, and glibc gives them heaps that stay as large as their largest
    fetch. After 70 injected faults, seven such heaps held 270 MB of a replica on kafka-python.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def trim_heaps() -> None:
    """Gives the system back the free memory that a backlog has left between the blocks in use."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
