"""Compiles every kernel that a worker can call, into Numba's cache."""

import tonewire
from tonewire.text.clean import cleaned
from tonewire_worker.accuracy.partition import warm_up_ledger
from tonewire_worker.app.startup import warm_up

for model in map(tonewire.load, ("default", "linear")):
    warm_up(model, tonewire.read_aspects("example"))
# `label` and `export` write tables through this.
model.predict(["ready"]).to_dict()
# A transformer is given its texts through this.
cleaned(["ready"])
warm_up_ledger()
