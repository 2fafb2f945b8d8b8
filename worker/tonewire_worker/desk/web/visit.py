"""What every page works with: the desk's running parts, and one request's view of them."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path

from flask import abort, g, request

from tonewire.evaluation.confusion import name_of
from tonewire_worker.config.desk import DeskSettings
from tonewire_worker.desk import figures, lists
from tonewire_worker.desk.decisions import Sender
from tonewire_worker.desk.follower import Follower
from tonewire_worker.desk.rising import Rising
from tonewire_worker.desk.web import display

MAX_UPLOAD_BYTES = 50_000_000


@dataclass(frozen=True)
class Desk:
    """The parts that live as long as the process."""

    settings: DeskSettings
    path: Path
    follower: Follower
    sender: Sender
    rising: Rising


@dataclass
class Visit:
    """One request. Templates know it as `visit`."""

    desk: Desk
    db: sqlite3.Connection
    now: float
    zone: tzinfo
    """The browser's, which the page's script puts in a cookie."""

    @cached_property
    def held(self) -> figures.Contents:
        return figures.held(self.db)

    @property
    def answers(self) -> dict[str, str | None]:
        """Each label, and then the lack of one, by its name in a URL."""
        return {name_of(label): label for label in (*self.held.labels, None)}

    @property
    def window_start(self) -> int:
        """The first second of `--accuracy-window`."""
        return max(0, int(self.now - self.desk.settings.accuracy_window.total_seconds()))

    @property
    def can_decide(self) -> bool:
        return bool(self.desk.settings.feedback_topic) and not self.desk.follower.status.no_feedback

    def when(self, second: float) -> str:
        return display.when(second, self.zone, self.now)

    def local(self, second: int) -> datetime:
        return datetime.fromtimestamp(second, self.zone)

    def review_in_form(self, name: str = "review") -> lists.ShownReview:
        review = lists.by_handle(self.db, request.form.get(name, ""))
        return review or abort(
            409, "Not saved: that review has since been edited or removed. Reload the page."
        )

    def label_in_form(self) -> str:
        label = request.form.get("label", "")
        return label if label in self.held.labels else abort(400, "The model has no such label.")


def current() -> Visit:
    visit: Visit = g.visit
    return visit
