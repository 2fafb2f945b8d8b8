"""A secret comes from a variable or a file. A file is read at each use, so that it can be rotated."""

from pathlib import Path

from pydantic import SecretStr

from tonewire_worker.config.options import ENV_PREFIX, CommandSettings
from tonewire_worker.errors import Misconfigured


def is_given(settings: CommandSettings, name: str) -> bool:
    return getattr(settings, name) is not None or getattr(settings, f"{name}_file") is not None


def ways_to_give(name: str) -> str:
    """
    >>> ways_to_give("sasl_password")
    'TONEWIRE_SASL_PASSWORD or --sasl-password-file'
    """
    return f"{ENV_PREFIX}{name.upper()} or --{name.replace('_', '-')}-file"


def read_secret(settings: CommandSettings, name: str) -> str | None:
    """The setting `name`, or what is in the file `name_file`, without the line break that an editor adds."""
    secret: SecretStr | None = getattr(settings, name)
    path: Path | None = getattr(settings, f"{name}_file")
    if path is None:
        return None if secret is None else secret.get_secret_value()
    if secret is not None:
        raise Misconfigured(f"give {ways_to_give(name)}, not both.")
    # The path is not repeated: it may be the secret itself, given to the wrong setting.
    flag = f"--{name.replace('_', '-')}-file"
    try:
        text = path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise Misconfigured(f"cannot read the {flag}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Misconfigured(f"the {flag} is not UTF-8 text.") from None
    if not text:
        raise Misconfigured(f"the {flag} is empty.")
    return text
