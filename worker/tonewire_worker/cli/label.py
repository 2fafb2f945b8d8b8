"""`tonewire label`: a file of reviews in, and a line of JSON or a row of a table for each out."""

import gc
import os
import sys
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from tonewire.errors import TonewireError
from tonewire.files import display_name, open_table, replacing, table_format
from tonewire_worker.config.events import ReviewSettings
from tonewire_worker.config.files import ColumnName, TextFileSettings
from tonewire_worker.config.options import AspectSettings, Flag, ModelSettings, Positional
from tonewire_worker.errors import Fault
from tonewire_worker.observe.terminal import printable

_JSON_LINES = (".jsonl", ".ndjson")


class Settings(AspectSettings, TextFileSettings, ReviewSettings, ModelSettings):
    """The settings of `tonewire label`."""

    file: Annotated[str, Positional("FILE")]
    """CSV, TSV, JSON Lines, JSON, xlsx, Parquet or plain lines, gzipped or not. `-` is standard input."""

    label_output: Annotated[Path | None, Flag("FILE", name="output")] = None
    """A .csv, .tsv, .xlsx, .parquet or .jsonl file to write. Default: JSON Lines on standard output."""

    time_column: ColumnName = None
    """The column of the review's time, if it is not called date, time or created. It may be `none`."""


def main(settings: Settings) -> int:
    # Nothing here multiplies matrices, and OpenBLAS's threads would spin for a moment on each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes many objects and little garbage. Collecting less often saves 0.1 s of the start.
    gc.set_threshold(100_000)
    from tonewire_worker.tools.label import FileLabeller

    output = settings.label_output
    if output:
        _check_output(output, settings.file)
    model, aspects = settings.load_model(), settings.read_aspects()
    labeller = FileLabeller(settings, model, aspects, _say)
    batches = labeller.read(settings.file, replace(settings.columns(), time=settings.time_column))
    if settings.file != "-":
        # A wrong file name or column is then reported before a first start's minute of compiling.
        batches = chain(list(islice(batches, 1)), batches)
    model.predict([""], aspects).to_json()
    # The garbage collector would go through Numba's objects again, which takes 0.3 s at the exit alone.
    gc.freeze()
    if output is None:
        for batch in batches:
            _print(labeller.lines(batch))
    elif format := table_format(output):
        with replacing(output) as file, open_table(file, format) as table:
            for batch in batches:
                table.write(labeller.table(batch))
            table.write(labeller.empty_table())
        _say(" ".join([f"Reviews written to {display_name(output)}: {table.rows:,}.", *table.notes]))
    else:
        with replacing(output) as file:
            file.writelines(map(labeller.lines, batches))
    if labeller.unreadable:
        raise TonewireError(
            f"{display_name(settings.file)}: {labeller.first_problem}\n"
            f"Rows that could not be read: {labeller.unreadable:,}. Each keeps its place, with the reason "
            '"unreadable". All others are labelled.'
        )
    return 0


def _check_output(output: Path, source: str) -> None:
    if not table_format(output) and output.suffix.lower() not in _JSON_LINES:
        raise TonewireError("--output: end the file's name with .csv, .tsv, .xlsx, .parquet or .jsonl.")
    if output.exists() and Path(source).exists() and output.samefile(source):
        raise TonewireError("--output is the file that is being read. Give the labels a file of their own.")


def _say(note: str) -> None:
    print(printable(note), file=sys.stderr)


def _print(lines: bytes) -> None:
    if sys.stdout.isatty():
        lines = printable(lines.decode(), keep_lines=True).encode()
    try:
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Fault(f"cannot write the labels: {error.strerror}.") from None
