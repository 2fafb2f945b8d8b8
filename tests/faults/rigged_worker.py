"""The real `tonewire` command, which signals itself at a chosen point of a batch when a file tells it to.

The file is named by RIGGED_ORDERS, and holds a signal and a point, such as `SIGKILL send`.
With RIGGED_COMMIT_ORDER, the worker is wrong on purpose, to show that the checker notices.
With RIGGED_SLOW_MODEL, the model takes 100 ms for a review, and 1 s for a long one.
"""

import os
import signal
import time
from pathlib import Path

from tonewire.model import Model
from tonewire_worker.cli.main import main
from tonewire_worker.delivery.courier import Courier

# Every record is stamped this much too early, so that a topic can be made to refuse the records alone.
RECORD_AGE_MS = 3000
POINTS = ("begin", "send", "add_offsets", "commit")


def _passed(point):
    orders = Path(os.environ["RIGGED_ORDERS"])
    try:
        name, wanted = orders.read_text().split()
        if wanted != point:
            return
        orders.unlink()
    except (FileNotFoundError, ValueError):
        return
    os.kill(os.getpid(), signal.Signals[name])


class _Watched:
    def __init__(self, producer):
        self._producer = producer

    def send(self, outgoing, timestamp=None):
        self._producer.send(outgoing, timestamp or int(time.time() * 1000) - RECORD_AGE_MS)
        _passed("send")

    def __getattr__(self, point):
        def call(*arguments):
            getattr(self._producer, point)(*arguments)
            _passed(point)

        return call


def _deliver_in_two_transactions(self, outgoing, batch, consumer):
    producer = self.connect()
    steps = {"output": lambda: producer.send(outgoing)}
    steps["offsets"] = lambda: producer.add_offsets(batch.offsets, batch.membership, batch.notes)
    for number, step in enumerate(os.environ["RIGGED_COMMIT_ORDER"].split(",")):
        producer.begin()
        steps[step]()
        producer.commit()
        # A batch of tombstones alone has nothing to lose or double.
        if number == 0 and any(batch.records.values):
            _passed("between")


def _slowly(predict):
    def predict_slowly(self, texts, *arguments, **options):
        time.sleep(sum(1.0 if len(text) > 1_000 else 0.1 for text in texts))
        return predict(self, texts, *arguments, **options)

    return predict_slowly


if __name__ == "__main__":
    connect = Courier.connect
    Courier.connect = lambda self: _Watched(connect(self))
    if "RIGGED_COMMIT_ORDER" in os.environ:
        Courier.deliver = _deliver_in_two_transactions
    if "RIGGED_SLOW_MODEL" in os.environ:
        Model.predict = _slowly(Model.predict)
    raise SystemExit(main())
