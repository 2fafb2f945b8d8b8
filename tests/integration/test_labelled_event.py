import json

from tests.support.events import FakeRegistry, framing
from tests.support.replica import Replica
from tests.support.waiting import wait_until
from tests.support.web import serving
from tests.worker.events.test_protobuf import BY_HAND, SIMPLE


def test_what_a_consumer_of_the_output_sees(deployment, topics, client):
    name, registry = deployment["input_topic"], FakeRegistry()
    review = {"id": 2**70, "text": "Terrible, awful service.", "by": {"land": "NZ", "email": "a@example.com"}}
    headers = [("ce_type", b"review"), ("content-type", b"application/x-protobuf"), ("trace", None)]
    protobuf = framing(registry.add(SIMPLE)[0]) + b"\0" + BY_HAND
    topics.write(name, [(b"key", review, None), (b"key", protobuf, headers)])
    settings = {"client": client, "segment": "by.land", "drop_fields": "by"}
    with serving(registry) as url, Replica(**deployment, **settings, schema_registry_url=url) as replica:
        replica.wait_ready()
        first, second = topics.read(f"{name}.labelled", 2)
        labels = {"segment": "land", "label": "negative"}
        wait_until(lambda: replica.metric("tonewire_segment_reviews_total", **labels), "the segment's count")
    event, other = json.loads(first.value), json.loads(second.value)
    assert (event["id"], event["segments"]) == (2**70, {"land": "NZ"})
    assert event["review"] == {"id": 2**70, "text": review["text"]}
    assert event["source"]["timestamp"] == topics.read(name)[0].timestamp
    assert first.headers == [("tonewire.label", b"negative")]
    assert other["review"] == {"id": 17, "text": "Fine"}
    assert second.headers == [("trace", b""), ("tonewire.label", (other["label"] or "none").encode())]
