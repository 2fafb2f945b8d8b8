"""What the doctor finds, printed as it is found, and the cures, printed at the end."""

import json
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tonewire_worker.observe.terminal import printable


@dataclass
class Report:
    """Prints each finding at once, and keeps the cures for `conclude`."""

    write: Callable[[str], None]
    failures: int = 0
    warnings: int = 0
    commands: list[str] = field(default_factory=list)
    """For whoever runs the cluster."""
    command_notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """Those that would fit the events."""
    _has_begun: bool = False

    def heading(self, text: str) -> None:
        if self._has_begun:
            self.write("")
        self._has_begun = True
        self.write(printable(text))

    def _line(self, mark: str, text: str) -> None:
        self.write(f"  {mark:<6}{printable(text)}".rstrip())

    def ok(self, text: str) -> None:
        self._line("ok", text)

    def detail(self, text: str) -> None:
        self._line("", text)

    def warn(self, text: str) -> None:
        self.warnings += 1
        self._line("warn", text)

    def fail(self, text: str, *, fatal: bool = True) -> None:
        """Not `fatal` where the worker would run all the same, and do less."""
        if not fatal:
            return self.warn(text)
        self.failures += 1
        return self._line("FAIL", text)

    def conclude(self) -> None:
        if self.commands:
            self._block("Have whoever runs the cluster run these:", self.commands)
            for note in self.command_notes:
                self.write(printable(note))
        if self.settings:
            self._block("These options would fit the events:", [as_flags(self.settings)])
            self._block("Or, in the --config file:", as_toml(self.settings))
        counts = [
            counted(n, noun) for n, noun in ((self.failures, "problem"), (self.warnings, "warning")) if n
        ]
        summary = f"{' and '.join(counts)}. " if counts else ""
        self.heading(summary.rstrip() if self.failures else f"{summary}Ready for `tonewire run`.")

    def _block(self, title: str, lines: list[str]) -> None:
        self.heading(title)
        for line in lines:
            self.write(f"  {printable(line)}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_flags(settings: Mapping[str, Any]) -> str:
    """
    >>> as_flags({"debezium": True, "text_field": ("a", "b c"), "feedback_label_map": {"-": "negative"}})
    "--debezium --text-field 'a,b c' --feedback-label-map=-=negative"
    """
    words = []
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{'' if value else 'no-'}{flag}")
            continue
        items = (
            map("=".join, value.items())
            if isinstance(value, dict)
            else value
            if isinstance(value, tuple)
            else [value]
        )
        text = ",".join(map(str, items))
        words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return shlex.join(words)


def as_toml(settings: Mapping[str, Any]) -> list[str]:
    """
    >>> as_toml({"debezium": True, "text_field": ("a",), "feedback_label_map": {"up": "positive"}})
    ['debezium = true', 'text_field = ["a"]', 'feedback_label_map = { "up" = "positive" }']
    """

    def written(value: Any) -> str:
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{written(key)} = {written(item)}" for key, item in value.items()) + " }"
        return json.dumps(value, ensure_ascii=False)

    return [f"{name} = {written(value)}" for name, value in settings.items()]
