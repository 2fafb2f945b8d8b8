"""Feeds the worker's compiled functions awkward input. `test_bounds` runs it with bounds checks on."""

import importlib
import random
from pathlib import Path

import numba
from numba.extending import is_jitted

import tonewire_worker
from tonewire.limits import MAX_TEXT_BYTES
from tonewire_worker.desk.digest import DigestReview, summarise
from tonewire_worker.desk.digest.words import MAX_CHARACTERS, split
from tonewire_worker.kafka.partitioning import partitions_of, rounds
from tonewire_worker.kafka.records import Sends

DAY, END = 86_400_000, 1_780_000_000_000
PIECES = [*"a1 .,'\n\0é\u0301好😀\ud800\uffff\U00020000\u200d", "1.5", "late ", "refund ", "seat ", "app "]


def fuzz_partitioning(rng):
    for count in (0, 1, 2, 10_000):
        keys = [rng.randbytes(rng.randrange(10)) for _ in range(count)] + [b"k" * MAX_TEXT_BYTES] * (
            count > 2
        )
        sends = Sends.of([(key or None, rng.choice([None, b"value"]), None, None) for key in keys])
        for partitions, size in [(1, 1), (3, 200), (1000, 1 << 30)]:
            assert len(partitions_of(keys, partitions)) == len(keys)
            assert sum(map(len, rounds(sends, partitions, size))) == len(keys)


def fuzz_digest(rng):
    texts = ["".join(rng.choices(PIECES, k=rng.choice([0, 1, 2, 5, 20]))) for _ in range(3000)]
    texts += [piece * (MAX_CHARACTERS + 1) for piece in PIECES]
    for alone in ([], *([text] for text in texts)):
        split(alone)
    timed = [(END - rng.randrange(8 * DAY), text) for text in texts]
    # Only a complaint that is rising makes the digest look for its other wordings.
    timed += [
        (END - n * 60_000, f"The ticket is blank, {'xyz'[n % 3]}{chr(97 + n % 26)} {texts[n]}")
        for n in range(60)
    ]
    assert summarise(
        DigestReview(str(n), time, text, "negative") for n, (time, text) in enumerate(timed)
    ).rising


def never_run():
    """The worker's entry points that this process has not called. The ledger has a script of its own."""
    folder = Path(tonewire_worker.__file__).parent
    for path in folder.rglob("*.py"):
        if path.parent.name != "accuracy" and "\n@entry_point" in path.read_text(encoding="utf-8"):
            module = importlib.import_module(".".join(path.relative_to(folder.parent).with_suffix("").parts))
            yield from (
                name for name, each in vars(module).items() if is_jitted(each) and not each.signatures
            )


def main():
    assert numba.config.BOUNDSCHECK
    rng = random.Random(0)
    fuzz_partitioning(rng)
    fuzz_digest(rng)
    assert not (missed := list(never_run())), missed


if __name__ == "__main__":
    main()
