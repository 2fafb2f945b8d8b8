"""A time limit for client calls that have none."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from tonewire_worker.errors import Outage

Result = TypeVar("Result")


def within(seconds: float, doing: str, call: Callable[[], Result]) -> Result:
    """The call's result. Past the limit the call is abandoned, and the caller must close its client."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # noqa: BLE001 - raised again below, on the caller's thread
            outcome.set_exception(error)

    threading.Thread(target=run, name=doing, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise Outage(f"{doing}: no answer from Kafka in {seconds:g} s")
    return outcome.result()
