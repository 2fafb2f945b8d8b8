"""Compiles every kernel that a worker can call, into Numba's cache."""

import tonewire
from tonewire_worker.accuracy.partition import warm_up_ledger
from tonewire_worker.app.startup import warm_up

for model in "default", "linear":
    warm_up(tonewire.load(model), tonewire.read_aspects("example"))
warm_up_ledger()
