"""The peers' classifier: fastText with bigrams, and no cleaning of the text but its case.

python bench/peers/sentiment.py EXAMPLES MODEL   trains it
"""

import sys

import fasttext


def clean(text: str) -> str:
    return text.lower().replace("\n", " ")


def event(identity: str, review: dict, labels: list[str], scores: list[float], source: dict) -> dict:
    """tonewire's labelled event, less what fastText cannot give: evidence, and whether it is mixed."""
    return {
        "id": identity,
        "label": labels[0][9:],
        "confidence": scores[0],
        "scores": {label[9:]: score for label, score in zip(labels, scores, strict=True)},
        "source": source,
        "review": review,
    }


if __name__ == "__main__":
    # Ten dimensions, as its paper uses for sentiment. The default of 100 only takes more memory.
    model = fasttext.train_supervised(sys.argv[1], dim=10, wordNgrams=2, thread=1, verbose=0)
    model.save_model(sys.argv[2])
