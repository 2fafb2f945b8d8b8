"""The demo in a terminal. Reviews reach rich only as `Text`, which it never reads as markup."""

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
from tonewire_worker.dev.demo.tally import Labelled, Tally
from tonewire_worker.observe.terminal import printable

_COLOURS = {"negative": "red", "neutral": "yellow", "positive": "green", ABSTAINED: "bright_black"}
_ROW_SECONDS = 0.5
_MAX_ROWS = 100


def _colour(label: str) -> str:
    return _COLOURS.get(label, "cyan")


def _panel(content: RenderableType, title: str, height: int | None = None) -> Panel:
    heading = Text(title, style="not dim bold")
    return Panel(
        content, title=heading, title_align="left", border_style="dim", box=box.ROUNDED, height=height
    )


def _row(review: Labelled) -> tuple[Text, Text, Text, Text]:
    text = Text(review.text)
    why = [Text("mixed", style="italic")] if review.mixed else []
    for phrase, weight in review.evidence:
        colour = _colour("positive" if weight > 0 else "negative")
        why.append(Text.assemble((phrase, colour), (f" {weight:+.1f}", "dim")))
        if found := re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", review.text):
            text.stylize(colour, *found.span())
    verdict = Text(review.verdict, style=f"bold {_colour(review.verdict)}")
    return verdict, Text(review.sureness), text, Text("  ").join(why) or Text(review.reason, style="dim")


class Screen:
    """The figures count every event. The list moves at reading pace, so it skips some of a fast stream."""

    def __init__(self, tally: Tally, note: str, addresses: str) -> None:
        self._tally, self._note, self._addresses = tally, printable(note), addresses
        self._rows: deque[Labelled] = deque(maxlen=_MAX_ROWS)
        self._queued: deque[Labelled] = deque(maxlen=_MAX_ROWS)
        self._fits = _MAX_ROWS
        self._scrolled_at = 0.0

    def add(self, arrivals: Iterable[Labelled], now: float) -> None:
        self._queued.extend(arrivals)
        if len(self._rows) < self._fits:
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
        footer = Group(self._figures(options.max_width), Text(self._note, style="italic"))
        footer_height = len(console.render_lines(footer, options.reset_height()))
        # One line is left for the shell's prompt, under the last frame.
        self._fits = max(1, console.height - footer_height - 5)
        yield Group(header, _panel(self._reviews(), f"Arriving on {OUTPUT}", self._fits + 3), footer)

    def _reviews(self) -> Table:
        table = Table(box=None, expand=True, pad_edge=False, header_style="dim")
        table.add_column("label", no_wrap=True, width=max(8, *(len(name) for name, *_ in self._tally.mix())))
        table.add_column("sure", justify="right", width=4)
        table.add_column("review", no_wrap=True, ratio=3)
        table.add_column("evidence", no_wrap=True, ratio=2)
        for review in list(self._rows)[: self._fits]:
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
    addresses = f"Ctrl-C stops  ·  Kafka {session.broker.bootstrap_servers}  ·  {session.worker.metrics_url}"
    return Screen(session.tally, session.note, addresses)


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
