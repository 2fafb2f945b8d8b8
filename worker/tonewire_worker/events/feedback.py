"""Reads and writes feedback: what a review's label should have been."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, NamedTuple, cast, get_args

import orjson
from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from tonewire.errors import TonewireError
from tonewire.evaluation.confusion import ABSTAINED
from tonewire.files import NO_FIELD, from_mongodb, value_at
from tonewire.labels import RatingError, ScaleError, clean_label, label_for_rating, match_label
from tonewire_worker.config.events import KEY, EventSettings, is_in_key
from tonewire_worker.errors import BadData
from tonewire_worker.events.decoder import Decoder, Event, Tombstone, changed_row, is_change
from tonewire_worker.events.identity import Id, WrittenId, key_reader
from tonewire_worker.events.strict_json import kind_of
from tonewire_worker.kafka.records import Record

Kind = Literal["audit", "correction"]

_KINDS = get_args(Kind)
_REASON = "invalid_feedback"
_LONGEST_LABEL = 200
# A model's id becomes a metric's label, which must never hold someone's words.
_MODEL_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/:@+-]{0,99}")
_ID: TypeAdapter[Any] = TypeAdapter(WrittenId | None)


class FeedbackEvent(TypedDict, total=False):
    """What a review's label should have been. It needs an id, and a label, a rating or `withdrawn`."""

    id: Annotated[WrittenId | None, Field(description="The id of the review that this is about.")]
    label: Annotated[
        StrictStr | StrictBool | StrictInt | StrictFloat | None,
        Field(description="One of the model's labels, in any letter case, or a value in the label map."),
    ]
    rating: Annotated[Any, Field(description="A rating, which serves where there is no label.")]
    kind: Annotated[
        Kind | None,
        Field(description="An audit is of a review drawn at random. A correction is in no accuracy figure."),
    ]
    predicted: Annotated[
        str | None, Field(description="The label that the review was given, or null for an abstention.")
    ]
    model: Annotated[
        str | None,
        Field(description="The id of the model that gave it. With `predicted`, no review is looked up."),
    ]
    withdrawn: Annotated[
        bool | None, Field(description="True takes back the earlier feedback of this kind on this review.")
    ]


class Feedback(NamedTuple):
    """A feedback event, with its labels spelled as the model spells them."""

    id: Id
    label: str | None
    """None for a withdrawal."""
    kind: Kind | None = None
    predicted: str | None = None
    """The answer that it is about, where `model` is given. None is then an abstention."""
    model: str | None = None


class RatingBeyondScale(BadData):
    """Feedback whose rating is too high for the scale. The lower ratings beside it are then misread."""

    def __init__(self, detail: str, kind: Kind | None) -> None:
        super().__init__(_REASON, detail)
        self.kind = kind


def human_label(history: Iterable[Feedback]) -> str | None:
    """The latest label that has not been withdrawn, from one review's feedback in order of time.

    >>> audit, correction = Feedback(7, "neutral", "audit"), Feedback(7, "negative", "correction")
    >>> human_label([audit, correction]), human_label([audit, correction, correction._replace(label=None)])
    ('negative', 'neutral')
    """
    by_kind: dict[Kind | None, str] = {}
    for feedback in history:
        by_kind.pop(feedback.kind, None)
        if feedback.label is not None:
            by_kind[feedback.kind] = feedback.label
    return next(reversed(by_kind.values()), None)


def write_feedback(settings: EventSettings, feedback: Feedback) -> tuple[bytes, bytes]:
    """The key and value of a record that a `FeedbackReader` with these settings reads back.

    The key is made from the id, so that one review's feedback stays in order.

    >>> write_feedback(EventSettings(), Feedback("r-1", None, "audit"))
    (b'r-1', b'{"kind":"audit","withdrawn":true,"id":"r-1"}')
    """
    if settings.feedback_label_field == NO_FIELD:
        raise TonewireError("feedback has no field for a label. Name one with --feedback-label-field.")
    event: Event = {"kind": feedback.kind} if feedback.kind else {}
    if feedback.model:
        event |= {"predicted": feedback.predicted, "model": feedback.model}
    if feedback.label is None:
        event["withdrawn"] = True
    else:
        _put(event, settings.feedback_label_field, feedback.label)
    # As text, an id of any size is exact, and 17 and "17" are the same review.
    identity, path = str(feedback.id), settings.feedback_id_field
    if is_in_key(path):
        return orjson.dumps(_put({}, path, identity)[KEY]), orjson.dumps(event)
    return identity.encode(), orjson.dumps(_put(event, path, identity))


