"""Times `tonewire label` against a fastText script that does the same job, in each format, in and out.

    python bench/label_file.py REVIEWS... --peer-python PYTHON [--rows 2000 300000] [--cases csv:xlsx ...]

REVIEWS are labelled files. fastText learns from them, and their reviews are repeated to fill the timed files.
PYTHON has bench/peers/requirements.txt installed, so that tonewire's own environment stays as it is.
"""

import argparse
import csv
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import orjson

Record = dict[str, Any]

PEER_BATCH = 1000
INPUTS = ["jsonl", "csv", "utf16.csv", "json", "wrapped.json", "xlsx", "parquet"]
CASES = [*(f"{name}:jsonl" for name in INPUTS), "csv:csv", "csv:xlsx", "csv:parquet", "parquet:parquet"]


def peer_train(examples: str, model: str) -> None:
    import fasttext

    fasttext.train_supervised(examples, wordNgrams=2, dim=10, thread=1, verbose=0).save_model(model)


def peer_read(path: Path) -> Iterator[Record]:
    if path.suffix == ".jsonl":
        yield from map(orjson.loads, path.open("rb"))
    elif path.suffix == ".csv":
        yield from csv.DictReader(
            path.open(encoding="utf-16" if "utf16" in path.name else "utf-8-sig", newline="")
        )
    elif path.suffix == ".json":
        document = orjson.loads(path.read_bytes())
        yield from document["data"]["reviews"] if "wrapped" in path.name else document
    elif path.suffix == ".xlsx":
        from python_calamine import CalamineWorkbook

        rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).iter_rows()
        names = next(rows)
        yield from (dict(zip(names, row, strict=True)) for row in rows)
    else:
        from pyarrow import parquet

        for batch in parquet.ParquetFile(path).iter_batches(PEER_BATCH, use_threads=False):
            yield from batch.to_pylist()


def peer_write(batches: Iterator[list[Record]], path: Path) -> None:
    first = next(batches)
    batches = itertools.chain([first], batches)
    rows = itertools.chain([list(first[0])], (list(row.values()) for batch in batches for row in batch))
    if path.suffix == ".jsonl":
        with path.open("wb") as file:
            for batch in batches:
                file.write(b"".join([orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in batch]))
    elif path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as text:
            csv.writer(text).writerows(rows)
    elif path.suffix == ".xlsx":
        import xlsxwriter

        options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
        with xlsxwriter.Workbook(path, options) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    else:
        import pyarrow
        from pyarrow import parquet

        parquet.write_table(pyarrow.concat_tables(map(pyarrow.Table.from_pylist, batches)), path)


def peer_label(model_path: str, reviews: str, output: str) -> None:
    """Batched, and told where the text is. It cleans only the text's case, and gives no evidence."""
    import fasttext

    model = fasttext.load_model(model_path)
    names = {label: label.removeprefix("__label__") for label in model.labels}
    records = peer_read(Path(reviews))

    def labelled(batch: list[Record]) -> Iterable[Record]:
        inner = [record["attributes"] for record in batch] if "wrapped" in reviews else batch
        texts = [record["text"].lower().replace("\n", " ") for record in inner]
        for record, labels, scores in zip(batch, *model.predict(texts, k=-1), strict=True):
            scores = scores.tolist()
            verdict = {"label": names[labels[0]], "confidence": scores[0]}
            by_label = {names[label]: score for label, score in zip(labels, scores, strict=True)}
            if output.endswith(".jsonl"):
                yield {"id": record["id"], **verdict, "scores": by_label, "review": record}
            else:
                yield record | verdict | {name: by_label[name] for name in names.values()}

    batches = iter(lambda: list(itertools.islice(records, PEER_BATCH)), [])
    peer_write((list(labelled(batch)) for batch in batches), Path(output))


