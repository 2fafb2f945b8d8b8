"""The settings of every command that reads a file of reviews."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from tonewire.files import NO_FIELD, Columns, Format, Role
from tonewire_worker.config.events import PathSettings, is_in_key
from tonewire_worker.config.options import Flag, LabelMap, Section


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("there is no such encoding; try utf-8, utf-16 or cp1252") from None
    return name


def _as_list(value: object) -> object:
    """A column's name may have a comma in it, so the reader of the file decides whether to split there."""
    return [value] if isinstance(value, str) else value


ColumnName = Annotated[str | None, Flag("NAME")]


class TextFileSettings(PathSettings):
    """For a command that needs only the reviews' text. A `_column` setting outranks a `_field` one."""

    section = Section.FILES

    text_column: Annotated[tuple[str, ...], BeforeValidator(_as_list), Flag("NAME")] = ()
    """The column of the review's text, if it is not found by itself. Repeat it to join several."""
    title_column: ColumnName = None
    """The column of the review's title, if it is not called title. `none` leaves titles out."""
    id_column: ColumnName = None
    """The column of the review's id, if it is not called id."""
    file_format: Annotated[Format | None, Flag(name="format")] = None
    """The file's format, where its name and first line do not tell."""
    encoding: Annotated[str, AfterValidator(_known_encoding), Flag("NAME")] | None = None
    """The file's text encoding, if it is not UTF-8 and has no byte-order mark."""
    sheet: ColumnName = None
    """The sheet to read, where several hold reviews."""

    def columns(self) -> Columns:
        """With `text_field`, the file is read as the worker reads events, and no title or id is guessed."""
        given = self.model_fields_set
        as_worker = "text_field" in given and not self.text_column and not self.plain_text
        title, id_ = self.title_field, NO_FIELD if is_in_key(self.id_field) else self.id_field
        # An event may lack any of these.
        optional: dict[Role, str | None] = {"title": self.title_column, "id": self.id_column}
        return Columns(
            text=self.text_field if as_worker else self.text_column,
            title=self.title_column or (title if as_worker or "title_field" in given else None),
            id=self.id_column or (id_ if as_worker or "id_field" in given else None),
            rating=self.rating_field if "rating_field" in given else None,
            rating_scale=self.rating_scale,
            optional=("rating", *(role for role, column in optional.items() if column is None)),
            format=self.file_format or ("lines" if self.plain_text else None),
            encoding=self.encoding,
            sheet=self.sheet,
        )


class FileSettings(TextFileSettings):
    """For a command that also reads labels or ratings."""

    section = Section.FILES

    label_column: ColumnName = None
    """The column of the true label, if it is not called label or sentiment."""
    rating_column: ColumnName = None
    """The column of the rating, if it is not called rating, score or stars. Stars stand in for labels."""
    label_map: LabelMap = Field(default_factory=dict)
    """New names for the file's labels, such as 0=negative,1=positive."""

    def columns(self) -> Columns:
        columns = replace(super().columns(), label=self.label_column, label_map=self.label_map)
        if self.rating_column is None:
            return columns
        optional = tuple(role for role in columns.optional if role != "rating")
        return replace(columns, rating=self.rating_column, optional=optional)
