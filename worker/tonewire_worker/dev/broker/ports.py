"""Ports on loopback."""

import random
import socket

from tonewire.errors import TonewireError

LOOPBACK = "127.0.0.1"

# Below the ranges that Linux and macOS lend to outgoing connections: one of those could take a port
# in the seconds before a JVM binds it, or while its node is down.
_RANGE = range(20000, 32768)
_given: set[int] = set()


def require_free(port: int) -> int:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise TonewireError(f"cannot listen on {LOOPBACK}:{port}: {cause}. Choose another port.") from None
    _given.add(port)
    return port


def free_port() -> int:
    """A port that nothing listens on, and that this process has not been given before."""
    # Not the shared generator: two processes that seed it alike would choose the same ports.
    for port in random.SystemRandom().sample(_RANGE, 200):
        if port not in _given:
            try:
                return require_free(port)
            except TonewireError:
                continue
    raise TonewireError(f"found no free port on {LOOPBACK} from {_RANGE.start} to {_RANGE.stop - 1}.")
