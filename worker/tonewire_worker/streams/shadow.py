"""A second model that sees every review, and whose verdicts go nowhere but the ledger and its own metrics."""

import numpy as np
from prometheus_client import CollectorRegistry, Counter

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.model import Model
from tonewire_worker.accuracy.labels import positions
from tonewire_worker.observe.metrics import ABSTAINED
from tonewire_worker.streams.labeller import Labelled


class Shadow:
    def __init__(self, model: Model, live: Model, registry: CollectorRegistry) -> None:
        places = positions(model.labels, among=live.labels)
        if sorted(places.values()) != list(range(1, len(live.labels) + 1)):
            raise TonewireError(
                f"--shadow-model has the labels {', '.join(model.labels)}, and --model has "
                f"{', '.join(live.labels)}. They must be the same to be scored against the same feedback."
            )
        self.model = model
        # The last place serves the index -1, an abstention.
        self._as_live = np.array([*places.values(), 0]) - 1
        names = ["model", "live_model"]
        reviews = Counter(
            "tonewire_shadow_reviews",
            "Committed reviews by the shadow model's label. An abstention is none.",
            ["label", *names],
            registry=registry,
        )
        self._by_label = [reviews.labels(label, model.id, live.id) for label in (ABSTAINED, *live.labels)]
        self._disagreements = Counter(
            "tonewire_shadow_disagreements",
            "Those of the reviews on which the shadow model's answer is not the live one's.",
            names,
            registry=registry,
        ).labels(model.id, live.id)

    def predict(self, labelled: Labelled) -> Array:
        """Indices into the live model's labels, and -1 for an abstention."""
        verdicts = self.model.predict(labelled.reviews.texts)
        indices: Array = self._as_live[verdicts.label_indices]
        return indices

    def count(self, indices: Array, live_indices: Array) -> None:
        for counter, count in zip(self._by_label, np.bincount(indices + 1).tolist(), strict=False):
            counter.inc(count)
        self._disagreements.inc(int(np.count_nonzero(indices != live_indices)))
