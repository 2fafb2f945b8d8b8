"""The wheel is whole, the lock is current, and a plain install works or names the extra that it lacks."""

import ast
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tonewire_worker.cli import SUMMARIES
from tonewire_worker.dev.broker import free_port

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
BASE = [Requirement(line) for line in PROJECT["dependencies"]]
EXTRAS = {name: list(map(Requirement, lines)) for name, lines in PROJECT["optional-dependencies"].items()}
OPTIONAL = [
    requirement
    for name in EXTRAS.keys() - {"dev"}
    for requirement in EXTRAS[name]
    if requirement.name != "tonewire"
]
SOURCES = [*ROOT.glob("core/**/*.py"), *ROOT.glob("worker/**/*.py")]
# Each is a requirement of a declared package, and is imported only for that package's sake.
BROUGHT_ALONG = {
    "botocore",
    "docker",
    "llvmlite",
    "markupsafe",
    "pydantic_core",
    "typing_extensions",
    "werkzeug",
}


def modules_of(requirements):
    names = {canonicalize_name(requirement.name) for requirement in requirements}
    homes = packages_distributions().items()
    return {module for module, packages in homes if names & set(map(canonicalize_name, packages))}


def test_the_wheel_holds_every_template_and_data_file(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    files = {
        path.relative_to(ROOT / part).as_posix()
        for part in ("core", "worker")
        for path in (ROOT / part).glob("tonewire*/**/*.*")
        if "__pycache__" not in path.parts
    }
    assert "tonewire/data/default.model" in files
    assert files == {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}


def test_every_import_is_of_a_declared_package():
    imported = set()
    for node in (node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module.partition(".")[0])
    others = imported - sys.stdlib_module_names - {"tonewire", "tonewire_worker"} - BROUGHT_ALONG
    assert others - modules_of(BASE + OPTIONAL) == set()


def test_every_extra_that_a_message_names_exists_and_is_tested():
    named = {
        name for path in SOURCES for name in re.findall(r'needs_extra\(\s*"(\w+)"', path.read_text("utf-8"))
    }
    [itself] = [requirement for requirement in EXTRAS["dev"] if requirement.name == "tonewire"]
    assert named == itself.extras == EXTRAS.keys() - {"dev"}


def test_the_lock_meets_every_requirement_and_names_no_host():
    lock = (ROOT / "requirements.lock").read_text()
    pins = re.findall(r"(?m)^([\w.-]+)==(\S+)", lock)
    assert "://" not in lock
    for requirement in BASE + OPTIONAL + EXTRAS["dev"]:
        if requirement.name != "tonewire":
            versions = [version for name, version in pins if name == canonicalize_name(requirement.name)]
            assert versions and all(map(requirement.specifier.contains, versions)), "Run `make lock`."


def without_extras(*commands, cwd):
    """Runs each command as a plain install would. Gives the exit codes, and what went to standard error."""
    script = f"""
import sys
sys.modules.update(dict.fromkeys({sorted(modules_of(OPTIONAL) - modules_of(BASE))}))
from tonewire_worker.cli.main import main
for command in {commands}:
    try:
        code = main(command.split())
    except SystemExit as exit:
        code = exit.code
    print("exit code", code, file=sys.stderr)
"""
    env = os.environ | {"TONEWIRE_BOOTSTRAP_SERVERS": f"127.0.0.1:{free_port()}"}
    said = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=cwd, env=env
    ).stderr
    return [int(code) for code in re.findall(r"exit code (\d+)", said)], said


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "reviews.csv").write_text("text,label\n" + "I love it,positive\nAwful,negative\n" * 20)
    return tmp_path


def test_a_plain_install_labels_explains_and_evaluates(folder):
    commands = [f"{command} --help" for command in SUMMARIES]
    commands += ["label reviews.csv", "explain Lovely", "evaluate reviews.csv"]
    codes, said = without_extras(*commands, cwd=folder)
    assert codes == [0] * len(commands), said


def test_a_command_that_lacks_its_extra_names_it(folder):
    extras = {
        "train reviews.csv --output mine.model": "train",
        "evaluate reviews.csv --folds 2": "train",
        "learn --output mine.model": "train",
        "label reviews.csv --output labels.parquet": "tables",
        "run --client librdkafka": "fast",
        "desk": "desk",
        "broker --runtime docker --port 0": "broker",
    }
    codes, said = without_extras(*extras, cwd=folder)
    assert re.findall(r'pip install "\.\[(\w+)\]"', said) == list(extras.values()), said
    assert all(codes)
