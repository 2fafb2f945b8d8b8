"""What the probes say. Alive: every loop is turning. Ready: every loop that matters can do its work."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

# Every call to Kafka has a time limit, so one step of a loop is shorter than this even in an outage.
STUCK_SECONDS = 90.0
# A rebalance is a moment's pause, and readiness should not flicker with it.
_GRACE_SECONDS = 5.0


@dataclass
class Pulse:
    """One loop's signs of life. The loop writes them, and the probes read them."""

    clock: Callable[[], float]
    beat_at: float
    decides_readiness: bool
    problem: str | None = "starting"
    working_at: float = -math.inf

    def beat(self, problem: str | None = None) -> None:
        self.beat_at, self.problem = self.clock(), problem
        if problem is None:
            self.working_at = self.beat_at


class Health:
    """Answers the probes from the pulses of a process's loops."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._pulses: dict[str, Pulse] = {}
        self.state: str | None = "starting"
        """Why the process as a whole is not at work."""

    def pulse(self, loop: str, *, decides_readiness: bool = True) -> Pulse:
        self._pulses[loop] = Pulse(self._clock, self._clock(), decides_readiness)
        return self._pulses[loop]

    def beat(self, problem: str) -> None:
        """For a long step, which calls this from within. A loop's thread has the loop's name."""
        if pulse := self._pulses.get(threading.current_thread().name):
            pulse.beat(problem)

    def why_dead(self) -> list[str]:
        now = self._clock()
        return [
            f"{loop}: stuck for {now - pulse.beat_at:.0f} s"
            for loop, pulse in list(self._pulses.items())
            if now - pulse.beat_at > STUCK_SECONDS
        ]

    def why_not_ready(self) -> list[str]:
        now = self._clock()
        problems = [
            f"{loop}: {pulse.problem or 'waiting for Kafka'}"
            for loop, pulse in list(self._pulses.items())
            if pulse.decides_readiness
            and now - pulse.working_at > (_GRACE_SECONDS if pulse.problem else 3 * _GRACE_SECONDS)
        ]
        return [self.state] if self.state else problems
