"""The demo: sample reviews, a feeder that streams them, and a live view of what the worker makes of them."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from tonewire_worker.config.files import FileSettings
from tonewire_worker.config.options import Duration, Flag, Section


class SampleSettings(FileSettings):
    """What `tonewire demo` and `tonewire feed` stream, and how fast."""

    section = Section.SAMPLES

    reviews: Annotated[Path | None, Flag("FILE")] = None
    """Stream this file's reviews once, in place of the samples. Its labels or ratings become the feedback."""
    rate: Annotated[float, Field(gt=0, le=1_000_000), Flag("N")] = 20
    """Reviews a second."""
    duration: Duration | None = None
    """Stop after streaming for this long, such as 30s or 5m."""
