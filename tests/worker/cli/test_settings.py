import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tonewire_worker.cli import SUMMARIES
from tonewire_worker.cli.main import main
from tonewire_worker.cli.sources import read_settings


def test_a_flag_outranks_a_variable_which_outranks_the_file(tmp_path, monkeypatch):
    config = tmp_path / "tonewire.toml"
    config.write_text(
        'group = "file"\noutput-topic = "file"\nmetrics_port = 1\ninput_topic = ["a", "b"]\nport = 9'
    )
    monkeypatch.setenv("TONEWIRE_GROUP", "variable")
    monkeypatch.setenv("TONEWIRE_OUTPUT_TOPIC", "variable")
    monkeypatch.setenv("TONEWIRE_BOOTSTRAP_SERVERS", "one:1, two:2")
    monkeypatch.setenv("TONEWIRE_SERVICE_HOST", "set by Kubernetes")
    settings = read_settings(
        "run", ["--config", str(config), "--group", "flag", "--start-from", "2027-01-31"]
    )
    assert (settings.group, settings.output, settings.metrics_port) == ("flag", "variable", 1)
    assert (settings.input_topic, settings.dead_letters) == (("a", "b"), "a.dead")
    assert settings.bootstrap_servers == ("one:1", "two:2")
    assert settings.start_from == datetime(2027, 1, 31, tzinfo=UTC)


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["--input-topik", "a"], {}, "Did you mean --input-topic?"),
        ([], {"TONEWIRE_INPUT_TOPICS": "a"}, "Did you mean TONEWIRE_INPUT_TOPIC?"),
        (["--config", "misspelt.toml"], {}, "Did you mean bootstrap_servers?"),
        (["--config", "absent.toml"], {}, "cannot read absent.toml"),
        (["--metrics-port", "many"], {}, "--metrics-port: Input should be a valid integer"),
        (["--start-from", "tuesday"], {}, "--start-from: give oldest, newest, or a time"),
        (["--input-topic", "a b"], {}, "--input-topic: a topic's name"),
        (
            ["--input-topic", "a,b", "--output-topic", "b"],
            {},
            "b is both the --input-topic and the --output-topic",
        ),
        (["--model", "misspelt.toml"], {}, "misspelt.toml"),
    ],
)
def test_bad_settings_get_one_line_and_exit_2(arguments, variables, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "misspelt.toml").write_text('bootstrap_server = "a:1"')
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("tonewire_worker.observe.logs.start_logging", lambda *_: None)
    assert main(["run", *arguments]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from tonewire_worker.cli.main import main
for arguments in [[], *([command] for command in {list(SUMMARIES)})]:
    with contextlib.suppress(SystemExit):
        main([*arguments, "--help"])
print(sorted({{"numba", "numpy", "sklearn", "kafka", "confluent_kafka"}} & sys.modules.keys()))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.count("usage: tonewire") == len(SUMMARIES) + 1
    assert output.endswith("\n[]\n")
