"""What the ledger keeps of a batch of labelled reviews."""

import numpy as np

from tonewire.model import Model
from tonewire.ratings import SENTIMENTS
from tonewire_worker.accuracy.format import Legend, encode, entries_for
from tonewire_worker.accuracy.labels import positions
from tonewire_worker.kafka.records import Outgoing
from tonewire_worker.streams.labeller import Labelled


class Digester:
    def __init__(self, topic: str, model: Model, shadow: Model | None = None) -> None:
        self._topic = topic
        self._key = Legend(version=1, labels=model.labels, model=model.id, shadow=shadow and shadow.id).key()
        # A rating that stands for none of the model's labels says nothing about the model.
        self._rated: dict[str | None, int] = {None: 0, **positions(SENTIMENTS, among=model.labels)}  # type: ignore[dict-item]

    def digest(self, labelled: Labelled) -> Outgoing:
        reviews = labelled.reviews
        entries = entries_for(reviews.ids, reviews.records)
        entries["label"] = labelled.verdicts.label_indices + 1
        if labelled.shadow_indices is not None:
            entries["shadow"] = labelled.shadow_indices + 1
        ratings = bytes(map(self._rated.__getitem__, reviews.ratings))
        entries["actual"] = np.frombuffer(ratings, np.uint8)
        return {self._topic: encode(self._key, entries)}
