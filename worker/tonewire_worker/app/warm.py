"""Loads the compiled code that labelling calls, or compiles it."""

from collections import defaultdict
from functools import partial

from tonewire.aspects import Aspects
from tonewire.model import Model
from tonewire_worker.config.events import EventSettings
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.partitioning import partitions_of, rounds
from tonewire_worker.kafka.records import PlainRecord, Sends
from tonewire_worker.streams.labeller import Labeller


def warm_up(model: Model, aspects: Aspects | None) -> None:
    """For a replica before it joins its group, where compiling would hold up others, and for an image."""
    reader, predict = ReviewReader(EventSettings.model_construct()), partial(model.predict, aspects=aspects)
    labeller = Labeller(reader, predict, "output", "dead letters", defaultdict(lambda: 1 << 20))
    sends = labeller.label([PlainRecord("", 0, 0, 0, b"", b'{"text":"ready"}')]).outgoing["output"]
    rounds(Sends.of(sends), 1, 1)
    partitions_of([b""], 1)
