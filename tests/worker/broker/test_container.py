"""What testcontainers asks of a Docker engine on our behalf. A small HTTP server takes the engine's place."""

import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from tonewire_worker.dev.broker import free_port, local_kafka
from tonewire_worker.dev.broker.container import IMAGE
from tonewire_worker.errors import Fault


class Engine(BaseHTTPRequestHandler):
    def answer(self):
        engine, url = self.server, urlsplit(self.path)
        query, action = parse_qs(url.query), url.path.rsplit("/", 1)[-1]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = 200, {"ApiVersion": "1.47", "Id": "c1"}
        if action == "create":
            engine.containers[query["name"][0]] = json.loads(body)
        elif action == "start" and engine.state == "refused":
            status, reply = 500, {"message": "port is already allocated"}
        elif self.command == "DELETE":
            assert (query["v"], query["force"]) == (["True"], ["True"])
            del engine.containers[action]
        elif action == "networks":
            reply = []
        elif url.path.endswith("/containers/c1/json"):
            reply |= {"State": {"Status": engine.state}, "Config": {"Tty": False}}
        elif "/containers/" in url.path and action == "json":
            status = 404
        data = json.dumps(reply).encode()
        if action == "logs":
            line = b"Kafka Server started\n" if engine.state == "running" else b"OutOfMemoryError\n"
            data = struct.pack(">BxxxL", 1, len(line)) + line
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def engine(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Engine) as server:
        server.containers, server.state = {}, "running"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_one_container_on_loopback_that_allows_transactions_and_is_removed(engine):
    port = free_port()
    with local_kafka(port, properties={"log.retention.ms": 5}) as broker:
        [asked] = engine.containers.values()
    assert engine.containers == {}
    assert broker.bootstrap_servers == f"127.0.0.1:{port}"
    assert asked["Image"] == IMAGE
    assert asked["HostConfig"]["PortBindings"] == {
        "9092/tcp": [{"HostIp": "127.0.0.1", "HostPort": str(port)}]
    }
    env = dict(pair.split("=", 1) for pair in asked["Env"])
    assert env["KAFKA_ADVERTISED_LISTENERS"].startswith(f"CLIENT://127.0.0.1:{port},")
    assert env["KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR"] == "1"
    assert env["KAFKA_TRANSACTION_STATE_LOG_MIN_ISR"] == "1"
    assert env["KAFKA_LOG_RETENTION_MS"] == "5"


@pytest.mark.parametrize(
    ("state", "cause"), [("refused", "already allocated"), ("exited", "OutOfMemoryError")]
)
def test_a_failed_start_names_its_cause_and_leaves_no_container(engine, state, cause):
    engine.state = state
    with pytest.raises(Fault, match=cause), local_kafka():
        pass
    assert engine.containers == {}
