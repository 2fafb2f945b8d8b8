"""Fine-tunes the two teachers and has them score the passages: `python -m bench.model.teachers`.

It takes about an hour on one core with bfloat16 instructions, and rewrites `teacher-scores.npz`.
The teachers are left in `build/model/`, as folders that `--model` takes.
"""

import random
import re
from collections import defaultdict

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import tonewire
from bench.model.encoder import batches, entry_ids, probabilities
from bench.model.passages import NEGATION, choose, emoji, english_words, sentences_of
from bench.model.scores import entry_name, write_scores
from bench.model.sets import is_english, is_held_back, is_written, read_sets
from bench.model.vocabulary import CACHE, SMALL_ENCODER, cached_entries
from tonewire.labels import SENTIMENTS

ENGLISH_BASE = "FacebookAI/roberta-base"
STARS = {
    1: (0.96, 0.03, 0.01),
    2: (0.85, 0.13, 0.02),
    3: (0.17, 0.66, 0.17),
    4: (0.02, 0.08, 0.9),
    5: (0.01, 0.02, 0.97),
}
LABELS = {"negative": (0.92, 0.06, 0.02), "neutral": STARS[3], "positive": (0.02, 0.05, 0.93)}
rng = random.Random(0)


def sample(items, count):
    return rng.sample(items, min(count, len(items)))


def by_label(reviews, counts):
    """So many negative, neutral and positive ones."""
    groups = ([review for review in reviews if review["label"] == label] for label in SENTIMENTS)
    return [review for group, count in zip(groups, counts, strict=True) for review in sample(group, count)]


def english_examples(sets):
    """DynaSent several times over, CEBaB, and short reviews of every other set."""
    for name, reviews in sets.items():
        if name.startswith("dynasent"):
            for review in reviews:
                votes = review["votes"]
                counts = np.array([votes["negative"], votes["neutral"] + votes["mixed"], votes["positive"]])
                counts[SENTIMENTS.index(review["label"])] += 3
                yield from [(review["text"], counts / counts.sum())] * (4 if "r2" in name else 3)
            continue
        if name.startswith("cebab"):
            chosen = by_label(reviews, (1800, 1300, 1700))
        else:
            short = [review for review in reviews if 12 < len(review["text"]) < 170]
            plain = [each for each in short if sum(map(str.isascii, each["text"])) > 0.9 * len(each["text"])]
            is_noisy = re.search("snapchat|ethiopia|umang|threads", name)
            chosen = by_label(plain, (350, 60, 300) if is_noisy else (750, 130, 650))
        for review in chosen:
            usual = STARS[1 + 2 * SENTIMENTS.index(review["label"])]
            yield review["text"], usual if "skytrax" in name else STARS.get(review.get("rating"), usual)


def other_examples(sets):
    for name, reviews in sets.items():
        short = [each for each in reviews if 15 < len(each["text"].encode()) < 220 and not is_held_back(each)]
        for review in by_label(short, (150, 0, 150) if re.search("steam|books", name) else (450, 120, 450)):
            yield review["text"], LABELS[review["label"]]


def english_passages(sets):
    """Plain praise is most of any set and teaches least, so most of it is left out."""
    linear, pool = tonewire.load("linear"), []
    sets = {name: reviews for name, reviews in sets.items() if not name.startswith("dynasent")}
    for name, reviews in sets.items():
        times = (
            3
            if re.search("tripadv|hatn|mcdon|cebab", name)
            else 2
            if re.search("hotels|skytrax|trustp|shopping", name)
            else 1
        )
        for label, count in zip(SENTIMENTS, (5500, 3000, 7000), strict=True):
            own = (
                each
                for review in reviews
                if review["label"] == label
                for each in sentences_of(review["text"])
            )
            sentences = sample(
                [each for each in dict.fromkeys(own) if 2 <= each.count(" ") <= 22], count * times
            )
            for sentence, verdict in zip(sentences, linear.predict(sentences), strict=True):
                if verdict.label and (
                    NEGATION.search(sentence)
                    or rng.random() < (0.25 if verdict.scores["positive"] > 0.9 else 0.7)
                ):
                    pool.append(sentence)
    words = english_words(review["text"] for reviews in sets.values() for review in reviews)
    return [*emoji().values(), *words, *choose(list(dict.fromkeys(pool)), 120_000, english=True)]


def other_passages(sets):
    pools = defaultdict(list)
    for name, reviews in sets.items():
        own = dict.fromkeys(
            each for review in reviews for each in sentences_of(review["text"]) if len(each) > 8
        )
        pools[name[:2]] += sample([*own], 3000 if re.search("steam|nsmc|books|course", name) else 9000)
    return choose([each for pool in pools.values() for each in sample(pool, 14_000)], 140_000, english=False)


def fine_tune(base, examples, name, frozen_layers, rate, tokens_per_step):
    """One pass, with the embeddings and the lowest layers left as they are."""
    tokenizer = AutoTokenizer.from_pretrained(base)
    model = AutoModelForSequenceClassification.from_pretrained(
        base, id2label=dict(enumerate(SENTIMENTS)), hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
    )
    for part in (model.base_model.embeddings, *model.base_model.encoder.layer[:frozen_layers]):
        part.requires_grad_(False)
    texts, scores = zip(*examples, strict=True)
    steps = batches(
        tokenizer(list(texts), truncation=True, max_length=64)["input_ids"], tokenizer, tokens_per_step
    )
    targets = torch.tensor(np.array(scores, np.float32))
    body = [weights for weights in model.base_model.parameters() if weights.requires_grad]
    groups = [{"params": body, "lr": rate}, {"params": [*model.classifier.parameters()], "lr": 8 * rate}]
    optimiser = torch.optim.AdamW(groups, fused=True)
    pace = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 30, (len(steps) - step) / (len(steps) - 30))
    )
    model.train()
    for rows, arguments in steps:
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(**arguments).logits
        loss = torch.nn.functional.cross_entropy(logits.float(), targets[rows])
        (loss * (len(rows) * len(steps) / len(texts)) ** 0.5).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.5)
        optimiser.step()
        pace.step()
        optimiser.zero_grad()
    model = model.to(torch.bfloat16).eval()
    model.save_pretrained(CACHE / name)
    tokenizer.save_pretrained(CACHE / name)
    return model, tokenizer


def score(teacher, texts):
    ids = teacher[1](texts, truncation=True, max_length=128)["input_ids"]
    return dict(zip(texts, probabilities(*teacher, ids), strict=True))


def main():
    torch.manual_seed(0)
    sets = {name: reviews for name, reviews in read_sets().items() if not is_written(name)}
    english = {name: reviews for name, reviews in sets.items() if is_english(name)}
    others = {name: reviews for name, reviews in sets.items() if not is_english(name)}
    for name in english:
        if name.startswith(("dynasent", "cebab")):
            english[name] = [review for review in english[name] if not is_held_back(review)]
    teacher = fine_tune(ENGLISH_BASE, english_examples(english), "teacher-en", 3, 5e-5, 1280)
    scores = score(teacher, english_passages(english))
    # The second teacher learns what single sentences mean from the first.
    examples = [*sample([each for each in scores.items() if " " in each[0]], 42_000), *other_examples(others)]
    teacher = fine_tune(SMALL_ENCODER, examples, "teacher-other", 4, 1.2e-4, 1536)
    spellings = cached_entries(read_sets())[1]
    of_entries = zip(
        map(entry_name, spellings), probabilities(*teacher, entry_ids(spellings, teacher[1])), strict=True
    )
    write_scores(score(teacher, other_passages(others)) | scores | dict(of_entries))


if __name__ == "__main__":
    main()
