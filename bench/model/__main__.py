"""Rebuilds the bundled model on a CPU, from the training sets and the teachers' kept scores.

`--leave-out FILE` builds a model without a third of the sets, and scores it on those. The settings here were
chosen that way, and never on a test set.
"""

import argparse

import numpy as np

import tonewire
from bench.model.lessons import collect
from bench.model.linear import build_linear
from bench.model.scores import KeptScores, entry_name
from bench.model.sets import is_english, is_written, leave_out, read_sets
from bench.model.vocabulary import CACHE, LANGUAGES, by_language, cached_entries, learn_languages
from tonewire.model import BUNDLED, Model
from tonewire.reader.classifier import LanguageWeights, ReaderClassifier, ReaderHeader, to_whole_numbers
from tonewire.reader.descent import Learner, Schedule, prepare, random_network
from tonewire.reader.network import WIDTH

SCHEDULE = Schedule(epochs=7, network_rate=2.5e-3, vector_rate=0.035, forgetting=0.65)
WITH_LINEAR = {"on_short": (0.21, 0.77), "on_long": (0.41, 0.58)}
ALONE = {"on_short": (0, 1.2), "on_long": (0, 0.88)}
# Added to the network's log odds of negative, neutral and positive.
SHIFT = (-0.12, 0.3, 0.12)
CONTRAST_WORDS = """aber jedoch allerdings obwohl pero aunque cependant pourtant però tuttavia mas porém maar
    echter ale jednak но однако хотя ama fakat ancak tapi tetapi namun nhưng لكن ولكن लेकिन मगर 但 하지만
    근데""".split()  # noqa: SIM905
EVIDENCE = {"clear_opinion": 0.9, "opinion_weight": 0.7, "balance": 0.2}
SURE = {"sure_of_short": 0.95, "sure_of_long": 0.7}
TEACHER_FEATURE_SIZE = 3


def features(spellings, teacher):
    """Each entry's features from the encoder, which are cached, and its teacher's scores."""
    if not (CACHE / "features.npy").exists():
        from bench.model.encoder import features_of

        np.save(CACHE / "features.npy", features_of(spellings))
    found = [teacher.get(entry_name(spelling)) for spelling in spellings]
    scores = np.array([np.full(3, np.nan) if each is None else each for each in found])
    scores = np.nan_to_num((scores - np.nanmean(scores, axis=0)) / np.nanstd(scores, axis=0))
    return np.hstack([np.load(CACHE / "features.npy"), TEACHER_FEATURE_SIZE * scores], dtype=np.float32)


def assemble(linear, vocabulary, network, vectors):
    whole, scale = to_whole_numbers(vectors)
    languages = [
        LanguageWeights(code=code, **(WITH_LINEAR if code in ("en", "hi") else ALONE)) for code in LANGUAGES
    ]
    header = ReaderHeader(
        name="default", languages=languages, contrast_words=CONTRAST_WORDS, scale=scale, **SURE, **EVIDENCE
    )
    network = network._replace(bias=network.bias + np.float32(SHIFT))
    return Model(ReaderClassifier(header, linear, vocabulary, whole, network))


def train_network(sets, all_sets):
    keys, spellings, chances = cached_entries(all_sets)
    vocabulary, teacher = learn_languages(keys, spellings, chances, by_language(all_sets)), KeptScores()
    lessons = prepare(vocabulary, *collect(sets, teacher))
    learner = Learner(random_network(3), np.zeros((len(keys), WIDTH)), features(spellings, teacher))
    learner.fit(lessons, SCHEDULE, lambda _done, _loss: None)
    return vocabulary, learner.network, learner.vectors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leave-out", metavar="FILE")
    parser.add_argument("--linear", action="store_true", help="train the linear half too, and do not keep it")
    arguments, all_sets = parser.parse_args(), read_sets()
    sets, left_out = leave_out(all_sets) if arguments.leave_out else (all_sets, {})
    if arguments.linear or left_out:
        linear = build_linear(
            {name: sets[name] for name in sets if is_english(name) and not is_written(name)}
        )
    else:
        linear = tonewire.load("linear").classifier
    model = assemble(linear, *train_network(sets, all_sets))
    model.save(arguments.leave_out or BUNDLED)
    print(f"Wrote {model.id} to {arguments.leave_out or BUNDLED}")
    for name, reviews in left_out.items():
        answers = model.predict([review["text"] for review in reviews]).to_dict()["label"]
        right = [answer == review["label"] for answer, review in zip(answers, reviews, strict=True)]
        print(f"{name}: {np.mean(right):.1%}")


if __name__ == "__main__":
    main()
