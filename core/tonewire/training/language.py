"""Learns which words mark a text as being in the training data's language, from that data alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tonewire.compiled.records import WORD, Array
from tonewire.linear.extraction import extract
from tonewire.linear.parameters import positions
from tonewire.text.settings import ONE_FEATURE_A_TOKEN, PipelineSettings

# How often a string of 1, 2, 3 and more bytes turns up as a word by chance, as a stray from another language.
# A word must be more frequent than that to speak for the model's language.
_STRAY_RATES = np.array([1e-2, 1e-3, 1e-4, 1e-5])
_MOST_FOR, _MOST_AGAINST = 5.0, -2.5
_UNKNOWN_WHEN_FOREIGN = 0.7
_SHORT_REVIEW = 5


class LanguageOdds(NamedTuple):
    """Words' hashes, the log odds that each is of the language, and the same odds for any other word."""

    words: Array
    odds: Array
    unknown_word: float


NO_CHECK = LanguageOdds(np.zeros(0, np.int64), np.zeros(0, np.float32), 0.0)


def learn_language(texts: Sequence[str], settings: PipelineSettings) -> LanguageOdds:
    """A word speaks for the language if these texts use it more often than chance would."""
    hashes, sizes, shares = [], [], []
    for tokens, _, starts in extract(texts, settings.model_copy(update=ONE_FEATURE_A_TOKEN)):
        is_word, lengths = tokens["kind"] == WORD, np.diff(starts)
        # Each review has much the same say, or a few long ones would define the language.
        shares.append(np.repeat(1 / (lengths + _SHORT_REVIEW).astype(np.float32), lengths)[is_word])
        hashes.append(tokens["hash"][is_word])
        sizes.append((tokens["end"] - tokens["start"])[is_word].clip(max=len(_STRAY_RATES)).astype(np.uint8))
    words, counts = np.unique(np.concatenate(hashes), return_counts=True)
    if not len(words):
        return NO_CHECK
    # Good-Turing: the share of words seen once is the chance that the next word is new.
    chance_of_new = max((counts == 1).sum(), 1) / counts.sum()
    unknown_word = float(np.clip(np.log(chance_of_new / _UNKNOWN_WHEN_FOREIGN), _MOST_AGAINST, 0))
    rates, stray_rates = np.zeros(len(words)), np.zeros(len(words))
    for chunk, size, share in zip(hashes, sizes, shares, strict=True):
        at = positions(words, chunk)
        np.add.at(rates, at, share.astype(np.float64))
        stray_rates[at] = _STRAY_RATES[size - 1]
    odds = np.log(rates / rates.sum() / stray_rates).clip(max=_MOST_FOR)
    listed = odds > unknown_word
    return LanguageOdds(words[listed], odds[listed].astype(np.float32), unknown_word)


def widen(old: LanguageOdds, new: LanguageOdds) -> LanguageOdds:
    """The old language, and whatever the new texts add to it."""
    words = np.union1d(old.words, new.words)
    odds = np.full(len(words), old.unknown_word, np.float32)
    for part in (old, new):
        at = np.searchsorted(words, part.words)
        odds[at] = np.maximum(odds[at], part.odds)
    return LanguageOdds(words, odds, old.unknown_word)
