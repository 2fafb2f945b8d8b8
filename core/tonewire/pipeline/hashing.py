"""The hash that names a review in the ledger. Start from `SEED`, `extend` by each byte, then `finish`.

>>> from functools import reduce
>>> finish(reduce(extend, b"r-1", SEED)) == hash_of("r-1")
True
"""

from tonewire.compiled.hashing import SEED, extend, finish, hash_of

__all__ = ["SEED", "extend", "finish", "hash_of"]
