"""Reads a command's settings: flags outrank variables, which outrank the TOML file."""

import importlib
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationError
from pydantic_settings import EnvSettingsSource

from tonewire.errors import TonewireError
from tonewire_worker.cli import SUMMARIES
from tonewire_worker.cli.flags import build_parser, spelling
from tonewire_worker.config.options import ENV_PREFIX, CommandSettings, suggestion


def command_module(command: str) -> ModuleType:
    return importlib.import_module(f"tonewire_worker.cli.{command}")


def flag_for(command: str, name: str) -> str:
    """How a user of the command gives the setting `name`."""
    field = command_module(command).Settings.model_fields.get(name)
    return spelling(name, field) if field else "--" + name.replace("_", "-")


def read_settings(command: str, arguments: Sequence[str]) -> CommandSettings:
    settings: type[CommandSettings] = command_module(command).Settings
    parser = build_parser(command, SUMMARIES[command], settings)
    parsed, unknown = parser.parse_known_intermixed_args(arguments)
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
