"""What the commands that train a model share: the flags, and the check on where the model will go."""

import os
from pathlib import Path
from typing import Annotated, ClassVar

from tonewire.errors import TonewireError
from tonewire.training import TrainingOptions
from tonewire_worker.config.options import CommandSettings, Flag, Section


class TrainingSettings(TrainingOptions, CommandSettings):
    """The library's training options, as flags."""

    model_config = CommandSettings.model_config
    section = Section.TRAINING

    # Only `train` names a model, with a setting whose key is `model_name`.
    name: ClassVar[None] = None  # type: ignore[misc]
    lexicon: Annotated[Path | None, Flag("FILE")] = None
    """For the word counter: a word and its label (or +1 or -1) on each line. Default: a built-in list."""

    def training_options(self) -> TrainingOptions:
        """Without the command's other settings."""
        return TrainingOptions(**self.model_dump(include=set(TrainingOptions.model_fields)))


def check_model_output(output: Path) -> None:
    """Refuses a path now, and not after minutes of training."""
    from tonewire.model_file import is_model_file

    if output.is_dir() or not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise TonewireError(f"--output: {output} is not a file in a folder that can be written to.")
    # `--output a.csv b.csv` is an easy slip, and would cost the user a.csv.
    if output.exists() and not (output.is_file() and (not output.stat().st_size or is_model_file(output))):
        raise TonewireError(f"--output: {output} exists and is not a model, so it is not overwritten.")
