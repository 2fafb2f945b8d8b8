import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.deploy.files import DEPLOY, ROOT, output_of
from tests.support.programs import require_program
from tonewire_worker.app.loops import SHUTDOWN_SECONDS
from tonewire_worker.config.deployment import WorkerSettings
from tonewire_worker.dev.broker.node import KAFKA_VERSION


@pytest.fixture(scope="module")
def services():
    """As Compose reads them. It needs no Docker engine for that."""
    compose = ["docker", "compose"]
    if not shutil.which("docker") or subprocess.run([*compose, "version"], capture_output=True).returncode:
        compose = [require_program("docker-compose")]
    return json.loads(output_of(*compose, "config", "--format", "json", cwd=ROOT))["services"]


def on_the_host(service, path):
    [mount] = [mount for mount in service["volumes"] if Path(path).is_relative_to(mount["target"])]
    return Path(mount["source"]) / Path(path).relative_to(mount["target"])


def test_images_are_pinned(services):
    images = [service["image"] for service in services.values() if "build" not in service]
    images += re.findall(r"^FROM (\S+:\S+)", (DEPLOY / "image" / "Dockerfile").read_text(), re.MULTILINE)
    assert len(images) == 5 and all(re.search(r":v?\d+\.\d+\.\d+", image) for image in images)
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"


def test_ports_are_published_on_loopback_only(services):
    assert {port["host_ip"] for s in services.values() for port in s.get("ports", [])} == {"127.0.0.1"}


def test_the_worker_can_be_scaled_and_stopped(services):
    worker = services["worker"]
    assert worker["deploy"]["replicas"] == 2 and worker["read_only"]
    assert not worker.keys() & {"ports", "container_name", "hostname"}
    assert int(worker["stop_grace_period"].removesuffix("s")) > SHUTDOWN_SECONDS


def test_the_services_find_each_other(services):
    servers = services["worker"]["environment"]["TONEWIRE_BOOTSTRAP_SERVERS"]
    assert f"INTERNAL://{servers}" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]

    config = yaml.safe_load(on_the_host(services["prometheus"], "/etc/prometheus/prometheus.yml").read_text())
    [discovery] = config["scrape_configs"][0]["dns_sd_configs"]
    assert discovery["names"] == ["worker"]
    assert discovery["port"] == WorkerSettings.model_fields["metrics_port"].default

    [[receiver]] = [each["targets"] for each in config["alerting"]["alertmanagers"][0]["static_configs"]]
    assert on_the_host(services[receiver.split(":")[0]], "/etc/alertmanager/alertmanager.yml").exists()
    assert services["desk"]["environment"].items() > services["worker"]["environment"].items()

    grafana = services["grafana"]

    def provisioned(name):
        return yaml.safe_load(on_the_host(grafana, f"/etc/grafana/provisioning/{name}").read_text())

    [source] = provisioned("datasources/prometheus.yml")["datasources"]
    assert source["jsonData"]["timeInterval"] == config["global"]["scrape_interval"]
    [provider] = provisioned("dashboards/tonewire.yml")["providers"]
    home = on_the_host(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home in on_the_host(grafana, provider["options"]["path"]).iterdir()