def _put(event: Event, path: str, value: str) -> Event:
    *parents, name = path.split(".")
    inner = event
    for parent in parents:
        inner = inner.setdefault(parent, {})
    inner[name] = value
    return event


class FeedbackReader:
    """Reads feedback records for a model with these labels."""

    def __init__(self, settings: EventSettings, labels: Sequence[str]) -> None:
        self._decoder = Decoder(settings)
        self._paths = {
            "id": settings.feedback_id_field,
            "label": settings.feedback_label_field,
            "rating": settings.feedback_rating_field,
        }
        self._key_id = key_reader(self._decoder, settings.feedback_id_field, _REASON)
        self._scale = settings.feedback_rating_scale or settings.rating_scale
        self._labels, self._known = tuple(labels), ", ".join(labels)
        self._mapped: dict[str, str] = {}
        for theirs, ours in settings.feedback_label_map.items():
            if (label := match_label(ours, labels)) is None:
                raise TonewireError(
                    f"--feedback-label-map: the model has no label {ours}, only {self._known}."
                )
            self._mapped[_map_key(theirs)] = label

    def read(self, record: Record) -> Feedback | None:
        """None for a tombstone, or a table's row that nobody has judged yet.

        Raises `BadData` for a record that can never be read, and `Outage` for a registry that is down.
        """
        event, _ = self._decoder.event(record, _REASON)
        if event is None or isinstance(row := changed_row(event), Tombstone):
            return None
        # Another system's own `kind` may mean anything, so any other value leaves the feedback unmarked.
        kind = cast(Kind | None, match_label(row.get("kind"), _KINDS))
        if row.get("withdrawn") in (True, "true"):
            return Feedback(self._id(record, row), None, kind)
        if (label := self._label(row, kind)) is None:
            if is_change(event) and any(_has(row, self._paths[name]) for name in ("label", "rating")):
                return None
            raise self._bad("label", f"is missing or empty, and so is `{self._paths['rating']}`")
        return Feedback(self._id(record, row), label, kind, *self._answer(row))

    def label_for(self, value: object) -> str | None:
        """The model's label for a value of the label field, by the label map or by its spelling."""
        return self._mapped.get(_map_key(value)) or match_label(value, self._labels)

    def _id(self, record: Record, row: Event) -> Id:
        written = self._key_id(record) if self._key_id else value_at(row, self._paths["id"])
        try:
            identity: Id | None = _ID.validate_python(written)
        except ValidationError:
            raise self._bad("id", f"is {kind_of(written)}, which cannot be the id") from None
        if identity is None or identity == "":
            raise self._bad("id", "is missing or empty")
        return identity

    def _label(self, row: Event, kind: Kind | None) -> str | None:
        written = from_mongodb(value_at(row, self._paths["label"]))
        if isinstance(written, dict | list):
            raise self._bad("label", f"is {kind_of(written)}, which cannot be the label")
        if written is not None and (label := self.label_for(written)):
            return label
        if clean_label(written) is not None:
            path = self._paths["label"]
            raise BadData(_REASON, f"`{path}` is none of {self._known}. See --feedback-label-map")
        try:
            sentiment = label_for_rating(from_mongodb(value_at(row, self._paths["rating"])), self._scale)
        except RatingError as error:
            path = self._paths["rating"]
            detail = f"`{path}` is no rating out of {self._scale:g}. See --feedback-rating-scale"
            if isinstance(error, ScaleError):
                raise RatingBeyondScale(detail, kind) from None
            raise BadData(_REASON, detail) from None
        if sentiment is None:
            return None
        if label := match_label(sentiment, self._labels):
            return label
        raise BadData(_REASON, f"its rating stands for none of the model's labels: {self._known}")

    def _answer(self, row: Event) -> tuple[str | None, str | None]:
        """`predicted` and `model`. Unless both make sense, the ledger looks the review up instead."""
        model = row.get("model")
        if "predicted" in row and isinstance(model, str) and _MODEL_ID.fullmatch(model):
            predicted = match_label(row["predicted"], self._labels)
            if predicted or row["predicted"] in (None, ABSTAINED):
                return predicted, model
        return None, None

    def _bad(self, name: str, problem: str) -> BadData:
        return BadData(_REASON, f"`{self._paths[name]}` {problem}. See --feedback-{name}-field")


def _map_key(value: object) -> str:
    """A label map may give a meaning to a mark such as `-`, which otherwise stands for no label."""
    return clean_label(value) or str(value)[:_LONGEST_LABEL].strip().lower()


def _has(row: Event, path: str) -> bool:
    """Whether the row has this field, even as null."""
    parent, _, name = path.rpartition(".")
    holder = value_at(row, parent) if parent else row
    return path in row or (isinstance(holder, dict) and name in holder)
