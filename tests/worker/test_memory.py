import subprocess
import sys

import pytest

SETTLING = """
import numba, psutil
from tonewire_worker.app.memory import settle
assert numba.njit(lambda: 1)() == 1
before = psutil.Process().memory_info().shared
settle()
print(before - psutil.Process().memory_info().shared, numba.njit(lambda: 2)())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked to take the pages back")
def test_the_compiler_is_let_go_of_and_still_works():
    freed, answer = map(int, subprocess.check_output([sys.executable, "-c", SETTLING]).split())
    assert freed > 10e6 and answer == 2
