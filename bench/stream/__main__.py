"""Times the worker and its peers on one real broker, in turns, and prints the results as tables."""

import argparse
import random
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench.stream.behaviour import RATE, observe
from bench.stream.chart import chart
from bench.stream.shapes import REGISTRY, SHAPES
from bench.stream.systems import CLIENTS, FAST, LOOP, PEERS, QUIX, SYSTEMS, Bench
from bench.stream.throughput import Run, run_backlog
from bench.stream.workload import Workload
from tests.support.web import serving
from tonewire.files import read_labelled
from tonewire_worker.dev.broker import local_kafka

_PARTS = ["throughput", "shapes", "behaviour", "scaling"]
_MAX_BACKLOG_BYTES = 200e6


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    _row(*columns)
    _row(*["---"] * len(columns))


def _spread(values: list[float]) -> str:
    middle, low, high = (round(pick(values), -2) for pick in (statistics.median, min, max))
    return f"{middle:,.0f} ({low:,.0f} to {high:,.0f})"


def _throughput(bench: Bench, workload: Workload, options: argparse.Namespace) -> dict[str, float]:
    count = min(options.count, int(_MAX_BACKLOG_BYTES / workload.event_bytes()))
    runs: dict[str, list[Run]] = {
        system: [] for system in SYSTEMS if options.only in system or system == QUIX
    }
    for _ in range(options.runs):
        for system, results in runs.items():
            results.append(run_backlog(bench, system, workload, count))
    medians = {system: statistics.median(run.per_cpu_second for run in runs[system]) for system in runs}
    title = f"{workload.name}: {count:,} events of {workload.event_bytes():,} bytes; median (range)"
    _heading(title, "system", "reviews per CPU-second", "against Quix", "reviews per second", "MB")
    for system, results in runs.items():
        cpu, wall = [run.per_cpu_second for run in results], [run.per_second for run in results]
        memory = max(run.megabytes for run in results)
        _row(system, _spread(cpu), f"{medians[system] / medians[QUIX]:.2f}x", _spread(wall), f"{memory:.0f}")
    return medians


def _shapes(bench: Bench, workload: Workload, options: argparse.Namespace) -> None:
    _heading(f"CPU µs a review on {workload.name}, by shape", "shape", "bytes", FAST, LOOP, "times as fast")
    for shape in SHAPES:
        size = workload.event_bytes(shape)
        count = min(options.count, int(_MAX_BACKLOG_BYTES / size)) // 2
        turns = [
            [run_backlog(bench, system, workload, count, shape=shape) for system in (FAST, LOOP)]
            for _ in range(options.shape_runs)
        ]
        ours, theirs = (
            statistics.median(1e6 / run.per_cpu_second for run in runs) for runs in zip(*turns, strict=True)
        )
        _row(shape.name, f"{size:,}", f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}")


def _behaviour(bench: Bench, workload: Workload) -> None:
    columns = ("ready", "idle, of a core", "a lone review", f"median at {RATE:,}/s", "p99", "memory")
    _heading(f"One replica on {workload.name}", "client", *columns)
    for client in CLIENTS.values():
        seen = observe(bench, client, workload)
        times = (f"{ms:.0f} ms" for ms in (seen.lone_ms, seen.median_ms, seen.p99_ms))
        idle = f"{seen.idle_share_of_a_core:.1%}"
        _row(client, f"{seen.ready_seconds:.1f} s", idle, *times, f"{seen.megabytes:.0f} MB")


def _scaling(bench: Bench, workload: Workload, options: argparse.Namespace) -> None:
    _heading(f"CPU µs a review on {workload.name}", "partitions", "replicas", *CLIENTS.values())
    for layout in [(3, 1), (12, 1), (96, 1), (12, 2), (12, 4)]:
        turns = [
            [run_backlog(bench, system, workload, options.count, *layout) for system in CLIENTS]
            for _ in range(options.runs)
        ]
        costs = [sorted(1e6 / run.per_cpu_second for run in runs) for runs in zip(*turns, strict=True)]
        _row(*layout, *(f"{statistics.median(each):.1f} ({each[0]:.1f} to {each[-1]:.1f})" for each in costs))


def _train_fasttext(files: list[Path], peer_python: str, folder: Path) -> Path:
    data = read_labelled(files)
    pairs = zip(data.labels, data.texts, strict=True)
    lines = [f"__label__{label} {' '.join(text.lower().split())}\n" for label, text in pairs]
    random.Random(0).shuffle(lines)
    (folder / "examples").write_text("".join(lines), encoding="utf-8")
    subprocess.run([peer_python, PEERS / "sentiment.py", folder / "examples", folder / "model"], check=True)
    return folder / "model"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.stream", description=__doc__)
    parser.add_argument("reviews", nargs="+", type=Path, help="files of reviews with labels or ratings")
    parser.add_argument("--peer-python", required=True, help="has bench/peers/requirements.txt installed")
    parser.add_argument("--count", type=int, default=500_000, help="reviews in a backlog")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--shape-runs", type=int, default=1, help="runs of each shape of event")
    parser.add_argument("--bootstrap-servers", help="use this broker, and start none")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--only", default="", help="run only Quix and the systems with this in their name")
    parser.add_argument("--chart", type=Path, help="write an SVG here")
    options = parser.parse_args()
    workloads = [Workload.of(path) for path in options.reviews]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = _train_fasttext(options.reviews, options.peer_python, folder)
        servers = options.bootstrap_servers or stack.enter_context(local_kafka()).bootstrap_servers
        bench = Bench(servers, options.peer_python, model, stack.enter_context(serving(REGISTRY)))
        if "throughput" in options.parts:
            medians = {workload.name: _throughput(bench, workload, options) for workload in workloads}
            if options.chart:
                options.chart.write_text(chart(medians), encoding="utf-8")
        if "shapes" in options.parts:
            for workload in workloads:
                _shapes(bench, workload, options)
        if "behaviour" in options.parts:
            _behaviour(bench, workloads[0])
        if "scaling" in options.parts:
            _scaling(bench, workloads[0], options)


if __name__ == "__main__":
    main()
