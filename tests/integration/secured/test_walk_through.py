"""Runs docs/attach.md, command by command, and compares what it prints."""

import doctest
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.support.events import change, connect, encoded
from tests.support.replica import TONEWIRE
from tests.support.secured import PASSWORD

PAGE = Path(__file__).parents[3] / "docs" / "attach.md"
ADDRESS, REVIEWS, VOTES = "kafka.example.com:9093", "shop.public.reviews", "shop.votes"
ROWS = [
    ("Excellent kettle, I love it. Highly recommended.", 10, "thumbs_up"),
    ("Terrible. It broke in a week and support was rude.", 1, "thumbs_down"),
    ("Great value and very easy to use.", 9, "thumbs_up"),
    ("Awful, a complete waste of money.", 2, "thumbs_down"),
    ("Wonderful service and fast delivery.", 8, "thumbs_up"),
]


def row(number, body, stars):
    return {"review_id": number, "body": body, "stars": stars, "product": "kettle", "email": "a@example.com"}


def keyed(number, event):
    return encoded(connect({"review_id": number})), event and connect(event), None


def fill(topics):
    topics.create(REVIEWS, 1), topics.create(VOTES, 1)
    created = [keyed(n, change("c", row(n, body, stars))) for n, (body, stars, _) in enumerate(ROWS, 1)]
    topics.write(REVIEWS, [*created, keyed(9, change("d", before={"review_id": 9})), keyed(9, None)])
    topics.write(VOTES, [{"id": 100 + n, "review_id": n, "vote": r[2]} for n, r in enumerate(ROWS, 1)])


def without_figures_of_the_model(text):
    return re.sub(r"(?<=[a-z] )[01]\.\d\d\b", "#", text)


class Terminal:
    def __init__(self, secured, folder):
        self._secured, self._folder, self._address = secured, folder, secured.address("SECURE")
        shutil.copy(secured.certificates.ca.cert, folder / "ca.pem")
        (folder / "password").write_text(PASSWORD + "\n")
        login = f'plain.PlainLoginModule required username="admin" password="{PASSWORD}";'
        (folder / "admin.properties").write_text(
            f"security.protocol=SASL_SSL\nssl.truststore.type=PEM\nssl.truststore.location={folder}/ca.pem\n"
            f"sasl.mechanism=PLAIN\nsasl.jaas.config=org.apache.kafka.common.security.{login}\n"
        )

    def add_settings(self, text):
        with (self._folder / "tonewire.toml").open("a") as file:
            file.write(text.replace(ADDRESS, self._address))

    def run(self, command):
        arguments = [*TONEWIRE, *shlex.split(command)[1:]]
        result = subprocess.run(arguments, cwd=self._folder, capture_output=True, text=True, timeout=120)
        assert PASSWORD not in result.stdout + result.stderr
        assert result.returncode == (1 if "FAIL" in result.stdout else 0), result.stderr
        return result.stdout.replace(self._address, ADDRESS)

    def run_as_the_clusters_owner(self, command):
        command = command.replace(ADDRESS, self._address).replace("admin.", f"{self._folder}/admin.")
        self._secured.cluster.tool(*shlex.split(command))


def test_from_a_failing_doctor_to_rolling_accuracy(secured, tmp_path):
    fill(secured.topics)
    terminal, printed = Terminal(secured, tmp_path), ""
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE):
        if kind == "toml":
            proposed = re.findall(r"^  (\w+ = .*)$", printed, re.MULTILINE)
            assert set(proposed) <= set(block.splitlines())
            terminal.add_settings(block)
        elif kind == "console":
            command, _, shown = block.removeprefix("$ ").partition("\n")
            printed = terminal.run(command)
            expected, actual = (without_figures_of_the_model(text).strip() for text in (shown, printed))
            assert doctest.OutputChecker().check_output(expected, actual, doctest.ELLIPSIS), printed
            for cure in re.findall(r"^  (kafka-.*)$", printed, re.MULTILINE):
                terminal.run_as_the_clusters_owner(cure)
        elif kind == "json":
            first, *others = secured.topics.read(f"{REVIEWS}.labelled", 7)
            assert json.loads(block).items() <= json.loads(first.value).items()
            assert [record.value is None for record in others] == [False] * 4 + [True] * 2

    # The same rights serve the other client.
    secured.topics.write(REVIEWS, [keyed(6, change("r", row(6, "Lovely, thank you.", 9)))])
    terminal.add_settings('client = "librdkafka"\n')
    terminal.run("tonewire run --config tonewire.toml --until-caught-up --metrics-port 0")
    assert json.loads(terminal.run("tonewire accuracy --config tonewire.toml --json"))["labelled"] == 6
    assert secured.topics.read(f"{REVIEWS}.dead") == []
