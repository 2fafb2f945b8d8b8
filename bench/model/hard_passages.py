"""Picks passages of the training reviews that the bundled model finds hard, for a language model to label.

    python -m bench.model.hard_passages pick FOLDER     writes them there in numbered lists
    python -m bench.model.hard_passages keep FOLDER     reads the answers, and rewrites `hard-scores.npz`

The answers to `en-001.txt` are in `en-001.labels`: each passage's number with a letter of `SCORES`, as `17n`.
"""

import argparse
import random
import re
from collections import defaultdict
from pathlib import Path

import tonewire
from bench.model.passages import clauses_of, sentences_of
from bench.model.scores import HARD, write_scores
from bench.model.sets import is_english, is_written, read_sets

# Negative and positive, each clear or mild. Then no opinion, and mixed or middling.
SCORES = {
    "n": (0.93, 0.05, 0.02),
    "a": (0.6, 0.35, 0.05),
    "p": (0.02, 0.05, 0.93),
    "b": (0.05, 0.35, 0.6),
    "o": (0.08, 0.84, 0.08),
    "m": (0.22, 0.56, 0.22),
}
_IN_A_LIST = 500
_OF_AN_ENGLISH_SET, _OF_A_LANGUAGE = 4_500, 2_000
_UNSURE = 0.72


def _passages(reviews, rng):
    """Sentences, and the clauses of some, each with its review's label."""
    for review in reviews:
        for sentence in sentences_of(review["text"]):
            yield sentence, review["label"]
            if rng.random() < 0.3 or "aspects" in review:
                yield from ((sentence[start:end], None) for start, end in clauses_of(sentence))


def _hard_ones(model, reviews, rng):
    """Those of which the model is unsure, or on which it takes the other side than the review does."""
    passages = {text: label for text, label in _passages(reviews, rng) if len(text.encode()) > 17}
    found = model.predict(list(passages)).to_dict()
    for (text, label), own, confidence in zip(
        passages.items(), found["label"], found["confidence"], strict=True
    ):
        if own is None or not text.isprintable():
            continue
        # Most plain statements leave it unsure, and they teach least.
        is_unsure = confidence < _UNSURE and (own != "neutral" or rng.random() < 0.4)
        if is_unsure or {own, label} == {"negative", "positive"}:
            yield text


def pick(folder):
    model, rng, pools = tonewire.load(), random.Random(0), defaultdict(list)
    for name, reviews in read_sets().items():
        if not is_written(name) and not name.startswith("dynasent"):
            hard = list(_hard_ones(model, rng.sample(reviews, min(len(reviews), 12_000)), rng))
            most = _OF_AN_ENGLISH_SET if is_english(name) else 300 if "steam" in name else _OF_A_LANGUAGE
            pools["en" if is_english(name) else name[:2]] += rng.sample(hard, min(most, len(hard)))
    folder.mkdir(parents=True, exist_ok=True)
    for language, pool in pools.items():
        pool = rng.sample(list(dict.fromkeys(pool)), len(set(pool)))
        pool = pool if language == "en" else pool[:_OF_A_LANGUAGE]
        for number, start in enumerate(range(0, len(pool), _IN_A_LIST), 1):
            lines = (f"{row} {text}\n" for row, text in enumerate(pool[start : start + _IN_A_LIST], 1))
            (folder / f"{language}-{number:03}.txt").write_text("".join(lines), encoding="utf-8")


def keep(folder):
    scores = {}
    for answers in sorted(folder.glob("*.labels")):
        lines = answers.with_suffix(".txt").read_text(encoding="utf-8").splitlines()
        texts = dict(line.split(" ", 1) for line in lines)
        found = re.findall(r"(\d+)([a-z])", answers.read_text())
        scores |= {texts[row]: SCORES[letter] for row, letter in found if letter in SCORES and row in texts}
    write_scores(scores, HARD)
    print(f"Kept the scores of {len(scores):,} passages.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["pick", "keep"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    (pick if arguments.step == "pick" else keep)(arguments.folder)
