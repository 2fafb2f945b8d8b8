"""Two replicas' segment counters, a real Prometheus and Alertmanager, and the docs' lines for Slack."""

import json
import socket
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import yaml
from prometheus_client import start_http_server

from tests.deploy.files import DEPLOY, documented, output_of
from tests.deploy.prometheus import scraping
from tests.support.programs import require_program
from tests.support.waiting import wait_until
from tonewire_worker.dev.broker import free_port
from tonewire_worker.observe.metrics import Metrics

CONFIG = DEPLOY / "alertmanager" / "alertmanager.yml"
LABELS = ("none", "negative", "positive")


class Slack(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"ok")


def serve_slack(running):
    server = running.enter_context(HTTPServer(("127.0.0.1", 0), Slack))
    server.messages = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    running.callback(server.shutdown)
    return server


def start_alertmanager(running, folder, slack):
    [lines] = documented("customers.md", r"^```yaml\n(receivers:\n(?:.+\n)+?)```")
    config = yaml.safe_load(CONFIG.read_text()) | yaml.safe_load(lines)
    config["route"] |= {"group_wait": "0s"}
    (folder / "webhook").write_text(f"http://127.0.0.1:{slack.server_port}/")
    config["receivers"][0]["slack_configs"][0]["api_url_file"] = str(folder / "webhook")
    (folder / CONFIG.name).write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{(port := free_port())}"
    command = [require_program("alertmanager", "prometheus-alertmanager"), f"--web.listen-address={address}"]
    command += [f"--config.file={CONFIG.name}", "--storage.path=alerts", "--cluster.listen-address="]
    running.callback(running.enter_context(subprocess.Popen(command, cwd=folder)).kill)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    # The alert is over before Prometheus would send it a second time.
    wait_until(listens, "Alertmanager to start")
    return address


def send(metrics, **routes):
    """Each route's numbers of negative and positive reviews, in one batch, which no scrape can split."""
    names = [route for route, counts in routes.items() for _ in range(sum(counts))]
    labels = np.concatenate([np.repeat([1, 2], counts) for counts in routes.values()])
    metrics.segments.count({"route": names, "language": ["en"] * len(names)}, labels, LABELS)


def test_the_shipped_configuration_is_valid():
    output_of(require_program("amtool"), "check-config", CONFIG)


def test_eighty_complaints_among_eleven_thousand_reach_slack_and_the_dashboard(tmp_path):
    replicas, ports = [Metrics(), Metrics()], []
    with ExitStack() as running:
        for metrics in replicas:
            server, _ = start_http_server(0, "127.0.0.1", metrics.registry)
            running.callback(server.server_close)
            running.callback(server.shutdown)
            ports.append(server.server_port)
            send(metrics, north=(470, 530), coast=(47, 53))
            metrics.aspects.labels("refund", "negative", "m").inc(10)
        slack = serve_slack(running)
        prometheus = running.enter_context(
            scraping(ports, tmp_path, start_alertmanager(running, tmp_path, slack))
        )
        history = 'job:tonewire_segment_reviews:before{value="coast", window="5m", reviews="labelled"} >= 200'
        wait_until(
            lambda: prometheus.query(history) and prometheus.api("alertmanagers")["activeAlertmanagers"],
            "a history",
        )
        assert not prometheus.peaks("Segments getting worse")

        for metrics in replicas:
            send(metrics, north=(2_555, 2_880), coast=(12 + 40, 13))
            metrics.aspects.labels("refund", "negative", "m").inc(200)
        [(worse, rise)] = wait_until(lambda: prometheus.peaks("Segments getting worse"), "the ranking")
        assert (worse["segment"], worse["value"], round(rise, 2)) == ("route", "coast", 0.33)
        [(aspect, _)] = wait_until(lambda: prometheus.peaks("Aspects getting worse"), "the aspect")
        assert aspect["value"] == "refund"
        [message] = wait_until(lambda: [each for each in slack.messages if "Segment" in str(each)], "Slack")
        text = message["attachments"][0]["text"]
        assert "route coast" in text and "north" not in text
