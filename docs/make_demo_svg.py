"""Runs the demo, and saves its last screen as docs/demo.svg: python docs/make_demo_svg.py"""

import io
import re
import time
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI

from tonewire_worker.config.options import ModelSettings
from tonewire_worker.desk.digest.display import headlines
from tonewire_worker.dev.demo import SampleSettings
from tonewire_worker.dev.demo.session import start_session
from tonewire_worker.dev.demo.views import screen_for

console = Console(file=io.StringIO(), width=124, height=30, record=True, color_system="truecolor")
with start_session(SampleSettings(duration="40s"), ModelSettings(), "auto", headlines) as session:
    screen = screen_for(session)
    for arrivals in session.steps():
        screen.add(arrivals, time.monotonic())
    screen.catch_up()
    console.print(screen)

svg = console.export_svg(title="make demo", theme=MONOKAI, unique_id="demo")
# rich links its font from the web. The reader's own monospace font serves as well.
svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
svg = svg.replace("Fira Code, monospace", "DejaVu Sans Mono, Menlo, Consolas, monospace")
lines = [line.rstrip() for line in svg.splitlines() if line.strip()]
Path(__file__).with_name("demo.svg").write_text("\n".join(lines) + "\n", encoding="utf-8")
