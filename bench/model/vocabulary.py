"""Chooses the reader's entries, and learns how likely each is in each language.

The entries are XLM-R's word pieces, and the frequent words and pairs of words of the training reviews.
"""

import json
import random
import re
from collections import defaultdict
from functools import reduce
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from bench.model.passages import emoji
from bench.model.sets import is_english, is_written
from tonewire.compiled.batch import pack
from tonewire.compiled.hashing import extend, finish, hash_of, join
from tonewire.compiled.records import PAUSE
from tonewire.reader.vocabulary import INNER_SEED, ODDS_UNIT, PIPELINE, Vocabulary, whole_texts
from tonewire.text.tokens import spell, tokens_in

CACHE = Path(__file__).parents[2] / "build" / "model"
ENCODER = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
SMALL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LANGUAGES = (
    "en",
    "ar",
    "de",
    "es",
    "fr",
    "hi",
    "id",
    "it",
    "ja",
    "ko",
    "nl",
    "pl",
    "pt",
    "ru",
    "tr",
    "vi",
    "zh",
)
WORDS, PAIRS = 90_000, 45_000
# Latin, Cyrillic, Arabic, Devanagari, signs, kana, Han, Hangul and emoji.
_SCRIPTS = re.compile(
    "[\0-\u024f\u0400-\u045f\u0600-\u06ff\u0900-\u097f\u1e00-\u9fff\uac00-\ud7af\U0001f000-\U0001faff]+"
)
_UNSPACED = re.compile("[\u3040-\u9fff]")
_DEVANAGARI = re.compile("[\u0900-\u097f]")
# Two of these mark a review in an English set as Hindi in Latin letters.
_HINDI = re.compile(
    r"\b(hai|hain|nahi|nhi|bahut|bhut|bohot|achha|accha|acha|raha|rha|kya|mera|meri|kuch|bhi|aur|karo)\b",
    re.I,
)
_RAREST_PIECE = -19.0


def language_of(set_name, text):
    if not is_english(set_name):
        return set_name[:2]
    return "hi" if _DEVANAGARI.search(text) or len(set(_HINDI.findall(text))) > 1 else "en"


def by_language(sets):
    """The openings of each language's reviews, shuffled."""
    texts = defaultdict(list)
    for name, reviews in sets.items():
        for review in reviews:
            texts[language_of(name, review["text"])].append(review["text"][:1200])
    for own in texts.values():
        random.Random(0).shuffle(own)
    return texts


def _batches(texts):
    for start in range(0, len(texts), 2000):
        batch = pack(texts[start : start + 2000])
        yield batch, tokens_in(batch, PIPELINE)


def _pieces():
    """For each key, the piece as XLM-R spells it, and its probability in text of any language."""
    pieces = json.loads(Path(hf_hub_download(ENCODER, "tokenizer.json")).read_bytes())["model"]["vocab"][5:]
    spellings, chances = {}, defaultdict(float)
    for piece, log_chance in sorted(pieces, key=lambda each: -each[1]):
        letters = piece.lstrip("▁")
        if not _SCRIPTS.fullmatch(letters):
            continue
        _, words = spell(letters, PIPELINE)
        if _UNSPACED.match(letters) and len(words) in (1, 2):
            key = reduce(join, map(hash_of, words))
        elif len(words) != 1 or (len(letters) > 1 and not words[0].isalpha() and letters.isascii()):
            continue
        elif piece[0] == "▁" or not (letters.isalnum() or _DEVANAGARI.match(letters)):
            key = hash_of(words[0])
        else:
            key = finish(reduce(extend, map(ord, words[0]), INNER_SEED))
        spellings.setdefault(key, piece)
        chances[key] += np.exp(log_chance)
    return spellings, chances


