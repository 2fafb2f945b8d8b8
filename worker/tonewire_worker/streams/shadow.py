"""A second model that sees every review, to be compared with the live one."""

from collections.abc import Sequence

import numpy as np

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.evaluation.confusion import name_of
from tonewire.labels import match_label
from tonewire.model import Model
from tonewire_worker.observe.metrics import Metrics, count_each


class Shadow:
    """Gives the shadow model's answers in the live model's labels, and counts where the two differ."""

    def __init__(self, model: Model, live: Model, metrics: Metrics) -> None:
        as_live = [match_label(label, live.labels) or "" for label in model.labels]
        if sorted(as_live) != sorted(live.labels):
            raise TonewireError(
                f"--shadow-model has the labels {', '.join(model.labels)}, and --model has "
                f"{', '.join(live.labels)}. They must be the same to be scored against the same feedback."
            )
        self.model = model
        # The last place serves the index -1, an abstention.
        self._as_live = np.array([*map(live.labels.index, as_live), -1])
        self._by_label = [
            metrics.shadow_reviews.labels(name_of(label), model.id, live.id) for label in (None, *live.labels)
        ]
        self._disagreements = metrics.shadow_disagreements.labels(model.id, live.id)

    def predict(self, texts: Sequence[str]) -> Array:
        """Indices into the live model's labels, and -1 for an abstention."""
        indices: Array = self._as_live[self.model.predict(texts).label_indices]
        return indices

    def count(self, indices: Array, live_indices: Array) -> None:
        count_each(self._by_label, indices + 1)
        self._disagreements.inc(int(np.count_nonzero(indices != live_indices)))
