"""The desk as a process: on real Kafka, in real Chromium, and through to the worker's metrics."""

import json
import os
import re
from contextlib import ExitStack
from urllib.error import HTTPError

import pytest
from confluent_kafka import TopicPartition
from playwright.sync_api import expect

from tests.support.desk import DeskProcess, chromium
from tests.support.kafka import Topics
from tests.support.replica import Replica
from tests.support.waiting import PATIENCE, wait_until
from tests.worker.desk.rig import event
from tonewire_worker.dev.broker import free_port

REVIEWS = {
    "r-1": "Terrible service, never again.",
    "r-2": "Wonderful stay, lovely staff.",
    "r-3": "Awful. <img src=x onerror=alert(1)> The room was filthy.",
    "r-4": "Excellent, I love it.",
}
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture
def settings(deployment, topics):
    return deployment | {"feedback_topic": topics.create(deployment["group"] + ".feedback")}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It fails the test if a script fails, the policy blocks something, or another host is asked."""
    page, faults = browser.new_page(timezone_id="Asia/Tokyo"), []
    page.set_default_timeout(PATIENCE * 1000)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request))
    yield page
    page.close()
    assert faults == []


def test_a_persons_decisions_reach_the_workers_metrics(settings, topics, page, tmp_path):
    topics.write(settings["input_topic"], [{"id": id_, "text": text} for id_, text in REVIEWS.items()])
    with ExitStack() as running:
        worker = running.enter_context(Replica(**settings, model="linear"))
        # After a digest of no reviews, the desk would rest for four times as long as that took.
        topics.read(settings["input_topic"] + ".labelled", 4)
        desk = running.enter_context(DeskProcess(**settings, database=tmp_path / "desk.db"))
        desk.wait_for("4 reviews")
        page.goto(f"{desk.url}/reviews")
        expect(page.locator("html")).to_have_attribute("data-zone", "Asia/Tokyo")
        page.wait_for_load_state()
        page.keyboard.press("/")
        page.keyboard.type("filthy\n")
        page.get_by_label("Label", exact=False).first.select_option("negative")
        expect(page).to_have_url(f"{desk.url}/reviews?q=filthy&label=negative")
        expect(page.locator(".review .text")).to_have_text(REVIEWS["r-3"])
        expect(page.locator(".review mark.negative").first).to_be_visible()

        page.get_by_role("button", name="Neutral").click()
        expect(page.locator(".said")).to_contain_text("Correction saved")
        [saved] = topics.events(settings["feedback_topic"])
        assert saved.items() >= {"id": "r-3", "kind": "correction", "predicted": "negative"}.items()
        wait_until(lambda: worker.metric("tonewire_rolling_corrections") == 1, "the correction's count")
        page.keyboard.press("u")
        expect(page.get_by_role("button", name="Negative")).to_have_attribute("aria-pressed", "true")
        wait_until(lambda: worker.metric("tonewire_rolling_corrections") == 0, "its withdrawal")

        page.goto(f"{desk.url}/audit")
        for key in "s3uu1111":
            before = page.evaluate("location.href")
            page.keyboard.press(key)
            expect(page).not_to_have_url(before)
        expect(page.locator("#audit-accuracy")).to_have_text("50.0%")
        audits = {"source": "audit", "model": saved["model"]}
        wait_until(
            lambda: worker.metric("tonewire_rolling_feedback", actual="negative", **audits) == 4, "the audits"
        )
        assert worker.metric("tonewire_rolling_feedback", **audits) == 4
        assert worker.metric("tonewire_rolling_accuracy_ratio", **audits) == 0.5

        page.get_by_role("link", name="Models").click()
        page.locator(".matrix .wrong a").click()
        page.wait_for_url("**/reviews?*")
        assert sorted(page.locator(".review .id").all_inner_texts()) == ["r-2", "r-4"]
        page.set_viewport_size({"width": 340, "height": 700})
        # The digest is compiled first, and at a low priority.
        desk.wait_for("too few earlier reviews", "/", timeout=3 * PATIENCE)
        for path in ("/", "/reviews", "/audit", "/models", "/upload"):
            page.goto(desk.url + path)
            assert page.evaluate("document.documentElement.scrollWidth") <= 340, path

        page.goto(f"{desk.url}/reviews?q=id:r-2")
        assert desk.stop() == 0
        page.get_by_role("button", name="Neutral").click()
        expect(page.get_by_role("alert")).to_contain_text("The desk did not answer")
        expect(page.get_by_role("button", name="Neutral")).to_have_attribute("aria-pressed", "false")
        assert "filthy" not in desk.log


def test_it_resumes_and_rebuilds(settings, topics, client, tmp_path):
    labelled, database = settings["input_topic"] + ".labelled", tmp_path / "desk.db"
    settings |= {"database": database, "client": client}
    topics.write(settings["feedback_topic"], [{"id": "b", "label": "positive", "kind": "correction"}])
    with DeskProcess(**settings) as desk:
        desk.wait_for("Waiting for the worker")
        topics.create(labelled)
        topics.write(labelled, [(name.encode(), event(name), None) for name in "abc"])
        desk.wait_for("3 reviews").wait_for("Correction saved")

    # Once Kafka no longer has the first reviews, only a desk that resumes can show them.
    ends = [TopicPartition(labelled, *end) for end in topics.ends(labelled).items()]
    for deletion in topics.admin.delete_records(ends).values():
        deletion.result(30)
    producer = topics.producer(transactional_id=labelled)
    producer.init_transactions()
    for name, end in (("aborted", producer.abort_transaction), ("d", producer.commit_transaction)):
        producer.begin_transaction()
        producer.produce(labelled, json.dumps(event(name)), name)
        producer.flush()
        end()
    # Left open, it could have the broker make the topic again once that is deleted.
    producer.close()
    topics.write(labelled, [(b"a", None, None)])

    def shows(*ids):
        def is_so():
            try:
                page = desk.get("/reviews")
            except HTTPError as error:
                with error:
                    assert "being built again" in error.read().decode()
                return False
            return sorted(re.findall(r"<bdi>(\w+)</bdi>", page)) == [*ids] and 'data-state="live"' in page

        wait_until(is_so, f"the reviews {ids}")

    with DeskProcess(**settings) as desk:
        shows("b", "c", "d")
        database.unlink()
        shows("d")
        topics.delete(labelled)
        topics.create(labelled)
        topics.write(labelled, [(b"d", event("e"), None)] * 20)
        shows("e")


def test_it_serves_while_kafka_is_down_and_asks_for_its_token(page, tmp_path):
    token = "0123456789abcdef"
    nowhere, env = f"127.0.0.1:{free_port()}", os.environ | {"TONEWIRE_DESK_TOKEN": token}
    with DeskProcess(bootstrap_servers=nowhere, database=tmp_path / "desk.db", env=env) as desk:
        page.goto(f"{desk.url}/models")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page).to_have_title("Models · tonewire")
        expect(page.get_by_role("status")).to_contain_text(re.compile(f"cannot be reached.*{nowhere}", re.S))
        assert desk.get("/healthz") == "ok\n" and desk.stop() == 0 and token not in desk.log


@pytest.mark.slow
def test_it_rides_out_the_brokers_death(jvm_cluster, client, page, tmp_path):
    with jvm_cluster() as cluster:
        topics, [node] = Topics(cluster.bootstrap_servers), cluster.nodes
        settings = {"bootstrap_servers": cluster.bootstrap_servers, "client": client}
        settings |= {"feedback_topic": topics.create("feedback"), "database": tmp_path / "desk.db"}
        topics.write(topics.create("reviews.labelled"), [event("a", language="de")])
        with DeskProcess(**settings) as desk:
            page.goto(desk.wait_for("1 review").url + "/reviews")
            expect(page.locator("#filter-language")).to_contain_text("German")
            page.get_by_role("button", name="Neutral").click()
            expect(page.locator(".said")).to_contain_text("Correction saved")
            node.kill()
            page.get_by_role("button", name="Positive").click()
            expect(page.get_by_role("alert")).to_contain_text("Not saved")
            expect(page.get_by_role("status")).to_contain_text("Kafka cannot be reached")
            expect(page.get_by_role("button", name="Neutral")).to_have_attribute("aria-pressed", "true")
            node.start()
            topics.write("reviews.labelled", [event("b")])
            desk.wait_for("2 reviews")
            expect(page.get_by_role("status")).to_have_text("Live")
            page.get_by_role("button", name="Undo").click()
            expect(page.get_by_role("button", name="Negative")).to_have_attribute("aria-pressed", "true")
            assert [each.get("label") for each in topics.events("feedback")] == ["neutral", None]
