"""`make soak`: hundreds of seeded faults on a three-broker cluster, under a million reviews."""

import argparse
import math
import statistics
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from tests.faults import faults
from tests.faults.rig import Rig, proxied_cluster
from tests.support.replica import CLIENTS
from tests.support.waiting import wait_until
from tonewire_worker.dev.broker import Cluster

WEIGHTS = {
    faults.kill_in_batch: 10,
    faults.kill_at_any_moment: 6,
    faults.freeze_past_the_session: 4,
    faults.leave_and_join: 8,
    faults.rolling_restart: 2,
    faults.kill_a_leader: 2,
    faults.kill_the_coordinator: 2,
    faults.cut_connections: 14,
    faults.stall_connections: 6,
    faults.slow_connections: 8,
    faults.break_a_commit: 20,
    faults.add_a_partition: 2,
    faults.refuse_writes: 4,
    faults.compact_the_output: 2,
    faults.flood_with_junk: 2,
    faults.send_a_header_name_that_is_not_utf8: 2,
    faults.lose_the_offsets: 2,
    faults.lose_some_offsets: 1,
    faults.make_the_input_again: 1,
    faults.delete_the_ledger: 1,
    faults.start_a_second_deployment: 2,
}
# The rate is set so that the reviews last about as long as the faults.
_SECONDS_A_FAULT = 5
_MAX_GROWTH_MB = 50
_MOST_FAILURES = 5


def _recovery(rig, client, end):
    """Seconds from the end of one replica, while all else is well, until every partition flows."""
    replica = rig.add_replica(client)
    rig.wait_until_shared()
    rig.seconds_until_flowing(time.monotonic())
    end(replica)
    since = time.monotonic()
    replica.process.wait(30)
    rig.replicas.remove(replica)
    return rig.seconds_until_flowing(since)


def _measure_recovery(rig, clients):
    ends = {
        "SIGKILL in a transaction": lambda replica: faults.signal_in_batch(replica, "SIGKILL", "add_offsets"),
        "a clean stop": lambda replica: replica.process.terminate(),
    }
    for name, end in ends.items():
        seconds = [_recovery(rig, client, end) for client in clients]
        print(f"Flowing again after {name}: {min(seconds):.1f} to {max(seconds):.1f} s", flush=True)


def _wait_for_progress(rig):
    """Faults overlap, but each finds a deployment that has done some work since the last."""
    before = sum(rig.topics.committed(rig.input).values())
    wait_until(lambda: sum(rig.topics.committed(rig.input).values()) > before, "any progress", 180)


def _strike(rig, count, minutes):
    """Gives the steady replicas' memory after each fault, and the faults that were not survived in time."""
    deck = [fault for fault, weight in WEIGHTS.items() for _ in range(weight)]
    plan = [fault for _ in range(-(-count // len(deck))) for fault in rig.random.sample(deck, len(deck))]
    memory, failed, deadline = [], [], time.monotonic() + 60 * minutes
    for number, fault in enumerate(plan[:count], 1):
        if time.monotonic() > deadline or len(failed) == _MOST_FAILURES:
            break
        print(f"{number:4} {time.strftime('%X')} {rig.feeder.sent:>9,} sent  {fault.__name__}", flush=True)
        try:
            fault(rig)
            _wait_for_progress(rig)
        except AssertionError:
            # The run fails in the end, but what it has written is still checked for losses.
            traceback.print_exc()
            failed.append(f"{number} {fault.__name__}")
            for replica in [replica for replica in rig.replicas if replica.process.poll() is not None]:
                rig.replicas.remove(replica)
                rig.add_replica(replica.client)
        memory.append([replica.megabytes() for replica in rig.steady])
    dealt = Counter(fault.__name__ for fault in plan[: len(memory)])
    print(f"{len(memory)} faults:", ", ".join(f"{n} {name}" for name, n in dealt.most_common()))
    return memory, failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--reviews", type=int, default=1_000_000)
    parser.add_argument("--minutes", type=float, default=math.inf, help="deals no more faults after so long")
    parser.add_argument("--bursts", type=int, default=20, help="of reviews, a second. Fewer take less CPU")
    parser.add_argument("--brokers", type=int, default=3)
    parser.add_argument("--client", choices=CLIENTS, action="append", help="default: both, in one group")
    parser.add_argument("--logs", type=Path, default=Path("build/soak"), help="where the replicas' logs go")
    options = parser.parse_args()
    clients = options.client or CLIENTS
    rate = options.reviews / options.faults / _SECONDS_A_FAULT
    with (
        proxied_cluster(Cluster, options.brokers) as cluster,
        Rig(cluster, options.seed, rate=rate, partitions=8) as rig,
        ExitStack() as at_the_end,
    ):
        at_the_end.callback(rig.save_logs, options.logs)
        rig.feeder.bursts_a_second = options.bursts
        for client in clients:
            rig.add_replica(client, steady=True)
        for client in clients:
            rig.add_replica(client)
        rig.wait_until_shared()
        memory, failed = _strike(rig, options.faults, options.minutes)
        _measure_recovery(rig, clients)
        rig.feeder.rate = max(rate, 10_000)
        wait_until(lambda: rig.feeder.sent >= options.reviews, "the rest of the reviews", 3600)
        findings = rig.finish()
    print(findings)
    flat, quarter = True, max(1, len(memory) // 4)
    for replica, samples in zip(rig.steady, zip(*memory, strict=True), strict=True):
        medians = [statistics.median(samples[at : at + quarter]) for at in range(0, 4 * quarter, quarter)]
        print(f"Memory on {replica.client}, by quarter: {', '.join(f'{mb:.0f}' for mb in medians)} MB")
        flat &= medians[3] - medians[1] < _MAX_GROWTH_MB
    if findings.faults or failed or not flat:
        raise SystemExit(f"FAILED: {findings.faults or failed or 'memory grows'}")


if __name__ == "__main__":
    main()
