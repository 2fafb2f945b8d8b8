"""Reads the whole ledger once, joining no group and writing nothing."""

import time
from dataclasses import dataclass
from datetime import timedelta

from tonewire.errors import TonewireError
from tonewire_worker.accuracy.book import Book, kept
from tonewire_worker.accuracy.figures import Figures
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.config.options import format_duration
from tonewire_worker.delivery.ledger_topic import plan_ledger, require_ledger, short_retention
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import Client
from tonewire_worker.kafka.span import read_span


@dataclass(frozen=True)
class Snapshot:
    window: timedelta
    held: timedelta
    waiting: int
    figures: Figures
    notes: list[str]


def take_snapshot(settings: StreamSettings, admin: Admin, client: Client) -> Snapshot:
    plan = plan_ledger(settings)
    if admin.topic(plan.topic.name) is None:
        raise TonewireError(
            f"there is no ledger {plan.topic.name}. `tonewire run` creates it: give this command the same "
            "--input-topic and --group, or the same --ledger-topic."
        )
    partitions, now = require_ledger(admin, plan).partitions, time.time()
    starts = admin.offsets(partitions, max(0, int(now) - kept(settings)) * 1000)
    books = {partition.partition: Book(settings, now) for partition in partitions}
    for run in read_span(client, starts, admin.offsets(partitions, "end")):
        books[run[0].partition].add(run, now)
    figures = Figures()
    for book in books.values():
        book.pass_time(now)
        figures.merge(book.figures(now))

    held, notes = timedelta(seconds=min(book.held(now) for book in books.values())), []
    if held < settings.feedback_horizon:
        notes.append(
            f"The ledger is full, and reaches back only {format_duration(held)}. See --ledger-capacity."
        )
    if short_retention(admin, plan):
        notes.append(
            "The ledger's retention is shorter than this window, horizon and capacity need, so older "
            "reviews may be missing. Give this command the worker's settings."
        )
    if unreadable := sum(book.news.unreadable for book in books.values()):
        notes.append(
            f"Records skipped, because a newer release or another program wrote them: {unreadable:,}."
        )
    return Snapshot(
        settings.accuracy_window, held, sum(book.waiting for book in books.values()), figures, notes
    )
