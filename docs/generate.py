"""Writes settings.md and schemas/ from the pydantic models. Run it as `python docs/generate.py`."""

import json
import re
from collections import defaultdict
from pathlib import Path

from pydantic import TypeAdapter

from tonewire_worker.cli import SUMMARIES
from tonewire_worker.cli.settings import (
    choices,
    command_module,
    default_text,
    is_secret,
    section_of,
    spelling,
)
from tonewire_worker.config.options import Flag, Section
from tonewire_worker.events.feedback import FeedbackEvent
from tonewire_worker.events.fields import ReviewEvent
from tonewire_worker.events.labelled import LabelledEvent

DOCS = Path(__file__).parent
EVENTS = {"review": ReviewEvent, "feedback": FeedbackEvent, "labelled": LabelledEvent}
INTRODUCTION = """\
# Settings

<!-- Written by `python docs/generate.py` from the settings' own definitions. Change those, not this page. -->

Each setting is a flag, a variable and a key in a TOML file, which rank in that order:

| | |
|---|---|
| flag | `--input-topic reviews` |
| variable | `TONEWIRE_INPUT_TOPIC=reviews` |
| file, named by `--config` or `TONEWIRE_CONFIG` | `input_topic = "reviews"` |

One file or environment can serve every command, and a key means the same in each command that has it.
A list is written with commas, or by repeating its flag.
`--no-` turns a switch off. A secret has no flag, and is listed by its variable. A misspelt name is refused.
"""


def _row(name: str, field) -> str:
    spelt, default = spelling(name, field), default_text(field)
    meaning = " ".join((field.description or "").split())
    # Markdown would take <topic> for a tag.
    meaning = re.sub(r"`[^`]*`|<", lambda match: "&lt;" if match[0] == "<" else match[0], meaning)
    if (options := choices(field)) and not all(f"{option}," in meaning for option in options):
        meaning += f" One of {', '.join(f'`{option}`' for option in options)}."
    aliases = [marker.alias for marker in field.metadata if isinstance(marker, Flag) and marker.alias]
    meaning += "".join(f" Also spelt `--{alias}`." for alias in aliases)
    key = "" if is_secret(field) or spelt == "--" + name.replace("_", "-") else f" (key `{name}`)"
    shown = (
        "required" if field.is_required() else "on" if field.default is True else default and f"`{default}`"
    )
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{spelt}`{key}", shown, meaning)) + " |"


def settings_page() -> str:
    # Each heading's rows, and for each row the commands that have it. The commands' own settings come last.
    tables = {section.value: defaultdict(list) for section in Section}
    for command in SUMMARIES:
        settings = command_module(command).Settings
        for name, field in settings.model_fields.items():
            heading = section_of(settings, name) or f"`tonewire {command}`"
            tables.setdefault(heading, defaultdict(list))[_row(name, field)].append(f"`{command}`")
    parts = [INTRODUCTION]
    for heading, table in tables.items():
        rows_by_commands = defaultdict(list)
        for row, commands in table.items():
            rows_by_commands[", ".join(commands)].append(row)
        parts += [f"## {heading}\n"] if table else []
        for commands, rows in rows_by_commands.items():
            parts += [] if heading.startswith("`") else [f"For {commands}:\n"]
            parts.append("\n".join(["| setting | default | meaning |", "|---|---|---|", *rows, ""]))
    return "\n".join(parts)


def pages() -> dict[Path, str]:
    written = {DOCS / "settings.md": settings_page()}
    for name, model in EVENTS.items():
        schema = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            **TypeAdapter(model).json_schema(),
        }
        written[DOCS / "schemas" / f"{name}.json"] = json.dumps(schema, indent=2) + "\n"
    return written


if __name__ == "__main__":
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
