"""Finds the reviews inside a JSON document: wrapped at any depth, keyed by id, or held by column."""

import re
from itertools import chain, islice
from operator import is_
from typing import Any

from tonewire.files.columns import NAMES_THE_TEXT, Columns, matching
from tonewire.files.fields import Row, from_json_text, value_at
from tonewire.files.guess import Sample, is_another_thing, name_rank, names_a_role, plain_name
from tonewire.files.rows import distinct_names

_REVIEWS = re.compile(r"(?:all|customer|user|product)?reviews(?:list|data)?|reviewlist")
_RESULTS = re.compile("data|items|results|records|entries|entry")
_ERRORS = re.compile("errors?")
_DEEPEST = 100
_MOST_FIELDS = 200
_MOST_SHAPES = 1000


class Unwrapper:
    """Tells a review from an object that holds reviews, by the names of its fields.

    >>> page = {"count": 2, "data": {"items": [{"stars": 5}, {"stars": 1, "body": "Late"}]}}
    >>> Unwrapper(Columns()).reviews([page])
    [{'stars': 5}, {'stars': 1, 'body': 'Late'}]
    >>> Unwrapper(Columns()).reviews([{"r1": {"text": "Fine"}}])
    [{'id': 'r1', 'text': 'Fine'}]
    """

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._review_shapes: set[tuple[str, ...]] = set()
        """The field names of objects that were reviews. Another object with those names is one too."""
        self._wrapper_names: set[str] = set()
        """The field names of the outermost objects that held reviews."""
        self._header: list[str] = []
        """The names of the columns, where the file is an array of arrays."""

    def reviews(self, values: list[Any], *, is_document: bool = False) -> list[Any]:
        """The reviews in the values. A value that holds none stands for itself.

        A document, unlike an item of an array, may also hold reviews whose text has an unknown name.
        """
        if set(map(type, values)) == {dict} and self._review_shapes.issuperset(map(tuple, values)):
            return values
        pairs = [
            (value, self._in_outermost(value, is_document, len(values)))
            for value in map(from_json_text, values)
        ]
        for value, found in pairs:
            if found and isinstance(value, dict) and not _is_itself(found, value):
                self._wrapper_names.update(
                    islice(value, _MOST_FIELDS) if len(self._wrapper_names) < _MOST_SHAPES else ()
                )
        reviews: list[Any] = []
        for value, found in pairs:
            if found is not None:
                reviews += found
            # A product that has no reviews yet is not one itself.
            elif not (value and isinstance(value, dict) and value.keys() <= self._wrapper_names):
                reviews.append(value)
        return reviews

    def _in_outermost(self, value: Any, is_document: bool, count: int) -> list[Any] | None:
        if not isinstance(value, dict):
            return self._in_outer_list(value) if isinstance(value, list) else None
        found: list[Any] | None = None
        if is_document:
            is_alone = count == 1 and not self._columns.named("text")
            found = (_texts_by_id(value) if is_alone else None) or _by_column(value)
        found = found or self._in_object(value, 0)
        if found is None and is_document and not _is_rated(value):
            return _longest_list(value, 0) or None
        return found

    def _in_outer_list(self, value: list[Any]) -> list[Any] | None:
        """It is a table's header, one of its rows, or a page of reviews."""
        if self._header:
            return [_named(self._header, value)]
        if self._is_header(value):
            self._header = value
            return []
        return self._in(value, 1) if value else []

    def _is_header(self, cells: Any) -> bool:
        are_names = isinstance(cells, list) and all(isinstance(cell, str) for cell in cells)
        return are_names and self._columns.header_score(cells) > NAMES_THE_TEXT

    def _in(self, value: Any, depth: int) -> list[Any] | None:
        """None where there is no review's text."""
        if depth > _DEEPEST or not isinstance(value, dict | list):
            return None
        if isinstance(value, dict):
            return self._in_object(value, depth)
        if value and self._is_header(value[0]) and all(isinstance(cells, list) for cells in value):
            return [_named(value[0], cells) for cells in value[1:]]
        items = [item for item in value if isinstance(item, dict | list)]
        return _gathered(items, [self._in(item, depth + 1) for item in items], value)

    def _in_object(self, value: Row, depth: int) -> list[Any] | None:
        shape = tuple(value)
        if shape in self._review_shapes:
            return [value]
        found = self._search(value, depth)
        if _is_itself(found, value) and len(self._review_shapes) < _MOST_SHAPES:
            self._review_shapes.add(shape)
        return found

    def _search(self, value: Row, depth: int) -> list[Any] | None:
        is_map = len(value) > _MOST_FIELDS and set(map(type, value.values())) <= {dict, list}
        if is_map and (found := self._in(list(value.values()), depth + 1)):
            # So many names can only be ids: of reviews, or of what holds them.
            are_reviews = len(found) == len(value) and all(map(is_, found, value.values()))
            return _with_ids(value) if are_reviews else found
        wanted = self._columns.named("text")
        if any(value_at(value, name) is not None or matching(name, list(value)) for name in wanted):
            return [value]
        ranks = [] if wanted else [name_rank("text", name) for name, held in value.items() if _is_text(held)]
        inside = {
            name: held
            for name, held in value.items()
            if isinstance(held, dict | list) and not _ERRORS.fullmatch(plain_name(name))
        }
        for name, held in inside.items():
            if _REVIEWS.fullmatch(plain_name(name)):
                found = self._in(held, depth + 1)
                if found is not None and not _is_itself(found, held):
                    return found
                if isinstance(held, list) and (len(value) == 1 or 0 not in ranks or _is_text(held)):
                    return held
        if 0 in ranks:
            return [value]
        holding = {
            name: found for name, held in inside.items() if (found := self._in(held, depth + 1)) is not None
        }
        single = [name for name, found in holding.items() if _is_itself(found, value[name])]
        if single and _is_keyed_by_id(value, single):
            return _with_ids(value)
        lists = {name: found for name, found in holding.items() if not _is_itself(found, value[name])}
        if lists and not _is_review_with_lists(value, lists, single):
            lists = {
                name: lists[name] if name in lists else _with_ids(value[name])
                for name in holding
                if name in lists or _is_map_of_one(value[name], lists)
            }
            own = [found for name, found in lists.items() if not is_another_thing(name)]
            return list(chain.from_iterable(own or lists.values()))
        if any(ranks) and not holding and _is_empty_page(value):
            return []
        return [value] if holding or any(rank is not None for rank in ranks) else None


