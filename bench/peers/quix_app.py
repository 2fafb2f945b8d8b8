"""Quix Streams with fastText, exactly once. It checkpoints at its default of every five seconds."""

import sys
import tempfile

import fasttext
from quixstreams import Application, message_context
from sentiment import clean, event

servers, topic, model_path, _ = sys.argv[1:]
model = fasttext.load_model(model_path)


def label(review: dict) -> dict:
    labels, scores = model.predict(clean(review["text"]), k=-1)
    at = message_context()
    source = {"topic": at.topic, "partition": at.partition, "offset": at.offset}
    return event(review["id"], review, labels, scores.tolist(), source)


with tempfile.TemporaryDirectory() as state:
    app = Application(
        servers,
        consumer_group=topic,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        producer_extra_config={"linger.ms": 100},
        state_dir=state,
        loglevel="WARNING",
    )
    app.dataframe(app.topic(topic)).apply(label).to_topic(app.topic(f"{topic}.labelled"))
    app.run()
