"""Moved to `config.files`."""

from tonewire_worker.config.files import FileSettings, TextFileSettings
from tonewire_worker.config.options import LabelMap, Pairs, RatingScale

__all__ = ["FileSettings", "LabelMap", "Pairs", "RatingScale", "TextFileSettings"]
