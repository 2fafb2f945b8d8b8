"""For trying tonewire: a local broker and the demo. Their commands run in the foreground until stopped."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tonewire_worker.observe.terminal import printable


def announce(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM both end the block in good order, and neither is an error."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, previous)
