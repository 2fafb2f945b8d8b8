"""A broker that closes the connection on a large request, as Event Hubs does."""

import pytest

from tests.support.kafka import Topics, unique
from tests.support.replica import run_tonewire
from tonewire_worker.dev.broker import NodeSpec

CAP = 1_046_528


@pytest.fixture(scope="module")
def capped(jvm_cluster):
    with jvm_cluster(NodeSpec(properties={"socket.request.max.bytes": CAP})) as cluster:
        Topics(cluster.bootstrap_servers).wait_for_coordinators()
        yield cluster.bootstrap_servers


def test_no_request_is_over_the_cap_and_every_review_is_labelled(capped, client):
    topics = Topics(capped)
    name = topics.create(unique("reviews"), 8)
    sizes = [CAP - 200] + [400_000] * 3 + [4_000] * 1_000
    reviews = [{"id": n, "text": "Excellent.", "photo": "x" * size} for n, size in enumerate(sizes)]
    topics.write(
        name, reviews, key=lambda review: str(review["id"]), compression_type="zstd", batch_size=100_000
    )
    # Each client is given the other's name for the cap.
    option = "message.max.bytes" if client == "kafka-python" else "max.request.size"
    settings = {"bootstrap_servers": capped, "input_topic": name, "group": name, "client": client}
    result = run_tonewire(
        "run",
        "--no-ledger",
        until_caught_up=True,
        metrics_port=0,
        client_option=f"{option}={CAP}",
        **settings,
    )
    assert result.returncode == 0, result.stderr
    events = {int(event["id"]): event for event in topics.events(f"{name}.labelled", len(sizes))}
    assert sorted(events) == list(range(len(sizes)))
    assert [number for number, event in events.items() if event.get("review") != reviews[number]] == [0]
