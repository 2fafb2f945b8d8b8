"""Stage 2: drops the tokens that the model does without.

It runs after negation has read the punctuation. No negation or contrast word is a stop word, so the order
changes nothing else.
"""

from tonewire.compiled.compiling import stage
from tonewire.compiled.records import PAUSE, Record
from tonewire.text.roles import STOP_WORD
from tonewire.text.workspace import move_token


@stage
def drop_unwanted(work: Record, count: int, config: Record) -> int:
    """Moves the tokens that stay to the front, and returns their number."""
    if config["punctuation"] and not config["drop_stop_words"]:
        return count
    kept = 0
    for token in range(count):
        if work["kind"][token] >= PAUSE and not config["punctuation"]:
            continue
        if work["role"][token] == STOP_WORD and config["drop_stop_words"]:
            continue
        move_token(work, token, kept)
        kept += 1
    return kept
