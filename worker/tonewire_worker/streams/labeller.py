"""The earlier name of `streams.reviews`."""

from tonewire_worker.streams.reviews import Labeller as Labeller
