"""Tells whether a text is in the language that the model learned."""

from tonewire.compiled.compiling import stage
from tonewire.compiled.records import WORD, Record
from tonewire.compiled.table import FIRST_VALUE, MISSING, Table, find

# Log odds. Abstaining loses a verdict, so it takes more than two strange words.
FOREIGN = -6.5
_SURELY_FAMILIAR = 18.0


@stage
def is_foreign(work: Record, count: int, table: Table, config: Record) -> bool:
    """Adds up each word's log odds of coming from the model's language and not from another."""
    odds = 0.0
    for token in range(count):
        row = find(table, work["hash"][token])
        own = table.rows[row, FIRST_VALUE] + config["unknown_word"] * (row == MISSING)
        odds += own * (work["kind"][token] == WORD)
        if odds > _SURELY_FAMILIAR:
            break
    return odds < FOREIGN
