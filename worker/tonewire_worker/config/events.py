"""The settings that say what the user's events look like."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from tonewire.files import NO_FIELD
from tonewire.labels import DEFAULT_SCALE
from tonewire_worker.config.options import CommandSettings, Flag, LabelMap, RatingScale, Section, split_commas
from tonewire_worker.config.personal_data import identifies_someone
from tonewire_worker.config.web import checked_url

KEY = "@key"
LANGUAGE_SEGMENT = "language"
_MAX_SEGMENTS = 10


def is_in_key(path: str) -> bool:
    """Whether the path leads to the record's key, or into it."""
    return path == KEY or path.startswith(KEY + ".")


def _path(path: str) -> str:
    if not all(path.split(".")) or path.startswith(("$.", "/")) or "[" in path:
        raise ValueError("give names with dots between them, such as review.body or reviews.0.body")
    return path


def _in_value(path: str) -> str:
    if is_in_key(path):
        raise ValueError(f"only an id can come from {KEY}")
    return path


def _named_paths(value: object) -> object:
    """A path on its own is named after its last step.

    >>> _named_paths("route=trip.route, app.version")
    {'route': 'trip.route', 'version': 'app.version'}
    """
    items = split_commas(value)
    if not isinstance(items, list):
        return items
    pairs = [item.split("=", 1) if "=" in item else (item.rpartition(".")[2], item) for item in items]
    named = {name.strip(): path.strip() for name, path in pairs}
    if len(named) < len(set(items)):
        raise ValueError("two segments have one name. Give each its own, as in route=trip.route")
    return named


def _segments(paths: dict[str, str]) -> dict[str, str]:
    if len(paths) > _MAX_SEGMENTS:
        raise ValueError(f"give at most {_MAX_SEGMENTS} segments")
    for name, path in paths.items():
        if not re.fullmatch(r"[^\W\d]\w{0,39}", name):
            raise ValueError("name each segment with letters, digits and underscores, as in route=trip.route")
        if name == LANGUAGE_SEGMENT:
            raise ValueError(f"`{name}` is the language that the model finds. Try locale={path}")
        if path == NO_FIELD:
            raise ValueError(f"give `{name}` the path of a field, or leave it out")
        if identifies_someone(path):
            raise ValueError(
                f"`{path}` looks as if it identifies people, and a segment's values go into Prometheus. "
                "Choose a field that many reviews share, such as a country or a product"
            )
    return paths


IdPath = Annotated[str, AfterValidator(_path), Flag("PATH")]
FieldPath = Annotated[IdPath, AfterValidator(_in_value)]
FieldPaths = Annotated[tuple[FieldPath, ...], BeforeValidator(split_commas), Field(min_length=1)]
SegmentPaths = Annotated[dict[str, FieldPath], BeforeValidator(_named_paths), AfterValidator(_segments)]


class RegistrySettings(CommandSettings):
    """Where the schemas of Avro and Protobuf records are."""

    section = Section.REGISTRY

    schema_registry_url: Annotated[str, AfterValidator(checked_url), Flag("URL")] | None = None
    """A Confluent-compatible schema registry. Avro and Protobuf need it, and the extra of their name."""

    schema_registry_username: Annotated[str | None, Flag("NAME")] = None
    """The registry's user name or API key."""

    schema_registry_password: SecretStr | None = None
    """The registry's password or API secret."""

    schema_registry_password_file: Path | None = None
    """A file that holds it instead."""

    schema_registry_ca_file: Path | None = None
    """The authorities to trust for the registry, as PEM. Default: the system's."""


class PathSettings(CommandSettings):
    """Where a review's fields are."""

    section = Section.REVIEWS

    id_field: IdPath = "id"
    """The path of a review's id. `@key` is the record's key. With no id, the source position serves."""

    text_field: FieldPaths = ("text",)
    """The path of its text, such as review.body. Repeat it, or use commas, to join several."""

    title_field: FieldPath = "title"
    """The path of its title, or `none`."""

    rating_field: FieldPath = "rating"
    """The path of the reviewer's own rating, or `none`."""

    rating_scale: RatingScale = DEFAULT_SCALE
    """The best rating that a review can have."""

    plain_text: bool = False
    """Each record's value is the review's text itself, in UTF-8."""

    @model_validator(mode="after")
    def _has_a_text(self) -> Self:
        if NO_FIELD in self.text_field:
            raise ValueError("--text-field cannot be none: there would be nothing to label.")
        return self


class FieldSettings(PathSettings):
    """Also which of a review's fields go into its labelled event."""

    section = Section.REVIEWS

    segment: Annotated[SegmentPaths, Flag("NAME=PATH")] = Field(default_factory=dict)
    """A field to count reviews by, such as route=trip.route. Repeat it, or use commas, for several."""

    output_fields: FieldPaths | None = None
    """The paths to copy into a labelled event's `review`, or `none`. Default: the whole review."""

    drop_fields: FieldPaths | None = None
    """The paths to leave out of a labelled event's `review`, such as author.email."""

    @model_validator(mode="after")
    def _no_segment_is_a_review(self) -> Self:
        for path in self.segment.values():
            if path in (self.id_field, self.title_field, *self.text_field):
                raise ValueError(
                    f"--segment: `{path}` is the review's own id, title or text, which no metric may hold."
                )
        return self


class ReviewSettings(FieldSettings):
    """How reviews are read from a topic."""

    section = Section.REVIEWS

    missing_text: Literal["auto", "abstain", "dead-letter"] = "auto"
    """For a rated review with no text field. `auto` abstains, unless another field is named like a text."""

    debezium: bool = False
    """The reviews are Debezium change events. Paths start at the row, and deletes are passed on."""

    debezium_placeholder: Annotated[str, Field(min_length=1), Flag("TEXT")] = "__debezium_unavailable_value"
    """The connector's `unavailable.value.placeholder`."""

    @model_validator(mode="after")
    def _has_one_format(self) -> Self:
        if self.plain_text and self.debezium:
            raise ValueError("a change event is not plain text. Give --plain-text or --debezium.")
        return self


class FeedbackSettings(CommandSettings):
    """Where a feedback event's fields are, and what its labels mean."""

    section = Section.FEEDBACK

    feedback_id_field: IdPath = "id"
    """The path, in a feedback event, of the id of the review that it is about. `@key` is the record's key."""

    feedback_label_field: FieldPath = "label"
    """The path of the true label, or `none`."""

    feedback_rating_field: FieldPath = "rating"
    """The path of a rating, which serves where there is no label, or `none`."""

    feedback_rating_scale: RatingScale | None = None
    """The best such rating. Default: --rating-scale."""

    feedback_label_map: LabelMap = Field(default_factory=dict)
    """What the feedback's own labels mean, such as thumbs_up=positive,thumbs_down=negative."""


class EventSettings(RegistrySettings, FeedbackSettings, ReviewSettings):
    """All that it takes to read reviews and feedback from their topics."""
