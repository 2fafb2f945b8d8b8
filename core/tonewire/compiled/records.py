"""The records that go into the kernel and come out of it."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tonewire.limits import MAX_LABELS

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any


def record_of(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# A token's kind.
WORD, NUMBER, SYMBOL, PAUSE, FULL_STOP = range(5)

MAX_PHRASES = 5
PHRASE = record_of(start=np.int32, end=np.int32, weight=np.float32)

# Why a model abstains; 0 where it does not.
NO_TEXT, NO_KNOWN_WORDS, UNSUPPORTED_LANGUAGE = 1, 2, 3
REASONS = (None, "no_text", "no_known_words", "unsupported_language")

VERDICT = record_of(
    confidence=np.float64,
    label=np.int32,
    words=np.int32,
    unknown=np.int32,
    phrases=np.uint8,
    reason=np.uint8,
    mixed=np.bool_,
)

MENTION = record_of(confidence=np.float64, label=np.int32, start=np.int32, end=np.int32, strength=np.float32)

CONFIG = record_of(
    lowercase=np.bool_,
    punctuation=np.bool_,
    drop_stop_words=np.bool_,
    negation=np.bool_,
    stems=np.bool_,
    edges=np.bool_,
    presence=np.bool_,
    normalise=np.bool_,
    ngrams=np.int64,
    conceded_weight=np.float32,
    stressed_weight=np.float32,
    opening_weight=np.float32,
    temperature=np.float64,
    negative=np.int64,  # the index of that label, or -1
    positive=np.int64,
    norm_floor=np.float64,
    clear_pull=np.float64,
    unknown_word=np.float64,
    bias=(np.float64, MAX_LABELS),
)
