from tests.support.events import FakeRegistry, avro, avro_record, framing
from tests.support.replica import Replica
from tests.support.waiting import settles_at, wait_until
from tests.support.web import serving

OLD = avro_record("Review", id="int", text="string")
NEW = avro_record("Review", id="int", text="string", rating="int")


def test_a_registry_outage_holds_the_stream_and_loses_nothing(deployment, topics):
    name, registry = deployment["input_topic"], FakeRegistry()

    def write(schema, prefix, numbers):
        rows = ({"id": number, "text": "Excellent.", "rating": 9} for number in numbers)
        topics.write(name, [prefix + avro(schema, row) for row in rows])

    old, new = framing(registry.add(OLD)[0]), framing(registry.add(NEW)[0])
    with serving(registry) as url, Replica(**deployment, schema_registry_url=url) as replica:
        write(OLD, old, range(10))
        topics.read(f"{name}.labelled", 10)
        registry.failure = 503, b""
        write(NEW, new, range(10, 20))
        wait_until(lambda: "HTTP 503" in replica.get("/readyz")[1], "the outage to be reported")
        assert replica.get("/healthz")[0] == 200
        registry.failure = None
        assert sorted(event["id"] for event in topics.events(f"{name}.labelled", 20)) == list(range(20))
        assert topics.read(f"{name}.dead") == []
        wait_until(lambda: "--rating-scale" in replica.log, "the wrong scale to be logged")
        settles_at(10, lambda: replica.metric("tonewire_doubtful_reviews_total", reason="unusable_rating"))
