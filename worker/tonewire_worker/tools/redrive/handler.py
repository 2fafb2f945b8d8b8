"""Hands each dead letter to the handler of the stream that it came from."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tonewire_worker.delivery.relay import Handler
from tonewire_worker.events.dead_letter import Rejection
from tonewire_worker.kafka.records import Offsets, Partition, Record, Send
from tonewire_worker.tools.redrive.bookmarks import bookmark, marked_offset
from tonewire_worker.tools.redrive.letters import restore


@dataclass
class Redriven:
    outgoing: dict[str, list[Send]] = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)
    read: Counter[str] = field(default_factory=Counter)
    """By stream."""
    kept: int = 0
    """Letters of other topics, and pointers to records that are gone."""


@dataclass
class RedriveHandler:
    """A letter that cannot be dealt with is written again at the topic's end, for the next redrive."""

    streams: Mapping[str, str]
    """Each topic's stream."""
    handlers: Mapping[str, Handler[Any]]
    """Each stream's handler."""
    dead_letter_topic: str
    fetch_source: Callable[[Record], Record | None]
    redriven: Offsets
    """Where the letters that earlier redrives took end."""
    is_transactional: bool
    """Outside a transaction, a bookmark could be written without the events that it stands for."""
    read: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)
    kept: int = 0

    def process(self, records: Sequence[Record]) -> Redriven:
        result = Redriven()
        originals: dict[str, list[Record]] = {stream: [] for stream in self.handlers}
        letters = list(filter(self._is_waiting, records))
        for letter in letters:
            if original := self._original(letter):
                originals[self.streams[original.topic]].append(original)
            elif letter.value is not None or letter.key is not None:
                result.kept += 1
                copy = letter.key, letter.value, letter.headers, None
                result.outgoing.setdefault(self.dead_letter_topic, []).append(copy)
        for stream, batch in originals.items():
            processed = self.handlers[stream].process(batch)
            result.read[stream] = len(batch) - len(processed.rejections)
            result.rejections += processed.rejections
            for topic, sends in processed.outgoing.items():
                result.outgoing.setdefault(topic, []).extend(sends)
        ends = {letter.partition: letter.offset + 1 for letter in letters} if self.is_transactional else {}
        for partition, offset in ends.items():
            result.outgoing.setdefault(self.dead_letter_topic, []).append(bookmark(partition, offset))
        return result

    def _is_waiting(self, record: Record) -> bool:
        start = self.redriven.get(Partition(record.topic, record.partition), 0)
        return record.offset >= start and marked_offset(record) is None

    def _original(self, letter: Record) -> Record | None:
        restored = restore(letter)
        if restored is None or restored[0].topic not in self.streams:
            return None
        record, is_whole = restored
        return record if is_whole else self.fetch_source(record)

    def count(self, result: Redriven) -> None:
        self.read += result.read
        self.kept += result.kept
        self.causes.update(f"{rejection.reason}: {rejection.detail}" for rejection in result.rejections)
