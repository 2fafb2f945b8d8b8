"""The compose file's feeder and workers, outside containers, under a real Prometheus."""

import json
import re
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.files import ALERTS, DASHBOARDS, RULES, SERVICES, documented, environment_of, output_of
from tests.deploy.prometheus import EMPTY_WHILE_ALL_IS_WELL, scraping
from tests.support.kafka import unique
from tests.support.programs import require_program
from tests.support.replica import TONEWIRE, Replica
from tests.support.waiting import settles_at, wait_until
from tonewire.training import TrainingOptions, train

RATE = SERVICES["feeder"]["environment"]["TONEWIRE_RATE"]
GOOD, BAD = "Excellent quality, I love it.", "Terrible delivery, it was awful."
# How many reviews have this text, and this feedback.
SCORED = {(GOOD, "positive"): 90, (GOOD, "negative"): 30, (BAD, "negative"): 60, (BAD, "neutral"): 20}
MATRIX = {("positive", "positive"): 90, ("positive", "negative"): 30}
MATRIX |= {("negative", "negative"): 60, ("negative", "neutral"): 20}


def save_contrary_model(path):
    """It agrees with the bundled model on GOOD, and takes BAD for neutral."""
    texts, labels = [GOOD, BAD, "Rubbish."] * 10, ["positive", "neutral", "negative"] * 10
    train(texts, labels, TrainingOptions(algorithm="naive-bayes")).save(path)
    return path


@pytest.fixture(scope="module")
def stack(kafka, topics, tmp_path_factory):
    require_program("prometheus")
    folder, topic = tmp_path_factory.mktemp("stack"), unique("reviews")

    def variables(service):
        return environment_of(service, kafka.bootstrap_servers, topic)

    # The steady stream has no labels, so the only feedback is the test's own.
    reviews = folder / "reviews.jsonl"
    reviews.write_text("".join(json.dumps({"text": text}) + "\n" for text in [GOOD, BAD] * 900 * RATE))
    feed = [*TONEWIRE, *SERVICES["feeder"]["command"], "--reviews", reviews]
    with ExitStack() as running:
        feeder = running.enter_context(subprocess.Popen(feed, env=variables("feeder")))
        running.callback(feeder.kill)
        shadow = save_contrary_model(folder / "shadow.model")
        wait_until(lambda: topics.partition_count(f"{topic}.feedback"), "the feeder's topics")
        replicas = [
            running.enter_context(Replica(env=variables("worker"), shadow_model=shadow))
            for _ in range(SERVICES["worker"]["deploy"]["replicas"])
        ]
        prometheus = running.enter_context(scraping([replica.port for replica in replicas], folder))
        pairs = list(enumerate(pair for pair, count in SCORED.items() for _ in range(count)))
        topics.write(topic, [{"id": number, "text": text} for number, (text, _) in pairs] + [b"{"])
        topics.write(f"{topic}.feedback", [{"id": number, "label": label} for number, (_, label) in pairs])
        for replica in replicas:
            replica.wait_ready()
        wait_for_the_known_figures(prometheus, [replica.port for replica in replicas])
        yield SimpleNamespace(prometheus=prometheus, replicas=replicas)


def wait_for_the_known_figures(prometheus, ports):
    def matrix():
        return {
            (cell["predicted"], cell["actual"]): n for cell, n in prometheus.panel("Confusion matrix") if n
        }

    def owned():
        return sorted(prometheus.values("Partitions by replica"))

    def throughput():
        return prometheus.values("Reviews a second") == [pytest.approx(RATE, rel=0.05)]

    wait_until(lambda: owned() == [6 / len(ports)] * len(ports), "an even share of the partitions")
    wait_until(lambda: prometheus.values("Replicas ready") == [len(ports)], "every replica to be ready")
    settles_at(MATRIX, matrix)
    wait_until(throughput, "the feeder's rate")


def eventually(prometheus, title, expected):
    """The rolling figures are absent for a moment whenever a scrape is late."""
    settles_at(pytest.approx(expected, abs=1e-4), lambda: sorted(prometheus.values(title)))


