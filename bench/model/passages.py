"""The short passages that the teachers score: sentences, clauses, altered negations, single words and emoji.

Stars say little about any one sentence of a review, so these labels come from a teacher.
"""

import random
import re
import unicodedata
from collections import Counter

_SENTENCE_END = re.compile(r"(?<=[.!?؟।])\s+|(?<=[。！？])|\n+")
_CLAUSE_END = re.compile(
    r"\s*[,;:()—–，；،]+(?!\d)\s*|\s+-+\s+|\s+(?:but|however|although|though|and)\s+", re.I
)
NEGATION = re.compile(r"\b(not|no|never|nothing|without|zero|hardly|barely|cannot|nor)\b|n['’]t\b", re.I)
_AUXILIARY = re.compile(r"\b(is|was|are|were|would|will|could|can|should|did|does|do)\b(?!['’]| not)")
_DENIED = {"will": "won't", "can": "can't"}
_UNDONE = ((r"\bwon['’]t", "will"), (r"\bcan(['’]t|not)", "can"), (r"n['’]t\b", ""), (r" (not|never)\b", ""))


# Rarer ways of saying the same thing. A reworded sentence keeps the scores of the original.
_REWORDINGS = (
    (r"\b[Nn]o (?=[a-z]{4,}s\b)", ("zero ", "0 ", "absolutely no ", "hardly any ", "not any ")),
    (
        r"\b[Nn]o (?=[a-z]{4,}\b)(?!longer|more|matter)",
        ("zero ", "not a single ", "not one bit of ", "hardly any "),
    ),
    (
        r"\b(is|was|are|were) not (?=[a-z]+\b(?! [a-z]))",
        (r"\1 far from ", r"\1 anything but ", r"\1 hardly ", r"\1 nowhere near ", r"\1 less than "),
    ),
    (
        r"(?: (?:am|is|was|are|were)|['’]m) (?:very|so|really|extremely) "
        r"(?=[a-z]+\b(?! (?:and|but|to|that)\b))",
        (
            " couldn't be more ",
            " could not be more ",
            " couldn't have been more ",
            " can't be more ",
            " have never been so ",
            " have never been more ",
            " was nothing but ",
            " was nothing short of ",
            " was beyond ",
        ),
    ),
)


def sentences_of(review):
    """Those of a length that a teacher can score quickly."""
    return [each for each in map(str.strip, _SENTENCE_END.split(review)) if 6 <= len(each.encode()) <= 150]


def clauses_of(sentence):
    """Each clause's start and end, if there are several."""
    edges = [0, *(at for match in _CLAUSE_END.finditer(sentence) for at in match.span()), len(sentence)]
    clauses = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end - start > 3]
    return clauses if len(clauses) > 1 else []


def turned_around(sentence):
    """The English sentence with its first negation removed, or one added. None if there is no place."""
    for pattern, plain in _UNDONE:
        if re.search(pattern, sentence):
            return re.sub(pattern, plain, sentence, count=1)
    if NEGATION.search(sentence) or not (verb := _AUXILIARY.search(sentence)):
        return None
    denied = _DENIED.get(verb[0], verb[0] + "n't") if len(sentence) % 2 else verb[0] + " not"
    return sentence[: verb.start()] + denied + sentence[verb.end() :]


def reworded(sentence, rng):
    """The English sentence with a negation or an intensifier put another way, or None."""
    for pattern, others in _REWORDINGS:
        if re.search(pattern, sentence):
            return re.sub(pattern, rng.choice(others), sentence, count=1)
    return None


def english_words(reviews, most=22_000):
    counts = Counter(word for review in reviews for word in set(re.findall(r"\b[a-z]{4,}\b", review)))
    return sorted(counts, key=lambda word: (-counts[word], word))[:most]


def emoji():
    """Each with its name in Unicode, which a teacher understands better than the sign."""
    signs = map(chr, [*range(0x2600, 0x27C0), 0x2B50, *range(0x1F300, 0x1F650), *range(0x1F900, 0x1FAF9)])
    return {sign: name.lower() for sign in signs if (name := unicodedata.name(sign, ""))}


def choose(sentences, count, english, seed=0):
    """So many of the sentences, with the clauses of half of them, and a negation altered in some."""
    rng = random.Random(seed)
    passages = []
    for sentence in rng.sample(sentences, min(count, len(sentences))):
        passages.append(sentence)
        if rng.random() < 0.5:
            passages += [sentence[start:end] for start, end in clauses_of(sentence)]
        if english and len(sentence) < 80 and rng.random() < 0.55 and (turned := turned_around(sentence)):
            passages.append(turned)
    return list(dict.fromkeys(passages))
