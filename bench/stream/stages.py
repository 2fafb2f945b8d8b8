"""Times each stage of labelling a batch, for each shape of event, in one process and without Kafka."""

import argparse
import cProfile
import gc
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import tonewire
from bench.stream.shapes import REGISTRY, SHAPES, Shape
from bench.stream.workload import Workload
from tests.support.web import serving
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.records import PlainRecord, Records
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.reviews import Labeller, ReviewHandler

_BATCH, _ROUNDS = 3_000, 15


def _steps(shape: Shape, workload: Workload, registry_url: str) -> dict[str, Callable[[], object]]:
    registry = {"schema_registry_url": registry_url} if shape.needs_registry else {}
    settings, model = StreamSettings(**shape.settings, **registry), tonewire.load()
    aspects = settings.read_aspects()
    reader, predict = ReviewReader(settings), partial(model.predict, aspects=aspects)
    labeller = Labeller(reader, predict, "output", "dead letters", defaultdict(lambda: 1 << 20))
    handler = ReviewHandler(labeller, model, Metrics(), aspects=aspects.names if aspects else ())
    events = enumerate(workload.events(range(_BATCH), shape))
    batch = Records.of([PlainRecord("reviews", 0, 10**7 + n, 18 * 10**11 + n, *event) for n, event in events])
    result = handler.process(batch)
    assert len(result.verdicts) == _BATCH, result.rejections[0].detail
    done = SimpleNamespace(read_all=lambda _: (result.reviews, {}))
    writer = replace(labeller, reader=done, predict=lambda _: result.verdicts)
    return {
        "read": partial(reader.read_all, batch),
        "predict": partial(predict, result.reviews.texts),
        "write": partial(writer.label, batch),
        "count": partial(handler.count, result),
        "all": lambda: handler.count(handler.process(batch)),
    }


def _microseconds(step: Callable[[], object]) -> float:
    """CPU time a review, in the quickest round."""
    rounds = []
    for _ in range(_ROUNDS):
        started = time.process_time()
        step()
        rounds.append(time.process_time() - started)
    return min(rounds) / _BATCH * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.stream.stages", description=__doc__)
    parser.add_argument("reviews", nargs="+", type=Path, help="files of reviews")
    parser.add_argument("--profile", metavar="SHAPE", help="profile the shapes with this in their name")
    options = parser.parse_args()
    gc.disable()
    with serving(REGISTRY) as url:
        for workload in map(Workload.of, options.reviews):
            print(f"\n{workload.name}: CPU µs a review\n\n| shape | read | predict | write | count | all |")
            print("| --- " * 6 + "|")
            for shape in (shape for shape in SHAPES if (options.profile or "") in shape.name):
                steps = _steps(shape, workload, url)
                cells = map(_microseconds, steps.values())
                print(f"| {shape.name} |", " | ".join(f"{cell:.2f}" for cell in cells), "|", flush=True)
                if options.profile:
                    cProfile.runctx("step()", {"step": steps["all"]}, {}, sort="tottime")


if __name__ == "__main__":
    main()
