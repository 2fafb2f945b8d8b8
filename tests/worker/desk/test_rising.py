from types import SimpleNamespace

import pytest

from tonewire_worker.desk import rising


def test_a_digest_that_waited_for_the_processor_rests_no_longer_for_that(desk, monkeypatch):
    clock, starts = SimpleNamespace(wall=1_000.0, cpu=0.0), []

    def redo(_):
        starts.append(clock.wall)
        clock.wall, clock.cpu = clock.wall + 50, clock.cpu + 2
        desk.rising.digest = "a digest"

    def wait(seconds):
        clock.wall += seconds
        desk.rising.latest()
        return len(starts) == 2

    times = SimpleNamespace(times=lambda: SimpleNamespace(children_user=clock.cpu, children_system=0.0))
    monkeypatch.setattr(rising, "time", SimpleNamespace(monotonic=lambda: clock.wall))
    monkeypatch.setattr(rising, "os", times)
    monkeypatch.setattr(desk.rising, "_redo", redo)
    desk.rising.run(SimpleNamespace(wait=wait))
    assert starts[1] - starts[0] == pytest.approx(50 + 4 * 2, abs=0.3)
