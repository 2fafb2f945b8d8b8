"""Aspects against the whole review's label, on CEBaB: `python bench/aspects.py [SET] [MODEL]`.

Only reviews with a positive and a negative aspect count.
"""

import sys
from collections import Counter

from aspect_words import WORDS
from review_sets import paths

import tonewire
from tonewire.files import read_reviews


def leaning(scores):
    return "positive" if scores["positive"] > scores["negative"] else "negative"


def main():
    pattern, model_path = [*sys.argv[1:], *["benchmarks/cebab.test", "default"][len(sys.argv) - 1 :]]
    model = tonewire.load(model_path)
    aspects = tonewire.Aspects({name: words.split() for name, words in WORDS.items()})
    counts = Counter()
    for review in read_reviews(paths(pattern)[0]):
        truth = {item["category"]: item["label"] for item in review.record.get("aspects") or []}
        truth = {name: label for name, label in truth.items() if label in ("positive", "negative")}
        verdict = model.predict([review.text], aspects)[0]
        if len(set(truth.values())) < 2:
            counts.update(one_sided=bool(truth), one_sided_flagged=bool(truth) and verdict.mixed)
            continue
        counts.update(reviews=1, flagged=verdict.mixed, aspects=len(truth))
        for name, label in truth.items():
            whole = bool(verdict.scores) and leaning(verdict.scores) == label
            if mention := verdict.aspects.get(name):
                counts.update(found=1, right=leaning(mention.scores) == label, whole_right=whole)
                counts.update(exact=mention.label == label, neutral=mention.label == "neutral")
            else:
                counts.update(fallback=whole)

    shares = {
        "aspects found": (counts["found"], "aspects"),
        "of those, the clause leans the right way": (counts["right"], "found"),
        "of those, the whole review does": (counts["whole_right"], "found"),
        "of those, the clause's label is right": (counts["exact"], "found"),
        "of those, the clause's label is neutral": (counts["neutral"], "found"),
        "of all, the clause or else the whole review": (counts["right"] + counts["fallback"], "aspects"),
        "of all, the whole review": (counts["whole_right"] + counts["fallback"], "aspects"),
        "these reviews flagged as mixed": (counts["flagged"], "reviews"),
        "one-sided reviews flagged as mixed": (counts["one_sided_flagged"], "one_sided"),
    }
    for name, (part, whole) in shares.items():
        print(f"{name}: {part} of {counts[whole]} ({part / counts[whole]:.1%})")


if __name__ == "__main__":
    main()
