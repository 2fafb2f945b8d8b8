"""Downloading a list as a spreadsheet, and uploading one of ids and labels."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from flask import Blueprint, abort, render_template, request, send_file
from werkzeug.wrappers import Response

from tonewire.errors import TonewireError
from tonewire.files import write_table
from tonewire_worker.desk import lists
from tonewire_worker.desk.decisions import MAX_UPLOAD_ROWS, read_sheet
from tonewire_worker.desk.filters import SEGMENT
from tonewire_worker.desk.web.reviews import find
from tonewire_worker.desk.web.visit import Visit, current
from tonewire_worker.errors import Outage

pages = Blueprint("spreadsheets", __name__)

_COLUMNS = ["id", "time", "text", "rating", "human_label", "tonewire_label", "tonewire_confidence"]
_COLUMNS += [
    "tonewire_evidence",
    "tonewire_aspects",
    "tonewire_language",
    "tonewire_model",
    "tonewire_shadow",
]
_MOST_BAD_ROWS_SHOWN = 1_000


@pages.get("/reviews.xlsx")
def download() -> Response:
    visit = current()
    positions = find(visit, MAX_UPLOAD_ROWS + 1).positions
    if len(positions) > MAX_UPLOAD_ROWS:
        raise TonewireError(
            f"That list has over {MAX_UPLOAD_ROWS:,} reviews, which is the limit for a download. "
            "Narrow it, such as by time, or use `tonewire export`."
        )
    segments = lists.segment_facets(visit.db)
    # It has no name, and the server closes it once it is sent.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    write_table(file, [*_COLUMNS, *segments], _rows(visit, positions, segments), "xlsx")
    file.seek(0)
    name = f"reviews-{visit.local(int(visit.now)):%Y-%m-%d-%H%M}.xlsx"
    return send_file(file, as_attachment=True, download_name=name)


def _rows(visit: Visit, positions: list[int], segments: list[str]) -> Iterator[list[object]]:
    for review in lists.read(visit.db, positions):
        row, outcome, details = review.row, review.outcome, review.details
        yield [
            *(row.id, visit.local(review.second).replace(tzinfo=None), row.text, details.rating),
            *(review.human_label, outcome.predicted, details.confidence),
            "; ".join(phrase.text for phrase in details.evidence),
            "; ".join(f"{name}: {label}" if label else name for name, label in details.aspects.items()),
            *(details.language, outcome.model, outcome.shadow),
            *(details.segments.get(facet.removeprefix(SEGMENT)) for facet in segments),
        ]


@pages.get("/upload")
def form() -> str:
    return render_template("upload.html", sheet=None, problem=None)


@pages.post("/upload")
def upload() -> tuple[str, int]:
    visit, file = current(), request.files.get("file")
    if not file or not file.filename:
        abort(400, "Choose a file to upload.")
    # The reader goes by the suffix. The rest of the name is the sender's, and stays off the disk.
    suffix = re.search(r"(\.\w{1,8}){0,2}$", file.filename, re.ASCII)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"upload{suffix[0] if suffix else ''}")
        file.save(path)
        try:
            is_sample = "is_sample" in request.form
            settings, labels = visit.desk.settings, visit.held.labels
            sheet = read_sheet(visit.db, path, "audit" if is_sample else "correction", settings, labels)
            visit.desk.sender.send(sheet.decisions)
        except Outage as outage:
            problem = f"Not saved: {outage} Upload it again later: a row that was saved does not count twice."
            return render_template("upload.html", sheet=None, problem=problem), 503
        except TonewireError as error:
            cause = error.message.removeprefix(f"{path}: ").replace(str(path), file.filename)
            return render_template("upload.html", sheet=None, problem=f"{file.filename}: {cause}"), 400
    shown = sheet.bad_rows[:_MOST_BAD_ROWS_SHOWN]
    return render_template("upload.html", sheet=sheet, bad_rows=shown, is_sample=is_sample, problem=None), 200
