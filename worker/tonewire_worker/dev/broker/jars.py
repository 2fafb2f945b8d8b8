"""Finds Java, and has Maven put Apache Kafka's jars into a cache folder."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from tonewire.environment import cache_folder
from tonewire_worker.dev.broker.node import KAFKA_VERSION, NotInstalled
from tonewire_worker.dev.broker.workspace import Workspace, last_words
from tonewire_worker.errors import Fault

JAVA_NEEDED = 17
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_ARTIFACTS = (
    ("org.apache.kafka", "kafka_2.13", KAFKA_VERSION),
    ("org.apache.kafka", "kafka-tools", KAFKA_VERSION),
    ("org.slf4j", "slf4j-simple", "1.7.36"),
)
_POM = (
    "<project><modelVersion>4.0.0</modelVersion>"
    "<groupId>tonewire</groupId><artifactId>kafka</artifactId><version>1</version><dependencies>"
    + "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>"
        f"<version>{version}</version></dependency>"
        for group, name, version in _ARTIFACTS
    )
    + "</dependencies></project>"
)


def find_java() -> str:
    """The first Java that is new enough: `JAVA_HOME`'s, then the one on the path."""
    home = os.environ.get("JAVA_HOME")
    problem = "Java is not installed"
    for java in filter(None, (home and shutil.which(Path(home, "bin", "java")), shutil.which("java"))):
        banner = subprocess.run([java, "-XX:-UsePerfData", "-version"], capture_output=True, text=True).stderr
        if version := re.search(r'version "(?:1\.)?(\d+)', banner):
            if int(version[1]) >= JAVA_NEEDED:
                return str(Path(java).absolute())
            problem = f"{java} is Java {version[1]}, and Kafka needs {JAVA_NEEDED} or later"
    raise NotInstalled(problem)


def kafka_jars(announce: Callable[[str], None]) -> Path:
    """The folder of jars. It appears by one rename, so it is whole or absent, whoever else is fetching it."""
    cache = cache_folder()
    folder = cache / f"kafka-{KAFKA_VERSION}-{hashlib.sha256(_POM.encode()).hexdigest()[:8]}"
    if folder.is_dir():
        return folder
    maven = shutil.which("mvn")
    if not maven:
        raise NotInstalled("Maven (mvn) is not installed")
    announce(f"Fetching Apache Kafka {KAFKA_VERSION} with Maven into {folder} (55 MB, once).")
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with Workspace(cache) as workspace:
            _fetch(maven, workspace, folder)
    except OSError as error:
        raise Fault(
            f"cannot write to {cache}: {error.strerror}. Set XDG_CACHE_HOME to another folder."
        ) from None
    return folder


def _fetch(maven: str, workspace: Workspace, folder: Path) -> None:
    import fcntl

    # Maven's own repository is not safe for two downloads at once.
    with (folder.parent / "fetch.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.is_dir():
            return
        (workspace.path / "pom.xml").write_text(_POM, encoding="utf-8")
        options = ["--batch-mode", "--quiet", "--strict-checksums", "-DincludeScope=runtime"]
        result = workspace.run([maven, *options, "-DoutputDirectory=jars", _COPY], timeout=1800)
        if result.returncode:
            output = re.sub(r"\x1b\[\d*m", "", result.stdout).partition("-> [Help")[0]
            raise Fault(f"Maven could not fetch Apache Kafka {KAFKA_VERSION}:\n{last_words(output)}")
        (workspace.path / "jars").rename(folder)
