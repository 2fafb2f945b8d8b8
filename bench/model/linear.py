"""The bundled model's linear half, which learns from the English reviews alone."""

import random
import re
from dataclasses import replace

import numpy as np

from tonewire.linear.classifier import LinearClassifier
from tonewire.training import TrainingOptions, train

OPTIONS = TrainingOptions(name="linear", regularisation=4, max_features=700_000, calibrate=False)
PLAIN_STATEMENTS = 1200
# Added to the log odds of negative, neutral and positive. Two thirds of the training reviews are positive,
# and a stream's need not be. Neutral is so rare that it would otherwise hardly ever be the answer.
SHIFT = (0.08, 0.3, -0.08)
TEMPERATURE = 0.88


def plain_statements(texts, labels):
    """Sentences from inside reviews in which no word leans either way, to be labelled neutral.

    Stars give almost no example of a text without an opinion: three stars mean mixed, not indifferent. They
    come from positive reviews, because a complaint is often worded as a plain fact.
    """
    judge = train(texts, labels, TrainingOptions(algorithm="naive-bayes", negation=True, min_reviews=20))
    praise = (text for text, label in zip(texts, labels, strict=True) if label == "positive")
    inner = (sentence for text in praise for sentence in re.split(r"(?<=\.)\s+", text)[1:-1])
    sentences = sorted({each for each in inner if re.fullmatch(r"[A-Z][\w']*( [\w']+){3,11}\.", each)})
    rng = random.Random(0)
    rng.shuffle(sentences)
    verdicts = judge.predict(sentences)
    plain = [
        sentence if rng.random() < 0.5 else sentence[:-1]
        for sentence, verdict, unknown in zip(sentences, verdicts, verdicts.unknown_counts, strict=True)
        if not unknown and all(abs(phrase.weight) < 0.9 for phrase in verdict.evidence)
    ]
    return plain[:PLAIN_STATEMENTS]


def build_linear(sets):
    """With the calibration for sites that it has not seen, and in half precision, which costs no accuracy."""
    rows = [(review["text"], review["label"], name) for name, reviews in sets.items() for review in reviews]
    texts, labels, _ = zip(*rows, strict=True)
    rows += [(text, "neutral", "plain statements") for text in plain_statements(texts, labels)]
    texts, labels, groups = zip(*rows, strict=True)
    parameters = train(texts, labels, OPTIONS, groups=groups).classifier.parameters
    bias = tuple(np.add(parameters.header.bias, SHIFT).tolist())
    header = parameters.header.model_copy(update={"bias": bias, "temperature": TEMPERATURE})
    halves = {
        name: getattr(parameters, name).astype(np.float16) for name in ("scales", "weights", "word_odds")
    }
    return LinearClassifier(replace(parameters, header=header, **halves))
