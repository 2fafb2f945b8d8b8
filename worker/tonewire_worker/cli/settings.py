"""Reads a command's settings, and writes its help. Flags outrank variables, which outrank the TOML file."""

import argparse
import importlib
import os
import tomllib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from enum import Enum
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import SecretStr, ValidationError
from pydantic.fields import FieldInfo
from pydantic_settings import CliSettingsSource, EnvSettingsSource

from tonewire.errors import TonewireError
from tonewire_worker.cli import SUMMARIES
from tonewire_worker.config.options import (
    ENV_PREFIX,
    CommandSettings,
    Flag,
    Positional,
    Section,
    format_duration,
    suggestion,
)

Marker = TypeVar("Marker")


def command_module(command: str) -> ModuleType:
    return importlib.import_module(f"tonewire_worker.cli.{command}")


def flag_for(command: str, name: str) -> str:
    """How a user of the command gives the setting `name`."""
    field = command_module(command).Settings.model_fields.get(name)
    return spelling(name, field) if field else "--" + name.replace("_", "-")


def read_settings(command: str, arguments: Sequence[str]) -> CommandSettings:
    """The command's settings, from these arguments, the environment and the --config file."""
    settings: type[CommandSettings] = command_module(command).Settings
    # The parser's values are taken as they are. CliSettingsSource would go on to join repeated values with
    # commas, which a file's or a column's name may hold, and to read the word `null` as no value.
    parsed, unknown = _parser(command, settings).parse_known_intermixed_args(arguments)
    if unknown:
        raise TonewireError(_unknown_argument(command, settings, unknown))
    flags = {name: value for name, value in vars(parsed).items() if value not in (None, [])}
    config = flags.pop("config", None) or os.environ.get(ENV_PREFIX + "CONFIG")
    _refuse_misspelt_variables(settings)
    values = (_read_file(Path(config), settings) if config else {}) | EnvSettingsSource(settings)() | flags
    try:
        return settings(**values)
    except ValidationError as error:
        raise TonewireError(_describe(error, settings)) from None


def _parser(command: str, settings: type[CommandSettings]) -> argparse.ArgumentParser:
    fields = settings.model_fields
    positionals = [spelling(name, field) for name, field in fields.items() if _marker(field, Positional)]
    secrets = [spelling(name, field) for name, field in fields.items() if is_secret(field)]
    parser = argparse.ArgumentParser(
        prog=f"tonewire {command}",
        usage=" ".join(["%(prog)s", *positionals, "[options]"]),
        description=SUMMARIES[command],
        epilog=f"Every option is also a {ENV_PREFIX}* variable, and a key in the --config file."
        + (f" Secrets have no flag: {', '.join(secrets)}." if secrets else ""),
        allow_abbrev=False,
    )
    parser.add_argument("--config", metavar="FILE", help="A TOML file of settings.")
    groups = {None: parser} | {section: parser.add_argument_group(section) for section in Section}

    def add(_: object, *__: str, dest: str, action: Any = "store", **___: object) -> None:
        """pydantic-settings says which kind of flag a field takes. This names it and gives it its help."""
        field, group = fields[dest], groups[section_of(settings, dest)]
        spelt, default = spelling(dest, field), default_text(field)
        text = ((field.description or "") + (f" Default: {default}." if default else "")).replace("%", "%%")
        if _marker(field, Positional):
            parser.add_argument(dest, metavar=spelt, nargs="*" if action == "append" else "?", help=text)
        elif action is argparse.BooleanOptionalAction:
            group.add_argument(spelt, dest=dest, action=action, help=text)
        elif not is_secret(field):
            flag = _marker(field, Flag)
            metavar = "|".join(choices(field)) or (flag and flag.metavar) or dest.rsplit("_", 1)[-1].upper()
            names = [spelt, f"--{flag.alias}"] if flag and flag.alias else [spelt]
            group.add_argument(*names, dest=dest, action=action, metavar=metavar, help=text)

    CliSettingsSource(
        settings,
        root_parser=parser,
        add_argument_method=add,
        cli_implicit_flags=True,
        cli_hide_none_type=True,
    )
    return parser


