import os
from importlib.metadata import version

import pytest
import yaml

from tests.deploy.files import DEPLOY, ROOT, RULES, documented, output_of
from tests.support.programs import require_program
from tonewire_worker.app.loops import SHUTDOWN_SECONDS
from tonewire_worker.cli.settings import read_settings


def build(folder):
    return list(yaml.safe_load_all(output_of(require_program("kubectl"), "kustomize", folder)))


def one(objects, kind):
    [found] = [each for each in objects if each["kind"] == kind]
    return found


def variables_of(objects):
    [container] = one(objects, "Deployment")["spec"]["template"]["spec"]["containers"]
    name = container["envFrom"][0]["configMapRef"]["name"]
    [variables] = [o["data"] for o in objects if (o["kind"], o["metadata"]["name"]) == ("ConfigMap", name)]
    return variables


def settings_of(objects, monkeypatch):
    for name, value in variables_of(objects).items():
        monkeypatch.setenv(name, value)
    settings = read_settings("run", [])
    assert {f"TONEWIRE_{name.upper()}" for name in settings.model_fields_set} == variables_of(objects).keys()
    return settings


@pytest.fixture(scope="module")
def objects():
    return build(DEPLOY / "kubernetes")


def test_the_pod_fits_the_worker(objects, monkeypatch):
    settings, pod = settings_of(objects, monkeypatch), one(objects, "Deployment")["spec"]["template"]["spec"]
    [container] = pod["containers"]
    assert container["image"].endswith(f":{version('tonewire')}")
    assert container["ports"] == [{"name": "metrics", "containerPort": settings.metrics_port}]
    assert container["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "metrics"}
    assert container["readinessProbe"]["httpGet"] == {"path": "/readyz", "port": "metrics"}
    assert pod["terminationGracePeriodSeconds"] > SHUTDOWN_SECONDS
    assert pod["enableServiceLinks"] is False
    assert pod["securityContext"]["runAsNonRoot"] and container["securityContext"]["readOnlyRootFilesystem"]


def test_everything_selects_the_pods(objects):
    labels = one(objects, "Deployment")["spec"]["template"]["metadata"]["labels"]
    for kind in ("Deployment", "PodDisruptionBudget", "PodMonitor"):
        assert one(objects, kind)["spec"]["selector"]["matchLabels"] == labels
    assert labels[one(objects, "PodMonitor")["spec"]["jobLabel"]] == "tonewire"


def test_keda_follows_the_workers_settings_and_adds_no_idle_replica(objects):
    scaling, deployment = one(objects, "ScaledObject")["spec"], one(objects, "Deployment")
    assert scaling["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    assert "replicas" not in deployment["spec"]
    trigger = scaling["triggers"][0]["metadata"]
    assert trigger["allowIdleConsumers"] == "false"
    assert {trigger["bootstrapServersFromEnv"], trigger["consumerGroupFromEnv"]} <= variables_of(
        objects
    ).keys()


def test_the_operator_gets_every_rule(objects):
    groups = one(objects, "PrometheusRule")["spec"]["groups"]
    assert [rule for group in groups for rule in group["rules"]] == RULES


def test_the_overlay_in_the_docs(tmp_path, monkeypatch):
    [overlay] = documented("deploy.md", r"^```yaml\n([^`]*)```")
    (tmp_path / "kustomization.yaml").write_text(
        overlay.replace("../tonewire", os.path.relpath(ROOT, tmp_path))
    )
    objects = build(tmp_path)
    [container] = one(objects, "Deployment")["spec"]["template"]["spec"]["containers"]
    assert container["image"].startswith("images.example.org/")
    settings = settings_of(objects, monkeypatch)
    assert (settings.client, settings.feedback_topic) == ("librdkafka", "shop.reviews.feedback")


def test_the_desk_has_the_workers_settings_a_token_and_a_volume(objects, monkeypatch):
    worker, desk = settings_of(objects, monkeypatch), one(objects, "StatefulSet")["spec"]
    pod, labels = desk["template"]["spec"], desk["template"]["metadata"]["labels"]
    [container] = pod["containers"]
    [workers] = one(objects, "Deployment")["spec"]["template"]["spec"]["containers"]
    assert (container["image"], container["envFrom"]) == (workers["image"], workers["envFrom"])
    settings = read_settings(container["args"][0], container["args"][1:])
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert settings.output == worker.output
    assert str(settings.database.parent) == mounts[desk["volumeClaimTemplates"][0]["metadata"]["name"]]
    assert str(settings.desk_token_file.parent) == mounts["token"]
    assert container["ports"] == [{"name": "http", "containerPort": settings.desk_port}]
    assert pod["enableServiceLinks"] is False
    assert one(objects, "Service")["spec"]["selector"] == desk["selector"]["matchLabels"] == labels
    assert labels != one(objects, "PodMonitor")["spec"]["selector"]["matchLabels"]
