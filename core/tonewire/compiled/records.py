"""The layouts of the records that compiled code reads and writes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any


def record_of(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# A token's kind. A pause is a comma or the like.
WORD, NUMBER, SYMBOL, PAUSE, FULL_STOP = range(5)

TOKEN = record_of(
    hash=np.int64,
    stem=np.int64,  # the hash of its first letters, or 0
    start=np.int32,  # in bytes, from the start of its text
    end=np.int32,
    spelt_to=np.int32,  # its cleaned spelling is its text's `letters[start:spelt_to]`
    clause=np.int32,  # the same number for all the tokens of one clause
    weight=np.float32,  # how much the linear model stresses it
    share=np.float32,  # what it adds to the log odds of positive against negative
    opinion=np.float32,  # on a clause's last token, the same log odds for that clause alone; 0 elsewhere
    kind=np.uint8,
    role=np.uint8,
    negated=np.uint8,
)

# A stretch of one of a batch's texts, in the batch's tokens and in the text's bytes.
SPAN = record_of(text=np.int64, first=np.int64, last=np.int64, start=np.int32, end=np.int32)

# Why a model abstains; 0 where it does not.
NO_TEXT, NO_KNOWN_WORDS, UNSUPPORTED_LANGUAGE = 1, 2, 3
REASONS = (None, "no_text", "no_known_words", "unsupported_language")

MAX_PHRASES = 5
PHRASE = record_of(start=np.int32, end=np.int32, weight=np.float32)

VERDICT = record_of(
    confidence=np.float64,
    label=np.int32,  # -1 for an abstention
    words=np.int32,
    unknown=np.int32,
    language=np.int16,  # -1 where it is not known
    phrases=np.uint8,
    reason=np.uint8,
    mixed=np.bool_,
)

# `end` is 0 for an aspect that the text does not mention. `label` is -1 then, and where the model abstains.
MENTION = record_of(confidence=np.float64, label=np.int32, start=np.int32, end=np.int32, strength=np.float32)
