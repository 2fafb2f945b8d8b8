"""The ledger's records. docs/accuracy.md describes them, and every later release must read them."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tonewire.compiled.compiling import entry_point, stage
from tonewire.compiled.hashing import SEED, extend, finish
from tonewire.compiled.packed import Packed
from tonewire.compiled.records import Array
from tonewire.limits import MAX_LABELS
from tonewire_worker.accuracy.sampling import MAX_HALVINGS
from tonewire_worker.config.accuracy import PARTITIONS
from tonewire_worker.events.identity import Id, all_canonical
from tonewire_worker.kafka.records import Record, Records, Send

# A label is its position in the header's labels, counted from 1.
_ENTRY_1 = np.dtype(
    [
        ("id", "<i8"),
        ("time", "<i8"),
        ("partition", "<u2"),
        ("label", "u1"),  # 0 is an abstention, here and in `shadow`.
        ("shadow", "u1"),
        ("actual", "u1"),  # 0 is no rating, or a withdrawal.
    ]
)
# `text` is 0 for a review with no text. Otherwise it tells most different texts apart.
ENTRY = np.dtype([*_ENTRY_1.descr, ("text", "u1")])
BEYOND_SCALE = 255
"""In `actual`: a rating that is too high for the scale."""

_RECORD_BYTES = 2048 * ENTRY.itemsize

EntryKind = Literal["review", "feedback", "audit", "correction"]


class LedgerKey(BaseModel):
    """What a record's entries have in common. As JSON, it is the record's key."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1, 2]
    kind: EntryKind | None = None
    """Absent in version 1, where only reviews have a model."""
    labels: tuple[str, ...] = Field(min_length=1, max_length=MAX_LABELS)
    model: str | None = None
    """The model that labelled the reviews, or that the feedback names."""
    shadow: str | None = None
    halvings: int = Field(0, ge=0, le=MAX_HALVINGS)
    """The writer left out the ids that are not in a sample halved this many times."""

    def key(self) -> bytes:
        return self.model_dump_json(exclude_defaults=True).encode()


def from_version_1(value: bytes) -> bytes | None:
    """The same entries in today's layout, or None if these are not whole entries.

    Version 1 does not say why a model abstained. It scored no abstention, so each is taken to have no text.
    """
    if len(value) % _ENTRY_1.itemsize:
        return None
    rows = np.frombuffer(value, np.uint8).reshape(-1, _ENTRY_1.itemsize)
    return np.column_stack([rows, np.frombuffer(value, _ENTRY_1)["label"] > 0]).tobytes()


def entries_for(ids: Sequence[Id], records: Sequence[Record]) -> Array:
    """An entry for each record, with no labels yet."""
    count, columns = len(records), Records.of(records)
    entries = np.zeros(count, ENTRY)
    _hash_ids(Packed.of(all_canonical(ids)), entries)
    entries["time"] = np.fromiter(columns.timestamps, np.int64, count)
    entries["partition"] = np.fromiter(map(itemgetter(1), columns.sources), np.int64, count)
    return entries


def encode(key: bytes, entries: Array) -> list[Send]:
    """The records that carry each entry to the partition of its id, in order."""
    grouped, ends = _group_by_partition(entries)
    data, start, sends = grouped.tobytes(), 0, list[Send]()
    for partition, end in enumerate((ends * ENTRY.itemsize).tolist()):
        for at in range(start, end, _RECORD_BYTES):
            sends.append((key, data[at : min(at + _RECORD_BYTES, end)], None, partition))
        start = end
    return sends


@entry_point
def _hash_ids(ids: Packed, entries: Array) -> None:
    for row in range(len(entries)):
        state = SEED
        for at in range(ids.offsets[row], ids.offsets[row + 1]):
            state = extend(state, ids.data[at])
        entries[row]["id"] = finish(state)


@stage
def _partition_of(identity: int) -> int:
    return (identity >> 47) % PARTITIONS


@entry_point
def _group_by_partition(entries: Array) -> tuple[Array, Array]:
    """The entries of each partition in turn, and where each partition's end."""
    grouped, ends, filled = np.empty_like(entries), np.empty(PARTITIONS, np.int64), 0
    for partition in range(PARTITIONS):
        for row in range(len(entries)):
            if _partition_of(entries[row]["id"]) == partition:
                grouped[filled] = entries[row]
                filled += 1
        ends[partition] = filled
    return grouped, ends
