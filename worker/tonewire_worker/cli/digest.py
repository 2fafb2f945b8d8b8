"""`tonewire digest`: the complaints that are new or rising, where, and since when."""

import gc
import re
import sys
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Self

import msgspec
from pydantic import model_validator

from tonewire.errors import TonewireError
from tonewire.files import display_name, read_json_values, read_time
from tonewire_worker.config.deployment import Moment, StreamSettings
from tonewire_worker.config.files import TextFileSettings
from tonewire_worker.config.options import Duration, Flag, Positional
from tonewire_worker.observe.terminal import printable

_AS_LABEL_WRITES = re.compile(rb'"timestamp":\d{11,14}\},"review":')


class Settings(TextFileSettings, StreamSettings):
    """The settings of `tonewire digest`."""

    digest_file: Annotated[str | None, Positional("FILE")] = None
    """The JSON Lines that `tonewire label` wrote, or `-` for standard input. Default: the labelled topic."""

    digest_since: Annotated[Duration, Flag("DURATION", name="since")] = timedelta(days=1)
    """How long the recent period is."""

    digest_against: Annotated[Duration, Flag("DURATION", name="against")] = timedelta(days=7)
    """How long the period before it is, which it is compared with."""

    digest_until: Annotated[Moment | None, Flag("WHEN", name="until")] = None
    """When the recent period ends, in UTC unless stated. Default: now, or at a file's newest review."""

    digest_json: Annotated[bool, Flag(name="json")] = False
    """Print JSON."""

    digest_markdown: Annotated[bool, Flag(name="markdown")] = False
    """Print Markdown."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.digest_json and self.digest_markdown:
            raise ValueError("give --json or --markdown, not both.")
        periods = self.digest_since, self.digest_against
        if min(periods) < timedelta(seconds=1) or max(periods) > timedelta(days=9_000):
            raise ValueError("--since and --against must each be from 1s to 9000d.")
        return self


def main(settings: Settings) -> int:
    from tonewire_worker.config.compile_notice import announce_compiling
    from tonewire_worker.desk.digest import display
    from tonewire_worker.desk.digest.periods import Collector
    from tonewire_worker.desk.digest.sources import EventReader
    from tonewire_worker.kafka import make_client
    from tonewire_worker.kafka.admin import Admin
    from tonewire_worker.kafka.span import milliseconds, read_between

    announce_compiling()
    file, since, against = settings.digest_file, settings.digest_since, settings.digest_against
    until = settings.digest_until or (None if file else datetime.now(UTC))
    end = milliseconds(until) if until else None
    collector = Collector(since.total_seconds(), against.total_seconds(), end)
    reader = EventReader(settings, collector)
    # Otherwise the garbage collector walks the imported modules again and again: a third of the reading time.
    gc.freeze()
    if file:
        lines = map(_in_milliseconds, read_json_values(file, settings.encoding))
        digest = reader.read_lines(lines, settings.columns())
    else:
        with Admin(settings) as admin:
            # To the topic's end: a review may be labelled, edited or deleted long after `until`.
            start = until - since - against if until else None
            digest = reader.read_topic(read_between(make_client(settings), admin, settings.output, start))
    for note in _notes(reader.counts, display_name(file) if file else settings.output, bool(file)):
        print(printable(note), file=sys.stderr)
    if settings.digest_json:
        print(display.as_json(digest))
    else:
        print(display.as_markdown(digest) if settings.digest_markdown else display.as_text(digest))
    return 0


def _in_milliseconds(line: bytes) -> bytes:
    """Another program may have written the event's time in seconds, or as a date."""
    if not _AS_LABEL_WRITES.search(line):
        with suppress(ValueError, RecursionError, TypeError, KeyError):
            event = msgspec.json.decode(line)
            event["source"]["timestamp"] = read_time(event["source"]["timestamp"])
            return msgspec.json.encode(event)
    return line


def _notes(counts: Counter[str], source: str, is_file: bool) -> list[str]:
    """What was left out. If that is everything it is an error, which must not pass for a quiet day."""
    events = counts["events"]
    if is_file and not events:
        raise TonewireError(
            f"{source}: it has no labelled review. Make some with `tonewire label FILE > labelled.jsonl`."
        )
    no_time = "no time. Label the reviews again with --time-column NAME."
    flag = "--text-column" if is_file else "--text-field"
    no_text = f"no text. Give the {flag} that they were labelled with, and keep it in --output-fields."
    notes = []
    for count, lack in ((counts["no_time"], no_time), (counts["no_text"], no_text)):
        if count and count == events - (counts["no_time"] if lack is no_text else 0):
            raise TonewireError(f"{source}: its reviews have {lack}")
        if count:
            notes.append(f"{source}: {count:,} of {events:,} reviews have {lack}")
    if counts["other"]:
        notes.append(f"{source}: left out {counts['other']:,} records that are no labelled reviews.")
    return notes
