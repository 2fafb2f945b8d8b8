"""One module a command. Each has a `Settings` class and `main(settings) -> int`.

A command's module imports Numba, Kafka clients and solvers inside `main`, so that `--help` answers at once.
"""

import signal
import threading

SUMMARIES = {
    "run": "Label the reviews of a Kafka topic.",
    "doctor": "Check the connection, the rights and the events' shape. Writes nothing.",
    "accuracy": "Show the rolling accuracy of a running deployment.",
    "desk": "Serve the page where people read, search, audit and correct labelled reviews.",
    "digest": "Summarise what customers said over a span of time, and what changed.",
    "export": "Write the labelled reviews of a span of time to a table.",
    "relabel": "Label a span of time again, with another model, into another topic.",
    "redrive": "Send dead letters through again, with corrected settings.",
    "learn": "Adapt a model to the stream's own feedback and ratings.",
    "demo": "Start a local Kafka and a worker, and watch sample reviews being labelled.",
    "broker": "Run a throw-away Apache Kafka on loopback.",
    "feed": "Write sample reviews and late feedback to topics of their own.",
    "label": "Label a file of reviews, with no broker.",
    "explain": "Show one review going through every stage.",
    "train": "Train a model on labelled reviews.",
    "evaluate": "Score a model on labelled reviews.",
}


def stop_on_signals() -> threading.Event:
    """An event that SIGTERM or Ctrl-C sets. A second signal ends the process at once."""
    stop = threading.Event()

    def request_stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # A handler runs on the main thread, which may be holding the event's lock just then.
        threading.Thread(target=stop.set, daemon=True).start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, request_stop)
    return stop
