"""What a command's settings are made of."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

ENV_PREFIX = "TONEWIRE_"


class CommandSettings(BaseSettings):
    """Each field is a flag, a `TONEWIRE_*` variable and a key in the TOML file; its docstring is its help.

    A `SecretStr` field has no flag, because any user of the machine can read a command line.
    """

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        enable_decoding=False,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
        frozen=True,
    )


@dataclass(frozen=True)
class Positional:
    """Marks a field as an argument with no flag: `files: Annotated[list[Path], Positional("FILE")]`."""

    metavar: str


@dataclass(frozen=True)
class Flag:
    """Gives a field's flag a name for its value, or a spelling that Python forbids a field (`--from`)."""

    metavar: str | None = None
    name: str | None = None


def split_commas(value: object) -> object:
    """A list may be given as a list, by repeating its flag, or with commas.

    >>> split_commas(["a, b", "c"])
    ['a', 'b', 'c']
    """
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        return value
    return [part.strip() for item in items for part in item.split(",") if part.strip()]


_SECONDS = {"d": 86400.0, "h": 3600.0, "m": 60.0, "s": 1.0, "ms": 0.001}


def parse_duration(value: object) -> object:
    """
    >>> parse_duration("90m")
    datetime.timedelta(seconds=5400)
    """
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h|d)?", value.strip().lower())
    if not match:
        raise ValueError("give a number of seconds, or a number with a unit, such as 90s, 30m, 24h or 7d")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2] or "s"])


def format_duration(duration: timedelta) -> str:
    """
    >>> format_duration(timedelta(days=7)), format_duration(timedelta(seconds=90))
    ('7d', '90s')
    """
    seconds = duration.total_seconds()
    unit = next((unit for unit, size in _SECONDS.items() if seconds % size == 0), "ms")
    return f"{seconds / _SECONDS[unit]:.0f}{unit}"


Words = Annotated[tuple[str, ...], BeforeValidator(split_commas)]
Duration = Annotated[timedelta, BeforeValidator(parse_duration), Field(gt=timedelta(0)), Flag("DURATION")]


class ModelSettings(CommandSettings):
    model: Annotated[str, Flag("FILE")] = "default"
    """A model file, or `default` for the bundled model."""
