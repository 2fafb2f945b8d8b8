"""Keeps the commands that only label small."""

import ctypes
import gc
import mmap
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_M_ARENA_MAX = -8
# A read-only mapping of the compiler, and how much of it the linker has written to all the same.
_COMPILER = re.compile(
    rb"^(\w+)-(\w+) r-.p .*/libllvmlite\.so\n(?s:.*?)^Anonymous: +(\d+)(?s:.*?)^Swap: +(\d+)", re.MULTILINE
)


def give_back_memory() -> None:
    """Compiling, a backlog and each replaced client leave holes in the heap, which glibc would keep."""
    gc.collect()
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)


def share_one_heap() -> None:
    """Call it before any thread starts. glibc gives each its own heap, and each heap keeps its own holes.

    That pays only where threads allocate at the same time, as librdkafka's do and Python's cannot.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


@contextmanager
def without_scipy() -> Iterator[None]:
    """Numba's first call would import SciPy's linear algebra, which no kernel uses, for 0.3 s and 12 MB."""
    unused = {"scipy.linalg"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in unused:
            del sys.modules[name]


def settle() -> None:
    """Once the compiled code is loaded. What is alive now stays so, and the garbage collector can skip it."""
    give_back_memory()
    gc.freeze()
    _let_go_of_the_compiler()


def _let_go_of_the_compiler() -> None:
    """Some 60 MB of LLVM's code has run for the last time. Linux would read back what is needed again."""
    with suppress(OSError):
        for start, end, written, swapped in _COMPILER.findall(Path("/proc/self/smaps").read_bytes()):
            if written == swapped == b"0":
                address, size = int(start, 16), int(end, 16) - int(start, 16)
                ctypes.CDLL(None).madvise(ctypes.c_void_p(address), ctypes.c_size_t(size), mmap.MADV_DONTNEED)
