"""What tonewire needs of the machine beyond its own package: extras, and a folder for its cache."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tonewire.errors import TonewireError


class MissingExtra(TonewireError, ImportError):
    """A package that a plain install leaves out is needed. The message names the extra that brings it."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Goes around the imports of an extra's packages. `purpose` is the subject of the message.

    >>> try:
    ...     with needs_extra("avro", "reading Avro"):
    ...         import no_such_package
    ... except MissingExtra as error:
    ...     print(error)
    reading Avro needs the `avro` extra. In the checkout, run: pip install ".[avro]"
    """
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("tonewire"):
            raise
        raise MissingExtra(
            f'{purpose} needs the `{extra}` extra. In the checkout, run: pip install ".[{extra}]"'
        ) from error


def cache_folder() -> Path:
    """It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "tonewire"
