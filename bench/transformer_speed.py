"""A transformer in tonewire beside a batched `transformers.pipeline`: `python bench/transformer_speed.py`.

Both get the same model, the same reviews and one core, and are timed in CPU seconds. tonewire also reads each
clause, for its evidence. The pipeline gives only scores, and cuts a review off where its window ends.
"""

import argparse
import os
import random
import time
from collections import Counter

os.environ |= {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false", "CUDA_VISIBLE_DEVICES": ""}

import transformers
from review_sets import read

import tonewire
from tonewire.transformer.source import find

DEFAULT = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def timed(call, texts):
    call(texts[:8])
    started = time.process_time()
    return call(texts), time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default=DEFAULT)
    parser.add_argument("--sets", default="unseen/*")
    parser.add_argument("--reviews", type=int, default=400)
    parser.add_argument("--batch-size", type=int, nargs="+", default=[8, 32], help="the pipeline's")
    parser.add_argument("--sorted", action="store_true", help="also give the pipeline the reviews by length")
    given = parser.parse_args()
    texts = random.Random(0).sample(read(given.sets).texts, given.reviews)
    model, source = tonewire.load(given.model), find(given.model)
    label_of = dict(zip(source.own_classes(), source.classes({}), strict=True))
    peer = transformers.pipeline("text-classification", str(source.folder), device="cpu", top_k=None)

    def peer_labels(texts, size):
        labels = []
        for classes in peer(texts, batch_size=size, truncation=True):
            scores = Counter()
            for each in classes:
                scores[label_of[each["label"]]] += each["score"]
            labels.append(scores.most_common(1)[0][0])
        return labels

    verdicts, own = timed(model.predict, texts)
    ours = {text: verdict.label for text, verdict in zip(texts, verdicts, strict=True)}
    print(f"{model.id}, {len(texts)} reviews of {len(''.join(texts)) // len(texts)} characters\n")
    print("| | reviews a CPU second | tonewire is faster by | same labels |\n|---|---|---|---|")
    print(f"| tonewire | {len(texts) / own:.1f} | | |")
    runs = [(f"pipeline, batches of {size}", texts, size) for size in given.batch_size]
    runs += [("pipeline, sorted, batches of 8", sorted(texts, key=len), 8)] * given.sorted
    for name, ordered, size in runs:
        labels, theirs = timed(lambda texts, size=size: peer_labels(texts, size), ordered)
        same = sum(ours[text] == label for text, label in zip(ordered, labels, strict=True)) / len(texts)
        print(f"| {name} | {len(texts) / theirs:.1f} | {theirs / own:.2f} | {same:.1%} |", flush=True)


if __name__ == "__main__":
    main()
