"""What a command's settings are made of."""

import difflib
import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import BaseSettings, SettingsConfigDict

import tonewire
from tonewire.labels import MIN_SCALE

ENV_PREFIX = "TONEWIRE_"


class Section(StrEnum):
    """The headings of `--help` and of the settings reference, in their order."""

    TOPICS = "Topics and delivery"
    FILES = "Files of reviews"
    REVIEWS = "A review's fields"
    MODEL = "Model and aspects"
    TRAINING = "Training"
    SAMPLES = "The sample stream"
    CLUSTER = "Cluster"
    FEEDBACK = "Feedback events"
    ACCURACY = "Rolling accuracy"
    WORKER = "The running worker"
    REGISTRY = "Schema registry"
    LOGIN = "Login"
    TLS = "TLS"
    OAUTH = "OAuth"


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

    section: ClassVar[Section | None] = None
    """The heading for this class's fields, unless a base class has given them one."""


@dataclass(frozen=True)
class Positional:
    """Marks a field as an argument with no flag: `files: Annotated[list[Path], Positional("FILE")]`."""

    metavar: str


@dataclass(frozen=True)
class Flag:
    """Gives a field's flag a name for its value, or a spelling that Python forbids a field (`--from`)."""

    metavar: str | None = None
    name: str | None = None
    alias: str | None = None
    """A second spelling that the flag also answers to."""


def suggestion(word: str, known: Collection[str], cutoff: float = 0.7) -> str:
    """
    >>> suggestion("--grup", ["--group", "--model"])
    ' Did you mean --group?'
    """
    close = difflib.get_close_matches(word, known, n=1, cutoff=cutoff)
    return f" Did you mean {close[0]}?" if close else ""


def split_commas(value: object) -> object:
    """A list may be given as a list, by repeating its flag, or with commas.

    >>> split_commas(["a, b", "c"])
    ['a', 'b', 'c']
    """
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        return value
    return [part.strip() for item in items for part in item.split(",") if part.strip()]


def _pairs(value: object) -> object:
    """
    >>> _pairs("0=negative, 1=positive")
    {'0': 'negative', '1': 'positive'}
    """
    items = split_commas(value)
    if not isinstance(items, list):
        return items
    pairs = [item.partition("=") for item in items]
    if not all(old.strip() and new.strip() for old, _, new in pairs):
        raise ValueError("give pairs, such as 0=negative,1=positive")
    return {old.strip(): new.strip() for old, _, new in pairs}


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


_IN_TOPIC_NAMES = "A-Za-z0-9._-"
_LONGEST_TOPIC_NAME = 249


def _topic_name(name: str) -> str:
    if not re.fullmatch(f"[{_IN_TOPIC_NAMES}]{{1,{_LONGEST_TOPIC_NAME}}}", name):
        raise ValueError("a topic's name is up to 249 letters, digits, dots, dashes and underscores")
    return name


def topic_name_from(words: str) -> str:
    """A name that Kafka accepts, and that differs wherever the words do.

    >>> topic_name_from("reviews.shop"), topic_name_from("reviews.my shop")[:16]
    ('reviews.shop', 'reviews.my-shop-')
    """
    name = re.sub(f"[^{_IN_TOPIC_NAMES}]", "-", words)
    if name == words and len(name) <= _LONGEST_TOPIC_NAME:
        return name
    return f"{name[: _LONGEST_TOPIC_NAME - 9]}-{hashlib.sha256(words.encode()).hexdigest()[:8]}"


Words = Annotated[tuple[str, ...], BeforeValidator(split_commas)]
Duration = Annotated[timedelta, BeforeValidator(parse_duration), Field(gt=timedelta(0)), Flag("DURATION")]
Pairs = Annotated[dict[str, str], BeforeValidator(_pairs)]
LabelMap = Annotated[Pairs, Flag("OLD=NEW")]
RatingScale = Annotated[float, Field(ge=MIN_SCALE, allow_inf_nan=False), Flag("TOP")]
TopicName = Annotated[str, AfterValidator(_topic_name), Flag("TOPIC")]


class ModelLabelSettings(CommandSettings):
    """For every command that loads a model."""

    section = Section.MODEL

    model_labels: LabelMap = Field(default_factory=dict)
    """Names for a transformer's classes, such as LABEL_0=negative,LABEL_1=positive."""

    def load_model(self, source: str) -> "tonewire.Model":
        # It imports Numba, which `--help` does without.
        from tonewire_worker.config.compile_notice import announce_compiling

        announce_compiling()
        return tonewire.load(source, self.model_labels)


class ModelSettings(ModelLabelSettings):
    """Which model a command labels with."""

    section = Section.MODEL

    model: Annotated[str, Flag("MODEL")] = "default"
    """`default` or `linear`, which are bundled; a model file; or a transformer: `hf:NAME` or its folder."""

    def load_model(self, source: str | None = None) -> "tonewire.Model":
        """The --model, or another, such as the shadow."""
        return super().load_model(source or self.model)


class AspectSettings(CommandSettings):
    """Which aspects get a verdict of their own."""

    section = Section.MODEL

    aspects: Annotated[str | None, Flag("FILE")] = None
    """Give a verdict on each aspect in this TOML file of word lists. `example` is the shipped list."""

    def read_aspects(self) -> "tonewire.Aspects | None":
        return tonewire.read_aspects(self.aspects) if self.aspects else None
