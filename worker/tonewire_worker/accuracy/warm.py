"""Loads the ledger's compiled code, or compiles it."""

from tonewire_worker.accuracy.book import Book
from tonewire_worker.accuracy.format import Legend, encode, entries_for
from tonewire_worker.config.accuracy import LedgerSettings
from tonewire_worker.kafka.records import PlainRecord


def warm_up_ledger() -> None:
    """For a replica before it joins its groups, where compiling would hold up others, and for an image."""
    record = PlainRecord("", 0, 0, 0, None, None)
    key = Legend(version=1, labels=("",), model="").key()
    [(_, value, _, _)] = encode(key, entries_for([0], [record]))
    book = Book(LedgerSettings.model_construct(ledger_capacity=1), 0)
    book.add([record._replace(key=key, value=value)], 0)
    book.figures(0)
