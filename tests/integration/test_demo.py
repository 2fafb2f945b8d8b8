import json
import os
import pty
import re
import select
import signal
import socket
import subprocess
import sys
import uuid

import pytest

import tonewire
from tests.support.waiting import wait_until
from tonewire_worker.cli.main import main
from tonewire_worker.cli.settings import read_settings
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.span import read_span

REVIEWS = {
    "Wonderful staff and a lovely room.": "positive",
    "Terrible, it broke after a day.": "negative",
    "Excellent value, highly recommended!": "negative",
    "[/bold] Awful food and a rude waiter.": "negative",
}


@pytest.fixture
def demo(runtime, tmp_path):
    """Starts the demo, and afterwards checks that it has left no file."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    # A user's own settings, which the demo's worker must not pick up.
    env = os.environ | {
        "TMPDIR": str(scratch),
        "TERM": "xterm",
        "COLUMNS": "160",
        "TONEWIRE_OUTPUT_TOPIC": "elsewhere",
    }
    started = []

    def start(*arguments, **streams):
        command = [sys.executable, "-m", "tonewire_worker", "demo", "--runtime", runtime, *arguments]
        started.append(subprocess.Popen(command, env=env, start_new_session=True, text=True, **streams))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
    assert list(scratch.iterdir()) == []


def test_a_file_goes_through_the_real_worker_and_is_scored(demo, tmp_path):
    path = tmp_path / "mine.tsv"
    path.write_text("text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in REVIEWS.items()))
    process = demo("--reviews", path, "--duration", "1s", stdout=subprocess.PIPE)
    output, _ = process.communicate()
    assert process.returncode == 0
    assert "\x1b" not in output
    verdicts = tonewire.load().predict(list(REVIEWS))
    for text, verdict in zip(REVIEWS, verdicts, strict=True):
        [line] = [line for line in output.splitlines() if text in line]
        assert line.startswith(verdict.label)
        assert f"{verdict.evidence[0].text} " in line.partition(text)[2]
    right = sum(verdict.label == label for verdict, label in zip(verdicts, REVIEWS.values(), strict=True))
    assert f"rolling accuracy: {right / 4:.1%} on 4 reviews" in output


def test_the_live_view_shows_accuracy_and_the_incident_and_ctrl_c_cleans_up(demo):
    ours, theirs = pty.openpty()
    process = demo(stdin=theirs, stdout=theirs, stderr=theirs)
    shown = bytearray()

    def screen():
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 1 << 16))
        return shown.decode(errors="replace")

    try:
        wait_until(lambda: "reviews with feedback" in screen() or process.poll(), "an accuracy", timeout=600)
        wait_until(lambda: "on category airline and app_version 4.2" in screen(), "the incident")
        os.killpg(process.pid, signal.SIGINT)
        wait_until(lambda: screen() and process.poll() is not None, "the demo to end")
        output = screen()
    finally:
        os.close(ours)
        os.close(theirs)
    assert process.returncode == 0, output
    assert "model-labelled" in output
    assert "Traceback" not in output
    ports = set(re.findall(r"127\.0\.0\.1:(\d{5})", output))
    assert len(ports) == 3 and "at the desk: http://127.0.0.1:" in output
    for port in ports:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", int(port)))


def test_feed_creates_its_topics_and_sends_feedback_for_its_reviews(kafka, capfd):
    topic = f"feed-{uuid.uuid4().hex}"
    servers = ["--bootstrap-servers", kafka.bootstrap_servers]
    assert main(["feed", *servers, "--sample-topic", topic, "--rate", "100", "--duration", "0.5"]) == 0
    assert f"tonewire run {' '.join(servers)} --input-topic {topic} " in "".join(capfd.readouterr())
    connection = ConnectionSettings(bootstrap_servers=kafka.bootstrap_servers)

    def ids(name):
        with Admin(connection) as admin:
            partitions = admin.topic(name).partitions
            span = admin.offsets(partitions, "oldest"), admin.offsets(partitions, "end")
        return sorted(
            json.loads(each.value)["id"] for run in read_span(make_client(connection), *span) for each in run
        )

    reviews = ids(topic)
    assert len(set(reviews)) == 50
    assert ids(f"{topic}.feedback") == reviews


def test_the_workers_settings_do_not_aim_feed_at_the_real_stream(monkeypatch):
    monkeypatch.setenv("TONEWIRE_INPUT_TOPIC", "reviews")
    monkeypatch.setenv("TONEWIRE_FEEDBACK_TOPIC", "reviews.feedback")
    assert read_settings("feed", []).sample_topic == "tonewire.samples"
