from types import SimpleNamespace

import pytest

from tests.support.certificates import make_certificates
from tests.support.kafka import Topics
from tests.support.programs import require_program
from tests.support.secured import secured_node


@pytest.fixture(scope="package")
def secured(jvm_cluster, tmp_path_factory):
    require_program("openssl")
    certificates = make_certificates(tmp_path_factory.mktemp("certificates"))
    with jvm_cluster(secured_node(certificates)) as cluster:
        address = cluster.nodes[0].address
        yield SimpleNamespace(
            cluster=cluster, address=address, certificates=certificates, topics=Topics(address("INTERNAL"))
        )