def section_of(settings: type[CommandSettings], name: str) -> Section | None:
    """The heading of the most basic class that has both a heading and this field."""
    bases = (base for base in reversed(settings.__mro__) if issubclass(base, CommandSettings))
    return next(
        (base.section for base in bases if vars(base).get("section") and name in base.model_fields), None
    )


def _parts(annotation: Any) -> Iterator[Any]:
    """The annotation and everything nested in it."""
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _marker(field: FieldInfo, kind: type[Marker]) -> Marker | None:
    found = (part for part in (*field.metadata[::-1], *_parts(field.annotation)) if isinstance(part, kind))
    return next(found, None)


def is_secret(field: FieldInfo) -> bool:
    """A secret has no flag. --client-option has one, though its values are kept out of messages too."""
    return SecretStr in _parts(field.annotation) and get_origin(field.annotation) is not dict


def choices(field: FieldInfo) -> list[str]:
    """The words that the setting takes, if it takes only a few."""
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


def _unknown_argument(command: str, settings: type[CommandSettings], unknown: list[str]) -> str:
    # Only the flag's name is repeated: its value may be a secret.
    flag = next((word.partition("=")[0] for word in unknown if word.startswith("-")), None)
    if flag is None:
        return f"too many arguments. Quote a value that has spaces, or see `tonewire {command} --help`."
    spellings = [spelling(name, field) for name, field in settings.model_fields.items()]
    variable = ENV_PREFIX + flag.lstrip("-").replace("-", "_").upper()
    if variable in spellings:
        return f"{flag} would show the secret to every user of this machine. Set {variable}."
    return f"there is no option {flag}.{suggestion(flag, spellings)}"


def _every_setting() -> set[str]:
    """One file, or one environment, may serve several commands."""
    return {name for command in SUMMARIES for name in command_module(command).Settings.model_fields}


def _refuse_misspelt_variables(settings: type[CommandSettings]) -> None:
    """Only near misses are refused: Kubernetes adds `TONEWIRE_*` variables for a service of that name."""
    own = [ENV_PREFIX + name.upper() for name in (*settings.model_fields, "config")]
    for variable in os.environ:
        if variable.startswith(ENV_PREFIX) and variable not in own:
            hint = suggestion(variable, own, cutoff=0.9)
            if hint and variable.removeprefix(ENV_PREFIX).lower() not in _every_setting():
                raise TonewireError(f"there is no setting {variable}.{hint}")


def _read_file(path: Path, settings: type[CommandSettings]) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise TonewireError(f"cannot read {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TonewireError(f"{path} is not valid TOML: {error}.") from None
    values = {key.replace("-", "_").lower(): value for key, value in table.items()}
    for key in values:
        if key not in settings.model_fields and key not in _every_setting():
            raise TonewireError(f"{path}: there is no setting {key}.{suggestion(key, _every_setting())}")
    return {key: value for key, value in values.items() if key in settings.model_fields}


def _describe(error: ValidationError, settings: type[CommandSettings]) -> str:
    lines = []
    for problem in error.errors():
        name = str(problem["loc"][0]) if problem["loc"] else ""
        field = settings.model_fields.get(name)
        message = problem["msg"].removeprefix("Value error, ")
        if field is None:
            lines.append(message)
        elif problem["type"] == "missing":
            lines.append(f"{spelling(name, field)} is required. {field.description or ''}".strip())
        elif problem["type"] == "string_pattern_mismatch":
            lines.append(f"{spelling(name, field)} cannot take that value. {field.description}")
        else:
            lines.append(f"{spelling(name, field)}: {message}")
    return "\n".join(dict.fromkeys(lines))
