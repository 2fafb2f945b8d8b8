"""Writes settings.md and schemas/ from the pydantic models. Run it as `python docs/generate.py`."""

import inspect
import json
import re
from collections import defaultdict
from pathlib import Path

from pydantic import TypeAdapter

from tonewire_worker.cli import SUMMARIES
from tonewire_worker.cli.flags import choices, default_text, is_secret, spelling
from tonewire_worker.cli.sources import command_module
from tonewire_worker.events.feedback import FeedbackEvent
from tonewire_worker.events.labelled import LabelledEvent
from tonewire_worker.events.review import ReviewEvent

DOCS = Path(__file__).parent
EVENTS = {"review": ReviewEvent, "feedback": FeedbackEvent, "labelled": LabelledEvent}
# By module and class. Any other is headed by its class's name, or its command's.
HEADINGS = {
    "tonewire_worker.config.deployment.StreamSettings": "Topics and delivery",
    "tonewire_worker.config.deployment.WorkerSettings": "The running worker",
    "tonewire_worker.config.events.ReviewSettings": "Review events",
    "tonewire_worker.config.events.FeedbackSettings": "Feedback events",
    "tonewire_worker.config.events.RegistrySettings": "Schema registry",
    "tonewire_worker.config.accuracy.LedgerSettings": "Rolling accuracy",
    "tonewire_worker.cli.file_options.TextFileSettings": "Files of reviews",
    "tonewire_worker.cli.file_options.FileSettings": "Labels and ratings in files",
    "tonewire_worker.dev.demo.options._Stream": "The sample stream",
    "tonewire_worker.config.aspect_options.AspectSettings": "Aspects",
}
INTRODUCTION = """\
# Settings

<!-- Written by `python docs/generate.py` from the settings' own definitions. Change those, not this page. -->

Each setting is a flag, a variable and a key in a TOML file, which rank in that order:

| | |
|---|---|
| flag | `--input-topic reviews` |
| variable | `TONEWIRE_INPUT_TOPIC=reviews` |
| file, named by `--config` or `TONEWIRE_CONFIG` | `input_topic = "reviews"` |

One file or environment can serve every command. A list is written with commas, or by repeating its flag.
`--no-` turns a switch off. A secret has no flag, and is listed by its variable. A misspelt name is refused.
"""


def _heading(owner: type) -> str:
    if owner.__module__.startswith("tonewire_worker.cli."):
        return f"`tonewire {owner.__module__.rpartition('.')[2]}`"
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", owner.__name__.removesuffix("Settings")).capitalize()
    return HEADINGS.get(f"{owner.__module__}.{owner.__name__}", words)


def _row(name: str, field) -> str:
    spelt, default = spelling(name, field), default_text(field)
    meaning = " ".join((field.description or "").split())
    # Markdown would take <topic> for a tag.
    meaning = re.sub(r"`[^`]*`|<", lambda match: "&lt;" if match[0] == "<" else match[0], meaning)
    if (options := choices(field)) and not all(f"{option}," in meaning for option in options):
        meaning += f" One of {', '.join(f'`{option}`' for option in options)}."
    key = "" if is_secret(field) or spelt == "--" + name.replace("_", "-") else f" (key `{name}`)"
    shown = (
        "required" if field.is_required() else "on" if field.default is True else default and f"`{default}`"
    )
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{spelt}`{key}", shown, meaning)) + " |"


def settings_page() -> str:
    rows, commands = defaultdict(dict), defaultdict(dict)
    for command in SUMMARIES:
        settings = command_module(command).Settings
        for name, field in settings.model_fields.items():
            owner = next(base for base in settings.__mro__ if name in inspect.get_annotations(base))
            rows[_heading(owner)][name] = _row(name, field)
            commands[_heading(owner)][f"`{command}`"] = None
    sections = [INTRODUCTION]
    for heading, table in rows.items():
        used = "" if heading.startswith("`") else f"For {', '.join(commands[heading])}.\n\n"
        lines = ["| setting | default | meaning |", "|---|---|---|", *table.values()]
        sections.append(f"## {heading}\n\n{used}" + "\n".join(lines) + "\n")
    return "\n".join(sections)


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
