"""A real Prometheus with the shipped rules, and the dashboards' queries as Grafana would send them."""

import json
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager
from string import Template

import yaml

from tests.deploy.files import DEPLOY, PANELS
from tests.support.programs import require_program
from tests.support.waiting import wait_until
from tonewire_worker.dev.broker import free_port

VARIABLES = {"job": "tonewire", "namespace": "", "instance": ".*", "model": ".*", "source": "feedback"}
VARIABLES |= {"window": "5m", "segment": "language", "value": ".*", "aspect": ".*"}
EMPTY_WHILE_ALL_IS_WELL = {"Accuracy withheld", "Segments getting worse", "Aspects getting worse"}


def _queries_of(title):
    [panel] = [panel for panel in PANELS if panel["title"] == title]
    return [target["expr"] for target in panel["targets"]]


class Prometheus:
    def __init__(self, url, rate_interval):
        self._url = url
        self._variables = VARIABLES | {"__rate_interval": rate_interval, "__range": "30m"}

    def api(self, path, **parameters):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{self._url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        try:
            with opener.open(url, timeout=30) as response:
                return json.load(response)["data"]
        except urllib.error.HTTPError as error:
            with error:
                assert error.code in (404, 502, 503), f"{parameters}: {error.read().decode()}"
            raise

    def is_up(self):
        try:
            return bool(self.query("vector(1)"))
        except OSError:
            return False

    def query(self, expression, **variables):
        """Each series' labels and value. NaN is no data."""
        series = self.api("query", query=Template(expression).safe_substitute(self._variables | variables))
        return [(s["metric"], float(s["value"][1])) for s in series["result"] if s["value"][1] != "NaN"]

    def panel(self, title, **variables):
        return [series for query in _queries_of(title) for series in self.query(query, **variables)]

    def peaks(self, title):
        """Each series that the panel has shown so far, however briefly, with its highest value."""
        queries = (f"max_over_time(({query})[15m:1s])" for query in _queries_of(title))
        return [series for query in queries for series in self.query(query)]

    def values(self, title, **variables):
        return [value for _, value in self.panel(title, **variables)]

    def empty_panels(self):
        """The titles of those with a query that gives nothing."""
        return {p["title"] for p in PANELS for target in p["targets"] if not self.query(target["expr"])}


def sixty_times_faster(rules):
    """A rule file with each minute of its ranges and intervals made a second."""
    seconds = {"m": 1, "h": 60, "d": 1440}
    duration = r"(\[|offset |interval: |for: )(\d+)([mhd])\b"
    return re.sub(duration, lambda found: f"{found[1]}{int(found[2]) * seconds[found[3]]}s", rules)


@contextmanager
def scraping(ports, folder, alertmanager=None):
    """The shipped configuration, but quicker, and with these ports in place of Docker's DNS."""
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    segments = DEPLOY / "prometheus" / "rules" / "segments.yml"
    (folder / segments.name).write_text(sixty_times_faster(segments.read_text()))
    config["rule_files"][config["rule_files"].index(str(segments))] = segments.name
    [receivers] = config["alerting"]["alertmanagers"]
    receivers["static_configs"] = [{"targets": [alertmanager] if alertmanager else []}]
    [job] = config["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_port()}"
    command = [require_program("prometheus"), f"--web.listen-address={address}", "--log.level=warn"]
    command += ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            prometheus = Prometheus(f"http://{address}", rate_interval="5s")
            wait_until(prometheus.is_up, "Prometheus to start")
            yield prometheus
        finally:
            process.kill()
