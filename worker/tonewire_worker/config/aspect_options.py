"""The option that turns aspects on."""

from typing import TYPE_CHECKING, Annotated

import tonewire
from tonewire_worker.config.options import CommandSettings, Flag, Section

if TYPE_CHECKING:
    from tonewire.aspects import Aspects


class AspectSettings(CommandSettings):
    """Which aspects get a verdict of their own."""

    section = Section.MODEL

    aspects: Annotated[str | None, Flag("FILE")] = None
    """Give a verdict on each aspect in this TOML file of word lists. `example` is the shipped list."""

    def read_aspects(self) -> "Aspects | None":
        return tonewire.read_aspects(self.aspects) if self.aspects else None
