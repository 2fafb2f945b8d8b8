"""`tonewire label`: a file of reviews in, one line of JSON for each out."""

import gc
import os
import sys
from typing import TYPE_CHECKING, Annotated

import orjson

import tonewire
from tonewire.errors import TonewireError
from tonewire.files.reviews import ReviewBatch, read_batches
from tonewire.files.stream import display_name
from tonewire_worker.app.memory import without_scipy
from tonewire_worker.config.aspect_options import AspectSettings
from tonewire_worker.config.files import TextFileSettings
from tonewire_worker.config.options import ModelSettings, Positional
from tonewire_worker.errors import Fault
from tonewire_worker.observe.terminal import printable

if TYPE_CHECKING:
    from tonewire.aspects import Aspects
    from tonewire.model import Model


class Settings(AspectSettings, TextFileSettings, ModelSettings):
    file: Annotated[str, Positional("FILE")]
    """CSV, TSV, JSON Lines, JSON, xlsx or one review a line, gzipped or not. `-` is standard input."""


def main(settings: Settings) -> int:
    # Nothing here multiplies matrices, and OpenBLAS's threads would spin for a moment on each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with without_scipy():
        model, aspects = tonewire.load(settings.model), settings.read_aspects()
        model.predict([""], aspects).to_json()
    gc.freeze()
    unread, first_problem = 0, ""
    for batch in read_batches(settings.file, settings.columns()):
        _write(labelled_lines(batch, model, aspects))
        if batch.records.problems:
            unread += len(batch.records.problems)
            first_problem = first_problem or batch.first_problem()
    if unread:
        raise TonewireError(
            f"{display_name(settings.file)}: {first_problem}\n"
            f'Rows that could not be read: {unread:,}. Each has its line, with "reason":"unreadable". '
            "All others are labelled."
        )
    return 0


def labelled_lines(batch: ReviewBatch, model: "Model", aspects: "Aspects | None" = None) -> memoryview:
    import numpy as np

    from tonewire.compiled.event_writer import Sources, each_as_json, write_events
    from tonewire.compiled.packed import Packed

    records, verdicts = batch.records, model.predict(batch.texts, aspects).packed_json()
    if records.problems:
        members, abstention = verdicts.parts(), orjson.loads(b"{%b}" % model.predict([""]).to_json()[0])
        for index, problem in records.problems.items():
            members[index] = orjson.dumps(abstention | {"reason": "unreadable", "error": problem})[1:-1]
        verdicts = Packed.of(members)
    numbers = np.fromiter(records.numbers, np.int64, len(batch))
    sources = Sources(Packed.of([f'"{records.unit}":'.encode()]), np.zeros_like(numbers), numbers)
    reviews = Packed.of(records.json) if records.json else each_as_json(records.rows)
    return write_events(each_as_json(batch.ids), verdicts, sources, reviews, lines=True).data.data


def _write(lines: bytes | memoryview) -> None:
    if sys.stdout.isatty():
        lines = printable(str(lines, "utf-8"), keep_lines=True).encode()
    try:
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Fault(f"cannot write the labels: {error.strerror}.") from None
