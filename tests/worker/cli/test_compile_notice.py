import subprocess
import sys

import pytest

PROGRAM = """
import sys

import numba

from tonewire_worker.config.options import ModelSettings

sys.stderr.isatty = lambda: {is_terminal}
ModelSettings().load_model("linear")
numba.njit(lambda: 1)()
numba.njit(lambda: 2)()
"""


@pytest.mark.parametrize(("is_terminal", "times"), [(True, 1), (False, 0)])
def test_only_a_terminal_is_told_of_compiling_and_only_once(is_terminal, times):
    command = [sys.executable, "-c", PROGRAM.format(is_terminal=is_terminal)]
    errors = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert errors.count("compiling for this machine") == times
