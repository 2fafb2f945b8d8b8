"""Turns a classifier's reading of each text into a verdict: calibrates, abstains, flags `mixed` and cites."""

import numpy as np

from tonewire.classifier import Classifier, choose_axis, polar_labels, to_probabilities
from tonewire.compiled.compiling import entry_point, stage
from tonewire.compiled.records import NO_TEXT, PAUSE, WORD, Array, Record, record_of
from tonewire.evidence.phrases import cite
from tonewire.limits import MAX_LABELS
from tonewire.text.workspace import padded


def compile_rules(classifier: Classifier) -> Array:
    """The classifier's `Rules` as compiled code reads them: an array of one record."""
    layout = record_of(
        temperature=np.float64,
        prior=(np.float64, MAX_LABELS),
        clear_opinion=np.float64,
        balance=np.float64,
        positive=np.int64,
        negative=np.int64,
        cites_clauses=np.bool_,
    )
    rules, record = classifier.rules, np.zeros(1, layout)
    record["temperature"] = rules.temperature
    record["prior"][0, : len(rules.prior)] = rules.prior
    record["clear_opinion"], record["balance"] = rules.clear_opinion, rules.balance
    record["positive"], record["negative"] = polar_labels(classifier.labels)
    record["cites_clauses"] = rules.cites_clauses
    return record


@stage
def _survey(tokens: Array, clear: float) -> tuple[int, int, float, float]:
    """Counts the words and all that is not punctuation, and adds up the clear praise and complaints."""
    words = content = 0
    praise = complaint = np.float32(0)
    for at in range(len(tokens)):
        kind, opinion = tokens[at]["kind"], tokens[at]["opinion"]
        words += kind == WORD
        content += kind < PAUSE
        praise += opinion if opinion >= clear else np.float32(0)
        complaint -= opinion if opinion <= -clear else np.float32(0)
    return words, content, float(praise), float(complaint)


@stage
def _judge(
    text: Array,
    tokens: Array,
    logits: Array,
    rules: Record,
    ranks: Array,
    verdict: Record,
    scores: Array,
    phrases: Array,
) -> None:
    temperature = rules["temperature"]
    clear = rules["clear_opinion"] * temperature
    verdict["words"], content, praise, complaint = _survey(tokens, clear)
    if not content:
        verdict["reason"], verdict["language"] = NO_TEXT, -1
    if verdict["reason"]:
        verdict["label"] = -1
        return
    best = to_probabilities(logits, temperature, scores)
    verdict["label"], verdict["confidence"] = best, scores[best]
    is_balanced = min(praise, complaint) > rules["balance"] * max(praise, complaint)
    verdict["mixed"] = rules["positive"] >= 0 and is_balanced
    up, down = choose_axis(logits, rules["positive"], rules["negative"])
    side = 1.0 if logits[up] >= logits[down] else -1.0
    verdict["phrases"] = cite(text, tokens, ranks, side, best in (up, down), rules, phrases)


@entry_point
def conclude(
    data: bytes,
    offsets: Array,
    tokens: Array,
    token_offsets: Array,
    logits: Array,
    reasons: Array,
    languages: Array,
    unknown_counts: Array,
    rules: Array,
    verdicts: Array,
    scores: Array,
    phrases: Array,
) -> None:
    """Fills in a row of `verdicts`, `scores` and `phrases` for each text. The first two start as zeros."""
    texts, ranks = np.frombuffer(data, np.uint8), np.empty(padded(token_offsets[-1]), np.int64)
    for row in range(len(verdicts)):
        verdict = verdicts[row]
        verdict["reason"], verdict["language"] = reasons[row], max(languages[row], -1)
        verdict["unknown"] = unknown_counts[row]
        text, own = (
            texts[offsets[row] : offsets[row + 1]],
            tokens[token_offsets[row] : token_offsets[row + 1]],
        )
        _judge(text, own, logits[row], rules[0], ranks, verdict, scores[row], phrases[row])
