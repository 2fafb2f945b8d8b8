"""Works out, from a sample of events, the settings that would read them. A setting that fits is kept."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from tonewire.files import NO_FIELD, Sample, are_distinct, are_ratings, are_shared, plain_name, values_at
from tonewire.labels import guess_sentiment
from tonewire_worker.config.events import KEY, is_in_key

Proposal = dict[str, Any]

_MOST = 0.9
_VERDICT = re.compile(r"verdict|thumbs?|vote|reaction|(?:true|actual|correct|corrected)(?:label|sentiment)?")


def writable(paths: Iterable[str]) -> list[str]:
    """A setting cannot hold a path with a comma or a bracket in it."""
    return [path for path in paths if all(path.split(".")) and not re.search(r"[,\[]|^[$/@]", path)]


def _first(sample: Sample, paths: Iterable[str], otherwise: str) -> str:
    return next((path for path in writable(paths) if sample.values[path]), otherwise)


def text_paths(sample: Sample, current: tuple[str, ...], taken: Collection[str]) -> tuple[str, ...]:
    """Where some events have the mapped text and others have another in its place, both are read."""
    found = _first(sample, sample.alternatives("text", current, taken=taken), NO_FIELD)
    if found == NO_FIELD:
        return current
    return (*current, found) if any(path in sample.values for path in current) else (found,)


def id_path(sample: Sample, current: str, keys: Sequence[Any], text: str = "") -> str:
    values = sample.at(current)
    is_shared = not is_in_key(current) and _are_ids(values) and _are_shared_in(sample, current, text)
    if current == NO_FIELD or (not is_shared and (keys if is_in_key(current) else _are_ids(values))):
        return current
    partial = [path for path, values in sample.values.items() if len(values) < _MOST * len(sample.rows)]
    # A key that groups a product's reviews is no id.
    is_keyed = len(keys) >= _MOST * len(sample.rows) and are_distinct(keys)
    found = sample.candidates("id", text, [*partial, current])
    found = [path for path in found if not _are_shared_in(sample, path, text)]
    return _first(sample, found, KEY if is_keyed else NO_FIELD if is_shared else current)


def _are_shared_in(sample: Sample, path: str, text: str) -> bool:
    return are_shared(values_at(sample.rows, path), values_at(sample.rows, text or NO_FIELD))


def _are_ids(values: Sequence[Any]) -> bool:
    return any(type(value) in (str, int, float) for value in values)


def reference_path(sample: Sample, current: str, keys: Sequence[Any], review_ids: Collection[str]) -> str:
    """Where feedback names its review. A plain `id` beside a `review_id` is the feedback's own."""
    simple = writable(sample.of_type(str, int))
    named = [path for path in simple if re.fullmatch(r".*review(?:id|uuid|ref|key)", plain_name(path))]
    if named and (current == "id" or not (is_in_key(current) or sample.at(current))):
        return named[0]
    if keys if is_in_key(current) else _are_ids(sample.at(current)):
        return current
    columns = {path: sample.values[path] for path in simple} | {KEY: list(keys)}
    matches = Counter({path: len({*map(str, values)} & {*review_ids}) for path, values in columns.items()})
    [(best, count)] = matches.most_common(1)
    return best if count else id_path(sample, current, keys)


def title_path(sample: Sample, current: str, texts: Sequence[str]) -> str:
    values = sample.at(current)
    is_own = current not in sample.of_the_product(texts[0])
    if current == NO_FIELD or (is_own and any(isinstance(value, str | list) for value in values)):
        return current
    return _first(
        sample, sample.candidates("title", texts[0], [*texts, current]), NO_FIELD if values else current
    )


def rating_path(sample: Sample, current: str, text: str = "") -> str:
    if current == NO_FIELD or are_ratings(sample.at(current)):
        return current
    found = [path for path in sample.candidates("rating", text) if are_ratings(sample.values[path])]
    return _first(sample, found, current)


def label_path(sample: Sample, current: str) -> str:
    if current == NO_FIELD or sample.at(current):
        return current
    simple = sample.of_type(str, int, bool)
    telling = [path for path in simple if _VERDICT.fullmatch(plain_name(path.rpartition(".")[2]))]
    by_values = [path for path in simple if all(map(guess_sentiment, sample.values[path]))]
    return _first(sample, [*telling, *sample.candidates("label"), *by_values], current)
