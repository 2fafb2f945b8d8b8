"""One module a command. Each has a `Settings` class and `main(settings) -> int`.

A command's module imports Numba, Kafka clients and solvers inside `main`, so that `--help` answers at once.
"""

SUMMARIES = {
    "run": "Label the reviews of a Kafka topic.",
    "doctor": "Check the connection, the rights and the events' shape. Writes nothing.",
    "accuracy": "Show the rolling accuracy of a running deployment.",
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