def _is_empty_page(value: Row) -> bool:
    """As in `{"data": [], "message": "No more results"}`."""
    has_id = any(name_rank("id", name) is not None for name in value)
    is_empty = any(held == [] and _RESULTS.fullmatch(plain_name(name)) for name, held in value.items())
    return is_empty and not has_id and not _is_rated(value)


def _named(header: list[str], cells: list[Any]) -> Row:
    """Cells beyond the header get names too."""
    return dict(zip(distinct_names([*header, *[""] * (len(cells) - len(header))]), cells, strict=False))


def _is_review_with_lists(value: Row, lists: dict[str, list[Any]], inner: list[str]) -> bool:
    """A review may have a list of comments or captions, or keep its own text in one.

    `inner` names the objects in it that have a text.
    """
    are_rated = any(
        isinstance(item, dict) and _is_rated(item) for found in lists.values() for item in found[:10]
    )
    if _is_rated(value):
        # A product has a rating too, but no review's id or text.
        is_review = any(
            name_rank("id", name) == 0 or (name_rank("text", name) is not None and name not in lists)
            for name in value
        )
        return is_review or bool(inner) or not are_rated
    if are_rated:
        return all(map(is_another_thing, lists)) and any(_is_rated(value[name]) for name in inner)
    are_comments = all(is_another_thing(name) or name_rank("text", name) == 0 for name in lists)
    return bool(inner) or (are_comments and _has_own_text(value))


def _is_map_of_one(value: Row, lists: dict[str, list[Any]]) -> bool:
    """Whether it holds one review by its id, as the objects beside it hold several."""
    names = {
        name for found in lists.values() for item in found[:10] if isinstance(item, dict) for name in item
    }
    return len(value) == 1 and all(isinstance(held, dict) and held.keys() & names for held in value.values())


