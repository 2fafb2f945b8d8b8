"""Reads reviews from files as people have them, finds a review's fields, and writes tables."""

from tonewire.files.columns import Columns, FieldFinder, Format
from tonewire.files.fields import (
    NO_FIELD,
    Row,
    as_text,
    from_mongodb,
    is_blank,
    join_text,
    join_texts,
    leaves,
    listing,
    value_at,
    values_at,
)
from tonewire.files.guess import (
    Role,
    Sample,
    are_distinct,
    are_ratings,
    are_shared,
    guess_scale,
    name_rank,
    plain_name,
)
from tonewire.files.labelled import LabelledReviews, LabelRow, read_labelled, read_labels
from tonewire.files.reviews import Review, ReviewBatch, read_batches, read_json_values, read_reviews
from tonewire.files.rows import UNREADABLE
from tonewire.files.stream import display_name
from tonewire.files.times import read_time
from tonewire.files.write import (
    TableFormat,
    TableWriter,
    as_columns,
    open_table,
    replacing,
    table_format,
    write_table,
)

__all__ = [
    "NO_FIELD",
    "UNREADABLE",
    "Columns",
    "FieldFinder",
    "Format",
    "LabelRow",
    "LabelledReviews",
    "Review",
    "ReviewBatch",
    "Role",
    "Row",
    "Sample",
    "TableFormat",
    "TableWriter",
    "are_distinct",
    "are_ratings",
    "are_shared",
    "as_columns",
    "as_text",
    "display_name",
    "from_mongodb",
    "guess_scale",
    "is_blank",
    "join_text",
    "join_texts",
    "leaves",
    "listing",
    "name_rank",
    "open_table",
    "plain_name",
    "read_batches",
    "read_json_values",
    "read_labelled",
    "read_labels",
    "read_reviews",
    "read_time",
    "replacing",
    "table_format",
    "value_at",
    "values_at",
    "write_table",
]
