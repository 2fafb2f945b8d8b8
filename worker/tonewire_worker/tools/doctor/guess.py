"""Works out, from a sample of events, the settings that would read them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from tonewire.files.columns import Columns, Role
from tonewire.files.values import as_label, as_rating
from tonewire.ratings import DEFAULT_SCALE, NEGATIVE, NEUTRAL, POSITIVE, RatingError
from tonewire_worker.events.paths import KEY, NO_FIELD, Event, is_in_key, leaves, value_at

Proposal = dict[str, Any]

_SCALES = (DEFAULT_SCALE, 10, 20, 100)
_MOST = 0.9
_PROSE_WORDS = 3
# With this many ratings, none of them in the upper half is no accident.
_MANY_RATINGS = 30
_OWN_ID = re.compile(r"(?:review)?(?:uuid|guid|ref|key|no|number)|id\.?oid")
_VERDICT = re.compile(r"verdict|thumbs?|vote|reaction|(?:true|actual|correct|corrected)(?:label|sentiment)?")
# A number is never guessed at: 1 may be praise, or one star.
_MEANINGS = {
    POSITIVE: "thumbsup up good like liked happy satisfied praise 👍",
    NEUTRAL: "mixed meh ok okay",
    NEGATIVE: "thumbsdown down bad dislike disliked unhappy unsatisfied dissatisfied complaint 👎",
}


class Fields:
    """The values that a sample has at each path."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.events = events
        self.values: dict[str, list[Any]] = defaultdict(list)
        for event in events:
            for path, value in _with_first_items(event):
                # A comma or a bracket could not be written in a path.
                if (
                    value not in (None, "", [])
                    and all(path.split("."))
                    and not re.search(r"[,\[]|^[$/@]", path)
                ):
                    self.values[path].append(value)

    def at(self, path: str) -> list[Any]:
        found = (value_at(event, path) for event in self.events)
        return [value for value in found if value not in (None, "")]

    def named(self, role: Role, paths: Iterable[str]) -> list[str]:
        """Those named for the role, whether by their whole path or by their last step."""
        paths = sorted(paths, key=lambda path: (path.count("."), -len(self.values[path])))
        if whole := Columns().candidates(role, paths):
            return whole
        last = Columns().candidates(role, [_last(path) for path in paths])
        return [path for path in paths if _last(path) in last]

    def of_type(self, *kinds: type) -> list[str]:
        return [path for path, values in self.values.items() if all(type(v) in kinds for v in values)]

    def mean_words(self, path: str) -> float:
        texts = (
            value if isinstance(value, str) else " ".join(map(str, value)) for value in self.values[path]
        )
        return fmean(len(text.split()) for text in texts)


