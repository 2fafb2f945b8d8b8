"""`model.predict` beside fastText, in CPU time: `python bench/predict_speed.py`. It needs `fasttext-wheel`.

fastText has bigrams and 10 dimensions, and learns from the English reviews. Its texts are cleaned beforehand,
outside the clock, and it gives only its best label. tonewire gets raw text, and gives scores and evidence.
"""

import random
import re
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import fasttext
from review_sets import read

import tonewire

BATCH = 1000
ROUNDS = 5
PEER = Path(tempfile.gettempdir()) / "tonewire-bench-fasttext-10.bin"


def cleaned(text):
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))


def load_peer():
    if not PEER.exists():
        data = read("train/*")
        lines = [
            f"__label__{label} {cleaned(text)}\n" for text, label in zip(data.texts, data.labels, strict=True)
        ]
        random.Random(0).shuffle(lines)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.writelines(lines)
            file.flush()
            # How long it learns makes no difference to how fast it predicts.
            fasttext.train_supervised(
                file.name, wordNgrams=2, dim=10, epoch=1, thread=1, verbose=0
            ).save_model(str(PEER))
    return fasttext.load_model(str(PEER))


def race(runners, count):
    """Each runner's median microseconds a text, over interleaved rounds."""
    times = [[] for _ in runners]
    for _ in range(ROUNDS):
        for own, (call, inputs) in zip(times, runners, strict=True):
            started = time.process_time()
            for each in inputs:
                call(each)
            own.append((time.process_time() - started) / count * 1e6)
    return [median(own) for own in times]


def batches(texts, size=BATCH):
    return [texts[start : start + size] for start in range(0, len(texts), size)]


def main():
    model, peer, aspects = (
        tonewire.load(sys.argv[1] if sys.argv[1:] else None),
        load_peer(),
        tonewire.read_aspects("example"),
    )
    print(
        "| reviews | bytes | fastText µs | tonewire µs | ratio | with JSON | with JSON and aspects |\n|"
        + "---|" * 7
    )
    for pattern in ("unseen/*", "unseen/app_*", "unseen/yelp*"):
        texts = read(pattern).texts
        random.Random(0).shuffle(texts)
        ours = batches(texts)
        runners = [
            (peer.predict, batches([*map(cleaned, texts)])),
            (model.predict, ours),
            (lambda batch: model.predict(batch).to_json(), ours),
            (lambda batch: model.predict(batch, aspects).to_json(), ours),
        ]
        theirs, own, *more = race(runners, len(texts))
        figures = " | ".join(f"{figure:.2f}" for figure in (theirs, own, theirs / own, *more))
        print(f"| {pattern} | {len(''.join(texts).encode()) // len(texts)} | {figures} |")

    print("\n| one text a call | fastText µs | tonewire µs |\n|---|---|---|")
    for pattern in ("unseen/*", "unseen/app_*"):
        texts = read(pattern).texts[::2]
        # fastText's call for a single string fails under NumPy 2, so both get a list of one.
        runners = [(peer.predict, batches([*map(cleaned, texts)], 1)), (model.predict, batches(texts, 1))]
        print("| {} | {:.2f} | {:.2f} |".format(pattern, *race(runners, len(texts))))

    print("\n| bytes a text | ns a byte |\n|---|---|")
    prose = " ".join(read("unseen/*").texts).encode("ascii", "ignore").decode()[:2_000_000]
    for size in (20, 200, 2_000, 20_000, 200_000, 1_000_000):
        (microseconds,) = race([(model.predict, batches(batches(prose, size)))], len(prose))
        print(f"| {size:,} | {1000 * microseconds:.1f} |")


if __name__ == "__main__":
    main()
