"""The image's install steps and the compose file's commands, outside a container."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.deploy.files import DEPLOY, ROOT, SERVICES, environment_of, output_of
from tests.integration.conftest import kafka, runtime, topics  # noqa: F401
from tests.support.kafka import unique
from tests.support.replica import CLIENTS, Replica
from tests.support.waiting import wait_until
from tonewire_worker.cli import SUMMARIES

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

DOCKERFILE = (DEPLOY / "image" / "Dockerfile").read_text()
IMAGE_VARIABLES = dict(re.findall(r"^ENV (\w+)=([^$\n]+)$", DOCKERFILE, re.MULTILINE))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image") / "tonewire"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | IMAGE_VARIABLES | {"PATH": path, "PYTHONPATH": ""}
    output_of(
        "sh",
        DEPLOY / "image" / "install.sh",
        folder,
        re.search("ARG EXTRAS=(.*)", DOCKERFILE)[1],
        cwd=ROOT,
        env=variables,
    )
    return folder


@pytest.mark.parametrize("command", SUMMARIES)
def test_every_command_can_be_imported_without_the_solvers(prefix, command):
    assert not list(prefix.glob("lib/*/site-packages/scipy"))
    assert command in output_of(prefix / "bin" / "tonewire", command, "--help")


def test_training_names_the_extra_that_the_image_lacks(prefix, tmp_path):
    (tmp_path / "reviews.csv").write_text("text,label\n" + "I love it,positive\nAwful,negative\n" * 20)
    command = [prefix / "bin" / "tonewire", "train", tmp_path / "reviews.csv", "--output", tmp_path / "m"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "needs the `train` extra" in done.stderr


@pytest.mark.parametrize("command", ["label", "evaluate"])
def test_the_commands_for_files_work(prefix, command, tmp_path):
    (tmp_path / "reviews.csv").write_text("text,label\nI love it,positive\nAwful,negative\n")
    variables = os.environ | IMAGE_VARIABLES | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert "negative" in output_of(prefix / "bin" / "start", command, tmp_path / "reviews.csv", env=variables)


def test_the_code_for_every_kind_of_processor_gives_the_same_verdicts(prefix):
    code = "import tonewire; print(tonewire.load().predict(['Not bad, but slow.'] * 2).to_json())"
    answers = set()
    for cpu in output_of(prefix / "bin" / "cpus").split():
        compiled = {"NUMBA_CACHE_DIR": str(prefix / "compiled" / cpu), "NUMBA_CPU_FEATURES": ""}
        variables = os.environ | compiled | {"NUMBA_CPU_NAME": cpu}
        answers.add(output_of(prefix / "bin" / "python", "-Ic", code, env=variables))
    assert len(answers) == 1 and "evidence" in answers.pop()


@pytest.mark.parametrize("client", CLIENTS)
def test_the_stack_runs_and_compiles_nothing(prefix, kafka, client, tmp_path):  # noqa: F811
    topic, start = unique("reviews"), prefix / "bin" / "start"

    def variables(service):
        here = {"NUMBA_CACHE_DIR": str(tmp_path / service), "TONEWIRE_METRICS_HOST": "127.0.0.1"}
        here |= {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1", "TONEWIRE_CLIENT": client}
        # The compiled code is found by the path of its source, which has to be the installed one.
        here["PYTHONPATH"] = ""
        return environment_of(service, kafka.bootstrap_servers, topic) | IMAGE_VARIABLES | here

    output_of(start, *SERVICES["topics"]["command"], env=variables("topics"))
    with ExitStack() as stack:
        feed = [start, *SERVICES["feeder"]["command"]]
        stack.callback(stack.enter_context(subprocess.Popen(feed, env=variables("feeder"))).terminate)
        worker = stack.enter_context(Replica(program=[start], env=variables("worker"), shadow_model="linear"))
        for metric in ("tonewire_aspects_total", "tonewire_rolling_feedback"):
            wait_until(lambda metric=metric: worker.wait_ready().metric(metric), metric)
        assert worker.stop() == 0
        assert "[cache] data saved" not in worker.log
        fastest = output_of(prefix / "bin" / "cpus").split()[0]
        assert not output_of("diff", "-r", prefix / "compiled" / fastest, tmp_path / "worker")
        assert "[cache] data loaded" in worker.log
