"""`tonewire doctor` on a broker with no security. The walk-through has it on a secured one."""

import pytest

from tests.support.kafka import unique
from tonewire.errors import TonewireError
from tonewire.training import TrainingOptions, train
from tonewire_worker.cli.settings import read_settings
from tonewire_worker.dev.broker import free_port
from tonewire_worker.tools.doctor import examine
from tonewire_worker.tools.doctor.report import Report


def doctor(*arguments, **settings):
    lines = []
    report = Report(lines.append)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    examine(read_settings("doctor", [*arguments, *flags]), 10, report)
    report.conclude()
    return report, "\n".join(lines)


def test_a_sound_deployment_passes_and_nothing_is_written(deployment, topics, client):
    name = deployment["input_topic"]
    topics.write(name, [{"id": n, "text": "Excellent, I love it."} for n in range(100)])
    report, text = doctor(client=client, **deployment)
    assert (report.failures, report.warnings, report.commands) == (0, 0, []), text
    assert f"topic {name}.labelled: will be created" in text
    assert "the latest 10 records" in text
    assert text.count("positive") == 3
    assert [topic for topic in topics.admin.list_topics(timeout=10).topics if name in topic] == [name]
    groups = topics.admin.list_consumer_groups().result(30).valid
    assert not [group for group in groups if name in group.group_id]


def test_topics_that_cannot_serve_are_named(deployment, topics):
    name = deployment["input_topic"]
    topics.create(f"{name}.dead", 1, {"cleanup.policy": "compact"})
    ledger = topics.create(unique("ledger"), 2)
    topics.write(ledger, [b"not ours"])
    report, text = doctor(feedback_topic=name + "x", ledger_topic=ledger, **deployment)
    assert (report.failures, report.warnings) == (3, 1), text
    for said in f"Did you mean {name}?", "it is compacted", "must have 3", "nothing to try":
        assert said in text


def test_what_would_stop_the_worker_stops_the_doctor(deployment, tmp_path):
    with pytest.raises(TonewireError, match="cannot read the aspects"):
        doctor(aspects=tmp_path / "absent.toml", **deployment)
    train(["crash", "bill"], ["bug", "billing"], TrainingOptions(algorithm="naive-bayes")).save(
        tmp_path / "m"
    )
    with pytest.raises(TonewireError, match="--shadow-model has the labels"):
        doctor(shadow_model=tmp_path / "m", **deployment)


def test_no_broker():
    report, text = doctor(bootstrap_servers=f"127.0.0.1:{free_port()}")
    assert report.failures == 1
    assert "Connection refused" in text
