"""Kafka records as the rest of the worker sees them, whichever client read them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Protocol, overload

Header = tuple[str, bytes | None]


class Partition(NamedTuple):
    """One partition of one topic."""

    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}[{self.partition}]"


Offsets = dict[Partition, int]


class Record(Protocol):
    """A record read from Kafka. kafka-python's own records meet this protocol."""

    @property
    def topic(self) -> str: ...
    @property
    def partition(self) -> int: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int:
        """Milliseconds since 1970, or -1. The producer's word, unless the topic uses LogAppendTime."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Sequence[Header] | None: ...


class PlainRecord(NamedTuple):
    """A `Record` that belongs to no client."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[Header] | None = None


@dataclass(slots=True)
class Records(Sequence[Record]):
    """Records held by column, so that a batch can be handled without a Python loop over its records."""

    sources: list[Partition]
    offsets: list[int]
    timestamps: list[int]
    keys: list[bytes | None]
    values: list[bytes | None]
    headers: list[Sequence[Header] | None]

    @classmethod
    def of(cls, records: Sequence[Record], source: Partition | None = None) -> "Records":
        """The records by column. Give `source` if they all come from that partition."""
        if isinstance(records, Records):
            return records
        sources = [source] * len(records) if source else [Partition(r.topic, r.partition) for r in records]
        return cls(sources, *[list(map(field, records)) for field in _FIELDS])

    @classmethod
    def joined(cls, parts: Iterable["Records"]) -> "Records":
        whole = cls([], [], [], [], [], [])
        for part in parts:
            for column, more in zip(whole._columns(), part._columns(), strict=True):
                column += more
        return whole

    def value_bytes(self) -> int:
        return sum(map(len, filter(None, self.values)))

    def where(self, kept: Sequence[bool]) -> "Records":
        return Records(*[list(compress(column, kept)) for column in self._columns()])

    def _columns(self) -> tuple[list[Any], ...]:
        return self.sources, self.offsets, self.timestamps, self.keys, self.values, self.headers

    def __len__(self) -> int:
        return len(self.offsets)

    def __iter__(self) -> Iterator[Record]:
        source = (map(itemgetter(part), self.sources) for part in (0, 1))
        return map(tuple.__new__, repeat(PlainRecord), zip(*source, *self._columns()[1:], strict=True))

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> "Records": ...
    def __getitem__(self, index: int | slice) -> "Record | Records":
        fields: list[Any] = [column[index] for column in self._columns()]
        return Records(*fields) if isinstance(index, slice) else PlainRecord(*fields[0], *fields[1:])


_FIELDS = [*map(attrgetter, PlainRecord._fields[2:])]


def position_of(record: Record) -> tuple[Partition, int]:
    return Partition(record.topic, record.partition), record.offset


# Key, value, headers and partition. With no partition, the key's murmur2 hash chooses, as in Java.
Send = tuple[bytes | None, bytes | None, Sequence[Header] | None, int | None]


@dataclass(slots=True)
class Sends(Sequence[Send]):
    """Records to be written to one topic, held by column as `Records` are."""

    keys: list[bytes | None]
    values: list[bytes | None]
    headers: list[Sequence[Header] | None]
    partitions: list[int | None]

    @classmethod
    def of(cls, sends: Sequence[Send]) -> "Sends":
        if isinstance(sends, Sends):
            return sends
        columns: list[Any] = [list(map(itemgetter(at), sends)) for at in range(4)]
        return cls(*columns)

    def _columns(self) -> tuple[list[Any], ...]:
        return self.keys, self.values, self.headers, self.partitions

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Send]:
        return zip(self.keys, self.values, self.headers, self.partitions, strict=True)

    @overload
    def __getitem__(self, index: int) -> Send: ...
    @overload
    def __getitem__(self, index: slice) -> "Sends": ...
    def __getitem__(self, index: int | slice) -> "Send | Sends":
        fields: Any = [column[index] for column in self._columns()]
        return Sends(*fields) if isinstance(index, slice) else tuple(fields)


# What to send to each topic, in order.
Outgoing = Mapping[str, Sequence[Send]]

# Kafka's limit applies to a record batch. This covers the batch's header and one record's framing.
FRAMING_BYTES = 128
_HEADER_FRAMING_BYTES = 10


def wire_size(key: bytes | None, value: bytes | None, headers: Sequence[Header] | None) -> int:
    """No less than what Kafka compares with a topic's `max.message.bytes`."""
    size = FRAMING_BYTES + len(key or b"") + len(value or b"")
    for name, content in headers or ():
        size += _HEADER_FRAMING_BYTES + len(name.encode()) + len(content or b"")
    return size
