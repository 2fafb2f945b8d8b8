import threading

from tests.support.waiting import wait_until
from tonewire.errors import TonewireError
from tonewire_worker.app.loops import Loop, Loops
from tonewire_worker.errors import Outage
from tonewire_worker.observe.health import STUCK_SECONDS, Health


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def started():
    clock = Clock()
    health = Health(clock)
    health.state = None
    return clock, health, health.pulse("reviews")


def test_a_stuck_loop_fails_both_probes():
    clock, health, pulse = started()
    assert health.why_not_ready() == ["reviews: starting"]
    pulse.beat()
    assert (health.why_dead(), health.why_not_ready()) == ([], [])
    clock.now += STUCK_SECONDS + 1
    assert health.why_dead() == ["reviews: stuck for 91 s"]
    assert health.why_not_ready()


def test_an_outage_fails_only_readiness_and_a_blip_fails_neither():
    clock, health, pulse = started()
    pulse.beat()
    clock.now += 1
    pulse.beat("no broker")
    assert health.why_not_ready() == []
    clock.now += 3600
    pulse.beat("no broker")
    assert (health.why_dead(), health.why_not_ready()) == ([], ["reviews: no broker"])


def run_until(errors, done):
    _, health, _ = started()
    stop, closed = threading.Event(), threading.Event()
    loops = Loops(health, stop)

    def step():
        raise errors.pop(0)

    loops.start(Loop("reviews", step, closed.set))
    wait_until(closed.is_set, "the loop to close")
    assert not errors and done(loops, stop.is_set())


def test_an_outage_is_retried_and_a_bug_stops_the_process():
    run_until(
        [Outage("down"), Outage("down"), KeyError("bug")], lambda loops, stopping: loops.crashed and stopping
    )


def test_a_setting_that_proves_wrong_stops_the_process_and_is_no_bug():
    wrong = TonewireError("another deployment")
    run_until([wrong], lambda loops, stopping: loops.refusal is wrong and stopping and not loops.crashed)


def test_a_loop_that_does_not_label_never_makes_a_replica_unready():
    clock, health, reviews = started()
    feedback = health.pulse("feedback", decides_readiness=False)
    clock.now += 60
    reviews.beat()
    feedback.beat("there is no topic feedback")
    assert health.why_not_ready() == []
