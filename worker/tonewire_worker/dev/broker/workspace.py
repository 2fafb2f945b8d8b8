"""A scratch folder and child processes that end with their owner, however the owner ends."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

# `read` returns when the owner's end of the pipe closes, which the kernel does even after SIGKILL.
# The pause lets killed processes finish a last write before their folder goes.
_JANITOR = """
trap '' HUP INT TERM
group=$1 folder=$2; shift 2
read _
kill -s KILL -- "-$group" && sleep 1
"$@"
rm -rf -- "$folder"
"""


class Workspace:
    """Children run in a process group of their own, so Ctrl-C reaches the owner alone, who sets the order.

    `last_command` runs once they have ended, to remove what is neither a child nor a file.
    """

    def __init__(self, parent: Path | None = None, last_command: Sequence[str] = ()) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="tonewire-", dir=parent)).absolute()
        # A process group lasts only while it has a member, and children come and go.
        self._anchor = subprocess.Popen(
            ["cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._janitor = subprocess.Popen(
            ["sh", "-c", _JANITOR, "tonewire-janitor", str(self._anchor.pid), str(self.path), *last_command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._children: list[subprocess.Popen[bytes]] = []

    def spawn(
        self, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        """Starts a command in the folder, with both its output streams added to `log`."""
        with log.open("ab") as output:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=self.path,
                env=env,
                process_group=self._anchor.pid,
            )
        self._children.append(child)
        return child

    def run(self, command: Sequence[str], timeout: float) -> subprocess.CompletedProcess[str]:
        """Runs a command to its end. `stdout` holds both its output streams."""
        log = self.path / f"command-{len(self._children)}.log"
        child = self.spawn(command, log)
        try:
            code, note = child.wait(timeout), ""
        except subprocess.TimeoutExpired:
            child.kill()
            code, note = child.wait(), f"\nIt was stopped after {timeout:g} seconds."
        return subprocess.CompletedProcess(command, code, read_log(log) + note)

    def close(self) -> None:
        if self._janitor.returncode is not None:
            return
        with suppress(ProcessLookupError):
            os.killpg(self._anchor.pid, signal.SIGKILL)
        for child in self._children:
            child.wait()
        self._anchor.communicate()
        self._janitor.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_log(log: Path) -> str:
    return log.read_text(encoding="utf-8", errors="replace")


def last_words(output: str, lines: int = 8) -> str:
    r"""The end of a program's output, without the frames of Java's stack traces.

    >>> print(last_words("starting\nBindException: in use\n\tat sun.nio.ch.Net.bind0\n", lines=1))
      BindException: in use
    """
    kept = [line for line in output.splitlines() if line.strip() and not line.startswith("\t")]
    return "\n".join(f"  {line[:400]}" for line in kept[-lines:])
