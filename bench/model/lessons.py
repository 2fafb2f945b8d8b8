"""What the reader learns from: whole reviews with their own labels, and passages with a teacher's scores."""

import random
import re
from collections import Counter

import numpy as np

from bench.aspect_words import WORDS
from bench.model.passages import clauses_of, emoji, english_words, reworded, sentences_of, turned_around
from bench.model.sets import is_english, is_written
from tonewire.labels import SENTIMENTS
from tonewire.reader.gradients import Targets

LONGEST_REVIEW = 1000
# The mix of labels to which each set's is brought, and how much of the way.
USUAL_MIX, EVENING_OUT = np.array([0.33, 0.1, 0.57]), 0.6
STARS = {2: (0.9, 0.1, 0), 3: (0.05, 0.9, 0.05), 4: (0, 0.06, 0.94)}
PASSAGE_WEIGHT, INNER_WEIGHT = 0.8, 0.5
SURE = {"negative": (0.92, 0.06, 0.02), "neutral": (0.08, 0.84, 0.08), "positive": (0.02, 0.06, 0.92)}
WRITTEN_COPIES, WRITTEN_WEIGHT = 3, 1.2
SPLICES, EMOJI_COPIES = 40_000, 30
JOINS = (", but ", " but ", " and ", ", ", ". ", ". However, ", ", although ")
_NO_SHIFT = (0.0, 0.0, 0.0)


class Collector:
    """Gathers texts, and targets on stretches of them."""

    def __init__(self):
        self.texts, self._rows = [], []

    def add(self, text, stretches):
        """Each stretch is its start and end in characters, its scores, its weight and its shift."""
        for start, end, *rest in stretches:
            places = (
                (start, end) if text.isascii() else (len(text[:start].encode()), len(text[:end].encode()))
            )
            self._rows.append((len(self.texts), places, *rest))
        self.texts.append(text)

    def targets(self):
        texts, places, *numbers = zip(*self._rows, strict=True)
        return Targets(np.array(texts), np.array(places), *(np.array(each, np.float32) for each in numbers))


def _scores_of(review):
    if votes := review.get("votes"):
        counts = np.array([votes["negative"], votes["neutral"] + votes["mixed"], votes["positive"]])
        return counts / counts.sum()
    exact = np.eye(3)[SENTIMENTS.index(review["label"])]
    soft = STARS.get(review.get("rating"), exact)
    return soft if np.argmax(soft) == np.argmax(exact) else exact


def _add_reviews(collector, name, reviews, teacher):
    """Returns the sentences of these reviews that the teacher has scored."""
    counts = Counter(review["label"] for review in reviews)
    mix = np.array([counts[label] for label in SENTIMENTS]) / len(reviews)
    # A set with no neutral review is no evidence against neutral.
    shift = np.where(mix > 0, EVENING_OUT * np.log((mix + 1e-9) / USUAL_MIX), -6)
    weight = min((12_000 / len(reviews)) ** 0.35, 1.6)
    is_voted = name.startswith("dynasent")
    taught = []
    for review in reviews:
        text = review["text"][:LONGEST_REVIEW]
        stretches = [(0, len(text), _scores_of(review), weight, _NO_SHIFT if is_voted else shift)]
        for sentence in sentences_of(review["text"]):
            if (scores := teacher.get(sentence)) is not None:
                taught.append(sentence)
                if len(sentence) < len(text) and (at := text.find(sentence)) >= 0:
                    stretches.append((at, at + len(sentence), scores, INNER_WEIGHT, _NO_SHIFT))
        for _ in range(2 if is_voted else 1):
            collector.add(text, stretches)
    return taught


def _add_written(collector, name, reviews):
    """Each text alone, and joined to another, so that it is read the same way inside a longer review."""
    rng, joins = random.Random(0), JOINS if is_english(name) else (", ", ". ")
    for review in reviews * WRITTEN_COPIES:
        text, other = review["text"], rng.choice(reviews)
        collector.add(text, [(0, len(text), SURE[review["label"]], WRITTEN_WEIGHT, _NO_SHIFT)])
        first = other["text"].rstrip(".!")
        both = first + rng.choice(joins) + text
        parts = (0, len(first), other), (len(both) - len(text), len(both), review)
        if rng.random() < 0.5:
            collector.add(both, [(*at, SURE[each["label"]], INNER_WEIGHT, _NO_SHIFT) for *at, each in parts])


