"""Tells a person at a terminal why a first start is slow."""

import logging
import sys
from functools import cache

from numba.core import event

log = logging.getLogger(__name__)


class _Notice(event.Listener):  # type: ignore[misc]
    """Speaks at the first compilation. Code that Numba loads from its cache raises no such event."""

    has_spoken = False

    def on_start(self, _: object) -> None:
        if not self.has_spoken and sys.stderr.isatty():
            self.has_spoken = True
            log.warning("First use: compiling for this machine, which can take a minute.")

    def on_end(self, _: object) -> None:
        pass


@cache
def announce_compiling() -> None:
    """From now on, says so once if Numba has to compile."""
    event.register("numba:compile", _Notice())
