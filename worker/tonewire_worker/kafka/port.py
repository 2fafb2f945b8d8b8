"""What the worker needs of a Kafka client. Every method raises `Outage` when Kafka fails it, and in time."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import NamedTuple, Protocol, TypeVar

from tonewire_worker.errors import Outage
from tonewire_worker.kafka.records import Offsets, Outgoing, Partition, Record

# A dead replica's partitions move on after the session time-out, and its open transaction holds back every
# `read_committed` reader until the transaction time-out. Kafka's defaults would make that over a minute.
SESSION_TIMEOUT_MS = 10_000
TRANSACTION_TIMEOUT_MS = 10_000
# Members learn of a rebalance from their heartbeat, and none gets its partitions until all have.
HEARTBEAT_MS = 500
MAX_POLL_INTERVAL_MS = 60_000
# How soon added partitions are noticed.
METADATA_MAX_AGE_MS = 10_000
FETCH_MAX_BYTES = 4 << 20
FEWEST_POLLED, _POLL_BYTES = 8, 256 << 10
# No call waits longer.
CALL_SECONDS = 12.0
CLOSE_SECONDS = 2.0

Notes = Mapping[str, str] | None
"""Text to store beside the offsets of each topic."""


class Reassignment(NamedTuple):
    """Partitions that a rebalance gave to this member, or took from it."""

    gained: bool
    partitions: frozenset[Partition]


class Polled(NamedTuple):
    """What one poll brought."""

    moves: list[Reassignment]
    """What rebalances did, in order, before the records were read."""
    runs: list[tuple[Partition, Sequence[Record]]]
    """Each run is in offset order, and none is empty."""


class Consumer(Protocol):
    """Reads committed records. A partition with no usable committed offset starts at its oldest record."""

    def poll(self, max_records: int, timeout: float) -> Polled:
        """Returns as soon as there is anything."""

    def membership(self) -> object | None:
        """What the broker fences a zombie by, or None while this member may not commit."""

    def passed(self, known: Offsets) -> Offsets:
        """Positions beyond the `known` ones, reached by passing transaction markers and aborted records."""

    def committed(self, partitions: Collection[Partition]) -> Offsets:
        """The group's offsets, once every transaction that holds one of them has ended."""

    def commit(self, offsets: Offsets, notes: Notes = None) -> None:
        """Commits outside a transaction."""

    def close(self) -> None:
        """Leaves the group. Never raises."""


class Producer(Protocol):
    """After any error it is good only for `close`."""

    def begin(self) -> None: ...

    def send(self, outgoing: Outgoing, timestamp: int | None = None) -> None:
        """Returns once the brokers have acknowledged every record.

        `timestamp` dates all the records, in milliseconds. Without it they are dated now.
        """

    def add_offsets(self, offsets: Offsets, membership: object, notes: Notes = None) -> None: ...

    def commit(self) -> None: ...

    def close(self) -> None:
        """Aborts an open transaction as best it can. Never raises."""


class Client(Protocol):
    """Makes consumers and producers, on one of the two Kafka libraries."""

    def subscribe(
        self, group: str, topics: Sequence[str], *, replay: bool = False, unhurried: bool = False
    ) -> Consumer:
        """A member of the group. With `replay`, a gained partition always starts at its oldest record.

        An `unhurried` one may take seconds to notice a rebalance, where that saves CPU while it is idle.
        """

    def assign(self, starts: Offsets) -> Consumer:
        """A reader of these partitions that joins no group and cannot commit."""

    def producer(self, transactional_id: str | None, max_record_bytes: Collection[int]) -> Producer:
        """`max_record_bytes` are the limits of the topics that it will write to.

        Taking a transactional id fences the producer that had it, and ends that one's transaction.
        Raises `NoTransactions` if the id cannot be had.
        """


def poll_size(records: int, size: int, *, most: int) -> int:
    """How many records to ask for, after a poll that gave so many, with values of this size in all.

    A poll is limited by count and not by size, and a fetch of compressed records can be huge once unpacked.
    """
    return min(max(FEWEST_POLLED, _POLL_BYTES * records // (size + 1)), most)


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