def read_examples(sources: list[str], examples: Path) -> list[str]:
    """Writes fastText's training file, and gives the texts."""
    from tonewire.files import read_labelled

    data = read_labelled(sources)
    pairs = list(zip(data.labels, data.texts, strict=True))
    random.Random(0).shuffle(pairs)
    lines = (f"__label__{label} {' '.join(text.lower().split())}\n" for label, text in pairs)
    examples.write_text("".join(lines), encoding="utf-8")
    return [text for _, text in pairs]


def write_input(texts: list[str], rows: int, path: Path) -> None:
    from tonewire.files import table_format, write_table

    names = ["id", "rating", "text"]
    cells = ([f"r-{row}", row % 5 + 1, text] for row, text in zip(range(rows), itertools.cycle(texts)))
    records = (dict(zip(names, row, strict=True)) for row in cells)
    with path.open("wb") as file:
        if format := table_format(path):
            write_table(file, names, cells, format)
        elif path.suffix == ".jsonl":
            file.writelines(orjson.dumps(record) + b"\n" for record in records)
        elif "wrapped" in path.name:
            nested = [{"id": record.pop("id"), "attributes": record} for record in records]
            file.write(orjson.dumps({"data": {"reviews": nested}}))
        else:
            file.write(b"[\n" + b",\n".join(map(orjson.dumps, records)) + b"\n]")
    if "utf16" in path.name:
        path.write_bytes(path.read_bytes().decode("utf-8-sig").encode("utf-16"))


def run(command: list[str], output: Path, rows: int) -> tuple[float, float]:
    """CPU seconds and wall seconds, start-up and any child process included."""
    output.unlink(missing_ok=True)
    started = time.perf_counter()
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | {"OMP_NUM_THREADS": "1"})
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    written = 0 if status else sum(row["id"] == f"r-{n}" for n, row in enumerate(peer_read(output)))
    if written != rows:
        sys.exit(f"{' '.join(command)} labelled {written:,} of {rows:,} reviews, with status {status}")
    return usage.ru_utime + usage.ru_stime, wall


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("reviews", nargs="+")
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--model", default="default")
    parser.add_argument("--rows", type=int, nargs="+", default=[2000, 300_000])
    parser.add_argument("--cases", nargs="+", default=CASES, metavar="IN:OUT")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    peer = [arguments.peer_python, __file__]
    tonewire = [sys.executable, "-m", "tonewire_worker", "label", "--model", arguments.model]
    subprocess.run([*tonewire, "-"], input=b"Compile now.\n", capture_output=True, check=True)
    with tempfile.TemporaryDirectory() as folder:
        examples, model = Path(folder, "train"), Path(folder, "model")
        texts = read_examples(arguments.reviews, examples)
        subprocess.run([*peer, "--peer-train", str(examples), str(model)], check=True)
        print(
            f"Texts of {statistics.fmean(map(len, texts)):.0f} characters. Median CPU seconds (wall seconds)."
        )
        print("| in | out | rows | tonewire | fastText | ratio |\n|---|---|---|---|---|---|")
        for rows, case in itertools.product(arguments.rows, arguments.cases):
            source, target = case.split(":")
            reviews, output = Path(folder, f"in.{source}"), Path(folder, f"out.{target}")
            write_input(texts, rows, reviews)
            commands = [
                [*tonewire, str(reviews), "--output", str(output)],
                [*peer, "--peer-label", str(model), str(reviews), str(output)],
            ]
            rounds = [[run(command, output, rows) for command in commands] for _ in range(arguments.runs)]
            ours, theirs = (
                [statistics.median(times) for times in zip(*results, strict=True)]
                for results in zip(*rounds, strict=True)
            )
            times = " | ".join(f"{cpu:.2f} ({wall:.2f})" for cpu, wall in (ours, theirs))
            print(f"| {source} | {target} | {rows:,} | {times} | {theirs[0] / ours[0]:.2f}x |", flush=True)


if __name__ == "__main__":
    if step := {"--peer-train": peer_train, "--peer-label": peer_label}.get("".join(sys.argv[1:2])):
        step(*sys.argv[2:])
    else:
        main()
