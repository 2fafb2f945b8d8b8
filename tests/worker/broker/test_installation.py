"""Finding Docker, Java and the jars, with small scripts in place of `java` and `mvn`."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tonewire.errors import TonewireError
from tonewire_worker.dev.broker import NotInstalled, container, local_kafka
from tonewire_worker.dev.broker.jars import find_java, kafka_jars
from tonewire_worker.errors import Fault


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A machine with a shell, an empty cache and no Docker engine. Call it to add a program."""
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("sh", "cat", "rm", "sleep", "mkdir"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no.sock")
    monkeypatch.delenv("JAVA_HOME", raising=False)

    def add(name, script):
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)

    return add


def java(version):
    return f"""echo 'openjdk version "{version}" 2025-04-15' >&2"""


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "Java is not installed"),
        ("echo 'Unable to locate a Java Runtime.' >&2; exit 1", "Java is not installed"),
        (java("1.8.0_402"), "is Java 8, and Kafka needs 17"),
        (java("11.0.22"), "is Java 11, and Kafka needs 17"),
        (java("21"), "Maven .* is not installed"),
    ],
)
def test_says_what_is_missing_and_what_to_install(install, script, cause):
    if script:
        install("java", script)
    with pytest.raises(NotInstalled, match=f"no Docker engine answers, and .*{cause}.*\n.*install Java 17"):
        local_kafka()


def test_an_old_java_home_does_not_hide_a_newer_java(install, tmp_path, monkeypatch):
    install("java", java("11.0.22"))
    shutil.copytree(tmp_path / "bin", tmp_path / "old" / "bin", symlinks=True)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "old"))
    install("java", java("17.0.15"))
    assert find_java() == str(tmp_path / "bin" / "java")


def test_racing_starts_fetch_once(install, tmp_path):
    install("mvn", f"echo run >> {tmp_path}/runs; mkdir jars; echo > jars/kafka.jar")
    with ThreadPoolExecutor(4) as pool:
        [folder] = set(pool.map(kafka_jars, [print] * 4))
    assert [jar.name for jar in folder.iterdir()] == ["kafka.jar"]
    assert (tmp_path / "runs").read_text() == "run\n"
    assert list(folder.parent.glob("*/")) == [folder]


def test_half_a_download_is_never_used(install, tmp_path):
    install("mvn", "mkdir jars; echo > jars/half.jar; echo '[ERROR] Connection reset -> [Help 1]'; exit 1")
    with pytest.raises(Fault, match=r"Maven could not fetch .*\n.*Connection reset"):
        kafka_jars(print)
    assert list((tmp_path / "cache" / "tonewire").glob("*/")) == []
    install("mvn", "mkdir jars; echo > jars/kafka.jar")
    assert [jar.name for jar in kafka_jars(print).iterdir()] == ["kafka.jar"]


def test_a_port_in_use_is_refused_by_number():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(TonewireError, match=f"127.0.0.1:{port}: Address already in use"):
            local_kafka(port)


@pytest.mark.parametrize("host", ["ssh://me@build.invalid", "tcp://build.invalid:2376"])
def test_a_remote_engine_is_passed_over_without_a_connection(monkeypatch, host):
    monkeypatch.setattr(container, "get_docker_host", lambda: host)
    monkeypatch.setattr(container, "DockerClient", None)
    with pytest.raises(NotInstalled, match="another machine"):
        container.require_engine()
