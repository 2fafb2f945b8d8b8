"""A hand-written batch loop: confluent-kafka, orjson and fastText, one transaction a batch."""

import sys

import fasttext
import orjson
import reading
from confluent_kafka import Consumer, Producer
from sentiment import clean, event

servers, topic, model_path, shape = sys.argv[1:]
read = getattr(reading, shape)
model, output = fasttext.load_model(model_path), f"{topic}.labelled"
common = {"bootstrap.servers": servers}
group = {"group.id": topic, "auto.offset.reset": "earliest", "enable.auto.commit": False}
consumer = Consumer(common | group | {"fetch.queue.backoff.ms": 10})
producer = Producer(common | {"transactional.id": topic, "linger.ms": 100, "partitioner": "murmur2_random"})
producer.init_transactions()
consumer.subscribe([topic])

while True:
    if not (messages := consumer.consume(5_000, 0.1)):
        continue
    reviews = [read(message.value()) for message in messages]
    verdicts = model.predict([clean(text) for _, text, _ in reviews], k=-1)
    producer.begin_transaction()
    for message, (identity, _, review), labels, scores in zip(messages, reviews, *verdicts, strict=True):
        source = {"topic": topic, "partition": message.partition(), "offset": message.offset()}
        labelled = event(identity, review, labels, scores.tolist(), source)
        producer.produce(output, orjson.dumps(labelled), message.key())
    positions = consumer.position(consumer.assignment())
    producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
    producer.commit_transaction()
