"""The word counter: +1 for a word of praise and -1 for a complaint. It is the baseline to beat."""

from collections.abc import Mapping

import numpy as np

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.linear.extraction import extract
from tonewire.ratings import NEGATIVE, NEUTRAL, POSITIVE
from tonewire.text.settings import ONE_FEATURE_A_TOKEN, PipelineSettings
from tonewire.training.linear import Linear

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


def build(
    words: Mapping[str, str] | None, labels: tuple[str, ...], settings: PipelineSettings
) -> tuple[Array, Linear]:
    """The vocabulary and its weights. A word counts 1 for its label; a tie is neutral, if there is such."""
    words = words or {word: label for label, text in _BUILT_IN.items() for word in text.split()}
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
