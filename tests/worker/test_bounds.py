import os
import subprocess
import sys


def test_the_digest_and_the_partitioner_stay_within_their_arrays(tmp_path):
    # Numba's cache does not tell checked code from unchecked.
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.worker.fuzz_worker"]
    done = subprocess.run(command, env=checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
