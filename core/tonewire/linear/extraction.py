"""Lists texts' tokens and features with no model, for training and for `explain`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tonewire.compiled.batch import pack
from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.records import TOKEN, Array, Record, record_of
from tonewire.linear.vectorise import list_features, tally
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokens import configure, copy_tokens, read
from tonewire.text.workspace import ENDING, OPENING, PAIRS, SINGLES, STEMS, TRIPLES, workspaces

# A feature's form.
SINGLE, NGRAM, STEM, FIRST, LAST = range(5)

FEATURE = record_of(
    hash=np.int64,
    amount=np.float32,  # what this occurrence adds to the feature's value
    total=np.float32,  # the feature's value with this occurrence
    first=np.uint32,  # token
    length=np.uint8,  # tokens
    form=np.uint8,
)

_CHUNK_CHARACTERS = 500_000


class ExtractedFeatures(NamedTuple):
    """The tokens and features of several texts, end to end."""

    tokens: Array
    features: Array
    starts: Array
    """Where each text's features start, and where the last one's end."""


def extract(texts: Sequence[str], settings: PipelineSettings) -> Iterator[ExtractedFeatures]:
    """A chunk of texts at a time."""
    config = configure(settings)
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= _CHUNK_CHARACTERS or end == len(texts):
            data, offsets, longest = pack(texts[start:end])
            room = len(data) + end - start
            tokens, features = np.empty(room, TOKEN), np.empty(4 * room, FEATURE)
            starts = np.zeros(end - start + 1, np.int64)
            workspace = workspaces.borrow(longest)
            count = _extract(data, offsets, workspace, config, tokens, features, starts)
            workspaces.give_back(workspace, longest)
            yield ExtractedFeatures(tokens[:count], features[: starts[-1]], starts)
            start, size = end, 0


@entry_point
def _extract(
    data: bytes,
    offsets: Array,
    workspace: Array,
    config: Array,
    tokens: Array,
    features: Array,
    starts: Array,
) -> int:
    texts, work = np.frombuffer(data, np.uint8), workspace[0]
    kept = 0
    for row in range(len(offsets) - 1):
        count = read(texts[offsets[row] : offsets[row + 1]], config[0], work)
        list_features(work, count, config[0])
        tally(work, count, config[0]["presence"])
        copy_tokens(work, count, tokens[kept:])
        starts[row + 1] = starts[row] + _copy_features(work, count, features[starts[row] :])
        kept += count
    return kept


@stage
def _copy_features(work: Record, count: int, features: Array) -> int:
    """Returns their number. The single tokens come first, in order."""
    copied = 0
    for token in range(count):
        copied += _copy(work, SINGLES + token, SINGLE, token, 1, features[copied])
    for token in range(count - 1):
        copied += _copy(work, PAIRS + token + 1, NGRAM, token, 2, features[copied])
        copied += _copy(work, TRIPLES + token + 2, NGRAM, token, 3, features[copied])
    for token in range(count):
        copied += _copy(work, STEMS + token, STEM, token, 1, features[copied])
    copied += _copy(work, OPENING, FIRST, 0, 1, features[copied])
    return copied + _copy(work, ENDING, LAST, count - 1, 1, features[copied])


@inline
def _copy(work: Record, place: int, form: int, first: int, length: int, feature: Record) -> bool:
    """Whether there is such a feature."""
    feature["hash"], feature["amount"] = work["key"][place], work["amount"][place]
    feature["total"], feature["first"], feature["length"] = work["total"][place], first, length
    feature["form"] = form
    return bool(feature["hash"])