def _frequent(texts_by_language, least):
    """The keys of words, and of pairs, each with a spelling, the most frequent in its own language first."""
    counts, spellings = (defaultdict(float), defaultdict(float)), {}
    for language, texts in texts_by_language.items():
        found = [], []
        for batch, (tokens, offsets, _) in _batches(texts):
            starts = tokens["start"] + np.repeat(batch.offsets[:-1], np.diff(offsets))
            ends, hashes = starts + tokens["end"] - tokens["start"], tokens["hash"]
            is_word = tokens["kind"] < PAUSE
            pairs = np.flatnonzero(is_word[1:] & is_word[:-1] & (tokens["start"][1:] > tokens["start"][:-1]))
            found[0].append((batch.data, hashes.copy(), starts.astype(np.int32), ends.astype(np.int32)))
            found[1].append(
                (
                    batch.data,
                    join(hashes[pairs], hashes[pairs + 1]),
                    starts[pairs].astype(np.int32),
                    ends[pairs + 1].astype(np.int32),
                )
            )
        for own, parts in zip(counts, found, strict=True):
            keys, firsts, totals = np.unique(
                np.concatenate([part[1] for part in parts]), True, return_counts=True
            )
            edges = np.cumsum([0, *(len(part[1]) for part in parts)])
            # A language with few reviews gets entries at lower counts.
            boost = (1e7 / edges[-1]) ** 0.35 * (1.5 if language == "en" else 1)
            for key, first, total in zip(
                *(each[totals >= least].tolist() for each in (keys, firsts, totals)), strict=True
            ):
                own[key] += total * boost
                if key not in spellings:
                    number = edges.searchsorted(first, "right") - 1
                    data, _, starts, ends = parts[number]
                    spellings[key] = (
                        data[starts[first - edges[number]] : ends[first - edges[number]]].decode().lower()
                    )
    return [
        {key: spellings[key][:40] for key in sorted(own, key=lambda key: (-own[key], key))} for own in counts
    ]


def choose_entries(sets):
    """The keys, ascending. For each, a text or one of XLM-R's pieces in a list, and its probability."""
    pieces, chances = _pieces()
    entries = {key: [piece] if piece[0] != "▁" else piece[1:].lower() for key, piece in pieces.items()}
    written = {name: reviews for name, reviews in sets.items() if is_written(name)}
    real = {name: reviews for name, reviews in sets.items() if name not in written}
    for frequent, most in zip(_frequent(by_language(real), 4), (WORDS, PAIRS), strict=True):
        entries |= {key: frequent[key] for key in [key for key in frequent if key not in pieces][:most]}
    # The written texts were chosen for their words, so each of those gets an entry.
    entries = _frequent(by_language(written), 1)[0] | _frequent(by_language(written), 3)[1] | entries
    entries |= {hash_of(sign): name for sign, name in emoji().items()}
    keys = sorted(entries)
    return np.array(keys), [entries[key] for key in keys], np.array([chances.get(key, 0.0) for key in keys])


def cached_entries(sets):
    """`choose_entries`, kept in `CACHE`. Delete that folder after a change to the sets or to this file."""
    if not (CACHE / "entries.json").exists():
        keys, spellings, chances = choose_entries(sets)
        CACHE.mkdir(parents=True, exist_ok=True)
        (CACHE / "entries.json").write_text(json.dumps([keys.tolist(), spellings, chances.tolist()]))
    keys, spellings, chances = json.loads((CACHE / "entries.json").read_text())
    return np.array(keys), spellings, np.array(chances)


def learn_languages(keys, spellings, chances, texts_by_language):
    """Each entry's log odds in each language, against text in any language."""
    general = np.maximum(chances, np.exp(_RAREST_PIECE))
    vocabulary = Vocabulary(keys, np.zeros((len(keys), len(LANGUAGES)), np.int8))
    # The second round leaves out the reviews that are not in the language of their set.
    for is_second in (False, True):
        odds = np.empty_like(vocabulary.language_odds)
        for column, language in enumerate(LANGUAGES):
            counts = np.zeros(len(keys))
            for batch, tokens in _batches([text[:300] for text in texts_by_language[language][:60_000]]):
                spans = whole_texts(tokens)
                if is_second:
                    spans = spans[vocabulary.identify(batch, tokens) == column]
                encoded, _ = vocabulary.encode(batch, tokens, spans)
                counts += np.bincount(encoded.entries, minlength=len(keys))
            # An entry seen once is as likely a stray. What is set aside goes to the entries not seen.
            kept = np.maximum(counts - 0.9, 0)
            unseen = max(1 - kept.sum() / counts.sum(), 0.03)
            chance = kept / counts.sum() + unseen * general
            if language == "hi":
                script = general * [bool(_DEVANAGARI.search(str(each))) for each in spellings]
                chance = 0.5 * chance + 0.5 * script / script.sum()
            odds[:, column] = np.round(np.log(chance / general).clip(-4, 9) / ODDS_UNIT / 2) * 2
        vocabulary = Vocabulary(keys, odds)
    return vocabulary
