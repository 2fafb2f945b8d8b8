"""The settings that say what the user's events look like."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from tonewire.ratings import DEFAULT_SCALE
from tonewire_worker.cli.file_options import LabelMap, RatingScale
from tonewire_worker.config.options import CommandSettings, Flag, split_commas
from tonewire_worker.config.web import checked_url
from tonewire_worker.events.paths import KEY, NO_FIELD, is_in_key


def _path(path: str) -> str:
    if not all(path.split(".")) or path.startswith(("$.", "/")) or "[" in path:
        raise ValueError("give names with dots between them, such as review.body or reviews.0.body")
    return path


def _in_value(path: str) -> str:
    if is_in_key(path):
        raise ValueError(f"only an id can come from {KEY}")
    return path


IdPath = Annotated[str, AfterValidator(_path), Flag("PATH")]
FieldPath = Annotated[IdPath, AfterValidator(_in_value)]
FieldPaths = Annotated[tuple[FieldPath, ...], BeforeValidator(split_commas), Field(min_length=1)]


class RegistrySettings(CommandSettings):
    schema_registry_url: Annotated[str, AfterValidator(checked_url), Flag("URL")] | None = None
    """A Confluent-compatible schema registry. Avro needs it, and the `avro` extra."""

    schema_registry_username: Annotated[str | None, Flag("NAME")] = None
    """The registry's user name or API key."""

    schema_registry_password: SecretStr | None = None
    """The registry's password or API secret."""

    schema_registry_password_file: Path | None = None
    """A file that holds it instead."""

    schema_registry_ca_file: Path | None = None
    """The authorities to trust for the registry, as PEM. Default: the system's."""


class ReviewSettings(CommandSettings):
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

    missing_text: Literal["auto", "abstain", "dead-letter"] = "auto"
    """For a rated review with no text field. `auto` abstains, unless another field is named like a text."""

    output_fields: FieldPaths | None = None
    """The paths to copy into a labelled event's `review`, or `none`. Default: the whole review."""

    plain_text: bool = False
    """Each record's value is the review's text itself, in UTF-8."""

    debezium: bool = False
    """The reviews are Debezium change events. Paths start at the row, and deletes are passed on."""

    debezium_placeholder: Annotated[str, Field(min_length=1), Flag("TEXT")] = "__debezium_unavailable_value"
    """The connector's `unavailable.value.placeholder`."""

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if self.plain_text and self.debezium:
            raise ValueError("a change event is not plain text. Give --plain-text or --debezium.")
        if NO_FIELD in self.text_field:
            raise ValueError("--text-field cannot be none: there would be nothing to label.")
        return self


class FeedbackSettings(CommandSettings):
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
    pass
