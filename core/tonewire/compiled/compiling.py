"""The decorators that compile the pipeline, and keep the result on disk."""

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
    folders = {folder, here}
    if folder.parent == here.parent and folder != here:
        folders.add(here.parent / "text")
    files = sorted(file for each in folders for file in each.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12]


def stage(function: Function) -> Function:
    """Compiled where an entry point calls it, and plain Python elsewhere. It cannot allocate.

    Without Numba's runtime, passing an array costs no atomic reference count.
    """
    return cast(Function, register_jitable(_nrt=False, error_model="numpy")(function))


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


def pinned(entry: Function) -> Function:
    """An entry point whose callers always pass the same types.

    Working out those types at each call takes Numba longer than the kernel takes over a short review.
    """
    dispatcher: Any = entry
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return cast(Function, call)