def _add_aspects(collector, reviews):
    """Where people have rated an aspect that just one clause mentions, that clause gets their label."""
    patterns = {
        name: re.compile(rf"\b({'|'.join(words.split())})s?\b", re.I) for name, words in WORDS.items()
    }
    for review in reviews:
        text, stretches = review["text"], []
        clauses = [
            each[start:end]
            for each in sentences_of(text)
            for start, end in clauses_of(each) or [(0, len(each))]
        ]
        for aspect in review.get("aspects") or ():
            own = [clause for clause in clauses if patterns[aspect["category"]].search(clause)]
            if aspect["label"] in ("negative", "positive") and len(own) == 1 and " " in own[0]:
                lesson, at = (SURE[aspect["label"]], INNER_WEIGHT, _NO_SHIFT), text.find(own[0])
                collector.add(own[0], [(0, len(own[0]), *lesson)])
                stretches.append((at, at + len(own[0]), *lesson))
        if stretches:
            collector.add(text, [(0, len(text), _scores_of(review), INNER_WEIGHT, _NO_SHIFT), *stretches])


def _add_passages(collector, sentences, teacher):
    """Returns the English clauses among them, for splicing."""
    clauses, rng = {}, random.Random(0)
    for sentence in sentences:
        stretches = [(0, len(sentence), teacher.get(sentence), PASSAGE_WEIGHT, _NO_SHIFT)]
        for start, end in clauses_of(sentence):
            if (scores := teacher.get(sentence[start:end])) is not None:
                stretches.append((start, end, scores, INNER_WEIGHT, _NO_SHIFT))
                clauses[sentence[start:end]] = scores
        collector.add(sentence, stretches)
        if (turned := turned_around(sentence)) and (scores := teacher.get(turned)) is not None:
            for _ in range(2):
                collector.add(turned, [(0, len(turned), scores, PASSAGE_WEIGHT, _NO_SHIFT)])
        plain = reworded(sentence, rng) or sentence.rstrip(".")
        collector.add(plain, [(0, len(plain), *stretches[0][2:])])
    for clause, scores in clauses.items():
        collector.add(clause, [(0, len(clause), scores, INNER_WEIGHT, _NO_SHIFT)])
    return [
        clause.rstrip(".!")
        for clause in clauses
        if clause.isascii() and teacher.get(clause.rstrip(".!")) is not None
    ]


def _add_splices(collector, clauses, teacher):
    """Praise and a complaint in one sentence. Each keeps its scores, so neither colours the other."""
    rng = random.Random(0)
    sides = [[each for each in clauses if " " in each and teacher.get(each)[label] > 0.7] for label in (0, 2)]
    for _ in range(SPLICES):
        first, second = rng.sample([rng.choice(side) for side in sides], 2)
        text = first + rng.choice(JOINS) + second
        places = (0, len(first)), (len(text) - len(second), len(text))
        collector.add(
            text, [(*place, teacher.get(text[slice(*place)]), INNER_WEIGHT, _NO_SHIFT) for place in places]
        )


def _add_emoji(collector, reviews, teacher):
    """Many copies of each, since reviewers put any emoji beside any stars, which drowns out its meaning.

    The teacher reads its name, and a name can mislead. So it is left out if reviewers use it the other way.
    """
    names, uses = emoji(), Counter()
    for review in reviews:
        if not review["text"].isascii():
            uses.update((sign, review["label"]) for sign in names.keys() & set(review["text"]))
    for sign, name in names.items():
        scores = teacher.get(name)
        complaints, praise = uses[sign, "negative"], uses[sign, "positive"]
        if (
            scores is None
            or (scores[0] > scores[2] and praise > 2 * complaints + 2)
            or (scores[0] < scores[2] and complaints > praise + 2)
        ):
            continue
        for _ in range(EMOJI_COPIES if max(scores[0], scores[2]) > 0.6 else 1):
            collector.add(sign, [(0, 1, scores, INNER_WEIGHT, _NO_SHIFT)])


def collect(sets, teacher):
    """The texts and their targets. `teacher.get` gives a passage's scores, or None."""
    collector = Collector()
    for name in filter(is_written, sets):
        _add_written(collector, name, sets[name])
    sets = {name: reviews for name, reviews in sets.items() if not is_written(name)}
    _add_aspects(collector, sets["cebab.train"] * 2)
    taught = [
        sentence
        for name, reviews in sets.items()
        for sentence in _add_reviews(collector, name, reviews, teacher)
    ]
    _add_splices(collector, _add_passages(collector, dict.fromkeys(taught), teacher), teacher)
    english = [review["text"] for name, reviews in sets.items() if is_english(name) for review in reviews]
    for word in english_words(english):
        if (scores := teacher.get(word)) is not None:
            collector.add(word, [(0, len(word), scores, INNER_WEIGHT, _NO_SHIFT)])
    _add_emoji(collector, [review for reviews in sets.values() for review in reviews], teacher)
    return collector.texts, collector.targets()
