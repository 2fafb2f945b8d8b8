"""A child process whose output is kept, and is shown if the test fails."""

import subprocess
import tempfile
from pathlib import Path


class LoggedProcess:
    """It is killed when its `with` block ends. Both its streams go to the log, unless `stdout` is given."""

    def __init__(self, command, env=None, stdout=None):
        self._log = tempfile.NamedTemporaryFile(prefix="tonewire-log-")  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdout=stdout or self._log, stderr=self._log, env=env, text=True
        )

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            print(self.log)
        self.kill()
        if self.process.stdout:
            self.process.stdout.close()
        self._log.close()

    @property
    def log(self):
        # The process may be in the middle of writing a character.
        return Path(self._log.name).read_text(errors="replace")

    def require_running(self):
        assert self.process.poll() is None, f"the process exited:\n{self.log}"

    def stop(self):
        """SIGTERM. Gives the exit code, which must come within Kubernetes' default grace period."""
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()
