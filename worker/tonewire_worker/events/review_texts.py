"""Puts together the text that the model reads, and says what it means when an event has none."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import islice
from typing import Any

from tonewire.files.columns import Columns
from tonewire.limits import MAX_TEXT_BYTES
from tonewire_worker.config.events import EventSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.columns import SetAside, attempt, rows_without
from tonewire_worker.events.doubts import Doubt
from tonewire_worker.events.envelopes import is_change
from tonewire_worker.events.paths import Event, leaves

REASON = "invalid_review"
_FIELDS_LOOKED_AT = 1_000


class TextReader:
    def __init__(
        self,
        settings: EventSettings,
        paths: dict[str, str],
        pick: Callable[[Event], Event],
        doubts: Counter[Doubt],
    ) -> None:
        """`paths` has each field's path by its name, and `pick` gives the fields that an event has."""
        self._settings, self._paths, self._pick, self._doubts = settings, paths, pick, doubts
        self._more_texts = [name for name in paths if name.startswith("text ")]
        self._placeholder = settings.debezium_placeholder

    def read_all(
        self, texts: list[Any], titles: list[Any], events: list[Event], aside: SetAside
    ) -> list[str]:
        """The texts and titles are valid already."""
        is_whole = not (self._more_texts or self._placeholder in texts or self._placeholder in titles)
        unusual = rows_without(texts) if is_whole else range(len(texts))
        if any(titles):
            texts = [f"{title}\n{text}" if title else text for title, text in zip(titles, texts, strict=True)]
        for row in unusual:
            texts[row] = attempt(self._unusual_text, row, aside, events[row]) or ""
        if max(map(len, texts), default=0) * 4 > MAX_TEXT_BYTES:
            for row, text in enumerate(texts):
                attempt(_require_text_size, row, aside, text)
        return texts

    def _unusual_text(self, event: Event) -> str:
        fields = self._pick(event)
        texts = [fields[name] for name in ("text", *self._more_texts) if name in fields]
        if not texts:
            self._require_rated_only(fields, event)
            self._doubts["no_text_field"] += 1
        parts = [part for part in (fields.get("title"), *texts) if part]
        if self._placeholder in parts:
            # A verdict on the rest would replace the one that was made on the whole review.
            self._doubts["unavailable_text"] += 1
            return ""
        return "\n".join(parts)

    def _require_rated_only(self, fields: Event, event: Event) -> None:
        """With no text field, an event is a rating on its own, or a sign that the mapping is wrong."""
        settings = self._settings
        missing = f"it has no `{'` or `'.join(settings.text_field)}`"
        if not settings.debezium and is_change(event):
            raise BadData(REASON, f"{missing}, and looks like a change event. See --debezium")
        if fields.get("rating") is None:
            raise BadData(REASON, f"{missing}, and no rating. See --text-field")
        if settings.missing_text == "dead-letter":
            raise BadData(REASON, f"{missing}. See --text-field and --missing-text")
        if settings.missing_text == "auto" and any(
            value and isinstance(value, str) and self._could_be_text(path)
            for path, value in islice(leaves(event), _FIELDS_LOOKED_AT)
        ):
            raise BadData(
                REASON,
                f"{missing}, but another field is named like a text. See --text-field and --missing-text",
            )

    def _could_be_text(self, path: str) -> bool:
        """`review.body` could, as could a `body` beside the mapped text. `reply.body` is another's."""
        beside = self._paths["text"].rpartition(".")[0] + "."
        if path in self._paths.values():
            return False
        return _is_named_like_text(path.removeprefix(beside))


def _require_text_size(text: str) -> None:
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise BadData("too_large", f"the text is longer than {MAX_TEXT_BYTES:,} bytes")


@lru_cache(maxsize=1024)
def _is_named_like_text(path: str) -> bool:
    return bool(Columns().candidates("text", [path]))
