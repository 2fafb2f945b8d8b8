"""Log lines: JSON for a collector, or text for a person. They hold no review text, and don't flood."""

import logging
import re
import sys
import traceback
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

import orjson

from tonewire_worker.observe.terminal import printable

LogFormat = Literal["auto", "json", "text"]
LogLevel = Literal["debug", "info", "warning", "error"]

QUIET_SECONDS = 30.0
MOST_WORDINGS = 3


@dataclass
class _Spell:
    """What one line of code has said since a quiet spell began, without its numbers."""

    began: float
    said: set[str] = field(default_factory=set)
    hushed: int = 0


class RepeatFilter(logging.Filter):
    """Lets a message through once in a while, and says how often its line of code was hushed meanwhile.

    One line may give a few different causes in that time. With `extra={"every_time": True}` all pass.
    """

    def __init__(self) -> None:
        super().__init__()
        self._spells: dict[object, _Spell] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if getattr(record, "every_time", False):
            return True
        key = (record.threadName, record.pathname, record.lineno)
        spell = self._spells.setdefault(key, _Spell(record.created))
        if record.created - spell.began >= QUIET_SECONDS:
            spell.began, spell.said = record.created, set()
        wording = re.sub(r"[\d.,]+", "", record.getMessage())
        if wording in spell.said or len(spell.said) == MOST_WORDINGS:
            spell.hushed += 1
            return False
        spell.said.add(wording)
        record.hushed, spell.hushed = spell.hushed, 0
        return True


class _Lines(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), printable(record.getMessage(), keep_lines=True)
        more: dict[str, object] = {}
        if hushed := getattr(record, "hushed", 0):
            more["repeats"] = hushed
        if record.exc_info and (error := record.exc_info[1]):
            # The frames and the type, without the message, which may quote a review.
            more["traceback"] = "".join(
                ["\n", *traceback.format_tb(error.__traceback__), type(error).__name__]
            )
        if self._as_json:
            line = {"time": time, "level": level, "loop": record.threadName, "message": message}
            return orjson.dumps(line | more).decode()
        return " ".join([time, f"{level:<7}", message, *(f"{key}={value}" for key, value in more.items())])


def start_logging(form: LogFormat, level: LogLevel) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(form == "json" or (form == "auto" and not sys.stderr.isatty())))
    handler.addFilter(RepeatFilter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in ("tonewire", "tonewire_worker"):
        logging.getLogger(name).setLevel(level.upper())
    # The clients report every retry, and below WARNING they print records and credentials.
    clients = logging.getLogger("kafka")
    clients.setLevel(logging.WARNING)
    clients.propagate = level == "debug"
    if not clients.handlers:
        clients.addHandler(logging.NullHandler())