def _has_own_text(value: Row) -> bool:
    return bool(
        Sample([{name: held for name, held in value.items() if isinstance(held, str)}]).candidates("text")
    )


def _is_itself(found: list[Any] | None, value: Any) -> bool:
    return found is not None and len(found) == 1 and found[0] is value


def _gathered(items: list[Any], found: list[list[Any] | None], whole: list[Any]) -> list[Any] | None:
    """An item with no text is a review if the others are, and is nothing if they are wrappers."""
    pairs = [(item, each) for item, each in zip(items, found, strict=True) if each is not None]
    if not pairs:
        return None
    if all(_is_itself(each, item) for item, each in pairs):
        return list(whole)
    return [review for _, each in pairs for review in each]


def _is_text(value: Any) -> bool:
    """Text, its paragraphs, or an object that holds it, as `{"label": "Fine"}` does."""
    if isinstance(value, dict):
        return any(
            isinstance(held, str) and (name == "value" or names_a_role(name)) for name, held in value.items()
        )
    return isinstance(value[0] if isinstance(value, list) and value else value, str)


def _is_rated(value: Row) -> bool:
    """Whether the object has a review's own id or rating."""
    return any(
        name_rank("id", name) == 0 or (name_rank("rating", name) == 0 and not isinstance(held, list))
        for name, held in value.items()
    )


def _is_keyed_by_id(value: Row, reviews: list[str]) -> bool:
    # Not so `{"original": {"text": ...}, "translated": {"text": ...}, "stars": 4}`.
    if any(names_a_role(name) or is_another_thing(name) for name in reviews) or _is_rated(value):
        return False
    are_numbered = all(re.search(r"\d", name) for name in reviews)
    are_objects = set(map(type, value.values())) == {dict}
    are_all_rated = are_objects and len(value) > 1 and all(map(_is_rated, value.values()))
    return are_numbered or are_all_rated or len(reviews) > 2 or (len(reviews) == 2 and are_objects)


def _with_ids(keyed: Row) -> list[Row]:
    return [
        review if any(name_rank("id", name) in (0, 1) for name in review) else {"id": key} | review
        for key, review in keyed.items()
        if isinstance(review, dict)
    ]


def _texts_by_id(value: Row) -> list[Row]:
    """As in `{"r1": "Fine", "r2": "Late"}`."""
    are_texts = len(value) > 1 and all(
        isinstance(text, str) and re.search(r"\d", key) for key, text in value.items()
    )
    return [{"id": key, "text": text} for key, text in value.items()] if are_texts else []


def _by_column(value: Row) -> list[Row] | None:
    """A data frame: a list of `columns` with their `data`, or each column as a list or by row number."""
    names, lines = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(lines, list) and all(isinstance(each, list) for each in lines):
        return [dict(zip(map(str, names), cells, strict=False)) for cells in lines]
    columns: Any = list(value.values())
    if not 0 < len(columns) <= _MOST_FIELDS or not isinstance(columns[0], dict | list):
        return None
    if not any(map(names_a_role, value)):
        return None
    if all(isinstance(column, dict) and column.keys() == set(columns[0]) for column in columns):
        if not all(map(str.isdecimal, columns[0])):
            return None
        columns = [[column[key] for key in columns[0]] for column in columns]
    elif len(columns) < 2 or not all(
        isinstance(each, list) and len(each) == len(columns[0]) for each in columns
    ):
        return None
    if any(isinstance(cell, dict) for column in columns for cell in column[:1]):
        return None
    return [dict(zip(value, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _longest_list(value: Any, depth: int) -> list[Any]:
    """The longest list of objects, unless the object around it has something like a text itself."""
    if isinstance(value, list):
        return value if value and isinstance(value[0], dict) else []
    if not isinstance(value, dict) or depth > _DEEPEST or _has_own_text(value):
        return []
    return max(
        (
            _longest_list(held, depth + 1)
            for name, held in value.items()
            if not _ERRORS.fullmatch(plain_name(name))
        ),
        key=len,
        default=[],
    )
