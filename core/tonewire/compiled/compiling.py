"""The decorators that compile a function with Numba, and keep the result on disk."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _digest(folder: Path) -> str:
    """A hash of the source that an entry point in `folder` can call."""
    here = Path(__file__).parent
    files = {*folder.glob("*.py"), *here.glob("*.py")}
    if folder.parent == here.parent and folder != here:
        files |= {*here.parent.glob("text/*.py"), here.parent / "classifier.py", here.parent / "limits.py"}
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()[:12]


def stage(function: Function) -> Function:
    """Compiled where an entry point calls it, and plain Python elsewhere.

    It cannot allocate or return an array: it goes without reference counts, which would slow every call.
    """
    return cast(Function, register_jitable(_nrt=False, error_model="numpy")(function))


def allocating(function: Function) -> Function:
    """A `stage` that can allocate and return arrays."""
    return cast(Function, register_jitable(function))


def summing(function: Function) -> Function:
    """A `stage` whose sums may be added up in any order, and so many terms at a time."""
    options = {"_nrt": False, "error_model": "numpy", "fastmath": {"reassoc", "nsz", "contract"}}
    return cast(Function, register_jitable(**options)(function))


def inline(function: Function) -> Function:
    """A `stage` that runs for every character or feature."""
    return cast(Function, register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function))


def entry_point(function: Function) -> Function:
    """Compiled on first call, cached on disk, and run without the GIL."""
    # Numba checks only the function's own file for changes, and names its cache after the function.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename).parent)
    try:
        return cast(Function, numba.njit(function, nogil=True, cache=True))
    except RuntimeError:
        # Neither the package, NUMBA_CACHE_DIR nor the user's cache folder can be written to.
        return cast(Function, numba.njit(function, nogil=True))
