"""Compiles every kernel that a worker can call, into Numba's cache."""

import tonewire
from tonewire.text.clean import cleaned
from tonewire_worker.accuracy.partition import warm_up_ledger
from tonewire_worker.app.startup import warm_up

# Some kernels run only for a text that mentions an aspect.
TEXT = "The price was great, but the delivery never came."

aspects = tonewire.read_aspects("example")
for model in map(tonewire.load, ("default", "linear")):
    warm_up(model, aspects)
    model.predict([TEXT], aspects)
# A transformer is given its texts through this.
cleaned([TEXT])
warm_up_ledger()
