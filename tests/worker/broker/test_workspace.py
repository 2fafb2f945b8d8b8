import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import wait_until
from tonewire_worker.dev.broker.workspace import Workspace

OWNER = """
import pathlib, sys
from tonewire_worker.dev.broker.workspace import Workspace
folder = pathlib.Path(sys.argv[1])
workspace = Workspace(folder, last_command=["touch", str(folder / "last")])
print(workspace.spawn(["sleep", "600"], workspace.path / "log").pid, workspace.path, flush=True)
sys.stdin.read()
"""


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_closing_ends_children_and_their_children_and_removes_the_folder(tmp_path):
    with Workspace(tmp_path) as workspace:
        log = workspace.path / "log"
        child = workspace.spawn(["sh", "-c", "sleep 600 & echo $!; wait"], log)
        grandchild = int(wait_until(log.read_text, "the grandchild"))
        child.send_signal(signal.SIGSTOP)
    assert child.returncode == -signal.SIGKILL
    assert list(tmp_path.iterdir()) == []
    wait_until(lambda: not is_running(grandchild), "the grandchild to end")


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGHUP], ids=["killed", "terminal closed"])
def test_nothing_outlives_an_owner_that_cannot_clean_up(tmp_path, ending):
    folder = tmp_path / "a folder; with $odd 'names'"
    folder.mkdir()
    command = [
        sys.executable,
        "-c",
        "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)" + OWNER,
        folder,
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as owner:
        pid, path = owner.stdout.readline().strip().split(" ", 1)
        assert is_running(pid)
        os.killpg(owner.pid, ending)
    wait_until(lambda: not Path(path).exists(), "the folder to go")
    wait_until(lambda: not is_running(pid), "the child to end")
    assert [each.name for each in folder.iterdir()] == ["last"]


def test_a_command_that_hangs_is_stopped(tmp_path):
    with Workspace(tmp_path) as workspace:
        result = workspace.run(["sleep", "600"], timeout=0.05)
    assert result.returncode != 0
    assert "stopped after 0.05 seconds" in result.stdout
