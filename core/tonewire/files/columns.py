"""Which of a file's columns hold the text, title, id, label, rating and time: as told, or as guessed."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count, repeat
from typing import Any, Literal

from tonewire.errors import TonewireError
from tonewire.files.fields import (
    NO_FIELD,
    Row,
    as_text,
    from_json_text,
    from_mongodb,
    join_text,
    join_texts,
    listing,
    values_at,
)
from tonewire.files.guess import ROLES, Role, Sample, name_rank, plain_name
from tonewire.files.times import TimeReader
from tonewire.labels import DEFAULT_SCALE

Format = Literal["csv", "tsv", "jsonl", "json", "lines", "xlsx", "parquet"]

NAMES_THE_TEXT = 10
"""What a header scores for naming the text. Each field that it names scores 1 more."""

SAMPLE_ROWS = 100
_MOST_WATCHED_FIELDS = 1000


@dataclass(frozen=True)
class Columns:
    """How to read a file. Whatever is left out is recognised from the file itself.

    A column is given by its name or its path. `none` says that there is no such column.
    """

    text: str | Sequence[str] | None = None
    """Several are joined, a line each."""
    title: str | None = None
    id: str | None = None
    label: str | None = None
    rating: str | None = None
    rating_scale: float = DEFAULT_SCALE
    label_map: Mapping[str, str] = field(default_factory=dict, hash=False)
    format: Format | None = None
    encoding: str | None = None
    """By default UTF-8, or what the file's byte-order mark says."""
    sheet: str | None = None
    time: str | None = None
    required: tuple[Role, ...] = ("text",)
    """What the file must have, even if no column is named for it."""
    optional: tuple[Role, ...] = ()
    """What the file may lack, even though a column is named for it."""
    unwrap: Callable[[Row], Row | None] | None = None
    """Takes each row out of an envelope. It gives None to skip the row, or raises `TonewireError`."""

    def named(self, role: Role) -> list[str]:
        names: str | Sequence[str] | None = getattr(self, role)
        return [names] if isinstance(names, str) else list(names or ())

    def header_score(self, cells: Sequence[str]) -> int:
        """How much a line of cells looks like a header."""
        roles = [role for role in ROLES if role != "time" and self._is_named_in(role, cells)]
        return len(roles) + (NAMES_THE_TEXT if "text" in roles else 0)

    def _is_named_in(self, role: Role, cells: Sequence[str]) -> bool:
        if wanted := self.named(role):
            # A path may lead into a cell that holds JSON.
            return any(matching(name, cells) or name.partition(".")[0] in cells for name in wanted)
        names = (part for cell in cells for part in (cell, *([] if " " in cell else cell.split(".", 9)[1:])))
        # `no`, `key` and `note` are rare names for a column, and common in data or above a table.
        ranks = (0, 1) if role in ("id", "rating") else (0, 1, 2, 3)
        return any(name_rank(role, name[:200]) in ranks for name in names)

    def missing(self, role: Role, names: Iterable[str], wanted: str = "") -> TonewireError:
        wanted = wanted or next(iter(self.named(role)), "")
        problem = f"there is no column {wanted!r}" if wanted else f"no column looks like the review's {role}"
        return TonewireError(
            f"{problem}. The columns are: {listing(names)}.", hint=f"Name one with {{{role}_column}}."
        )


def matching(wanted: str, names: Sequence[str]) -> list[str]:
    """The columns that a user means: by the exact name, by a loose one, or by several with commas between.

    >>> matching("review text", ["Review_Text"]), matching("pros,cons", ["Cons", "Pros"])
    (['Review_Text'], ['Pros', 'Cons'])
    """
    if wanted in names:
        return [wanted]
    if loose := [name for name in names if plain_name(name[:200]) == plain_name(wanted)]:
        return loose[:1]
    parts = [matching(part.strip(), names) for part in wanted.split(",")] if "," in wanted else []
    return list(chain.from_iterable(parts)) if all(parts) else []


