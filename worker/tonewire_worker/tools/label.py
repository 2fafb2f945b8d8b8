"""Labels a file's reviews as the worker labels events, for JSON Lines or for a table."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from tonewire import Aspects, Model
from tonewire.errors import TonewireError
from tonewire.files import (
    NO_FIELD,
    UNREADABLE,
    Columns,
    ReviewBatch,
    Role,
    Row,
    Sample,
    as_columns,
    leaves,
    listing,
    read_batches,
    values_at,
)
from tonewire.labels import clean_label
from tonewire_worker.config.events import FieldSettings, ReviewSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.decoder import Tombstone, changed_row
from tonewire_worker.events.fields import ReviewFields
from tonewire_worker.events.labelled import write_lines

# With a plain `label`, the model's answer could overwrite the user's, or be taken for the truth.
PREFIX = "tonewire_"
_VERDICT = re.compile(
    PREFIX
    + "(?:label|confidence|mixed|reason|error|language|(?:counter_)?evidence|model|(?:score|aspect)_.*)"
)

Result = TypeVar("Result")


class NamedFields:
    """Watches for the fields that settings name. A misspelt field to drop would let the real one through."""

    def __init__(self, settings: FieldSettings) -> None:
        self._names: dict[str, None] = {}
        lists = {"--drop-fields": settings.drop_fields, "--output-fields": settings.output_fields}
        self._unseen = {
            (flag, path): ReviewFields(
                settings.model_copy(update={"drop_fields": [path], "output_fields": None})
            )
            for flag, paths in lists.items()
            for path in paths or ()
            if path != NO_FIELD
        }

    def look_at(self, rows: Sequence[Row]) -> None:
        self._unseen = {key: alone for key, alone in self._unseen.items() if alone.filtered(rows) == rows}
        if self._unseen and not self._names:
            self._names = dict.fromkeys(Sample(rows[:100]).values)

    def notes(self) -> list[str]:
        """A sentence for each field that no row has had."""
        among = f"among {listing(self._names)}."
        return [f"{flag}: found no {listing([path])} {among}" for flag, path in self._unseen if self._names]


class FileLabeller:
    """`read` gives a file's batches, and `lines` or `table` labels each. Notes for the user go to `say`."""

    def __init__(
        self, settings: ReviewSettings, model: Model, aspects: Aspects | None, say: Callable[[str], None]
    ) -> None:
        self.unreadable = 0
        self.first_problem = ""
        self._odd_times, self._first_odd_time = 0, ""
        self._settings, self._model, self._aspects, self._say = settings, model, aspects, say
        # What a broken row holds is not known by field, so it could hold a field that is to be dropped.
        dropped = settings.drop_fields and (*settings.drop_fields, UNREADABLE)
        self._fields = ReviewFields(settings.model_copy(update={"drop_fields": dropped}))

    def read(self, path: str, columns: Columns) -> Iterator[ReviewBatch]:
        if self._settings.debezium or "text_field" in self._settings.model_fields_set:
            columns = replace(columns, unwrap=self._unwrap)
        said, batch, named = "", None, NamedFields(self._settings)
        for batch in read_batches(path, columns):
            self._set_aside(batch)
            roles: list[Role] = ["text", "title", "id", "time"]
            used = batch.finder.describe(roles if batch.finder.paths["time"] else roles[:-1])
            if used != said and len(batch.finder.sample.values) > 1:
                self._say(f"Columns: {(said := used)}.")
            yield batch
            named.look_at(batch.rows)
            if batch.records.problems:
                self.unreadable += len(batch.records.problems)
                self.first_problem = self.first_problem or batch.first_problem()
        if batch:
            sample = batch.finder.sample
            for note in named.notes():
                self._say(note)
            for path in self._settings.segment.values():
                if not sample.at(path):
                    self._say(f"--segment: found no {listing([path])} among {listing(sample.values)}.")
        if self._odd_times:
            self._say(
                f"Times that could not be read, which `digest` needs: {self._odd_times:,}. The first is in "
                f"{self._first_odd_time}. Write them as 2026-04-03, or choose with --time-column."
            )

    def _unwrap(self, row: Row) -> Row | None:
        """The review in one of Kafka Connect's or Debezium's envelopes, as a topic's dump has it."""
        if row.keys() == {"schema", "payload"} and isinstance(row["payload"], dict | None):
            if row["payload"] is None:
                return None
            row = row["payload"]
        try:
            found = changed_row(row) if self._settings.debezium else row
        except BadData as error:
            raise TonewireError(error.detail) from None
        if isinstance(found, Tombstone):
            return None
        self._fields.open_embedded_json([found])
        return found

    def _set_aside(self, batch: ReviewBatch) -> None:
        """Gives no text to the rows that the worker would not label."""
        placeholder, paths = self._settings.debezium_placeholder, batch.finder.paths
        for path in (*paths["title"], *paths["text"]):
            if placeholder in (column := values_at(batch.rows, path)):
                batch.texts = [
                    "" if part == placeholder else text
                    for part, text in zip(column, batch.texts, strict=True)
                ]
        if self._settings.missing_text == "dead-letter":
            for index, row in enumerate(batch.rows):
                if not any(path in paths["text"] for path, _ in leaves(row, first_items=True)):
                    batch.records.problems.setdefault(index, "it has no text field")
                    batch.texts[index] = ""

    def lines(self, batch: ReviewBatch) -> bytes:
        """A line of JSON for each review."""
        return _within_depth(self._lines, batch)

    def table(self, batch: ReviewBatch) -> dict[str, Sequence[Any]]:
        """A row for each review."""
        return _within_depth(self._table, batch)

    def empty_table(self) -> dict[str, Sequence[Any]]:
        """The verdicts' columns with no rows, since few programs read a table that has no columns."""
        return labelled_table([], self._model.predict([], self._aspects).to_dict(), {})

    def _lines(self, batch: ReviewBatch) -> bytes:
        records, verdicts = batch.records, self._model.predict(batch.texts, self._aspects).to_json()
        for index, problem in records.problems.items():
            abstention = strict_json.parse(b"{%b}" % verdicts[index])
            verdicts[index] = strict_json.write(abstention | {"reason": UNREADABLE, "error": problem})[1:-1]
        copies, segments = self._fields.copies(batch.rows, records.json), self._fields.segments(batch.rows)
        return write_lines(
            batch.ids, verdicts, records.unit, list(records.numbers), copies, segments, self._times(batch)
        )

    def _times(self, batch: ReviewBatch) -> list[int | None] | None:
        times = batch.timestamps()
        if times and None in times:
            for index, written in enumerate(batch.finder.values("time", batch.rows)):
                if times[index] is None and batch.texts[index] and clean_label(written) is not None:
                    self._odd_times += 1
                    self._first_odd_time = self._first_odd_time or f"{batch.where(index)}: {written!r:.40}"
        return times

    def _table(self, batch: ReviewBatch) -> dict[str, Sequence[Any]]:
        verdicts = self._model.predict(batch.texts, self._aspects).to_dict()
        if problems := batch.records.problems:
            verdicts["reason"] = [
                UNREADABLE if row in problems else why for row, why in enumerate(verdicts["reason"])
            ]
            verdicts["error"] = list(map(problems.get, range(len(batch))))
        if self._settings.output_fields and batch.finder.paths["id"]:
            verdicts = {"id": batch.ids} | verdicts
        return labelled_table(self._fields.filtered(batch.rows), verdicts, self._fields.segments(batch.rows))


