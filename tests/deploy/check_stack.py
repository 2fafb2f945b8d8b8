"""Queries the running compose stack through its Grafana: `python -m tests.deploy.check_stack REPLICAS`."""

import json
import sys
import urllib.request

import pytest

from tests.deploy.files import DASHBOARDS, PANELS, SERVICES
from tests.deploy.prometheus import EMPTY_WHILE_ALL_IS_WELL, Prometheus
from tests.support.waiting import wait_until

GRAFANA = "http://127.0.0.1:3000"
RATE = SERVICES["feeder"]["environment"]["TONEWIRE_RATE"]
NEED_A_SHADOW = {panel["title"] for panel in PANELS if "shadow" in panel["targets"][0]["expr"]}


def check_figures(prometheus, replicas):
    wait_until(lambda: prometheus.values("Replicas ready") == [replicas], f"{replicas} replicas", 180)

    def shared():
        owned = prometheus.values("Partitions by replica")
        return len(owned) == replicas and all(owned) and sum(owned) == 6

    wait_until(shared, "every replica to own a partition", 180)
    wait_until(
        lambda: prometheus.values("Reviews a second") == [pytest.approx(RATE, rel=0.1)], "the rate", 180
    )
    may_be_empty = NEED_A_SHADOW | EMPTY_WHILE_ALL_IS_WELL
    wait_until(lambda: prometheus.empty_panels() <= may_be_empty, "every panel to have data", 180)


def title_of(path):
    with urllib.request.urlopen(f"{GRAFANA}/api/dashboards/{path}", timeout=30) as response:
        return json.load(response)["dashboard"]["title"]


if __name__ == "__main__":
    through_grafana = Prometheus(f"{GRAFANA}/api/datasources/proxy/uid/prometheus", rate_interval="20s")
    wait_until(through_grafana.is_up, "Grafana and Prometheus", 180)
    check_figures(through_grafana, int(sys.argv[1]))
    assert title_of("home") == "tonewire: Operations"
    for board in DASHBOARDS:
        assert title_of(f"uid/{board['uid']}") == board["title"]
