"""The demo as plain lines, for a pipe, a file or a CI log."""

import time

from tonewire.evaluation.confusion import percent
from tonewire_worker.dev.demo.session import Session
from tonewire_worker.dev.demo.tally import Labelled, Tally
from tonewire_worker.observe.terminal import printable

_STATUS_SECONDS = 5


def review_line(review: Labelled) -> str:
    why = ", ".join(f"{text} {weight:+.1f}" for text, weight in review.evidence) or review.reason
    return f"{review.verdict:<8} {review.sureness:>4}  {review.text}  [{'mixed: ' * review.mixed}{why}]"


def status_line(tally: Tally) -> str:
    mix = ", ".join(f"{name} {percent(share)}" for name, _, share in tally.mix())
    return f"-- {tally.progress()}; {mix}; rolling accuracy: {tally.accuracy()}"


def show_lines(session: Session) -> None:
    tally, note = session.tally, f"-- {printable(session.note)}"
    print(note)
    status_at = time.monotonic()
    try:
        for arrivals in session.steps():
            lines = list(map(review_line, arrivals))
            if time.monotonic() - status_at >= _STATUS_SECONDS:
                status_at = time.monotonic()
                lines.append(status_line(tally))
            if lines:
                print(*lines, sep="\n", flush=True)
    finally:
        print(status_line(tally), *(tally.matrix_lines() if tally.matrix.total else ()), note, sep="\n")
