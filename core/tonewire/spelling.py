"""Moved to `tonewire.labels`."""

from collections.abc import Collection

from tonewire.labels import SENTIMENTS, match_label


def spelt(label: str, known: Collection[str] = SENTIMENTS) -> str:
    return match_label(label, known) or label