def test_every_panel_has_data(stack):
    settles_at(set(), lambda: stack.prometheus.empty_panels() - EMPTY_WHILE_ALL_IS_WELL)


def test_every_variable_has_a_choice(stack):
    queries = {
        v["query"] for board in DASHBOARDS for v in board["templating"]["list"] if v["type"] == "query"
    }
    for query in queries:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
        found = wait_until(lambda series=series: stack.prometheus.query(series), query)
        assert all((label in labels) == (label != "namespace") for labels, _ in found)


def test_every_rule_has_data_and_no_alert_is_raised(stack):
    prometheus = stack.prometheus
    recorded = [rule["record"] for rule in RULES if "record" in rule]
    # An alert's query is empty while all is well, so it is the series in it that must be there.
    watched = re.findall(r"[\w:]*tonewire_[\w:]+(?:\{.*?\})?", " ".join(alert["expr"] for alert in ALERTS))
    # Nothing is withheld here. tests/worker/accuracy/test_rules.py gives that rule data.
    for series in {each for each in (*recorded, *watched) if "withheld" not in each}:
        wait_until(lambda series=series: prometheus.query(series), series)
    for alert in ALERTS:
        wait_until(lambda alert=alert: not prometheus.query(alert["expr"]), f"no {alert['alert']}")
    loaded = [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]
    assert len(loaded) == len(RULES) and not [rule for rule in loaded if rule["health"] == "err"]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Accuracy", [0.75]),
        ("95% interval", [0.68566, 0.80492]),
        ("Answered", [1]),
        ("Sample size", [200]),
        ("Baseline", [0.45]),
        ("Precision", [0.75, 0.75]),
        ("Recall", [0, 2 / 3, 1]),
        ("Shadow and live accuracy", [0.55, 0.75]),
        ("Which model was right", [20, 30, 60, 90]),
    ],
)
def test_the_rolling_figures_have_the_known_values(stack, title, expected):
    eventually(stack.prometheus, title, expected)


def test_the_shares_of_the_steady_stream(stack):
    def shares(title, by):
        return {labels[by]: round(share, 1) for labels, share in stack.prometheus.panel(title) if share}

    wait_until(lambda: shares("Sentiment mix", "label") == {"negative": 0.5, "positive": 0.5}, "an even mix")
    wait_until(lambda: list(shares("Disagreement", "model").values()) == [0.5], "disagreement on half")
    settles_at({"delivery": 1}, lambda: shares("Negative share by aspect", "aspect"))
    settles_at(["delivery"], lambda: list(shares("What is drawing complaints", "aspect"))[:1])


def test_an_instance_can_be_chosen(stack):
    instance = f"127.0.0.1:{stack.replicas[0].port}"
    wait_until(
        lambda: stack.prometheus.values("Partitions by replica", instance=instance) == [3], "its share"
    )


def test_promtool_finds_no_fault_in_the_endpoint(stack):
    for replica in stack.replicas:
        status, text = replica.get("/metrics")
        assert status == 200
        output_of(require_program("promtool"), "check", "metrics", input=text)


def test_the_docs_list_every_metric_with_its_type_and_labels(stack):
    live = {}
    for replica in stack.replicas:
        for family in text_string_to_metric_families(replica.get("/metrics")[1]):
            name = family.name + "_total" * (family.type == "counter")
            labels = {label for sample in family.samples for label in sample.labels} - {"le"}
            live.setdefault(name, (family.type, set()))[1].update(labels)
    rows = documented("metrics.md", r"^\| `((?:tonewire|process)_\w+)` \| (\w+) \|(.*?)\|")
    assert {name: (kind, set(re.findall(r"\w+", labels))) for name, kind, labels in rows} == live


def test_the_figures_are_the_same_after_a_replica_has_died(stack):
    """Last, because it changes the stack."""
    dead, survivor = sorted(stack.replicas, key=lambda r: -r.metric("tonewire_rolling_feedback"))
    dead.kill()
    wait_for_the_known_figures(stack.prometheus, [survivor.port])
    eventually(stack.prometheus, "Accuracy", [0.75])
    eventually(stack.prometheus, "Sample size", [200])
