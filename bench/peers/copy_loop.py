"""The ceiling of kafka-python: a loop that only copies records, one transaction a batch."""

import sys

from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata

servers, topic, *_ = sys.argv[1:]
output, common = f"{topic}.labelled", {"bootstrap_servers": servers, "metrics_enabled": False}
reading = {"auto_offset_reset": "earliest", "enable_auto_commit": False, "isolation_level": "read_committed"}
consumer = KafkaConsumer(topic, group_id=topic, max_poll_records=5_000, **reading, **common)
batching = {"batch_size": 256 << 10, "linger_ms": 1_000, "retry_backoff_ms": 5}
producer = KafkaProducer(transactional_id=topic, **batching, **common)
producer.init_transactions()

while True:
    if not (runs := consumer.poll(1_000)):
        continue
    producer.begin_transaction()
    for run in runs.values():
        for record in run:
            producer.send(output, record.value, record.key)
    producer.flush()
    offsets = {partition: OffsetAndMetadata(run[-1].offset + 1) for partition, run in runs.items()}
    producer.send_offsets_to_transaction(offsets, consumer.group_metadata())
    producer.commit_transaction()
