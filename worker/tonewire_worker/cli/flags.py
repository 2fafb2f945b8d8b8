"""Builds a command's argument parser from its settings class."""

import argparse
from collections.abc import Iterator
from datetime import timedelta
from enum import Enum
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import SecretStr
from pydantic.fields import FieldInfo

from tonewire_worker.config.options import ENV_PREFIX, CommandSettings, Flag, Positional, format_duration

Marker = TypeVar("Marker")


def _parts(annotation: Any) -> Iterator[Any]:
    """The annotation and everything nested in it."""
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _marker(field: FieldInfo, kind: type[Marker]) -> Marker | None:
    found = (part for part in (*field.metadata[::-1], *_parts(field.annotation)) if isinstance(part, kind))
    return next(found, None)


def _is_many(field: FieldInfo) -> bool:
    return any(get_origin(part) in (list, tuple, dict) for part in _parts(field.annotation))


def is_secret(field: FieldInfo) -> bool:
    return SecretStr in (field.annotation, *get_args(field.annotation)) and not _is_many(field)


def choices(field: FieldInfo) -> list[str]:
    for part in _parts(field.annotation):
        if get_origin(part) is Literal:
            return [str(value) for value in get_args(part)]
        if isinstance(part, type) and issubclass(part, Enum):
            return [str(member.value) for member in part]
    return []


def spelling(name: str, field: FieldInfo) -> str:
    """How the user names this setting on a command line."""
    if positional := _marker(field, Positional):
        return positional.metavar
    if is_secret(field):
        return ENV_PREFIX + name.upper()
    flag = _marker(field, Flag)
    return "--" + (flag.name if flag and flag.name else name.replace("_", "-"))


def default_text(field: FieldInfo) -> str:
    """The default as the user would type it, or nothing where there is none to speak of."""
    default = field.default
    if field.is_required() or field.default_factory or default is None or default is False:
        return ""
    if isinstance(default, timedelta):
        return format_duration(default)
    if isinstance(default, tuple | list | dict):
        return ",".join(map(str, default))
    return str(default.value if isinstance(default, Enum) else default)


def _add(parser: argparse.ArgumentParser, name: str, field: FieldInfo) -> None:
    default = default_text(field)
    text = ((field.description or "") + (f" Default: {default}." if default else "")).replace("%", "%%")
    spelt = spelling(name, field)
    if _marker(field, Positional):
        parser.add_argument(name, metavar=spelt, nargs="*" if _is_many(field) else "?", help=text)
    elif bool in _parts(field.annotation):
        parser.add_argument(spelt, dest=name, action=argparse.BooleanOptionalAction, help=text)
    else:
        flag = _marker(field, Flag)
        metavar = "|".join(choices(field)) or (flag and flag.metavar) or name.rsplit("_", 1)[-1].upper()
        action = "append" if _is_many(field) else "store"
        parser.add_argument(spelt, dest=name, action=action, metavar=metavar, help=text)


def build_parser(command: str, summary: str, settings: type[CommandSettings]) -> argparse.ArgumentParser:
    fields = settings.model_fields
    positionals = [spelling(name, field) for name, field in fields.items() if _marker(field, Positional)]
    secrets = [spelling(name, field) for name, field in fields.items() if is_secret(field)]
    parser = argparse.ArgumentParser(
        prog=f"tonewire {command}",
        usage=" ".join(["%(prog)s", *positionals, "[options]"]),
        description=summary,
        epilog=f"Every option is also a {ENV_PREFIX}* variable, and a key in the --config file."
        + (f" Secrets have no flag: {', '.join(secrets)}." if secrets else ""),
        allow_abbrev=False,
    )
    parser.add_argument("--config", metavar="FILE", help="A TOML file of settings.")
    for name, field in fields.items():
        if not is_secret(field):
            _add(parser, name, field)
    return parser
