from types import SimpleNamespace

import pytest

from tests.support.certificates import make_certificates
from tests.support.kafka import Topics
from tests.support.programs import require_program
from tests.support.secured import PASSWORD, secured_node
from tests.support.waiting import PATIENCE


@pytest.fixture(scope="package")
def secured(jvm_cluster, tmp_path_factory):
    require_program("openssl")
    certificates = make_certificates(tmp_path_factory.mktemp("certificates"))
    with jvm_cluster(secured_node(certificates)) as cluster:
        address = cluster.nodes[0].address
        topics = Topics(address("INTERNAL")).wait_for_coordinators()
        # Java loads its TLS and SASL code for the first login, and may take longer than a worker waits.
        login = {"sasl.mechanism": "SCRAM-SHA-512", "sasl.username": "admin", "sasl.password": PASSWORD}
        login |= {"security.protocol": "SASL_SSL", "ssl.ca.location": str(certificates.ca.cert)}
        Topics(address("SECURE"), login).admin.list_topics(timeout=PATIENCE)
        yield SimpleNamespace(cluster=cluster, address=address, certificates=certificates, topics=topics)
