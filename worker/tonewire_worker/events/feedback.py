"""Reads from a record what a review's label should have been."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, ValidationError
from typing_extensions import TypedDict

from tonewire.errors import TonewireError
from tonewire.files.values import as_label
from tonewire.ratings import RatingError, label_for_rating
from tonewire.spelling import spelt
from tonewire_worker.config.events import EventSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.decoder import Decoder
from tonewire_worker.events.envelopes import Tombstone, changed_row, is_change
from tonewire_worker.events.identity import Id, WrittenId
from tonewire_worker.events.keys import key_reader
from tonewire_worker.events.paths import Event, first_wrong, picker, types_of
from tonewire_worker.kafka.records import Record

_REASON = "invalid_feedback"
_LONGEST_LABEL = 200


class FeedbackEvent(TypedDict, total=False):
    """What a review's label should have been. It needs an id, and a label or a rating."""

    id: Annotated[WrittenId | None, Field(description="The id of the review that this is about.")]
    label: Annotated[
        StrictStr | StrictBool | StrictInt | StrictFloat | None,
        Field(description="One of the model's labels, in any letter case, or a value in the label map."),
    ]
    rating: Annotated[Any, Field(description="A rating, which serves where there is no label.")]


class FeedbackReader:
    def __init__(self, settings: EventSettings, labels: Sequence[str]) -> None:
        self._decoder = Decoder(settings)
        self._paths = {
            "id": settings.feedback_id_field,
            "label": settings.feedback_label_field,
            "rating": settings.feedback_rating_field,
        }
        self._pick = picker(
            {name: (kind, self._paths[name]) for name, kind in types_of(FeedbackEvent).items()}
        )
        self._key_id = key_reader(self._decoder, settings.feedback_id_field, _REASON)
        self._scale = settings.feedback_rating_scale or settings.rating_scale
        self._labels = {as_label(label) or label: label for label in labels}
        self._known = ", ".join(labels)
        self._mapped: dict[str | None, str] = {}
        for theirs, ours in settings.feedback_label_map.items():
            if (label := self._spelt(as_label(ours))) is None:
                raise TonewireError(
                    f"--feedback-label-map: the model has no label {ours}, only {self._known}."
                )
            self._mapped[as_label(theirs) or theirs.strip().lower()] = label

    def read(self, record: Record) -> tuple[Id, str] | None:
        """The review's id and its true label, spelt as the model spells it. None for a tombstone.

        Raises `BadData` for a record that can never be read, and `Outage` for a registry that is down.
        """
        event, _ = self._decoder.event(record, _REASON)
        if event is None or isinstance(row := changed_row(event), Tombstone):
            return None
        try:
            fields = self._pick(row)
        except ValidationError as error:
            name, kind = first_wrong(error)
            raise self._bad(name, f"is {kind}, which cannot be the {name}") from None
        label = self._label(fields)
        if label is None:
            # A table's row exists before anyone has judged the review.
            if is_change(event) and fields.keys() - {"id"}:
                return None
            raise self._bad("label", f"is missing or empty, and so is `{self._paths['rating']}`")
        identity = self._key_id(record) if self._key_id else fields.get("id")
        if identity is None or identity == "":
            raise self._bad("id", "is missing or empty")
        return identity, label

    def label_for(self, word: str | None) -> str | None:
        """The model's label for a word in `as_label`'s spelling."""
        return self._mapped.get(word) or self._spelt(word)

    def _label(self, fields: Event) -> str | None:
        written, rating = fields.get("label"), fields.get("rating")
        if isinstance(written, str):
            written = written[:_LONGEST_LABEL].strip().lower()
        word = as_label(written)
        if mapped := self._mapped.get(word or written):
            return mapped
        if word is not None:
            if label := self._spelt(word):
                return label
            path = self._paths["label"]
            raise BadData(_REASON, f"`{path}` is none of {self._known}. See --feedback-label-map")
        if rating is None or rating == "":
            return None
        try:
            sentiment = label_for_rating(rating, self._scale)
        except RatingError:
            raise BadData(
                _REASON,
                f"`{self._paths['rating']}` is no rating out of {self._scale:g}. See --feedback-rating-scale",
            ) from None
        if label := self._spelt(sentiment):
            return label
        raise BadData(_REASON, f"its rating stands for none of the model's labels: {self._known}")

    def _spelt(self, word: str | None) -> str | None:
        return self._labels.get(spelt(word or "", self._labels))

    def _bad(self, name: str, problem: str) -> BadData:
        return BadData(_REASON, f"`{self._paths[name]}` {problem}. See --feedback-{name}-field")
