"""The textbook algorithms, to compare with: a word counter, Naive Bayes and NBSVM."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tonewire.compiled.records import Array
from tonewire.environment import needs_extra
from tonewire.errors import TonewireError
from tonewire.labels import NEGATIVE, NEUTRAL, POSITIVE, canonical_label
from tonewire.linear.extraction import extract
from tonewire.text.settings import ONE_FEATURE_A_TOKEN, PipelineSettings
from tonewire.training.features import Examples, Linear

_BUILT_IN = {
    POSITIVE: """accurate affordable amazing awesome beautiful best better brilliant clean comfortable
        convenient courteous delicious delighted easy efficient enjoy enjoyed excellent fabulous fantastic
        fast favorite favourite fresh friendly fun glad good great happy helpful impressed impressive love
        loved lovely loves nice outstanding perfect perfectly pleasant pleased polite professional prompt
        quick recommend reliable satisfied smooth sturdy super superb tasty thank thanks useful wonderful
        worth""",
    NEGATIVE: """angry annoying avoid awful bad bland broke broken bug buggy confusing crash crashed crashes
        crashing damaged defective delay delayed difficult dirty disappointed disappointing disappointment
        disgusting error expensive fail failed fails fake faulty flimsy fraud frustrating garbage hate
        horrible late lost mediocre noisy overpriced pathetic poor poorly problem ridiculous rude scam slow
        stuck sucks terrible uncomfortable unhelpful unreliable useless waste worse worst wrong""",
}
_OPPOSITE = {POSITIVE: NEGATIVE, NEGATIVE: POSITIVE}
_ENTRY = re.compile(r'"?(?P<word>[^\s"]+?)"?[\s,;]+"?(?P<label>[^,;\t"]+)"?[\s,;]*')
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")

# NBSVM keeps this share of the SVM's own weights, as its paper does. The rest is their mean size.
_INTERPOLATION = 0.25
_COST = 0.1


def count_words(
    words: Mapping[str, str] | Path | None, labels: tuple[str, ...], settings: PipelineSettings
) -> tuple[Array, Linear]:
    """The word counter's vocabulary and weights. A word counts 1 for its label, and a tie is neutral."""
    words = read_word_list(words) if isinstance(words, Path) else words
    words = words or {word: label for label, text in _BUILT_IN.items() for word in text.split()}
    labels = tuple(map(canonical_label, labels))
    words = {word: canonical_label(label) for word, label in words.items()}
    if missing := sorted(set(words.values()) - set(labels)):
        raise TonewireError(
            f"the word list has the label {missing[0]!r:.40}, and no review has. Give a word list with the "
            "reviews' labels, or rename those"
        )
    votes = {}
    single = settings.model_copy(update=ONE_FEATURE_A_TOKEN)
    for word, label in words.items():
        plain = next(extract([word], single)).features["hash"]
        if len(plain) != 1:
            raise TonewireError(f"{word!r:.60} in the word list is not one word that the pipeline keeps")
        votes[int(plain[0])] = labels.index(label)
        if settings.negation and _OPPOSITE.get(label) in labels:
            negated = next(extract([f"not {word}"], single)).features["hash"][-1]
            votes.setdefault(int(negated), labels.index(_OPPOSITE[label]))
    keys = np.array(sorted(votes), np.int64)
    weights, bias = np.eye(len(labels))[[votes[key] for key in keys.tolist()]], np.zeros(len(labels))
    if NEUTRAL in labels and NEUTRAL not in words.values():
        weights[:, labels.index(NEUTRAL)], bias[labels.index(NEUTRAL)] = 0.5, 0.25
    return keys, Linear(np.ones(len(keys)), weights, bias)


def read_word_list(path: Path) -> dict[str, str]:
    """Each line has a word and its label. A number stands for positive or negative, by its sign."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise TonewireError(f"cannot read the word list {path}: {cause}") from error
    words = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line.strip(",;") or line.startswith("#"):
            continue
        entry = _ENTRY.fullmatch(line)
        if not entry:
            raise TonewireError(
                f"{path}, line {number}: give a word and its label, such as `superb,positive`"
            )
        label = canonical_label(entry["label"])
        if _NUMBER.fullmatch(label):
            if float(label):
                words[entry["word"]] = POSITIVE if float(label) > 0 else NEGATIVE
        elif words or label not in ("label", "sentiment", "polarity", "score", "weight"):
            words[entry["word"]] = label
    if not words:
        raise TonewireError(f"the word list {path} is empty")
    return words


def naive_bayes(
    examples: Examples, earlier_counts: Array | float = 0.0, earlier_reviews: Array | int = 0
) -> Linear:
    """Multinomial, with Laplace smoothing. Counts add up, so continuing equals training on everything."""
    targets = examples.targets.astype(np.float64)
    counts = examples.matrix.T @ targets + earlier_counts
    reviews = targets.sum(axis=0) + earlier_reviews
    weights = np.log((counts + 1) / (counts + 1).sum(axis=0))
    # What all labels share cancels in the probabilities, and would only use up float32's digits.
    weights -= weights.mean(axis=1, keepdims=True)
    return Linear(np.ones(len(counts)), weights, np.log(reviews / reviews.sum()), counts=counts)


def nbsvm(examples: Examples, regularisation: float) -> Linear:
    """For each label, a linear SVM over Naive Bayes' log-count ratios (Wang and Manning, 2012)."""
    with needs_extra("train", "NBSVM"):
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

    matrix, scales = examples.matrix, examples.idf()
    counts = examples.presence().T @ examples.targets
    norms = np.repeat(examples.norms(scales, 1.0), np.diff(matrix.indptr))
    # Normalised vectors are short, and need larger weights.
    cost = _COST * float(np.mean(norms**2)) / regularisation
    is_binary = len(examples.labels) == 2
    weights, bias = np.zeros(counts.shape), np.zeros(len(examples.labels))
    for label in range(is_binary, len(examples.labels)):
        is_own = examples.targets.argmax(axis=1) == label
        if is_own.all() or not is_own.any():  # A teacher may have a label that it never gives.
            bias[label] = 1 if is_own.all() else -1
            continue
        own, rest = counts[:, label] + 1, counts.sum(axis=1) - counts[:, label] + 1
        ratios = np.log(own / own.sum() / (rest / rest.sum()))
        scaled = examples.with_values(matrix.data * (ratios * scales)[matrix.indices] / norms)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(C=cost, dual=True, tol=0.05, max_iter=60, random_state=0)
            svm.fit(scaled, is_own)
        learned = svm.coef_[0]
        weights[:, label] = ratios * (
            _INTERPOLATION * learned + (1 - _INTERPOLATION) * np.abs(learned).mean()
        )
        bias[label] = _INTERPOLATION * svm.intercept_[0]
    return Linear(scales, weights, bias)
