"""The demo, live or as plain lines. Reviews reach rich only as `Text`, which it never reads as markup."""

import re
import time
from collections import deque
from collections.abc import Iterable

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from tonewire.evaluation.confusion import ABSTAINED, percent
from tonewire_worker.dev.demo.session import OUTPUT, Session
from tonewire_worker.dev.demo.tally import Arrival, Tally
from tonewire_worker.observe.terminal import printable

_COLOURS = {"negative": "red", "neutral": "yellow", "positive": "green", ABSTAINED: "bright_black"}
_ROW_SECONDS = 0.5
_MAX_ROWS = 100
_STATUS_SECONDS = 5


def _colour(label: str) -> str:
    return _COLOURS.get(label, "cyan")


def _panel(content: RenderableType, title: str, height: int | None = None) -> Panel:
    heading = Text(title, style="not dim bold")
    return Panel(
        content, title=heading, title_align="left", border_style="dim", box=box.ROUNDED, height=height
    )


def _row(review: Arrival) -> tuple[Text, Text, Text, Text]:
    text = Text(review.text)
    why = [Text("mixed", style="italic")] if review.mixed else []
    for phrase, weight in review.evidence:
        colour = _colour("positive" if weight > 0 else "negative")
        why.append(Text.assemble((phrase, colour), (f" {weight:+.1f}", "dim")))
        if found := re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", review.text):
            text.stylize(colour, *found.span())
    verdict = Text(review.verdict, style=f"bold {_colour(review.verdict)}")
    return (
        verdict,
        Text(review.confidence_text),
        text,
        Text("  ").join(why) or Text(review.reason, style="dim"),
    )


class Screen:
    """The live view. The figures count every event. The list moves at reading pace, and may skip some."""

    def __init__(self, tally: Tally, note: str, addresses: str, desk: str = "") -> None:
        self._tally, self._note, self._addresses = tally, printable(note), addresses
        self._desk = desk
        self._rows: deque[Arrival] = deque(maxlen=_MAX_ROWS)
        self._queued: deque[Arrival] = deque(maxlen=_MAX_ROWS)
        self._rows_that_fit = _MAX_ROWS
        self._scrolled_at = 0.0

    def add(self, arrivals: Iterable[Arrival], now: float) -> None:
        self._queued.extend(arrivals)
        if len(self._rows) < self._rows_that_fit:
            self.catch_up()
        elif self._queued and now - self._scrolled_at >= _ROW_SECONDS:
            self._rows.appendleft(self._queued.pop())
            self._scrolled_at = now

    def catch_up(self) -> None:
        self._rows.extendleft(self._queued)
        self._queued.clear()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        header = Text.assemble(("tonewire demo", "bold"), (f"  {self._addresses}", "dim"))
        header.truncate(options.max_width, overflow="ellipsis")
        lines = [Text(f"Read, search and correct them at the desk: {self._desk}")] if self._desk else []
        if self._tally.past:
            lines.insert(
                0, Text(self._tally.rising_line(), style="bold red" if self._tally.rising else "dim")
            )
        footer = Group(self._figures(options.max_width), *lines, Text(self._note, style="italic"))
        footer_height = len(console.render_lines(footer, options.reset_height()))
        # One line is left for the shell's prompt, under the last frame.
        self._rows_that_fit = max(1, console.height - footer_height - 5)
        yield Group(header, _panel(self._reviews(), f"Arriving on {OUTPUT}", self._rows_that_fit + 3), footer)

    def _reviews(self) -> Table:
        table = Table(box=None, expand=True, pad_edge=False, header_style="dim")
        table.add_column("label", no_wrap=True, width=max(8, *(len(name) for name, *_ in self._tally.mix())))
        table.add_column("sure", justify="right", width=4)
        table.add_column("review", no_wrap=True, ratio=3)
        table.add_column("evidence", no_wrap=True, ratio=2)
        for review in list(self._rows)[: self._rows_that_fit]:
            table.add_row(*_row(review))
        return table

    def _figures(self, width: int) -> Table:
        tally = self._tally
        mix = Table.grid(padding=(0, 1), expand=True)
        mix.add_column(no_wrap=True)
        mix.add_column(ratio=1)
        mix.add_column(justify="right", width=6)
        for name, _, share in tally.mix():
            bar = ProgressBar(1, share or 0, complete_style=_colour(name), finished_style=_colour(name))
            mix.add_row(Text(name, style=_colour(name)), bar, Text(percent(share)))
        matrix = tally.matrix_lines()
        accuracy = Group(Text(tally.accuracy(), style="bold"), Text("\n".join(matrix), no_wrap=True))
        progress = Text(tally.progress(), style="bold", no_wrap=True, overflow="ellipsis")
        figures = Table.grid(expand=True)
        figures.add_column(ratio=1)
        figures.add_column(width=min(max(len(matrix[0]) + 4, width // 2), width * 3 // 4))
        height = max(len(tally.mix()), len(matrix)) + 3
        figures.add_row(
            _panel(Group(progress, mix), "Throughput and mix", height),
            _panel(accuracy, "Rolling accuracy", height),
        )
        return figures


def screen_for(session: Session) -> Screen:
    addresses = f"Ctrl-C stops  ·  Kafka {session.broker.bootstrap_servers}  ·  {session.worker.url}metrics"
    return Screen(session.tally, session.note, addresses, session.desk.url if session.desk else "")


def show_live(session: Session, console: Console) -> None:
    screen = screen_for(session)
    drawn_at = 0.0
    try:
        with Live(screen, console=console, screen=True, auto_refresh=False) as live:
            for arrivals in session.steps():
                now = time.monotonic()
                screen.add(arrivals, now)
                if now - drawn_at >= _ROW_SECONDS / 2:
                    drawn_at = now
                    live.refresh()
    finally:
        # The live view is on the terminal's other screen, and goes with it.
        screen.catch_up()
        console.print(screen)


def review_line(review: Arrival) -> str:
    why = ", ".join(f"{text} {weight:+.1f}" for text, weight in review.evidence) or review.reason
    return (
        f"{review.verdict:<8} {review.confidence_text:>4}  {review.text}  [{'mixed: ' * review.mixed}{why}]"
    )


def status_line(tally: Tally) -> str:
    mix = ", ".join(f"{name} {percent(share)}" for name, _, share in tally.mix())
    return f"-- {tally.progress()}; {mix}; rolling accuracy: {tally.accuracy()}"


def show_lines(session: Session) -> None:
    """For a pipe, a file or a CI log."""
    tally, note = session.tally, f"-- {printable(session.note)}"
    print(note)
    status_at = time.monotonic()
    try:
        for arrivals in session.steps():
            lines = list(map(review_line, arrivals))
            if time.monotonic() - status_at >= _STATUS_SECONDS:
                status_at = time.monotonic()
                lines.append(status_line(tally))
                lines += [f"-- {tally.rising_line()}"] * bool(tally.rising)
            if lines:
                print(*lines, sep="\n", flush=True)
    finally:
        if tally.rising:
            print(f"-- {tally.rising_line()}")
        print(status_line(tally), *(tally.matrix_lines() if tally.matrix.total else ()), note, sep="\n")
