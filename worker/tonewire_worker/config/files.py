"""The settings of every command that reads a file of reviews."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from tonewire.files import Columns, Format
from tonewire.labels import DEFAULT_SCALE
from tonewire_worker.config.options import CommandSettings, Flag, LabelMap, RatingScale, Section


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


class TextFileSettings(CommandSettings):
    """For a command that needs only the reviews' text."""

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
        return Columns(
            text=self.text_column,
            title=self.title_column,
            id=self.id_column,
            format=self.file_format,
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
    rating_scale: RatingScale = DEFAULT_SCALE
    """The top of the rating scale."""
    label_map: LabelMap = Field(default_factory=dict)
    """New names for the file's labels, such as 0=negative,1=positive."""

    def columns(self) -> Columns:
        return replace(
            super().columns(),
            label=self.label_column,
            rating=self.rating_column,
            rating_scale=self.rating_scale,
            label_map=self.label_map,
        )
