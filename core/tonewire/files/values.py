"""Moved to `tonewire.labels`."""

from tonewire.labels import clean_label, read_rating

as_label = clean_label
as_rating = read_rating
