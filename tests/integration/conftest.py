import os
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.support.kafka import Topics, unique
from tests.support.replica import CLIENTS
from tonewire_worker.dev.broker import Cluster, NotInstalled, local_kafka, node


def pytest_itemcollected(item):
    """Each wait has its own deadline, and a process's first test also fetches and starts Kafka."""
    item.add_marker(pytest.mark.timeout(900))


@pytest.fixture(scope="session", autouse=True)
def _ports_of_its_own():
    """A free port is bound seconds after it is chosen, so no two test processes choose from the same ones.

    They lie below those that `tonewire demo` and `tonewire broker` choose from.
    """
    number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    count = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(node, "_RANGE", range(10_000 + number, node._RANGE.start, count))
        yield


@contextmanager
def _skip_if_not_installed():
    try:
        yield
    except NotInstalled as error:
        # A skip would let CI pass without ever having met a broker.
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def runtime():
    """For tests that start a broker of their own. TEST_KAFKA_RUNTIME may be `docker` or `java`."""
    chosen = os.environ.get("TEST_KAFKA_RUNTIME", "auto")
    with _skip_if_not_installed():
        local_kafka(runtime=chosen)
    return chosen


@pytest.fixture(scope="session")
def kafka(request):
    """A real broker that all tests share, so each test names its own topics and groups.

    TEST_BOOTSTRAP_SERVERS names a running one to use instead, such as `tonewire broker`.
    """
    if servers := os.environ.get("TEST_BOOTSTRAP_SERVERS"):
        yield SimpleNamespace(bootstrap_servers=servers)
        return
    with local_kafka(runtime=request.getfixturevalue("runtime")) as broker:
        Topics(broker.bootstrap_servers).wait_for_coordinators()
        yield broker


@pytest.fixture(scope="session")
def jvm_cluster():
    """The `Cluster` class, for tests that configure or kill brokers of their own. It needs Java."""
    with _skip_if_not_installed():
        Cluster()
    return Cluster


@pytest.fixture(scope="session")
def topics(kafka):
    return Topics(kafka.bootstrap_servers)


@pytest.fixture(params=CLIENTS)
def client(request):
    """Runs a test once on each Kafka client."""
    return request.param


@pytest.fixture
def deployment(kafka, topics):
    """The settings of a deployment of its own, whose input topic of three partitions exists."""
    name = topics.create(unique("reviews"))
    return {"bootstrap_servers": kafka.bootstrap_servers, "group": name, "input_topic": name}
