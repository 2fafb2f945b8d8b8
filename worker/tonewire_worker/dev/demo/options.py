"""The settings that `tonewire demo` and `tonewire feed` share."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from tonewire_worker.cli.file_options import FileSettings
from tonewire_worker.config.options import CommandSettings, Duration, Flag


class _Stream(CommandSettings):
    reviews: Annotated[Path | None, Flag("FILE")] = None
    """Stream this file's reviews once, in place of the samples. Its labels or ratings become the feedback."""
    rate: Annotated[float, Field(gt=0, le=1_000_000), Flag("N")] = 20
    """Reviews a second."""
    duration: Duration | None = None
    """Stop after streaming for this long, such as 30s or 5m."""


class StreamSettings(FileSettings, _Stream):
    """In this order, `--help` lists the stream's options before those for reading a file."""
