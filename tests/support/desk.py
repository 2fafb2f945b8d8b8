"""A real `tonewire desk` process, and a real Chromium to look at it with."""

import subprocess
import tempfile
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.programs import require_program
from tests.support.replica import TONEWIRE, as_flags
from tests.support.waiting import wait_until

_OFF_THE_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_OFF_THE_NETWORK += ["--disable-quic", "--no-first-run", "--disable-gpu", "--no-proxy-server"]


class DeskProcess:
    def __init__(self, *arguments, env=None, **settings):
        self._log = tempfile.NamedTemporaryFile(prefix="tonewire-desk-")  # noqa: SIM115
        command = [*TONEWIRE, "desk", *arguments, *as_flags({"port": 0} | settings)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self._log, env=env, text=True)
        said = self.process.stdout.readline()
        assert said.startswith("The desk is at "), self.log
        self.url = said.split()[-1].removesuffix("/")

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            print(self.log)
        self.stop()
        self.process.stdout.close()
        self._log.close()

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url + path, timeout=60) as response:
            return response.read().decode()

    def wait_for(self, words, path="/reviews", timeout=60):
        def is_shown():
            assert self.process.poll() is None, f"the desk exited:\n{self.log}"
            try:
                return words in self.get(path)
            except OSError:
                return False

        wait_until(is_shown, f"{words!r} in {path}", timeout)
        return self

    def stop(self):
        """SIGTERM. Gives the exit code."""
        self.process.terminate()
        return self.process.wait(30)


@contextmanager
def chromium():
    program = require_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFF_THE_NETWORK)
