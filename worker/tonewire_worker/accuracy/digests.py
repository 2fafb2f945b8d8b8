"""What the ledger keeps of a batch of labelled reviews."""

import numpy as np

from tonewire.compiled.records import Array
from tonewire.model import Model
from tonewire.ratings import SENTIMENTS
from tonewire_worker.accuracy.format import Legend, encode, entries_for
from tonewire_worker.accuracy.labels import positions
from tonewire_worker.events.review import Reviews
from tonewire_worker.kafka.records import Outgoing


class Digester:
    def __init__(self, topic: str, model: Model, shadow: Model | None = None) -> None:
        self._topic = topic
        self._key = Legend(version=1, labels=model.labels, model=model.id, shadow=shadow and shadow.id).key()
        # A rating that stands for none of the model's labels says nothing about the model.
        self._rated: dict[str | None, int] = {None: 0, **positions(SENTIMENTS, among=model.labels)}  # type: ignore[dict-item]

    def digest(self, reviews: Reviews, label_indices: Array, shadow_indices: Array | None) -> Outgoing:
        entries = entries_for(reviews.ids, reviews.records)
        entries["label"] = label_indices + 1
        if shadow_indices is not None:
            entries["shadow"] = shadow_indices + 1
        ratings = bytes(map(self._rated.__getitem__, reviews.ratings))
        entries["actual"] = np.frombuffer(ratings, np.uint8)
        return {self._topic: encode(self._key, entries)}
