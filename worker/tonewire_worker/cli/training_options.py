"""The flags that choose how a model is trained, shared by the commands that train one."""

from pathlib import Path
from typing import Annotated

from tonewire.training.options import TrainingChoices, TrainingOptions
from tonewire_worker.config.options import CommandSettings, Flag


class TrainingSettings(TrainingChoices, CommandSettings):
    model_config = CommandSettings.model_config

    lexicon: Annotated[Path | None, Flag("FILE")] = None
    """For the word counter: a word and its label (or +1 or -1) on each line. Default: a built-in list."""

    def training_options(self) -> TrainingOptions:
        from tonewire.training.word_list import read_word_list

        chosen = {name: getattr(self, name) for name in TrainingChoices.model_fields}
        return TrainingOptions(**chosen, lexicon=read_word_list(self.lexicon) if self.lexicon else None)