def _within_depth(label: Callable[[ReviewBatch], Result], batch: ReviewBatch) -> Result:
    """Looking at every row's depth would be slow, so that is done only once the stack has overflowed."""
    with suppress(RecursionError):
        return label(batch)
    for index, row in enumerate(batch.rows):
        try:
            strict_json.parse(strict_json.write(row))
        except (BadData, RecursionError):
            row.clear()
            batch.records.problems[index] = "it is too deeply nested"
            batch.texts[index], batch.ids[index], batch.records.json = "", None, None
    return label(batch)


def labelled_table(
    reviews: Sequence[Row], verdicts: Mapping[str, Sequence[Any]], segments: Mapping[str, Sequence[Any]]
) -> dict[str, Sequence[Any]]:
    """A table that is labelled again loses its earlier verdicts.

    >>> labelled_table([{"label": "bug", "tonewire_mixed": True}], {"label": ["negative"]}, {"land": ["NZ"]})
    {'label': ['bug'], 'tonewire_label': ['negative'], 'tonewire_segment_land': ['NZ']}
    """
    table = {name: column for name, column in as_columns(reviews).items() if not _VERDICT.fullmatch(name)}
    table |= {PREFIX + name: column for name, column in verdicts.items()}
    return table | {f"{PREFIX}segment_{name}": column for name, column in segments.items()}
