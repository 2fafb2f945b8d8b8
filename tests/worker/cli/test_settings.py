import inspect
import re
import subprocess
import sys
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tonewire_worker.cli import SUMMARIES
from tonewire_worker.cli.main import main
from tonewire_worker.cli.settings import command_module, read_settings, spelling

SETTINGS = {command: command_module(command).Settings for command in SUMMARIES}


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


def test_values_reach_the_command_as_they_were_typed():
    assert read_settings("explain", ["null"]).text == "null"
    assert read_settings("evaluate", ["a, b.csv", "--json", "[c].csv"]).files == ["a, b.csv", "[c].csv"]
    assert read_settings("run", ["--bootstrap-servers", "[::1]"]).bootstrap_servers == ("[::1]",)


def test_a_file_saved_with_a_byte_order_mark_is_read(tmp_path):
    (tmp_path / "notepad.toml").write_text('group = "shop"\r\n', encoding="utf-8-sig")
    assert read_settings("run", ["--config", str(tmp_path / "notepad.toml")]).group == "shop"


def test_every_released_setting_keeps_its_key_and_its_flag():
    lines = Path(__file__).with_name("released-settings.txt").read_text().splitlines()[1:]
    released = {(c, key, flag) for key, flag, *commands in map(str.split, lines) for c in commands}
    today = {
        (c, key, spelling(key, field)) for c in SETTINGS for key, field in SETTINGS[c].model_fields.items()
    }
    assert not released - today


def test_commands_share_a_key_only_by_sharing_its_definition():
    """One file serves every command, so a key that two of them defined apart could mean two things."""
    homes = defaultdict(set)
    for settings in SETTINGS.values():
        for key in settings.model_fields:
            homes[key].add(next(base for base in settings.__mro__ if key in inspect.get_annotations(base)))
    # These two only say what to print and which labelled files to read, each in its command's own words.
    assert {key for key in homes if len(homes[key]) > 1} <= {"as_json", "files"}


def test_no_command_loads_a_model_past_its_settings():
    """`load_model` applies --model-labels, which a direct call would ignore."""
    sources = Path(inspect.getfile(main)).parents[1].rglob("*.py")
    direct = re.compile(r"tonewire\.load\(|import .*\bload\b")
    assert [path.name for path in sources if direct.search(path.read_text("utf-8"))] == ["options.py"]


def test_the_help_of_run_opens_with_topics_and_fields_and_ends_with_tls_and_oauth(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    text = capsys.readouterr().out
    groups = {
        heading: re.findall(r"(?m)^  (--[\w-]+)", body)
        for heading, body in re.findall(r"(?m)^(\S.*):\n((?: .*\n)+)", text)
    }
    general, topics, fields, *_, tls, oauth = groups.values()
    assert general == ["--config"] and "--input-topic" in topics and "--text-field" in fields
    assert "--ssl-ca-file" in tls and "--oauth-token-url" in oauth


def test_help_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from tonewire_worker.cli.main import main
for arguments in [[], *([command] for command in {list(SUMMARIES)})]:
    with contextlib.suppress(SystemExit):
        main([*arguments, "--help"])
print(sorted({{"numba", "numpy", "sklearn", "kafka", "confluent_kafka", "flask"}} & sys.modules.keys()))
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert output.count("usage: tonewire") == len(SUMMARIES) + 1
    assert output.endswith("\n[]\n")
