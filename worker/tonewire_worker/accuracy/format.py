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
from tonewire_worker.config.accuracy import PARTITIONS
from tonewire_worker.events.identity import Id, all_canonical
from tonewire_worker.kafka.records import Record, Records, Send

# A label is its position in the legend's, counted from 1. 0 is an abstention, or no rating.
ENTRY = np.dtype(
    [
        ("id", "<i8"),
        ("time", "<i8"),
        ("partition", "<u2"),
        ("label", "u1"),
        ("shadow", "u1"),
        ("actual", "u1"),
    ]
)
_RECORD_BYTES = 2048 * ENTRY.itemsize


class Legend(BaseModel):
    """A record's key, as JSON. The value is its entries, back to back."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1]
    labels: tuple[str, ...] = Field(min_length=1, max_length=MAX_LABELS)
    model: str | None = None
    """Absent where the entries are feedback, and not reviews."""
    shadow: str | None = None

    def key(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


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
    grouped, ends = _group(entries)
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
def _group(entries: Array) -> tuple[Array, Array]:
    grouped, ends, filled = np.empty_like(entries), np.empty(PARTITIONS, np.int64), 0
    for partition in range(PARTITIONS):
        for row in range(len(entries)):
            if _partition_of(entries[row]["id"]) == partition:
                grouped[filled] = entries[row]
                filled += 1
        ends[partition] = filled
    return grouped, ends
