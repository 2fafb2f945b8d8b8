"""Runs each of the worker's loops on a thread, and gives each kind of failure its answer."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from tonewire.errors import TonewireError
from tonewire_worker.errors import Outage
from tonewire_worker.observe.health import Health, Pulse

log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.02, 2.0
# Within Kubernetes' default grace period of 30 s. A batch that is cut off is read again.
SHUTDOWN_SECONDS = 20.0


@dataclass(frozen=True)
class Loop:
    """One job that a replica does over and over, on a thread of its own."""

    name: str
    step: Callable[[], str | None]
    """Does a short piece of work. Returns why it can do none just now, if that is so."""
    close: Callable[[], None] = lambda: None
    pause: float = 0.0
    """Seconds between steps, for a step that does not wait by itself."""
    decides_readiness: bool = False
    """Whether the replica is unready while this loop cannot work. Only labelling is that important."""


class Loops:
    """The running loops. An outage is retried. Any other error in one of them stops them all."""

    def __init__(self, health: Health, stop: threading.Event) -> None:
        self._health, self._stop = health, stop
        self._threads: list[threading.Thread] = []
        self.crashed = False
        self.refusal: TonewireError | None = None
        """A setting that turned out to be wrong only once the loops were running."""

    def start(self, loop: Loop) -> None:
        pulse = self._health.pulse(loop.name, decides_readiness=loop.decides_readiness)
        thread = threading.Thread(target=self._run, args=(loop, pulse), name=loop.name, daemon=True)
        self._threads.append(thread)
        thread.start()

    def finish(self) -> None:
        """Lets every loop finish its step and close."""
        self._stop.set()
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _run(self, loop: Loop, pulse: Pulse) -> None:
        try:
            self._turn(loop, pulse)
        except TonewireError as refusal:
            self.refusal = refusal
            self._stop.set()
        except Exception:
            # A bug. Nothing of its batch is committed, so no good review is lost or taken for a bad one.
            self.crashed = True
            self._stop.set()
            log.critical("Stopping on a bug in tonewire. Please report this traceback.", exc_info=True)
        finally:
            loop.close()

    def _turn(self, loop: Loop, pulse: Pulse) -> None:
        failures = 0
        while not self._stop.is_set():
            try:
                pulse.beat(loop.step())
            except Outage as outage:
                pulse.beat(str(outage))
                log.warning("Trying again, with nothing lost: %s", outage)
                self._stop.wait(min(_FIRST_PAUSE_SECONDS * 2 ** min(failures, 10), _LONGEST_PAUSE_SECONDS))
                failures += 1
            else:
                if failures > 1:
                    log.info("Working again.")
                failures = 0
                if loop.pause:
                    self._stop.wait(loop.pause)