class FieldFinder:
    r"""Picks the fields out of one file's rows, which need not all have the same ones.

    >>> finder = FieldFinder()
    >>> finder.texts([{"stars": 5}, {"data": {"headline": "Good", "body": "Fits well"}}])
    ['', 'Good\nFits well']
    >>> finder.describe(["text", "title", "id"])
    "text 'data.body', title 'data.headline', no id"
    """

    def __init__(self, columns: Columns = Columns()) -> None:
        self.columns = columns
        self.sample = Sample([])
        self.paths: dict[Role, list[str]] = {role: [] for role in ROLES}
        self.times = TimeReader()
        self._holding_json: list[str] = []
        self._rivals: dict[Role, list[str]] = {}
        self._absent: dict[Role, str] = {}
        self._seen: set[tuple[str, str]] = set()
        """The object and the name of each field that has had a value."""
        self._watched = {"", *(name.rpartition(".")[0] for role in ROLES for name in columns.named(role))}
        """The paths of the objects whose new fields matter."""

    def learn(self, rows: Sequence[Row], unreadable: Collection[int] = ()) -> None:
        """Looks at the first rows, and after that only at rows that bring a new field."""
        if unreadable:
            rows = [row for index, row in enumerate(rows) if index not in unreadable]
        if not self.sample.rows and self.columns.format != "lines":
            self._holding_json = self._fields_holding_json(rows[:SAMPLE_ROWS])
        for name in self._holding_json:
            for row in rows:
                if name in row:
                    row[name] = from_json_text(row[name])
        telling = [] if self.sample.rows else list(rows[:SAMPLE_ROWS])
        while telling := telling or self._rows_with_new_fields(rows):
            self.sample = Sample([*self.sample.rows, *telling, *self._rows_with_new_fields(rows)])
            for role in ROLES:
                self._choose(role)
            self._watched.update(path.rpartition(".")[0] for path in self.paths["text"])
            telling = []

    def _fields_holding_json(self, rows: Sequence[Row]) -> list[str]:
        """Where the review is JSON in a string, as in a dump of a topic or a queue."""
        names = {name for row in rows for name, value in row.items() if from_json_text(value) is not value}
        wanted = {name.partition(".")[0] for role in ROLES for name in self.columns.named(role)}
        if names and not self.columns.named("text"):
            wanted.update(Sample(rows).candidates("text"))
        # A plain review that happens to be JSON does not make its whole column so.
        return [
            name
            for name in sorted(names & wanted)
            if name not in self.columns.named("text")
            and 2 * sum(from_json_text(row.get(name)) is not row.get(name) for row in rows) > len(rows)
        ]

    def _rows_with_new_fields(self, rows: Sequence[Row]) -> list[Row]:
        found: dict[int, Row] = {}
        for parent in sorted(self._watched):
            objects = rows
            if parent:
                objects = [each if isinstance(each, dict) else {} for each in values_at(rows, parent)]
            for name in sorted(set().union(*objects))[:_MOST_WATCHED_FIELDS]:
                if (parent, name) in self._seen or len(self._seen) >= _MOST_WATCHED_FIELDS:
                    continue
                if row := next(compress(rows, map(dict.get, objects, repeat(name))), None):
                    self._seen.add((parent, name))
                    found[id(row)] = row
        sampled = set(map(id, self.sample.rows or rows[:SAMPLE_ROWS]))
        return [row for identity, row in found.items() if identity not in sampled]

    def _choose(self, role: Role) -> None:
        sample = self.sample
        if wanted := self.columns.named(role):
            found = {name: self._named_paths(name) for name in wanted if name != NO_FIELD}
            self.paths[role] = list(dict.fromkeys(chain.from_iterable(found.values())))
            self._absent[role] = next((name for name, paths in found.items() if not paths), "")
            return
        beside = next(iter(self.paths["text"]), "")
        taken = {
            path for other in ROLES for name in self.columns.named(other) for path in self._named_paths(name)
        }
        taken.update(self.paths["text"] if role != "text" else ())
        if role in ("id", "title") and beside and not self.paths[role]:
            taken.update(sample.of_the_product(beside))
        # A column that has been read stays in use, unless it was only guessed from its values.
        paths = [path for path in self.paths[role] if sample.values.get(path) and sample.is_named(role, path)]
        best = [] if paths else sample.candidates(role, beside, taken)
        if best and not sample.is_named(role, best[0]) and self.paths[role]:
            return
        paths = paths or best[:1]
        while (
            paths
            and (more := sample.alternatives(role, paths, beside, taken))
            and sample.is_named(role, more[0])
        ):
            paths.append(more[0])
        if best:
            self._rivals[role] = best if set(best) - set(paths) and role != "time" else []
        self.paths[role] = paths

    def _named_paths(self, name: str) -> list[str]:
        if name == NO_FIELD:
            return []
        return [name] if self.sample.at(name) else matching(name, list(self.sample.values))

    def missing(self) -> TonewireError | None:
        """The error for the first column that is needed, and that no row has had so far."""
        for role in ROLES:
            is_absent = self._absent.get(role) and role not in self.columns.optional
            if is_absent or (role in self.columns.required and not self.paths[role]):
                return self.columns.missing(role, self.sample.values, self._absent.get(role, ""))
        return None

    def describe(self, roles: Iterable[Role]) -> str:
        """The columns in use, for a person to check."""
        return ", ".join(
            f"{role} {' + '.join(listing([path]) for path in self.paths[role])}"
            if self.paths[role]
            else f"no {role}"
            for role in roles
        )

    def values(self, role: Role, rows: Sequence[Row]) -> list[Any]:
        """Each row's value, or None. `learn` has seen the rows."""
        first, *others = [
            list(map(from_mongodb, column)) if dict in set(map(type, column)) else column
            for column in self._columns_of(role, rows)
        ] or [[None] * len(rows)]
        for other in others:
            first = [theirs if ours is None else ours for ours, theirs in zip(first, other, strict=True)]
        return first

    def _columns_of(self, role: Role, rows: Sequence[Row]) -> list[list[Any]]:
        if rivals := self._rivals.get(role):
            raise TonewireError(
                f"the {role} could be in {listing(rivals)}. The columns are: {listing(self.sample.values)}.",
                hint=f"Choose with {{{role}_column}}"
                + (", or repeat it to join several." if role == "text" else "."),
            )
        return [values_at(rows, path) for path in self.paths[role]]

    def texts(self, rows: Sequence[Row], problems: dict[int, str] | None = None) -> list[str]:
        """What a model is to read of each row. `problems` is told of the rows whose text is an object."""
        self.learn(rows, problems or ())
        bodies = self._columns_of("text", rows)
        parts = [_strings(column) for column in (*self._columns_of("title", rows), *bodies)]
        if len(parts) <= 1:
            texts = parts[0] if parts else [""] * len(rows)
        else:
            texts = join_texts(*parts) if len(parts) == 2 else list(map(join_text, *parts))
        if problems is not None:
            for index in _only_objects(bodies):
                problems[index] = "its text is a list or an object; name a field in it, as OUTER.INNER"
            for path in () if self.columns.named("text") else self.paths["text"]:
                second = path.replace(".0.", ".1.", 1)
                for index in compress(count(), values_at(rows, second) if second != path else ()):
                    problems[index] = (
                        f"it has several texts, such as {listing([path, second])}; name those to read"
                    )
        return texts


def _only_objects(columns: list[list[Any]]) -> list[int]:
    """The rows that have no text in any of the columns, but an object or a list of them."""
    if all({dict, list}.isdisjoint(map(type, column)) for column in columns):
        return []
    return [
        index
        for index, values in enumerate(zip(*columns, strict=True))
        if any(values) and not any(map(_string, values))
    ]


def _strings(values: list[Any]) -> list[str]:
    if set(map(type, values)) == {str}:
        return values
    return [value if type(value) is str else _string(value) for value in values]


def _string(value: Any) -> str:
    """A list of strings is the paragraphs of one text."""
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return "\n".join(value)
    return "" if isinstance(value, dict | list) else as_text(value)