def _with_first_items(event: Event, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for path, value in leaves(event, prefix):
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield from _with_first_items(value[0], f"{path}.0.")
        else:
            yield path, value


def _last(path: str) -> str:
    return path.rpartition(".")[2]


def _plain(name: str) -> str:
    return re.sub(r"[\s_.$-]", "", name.lower())


def text_paths(fields: Fields, current: tuple[str, ...], taken: Collection[str]) -> tuple[str, ...]:
    """Where some events have the mapped text and others have another in its place, both are read."""

    def has_text(event: Event) -> bool:
        return any(
            isinstance(value_at(event, path), str) or path in Fields([event]).values for path in current
        )

    beside = Fields([event for event in fields.events if has_text(event)])
    rest = Fields([event for event in fields.events if not has_text(event)])
    free = [path for path in rest.of_type(str, list) if path not in taken and path not in beside.values]
    titles = [] if len(free) == 1 else rest.named("title", free)
    prose = [path for path in free if rest.mean_words(path) >= _PROSE_WORDS and path not in titles]
    if not (candidates := rest.named("text", free) or prose):
        return current
    best = max(candidates, key=lambda path: rest.mean_words(path) * len(rest.values[path]))
    return (*current, best) if beside.events else (best,)


def id_path(fields: Fields, current: str, keys: Sequence[Any]) -> str:
    if current == NO_FIELD or (keys if is_in_key(current) else _are_ids(fields.at(current))):
        return current
    full = [
        path for path in fields.of_type(str, int) if len(fields.values[path]) >= _MOST * len(fields.events)
    ]
    own = Columns().candidates("id", full) or [path for path in full if _OWN_ID.fullmatch(_plain(path))]
    # `customer.id` is an id too, and so is a key that groups a product's reviews. A review's own is distinct.
    nested = [path for path in fields.named("id", full) if _are_distinct(fields.values[path])]
    if candidates := own or nested:
        return candidates[0]
    return KEY if len(keys) >= _MOST * len(fields.events) and _are_distinct(keys) else current


def _are_ids(values: Sequence[Any]) -> bool:
    return any(type(value) in (str, int, float) for value in values)


def _are_distinct(values: Sequence[Any]) -> bool:
    return bool(values) and len(set(map(str, values))) >= _MOST * len(values)


def reference_path(fields: Fields, current: str, keys: Sequence[Any], review_ids: Collection[str]) -> str:
    """Where feedback names its review. A plain `id` beside a `review_id` is the feedback's own."""
    named = [path for path in fields.values if re.fullmatch(r"(?:.*)review(?:id|uuid|ref|key)", _plain(path))]
    if named and (current == "id" or not (is_in_key(current) or fields.at(current))):
        return named[0]
    if keys if is_in_key(current) else _are_ids(fields.at(current)):
        return current
    columns = {path: fields.values[path] for path in fields.of_type(str, int)} | {KEY: list(keys)}
    matches = Counter({path: len({*map(str, values)} & {*review_ids}) for path, values in columns.items()})
    [(best, count)] = matches.most_common(1)
    return best if count else id_path(fields, current, keys)


def title_path(fields: Fields, current: str, taken: Collection[str]) -> str:
    values = [] if current == NO_FIELD else fields.at(current)
    if current == NO_FIELD or any(isinstance(value, str | list) for value in values):
        return current
    # Not by the last step alone: `product.title` is not the review's.
    parents = {path.rpartition(".")[0] for path in taken} | {"review"}
    free = [path for path in fields.of_type(str) if path not in taken and path.rpartition(".")[0] in parents]
    return next(iter(fields.named("title", free)), NO_FIELD if values else current)


def rating_path(fields: Fields, current: str) -> str:
    if current == NO_FIELD or _best_share(fields.at(current)):
        return current
    usable = [path for path, values in fields.values.items() if _best_share(values) >= _MOST]
    inside = [
        path for path in usable if path.startswith(current + ".") and _last(path) in ("value", "overall")
    ]
    return next(iter(inside or fields.named("rating", usable)), current)


def _numbers(ratings: Sequence[Any], scale: float) -> list[float | None]:
    """Leaves out what is not on the scale. None is "not rated"."""
    numbers = []
    for rating in ratings:
        try:
            numbers.append(None if rating in (0, "0") else as_rating(rating, scale))
        except RatingError:
            continue
    return numbers


def _best_share(ratings: Sequence[Any]) -> float:
    return max(len(_numbers(ratings, scale)) for scale in _SCALES) / len(ratings) if ratings else 0.0


def rating_scale(ratings: Sequence[Any], current: float) -> float:
    """
    >>> rating_scale([9, 10, 3], 5), rating_scale([4] * 30 + [99], 5), rating_scale([4] * 30, 10)
    (10, 5, 5)
    """
    fitting = [
        scale for scale in (*_SCALES, current) if len(_numbers(ratings, scale)) >= _MOST * len(ratings)
    ]
    if not ratings or not fitting:
        return current
    is_too_big = (
        len(ratings) >= _MANY_RATINGS
        and max(filter(None, _numbers(ratings, current)), default=current) <= current / 2
    )
    return current if current in fitting and not is_too_big else min(fitting)


def label_path(fields: Fields, current: str) -> str:
    if current == NO_FIELD or fields.at(current):
        return current
    simple = fields.of_type(str, int, bool)
    telling = [path for path in simple if _VERDICT.fullmatch(_plain(_last(path)))]
    by_values = [path for path in simple if all(meaning(value) for value in fields.values[path])]
    return next(iter(telling or fields.named("label", simple) or by_values), current)


def meaning(value: Any) -> str | None:
    """
    >>> meaning("THUMBS_UP"), meaning("Neg"), meaning(1)
    ('positive', 'negative', None)
    """
    word = _plain(as_label(value) or "")
    return next(
        (label for label, words in _MEANINGS.items() if word in (label, label[:3], *words.split())), None
    )
