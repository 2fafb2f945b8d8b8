"""A real `tonewire desk` process, and a real Chromium to look at it with."""

import subprocess
import urllib.request
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.process import LoggedProcess
from tests.support.programs import require_program
from tests.support.replica import TONEWIRE, as_flags
from tests.support.waiting import PATIENCE, wait_until

_OFF_THE_NETWORK = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_OFF_THE_NETWORK += ["--disable-quic", "--no-first-run", "--disable-gpu", "--no-proxy-server"]


class DeskProcess(LoggedProcess):
    def __init__(self, *arguments, env=None, **settings):
        command = [*TONEWIRE, "desk", *arguments, *as_flags({"port": 0} | settings)]
        super().__init__(command, env, stdout=subprocess.PIPE)
        said = self.process.stdout.readline()
        assert said.startswith("The desk is at "), self.log
        self.url = said.split()[-1].removesuffix("/")

    def __exit__(self, *failure):
        try:
            # Only a desk that stops in good order ends its digest's process.
            self.stop()
        finally:
            super().__exit__(*failure)

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url + path, timeout=60) as response:
            return response.read().decode()

    def wait_for(self, words, path="/reviews", timeout=PATIENCE):
        def is_shown():
            self.require_running()
            try:
                return words in self.get(path)
            except OSError:
                return False

        wait_until(is_shown, f"{words!r} in {path}", timeout)
        return self


@contextmanager
def chromium():
    program = require_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFF_THE_NETWORK)
