import os
import shutil
import subprocess
import sys
from pathlib import Path

import tonewire

COMPILATIONS = """
import tonewire
from tonewire.compiled import json_writer
from tonewire.linear import kernel
tonewire.load().predict(["good"]).to_json()
print(sum(len(entry.stats.cache_misses) for entry in (kernel.read_batch, json_writer.write_json)))
"""

TINY_ENTRY_POINT = """
from tonewire.compiled.compiling import entry_point
from tonewire.compiled.probe import answer

@entry_point
def ask():
    return answer()

print(ask(), len(ask.stats.cache_misses))
"""


def python(*arguments, **variables):
    environment = (
        {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        if variables
        else os.environ
    )
    return subprocess.check_output(
        [sys.executable, "-B", *arguments], text=True, env={**environment, **variables}
    ).strip()


def tiny_package(folder, answer):
    """A package with the real decorators and a one-line kernel, which compiles in a moment."""
    pipeline = folder / "tonewire" / "compiled"
    pipeline.mkdir(parents=True, exist_ok=True)
    (pipeline.parent / "__init__.py").touch()
    shutil.copy(Path(tonewire.__file__).parent / "compiled" / "compiling.py", pipeline)
    probe = f"from tonewire.compiled.compiling import stage\n@stage\ndef answer():\n    return {answer}\n"
    (pipeline / "probe.py").write_text(probe)
    if not (folder / "main.py").exists():
        (folder / "main.py").write_text(TINY_ENTRY_POINT)
    return folder / "main.py"


def test_a_second_start_compiles_nothing():
    tonewire.load().predict(["good"]).to_json()
    assert python("-c", COMPILATIONS) == "0"


def test_a_change_to_any_stage_outdates_the_cache(tmp_path):
    assert python(tiny_package(tmp_path, 1)) == "1 1"
    assert python(tiny_package(tmp_path, 2)) == "2 1"


def test_an_install_that_cannot_be_written_to(tmp_path):
    main = tiny_package(tmp_path, 1)
    # A file in the folder's place stops even root.
    (tmp_path / "__pycache__").touch()
    assert python(main, XDG_CACHE_HOME=str(tmp_path / "__pycache__")) == "1 1"
    home = str(tmp_path / "home")
    assert [python(main, XDG_CACHE_HOME=home), python(main, XDG_CACHE_HOME=home)] == ["1 1", "1 0"]


def test_the_kernel_stays_within_its_arrays(tmp_path):
    # Numba's cache does not tell checked code from unchecked.
    fuzzed = python(
        Path(__file__).with_name("fuzz_kernel.py"), NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path)
    )
    assert int(fuzzed) > 15_000
