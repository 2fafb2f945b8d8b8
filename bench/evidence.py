"""Whether a cited phrase makes sense alone: `python bench/evidence.py TEACHER [MODEL] [SETS]`.

The teacher reads each verdict's leading phrase with nothing around it. `python -m bench.model.teachers`
leaves the English one in `build/model/teacher-en`.
"""

import sys
from statistics import mean

from review_sets import paths

import tonewire
from tonewire.files import read_labelled

REVIEWS_PER_SET = 200


def main():
    teacher, model = tonewire.load(sys.argv[1]), tonewire.load(sys.argv[2] if sys.argv[2:] else None)
    texts = [
        text
        for pattern in sys.argv[3:] or ["unseen/*"]
        for path in paths(pattern)
        for text in read_labelled(path).texts[:REVIEWS_PER_SET]
    ]
    leading = [verdict.evidence[0] for verdict in model.predict(texts) if verdict.evidence]
    pairs = [*zip(leading, teacher.predict([phrase.text for phrase in leading]), strict=True)]
    leans = mean(
        bool(own.scores) and (own.scores["positive"] > own.scores["negative"]) == (phrase.weight > 0)
        for phrase, own in pairs
    )
    labels = mean(own.label == ("positive" if phrase.weight > 0 else "negative") for phrase, own in pairs)
    print(f"{len(leading) / len(texts):.1%} of {len(texts)} verdicts cite a phrase")
    print(
        f"The teacher leans its way for {leans:.1%}, and gives that very label, not neutral, to {labels:.1%}"
    )


if __name__ == "__main__":
    main()
