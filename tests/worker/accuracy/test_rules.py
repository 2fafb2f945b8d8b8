import subprocess
from pathlib import Path

from tests.support.programs import require_program

RULES = Path(__file__).parents[3] / "deploy" / "prometheus" / "rules"


def test_the_recording_rules():
    command = [require_program("promtool"), "test", "rules", RULES / "accuracy.test.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
